"""The coordinate in which samplers move under a PC prior."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.transform_value import TransformedValue
from pymc.logprob.transforms import Transform

from pymc_copula_pc.distributions.distance_laws import Hierarchical, Law
from pymc_copula_pc.families.domains import MAX_Z, Domain
from pymc_copula_pc.numerics.logspace import log_cosh, log_expm1, log_softplus
from pymc_copula_pc.numerics.markers import Marker
from pymc_copula_pc.numerics.roots import find_root
from pymc_copula_pc.numerics.tensors import Tensor

# z = _BEND sinh(y / _BEND) is close to y wherever data put a posterior. Beyond that it turns the
# prior's tail, which is heavier than Cauchy's, into an exponential one.
_BEND = 6.0
# On a one-sided domain y = (_KNEE softplus(_PACE x))². A logarithm would turn the upper end of a
# posterior that touches independence into a wall, at which NUTS diverges. _PACE keeps posteriors
# within a few units of the start, which is as far as ADVI travels by default.
_KNEE, _PACE = 0.05, 8.0


class _Located(Marker):
    """A parameter's value, with the coordinate z from which it was rounded."""


def exact_coordinate(value: Tensor) -> Tensor | None:
    """The z behind a value that a sampler reached through `PCTransform`.

    A fifth of the default prior lies where ρ rounds to ±1. Only z can tell that mass apart.
    """
    if value.owner and isinstance(value.owner.op, TransformedValue):
        node = value.owner.inputs[0].owner
        if node and isinstance(node.op, _Located):
            return node.inputs[1]
    return None


def capped_log_slope(domain: Domain, z: Tensor) -> Tensor:
    """log d value / dz, held where it is too large to cancel between density and Jacobian."""
    return domain.log_slope(pt.clip(z, -MAX_Z, MAX_Z))


class PCTransform(Transform):
    """Flattens the spike that the prior has at its base model, and shortens its tails.

    ``parts`` gives the law of the distance and the domain, from the variable's parameters.
    """

    name = "pc"
    ndim_supp = 0

    def __init__(self, parts: Callable[..., tuple[Law, Domain]]) -> None:
        self.parts = parts

    def forward(self, value: Tensor, *inputs: Any) -> Tensor:
        law, domain = self.parts(*inputs[2:])
        y = _BEND * pt.arcsinh(domain.coordinate(value) / _BEND)
        if domain.one_sided:
            return log_expm1(pt.log(y) / 2 - np.log(_KNEE)) / _PACE
        if isinstance(law, Hierarchical):
            return y * _spread(pt.log(pt.maximum(abs(y), 1e-100)), *_spike(law))[0]
        return y * pt.exp(_log_squeeze(law))

    def backward(self, value: Tensor, *inputs: Any) -> Tensor:
        law, domain = self.parts(*inputs[2:])
        z, _ = _unfold(value, law, domain)
        return _Located()(domain.value(z), z)

    def log_jac_det(self, value: Tensor, *inputs: Any) -> Tensor:
        law, domain = self.parts(*inputs[2:])
        z, log_slope = _unfold(value, law, domain)
        return log_slope + capped_log_slope(domain, z)


def _unfold(x: Tensor, law: Law, domain: Domain) -> tuple[Tensor, Tensor]:
    """z, and log dz/dx."""
    if domain.one_sided:
        x = _PACE * x
        y = (_KNEE * pt.softplus(x)) ** 2
        log_slope = np.log(2 * _PACE * _KNEE**2) + log_softplus(x) - pt.softplus(-x)
    elif isinstance(law, Hierarchical):
        log_x = pt.log(pt.maximum(abs(x), 1e-100))
        log_y = find_root(_spread_equation, log_x, log_x, *_spike(law))
        y = pt.switch(x < 0, -1.0, 1.0) * pt.exp(log_y)
        log_slope = -pt.log(_spread(log_y, *_spike(law))[1])
    else:
        log_slope = -_log_squeeze(law)
        y = x * pt.exp(log_slope)
    return _BEND * pt.sinh(y / _BEND), log_slope + log_cosh(y / _BEND)


def _log_squeeze(law: Law) -> Tensor:
    """Centred for small θ and non-centred for large, which removes the funnel of a random θ."""
    return pt.softplus(4 * pt.log(law.rate / 30)) / 4


def _spike(law: Hierarchical) -> tuple[Tensor, Tensor]:
    """The log width and the height that give `_spread` the prior's own logarithmic spike."""
    log_width = pt.log(0.015 / pt.maximum(law.rate, 0.5))
    return log_width, -1 / (pt.log(law.rate) + log_width + np.euler_gamma)


def _spread(log_y: Tensor, log_width: Tensor, height: Tensor) -> tuple[Tensor, Tensor]:
    """x / y and dx/dy, for x = y (1 + height/2 · log(1 + width²/y²))."""
    inside = 2 * (log_width - log_y)
    ratio = 1 + height / 2 * pt.softplus(inside)
    return ratio, ratio - height * pt.sigmoid(inside)


def _spread_equation(
    log_y: Tensor, log_x: Tensor, log_width: Tensor, height: Tensor
) -> tuple[Tensor, Tensor]:
    ratio, slope = _spread(log_y, log_width, height)
    return log_y + pt.log(ratio) - log_x, slope / ratio
