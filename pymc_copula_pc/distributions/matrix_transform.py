"""The coordinates in which samplers move under the PC prior for a correlation matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.transform_value import TransformedValue
from pymc.logprob.transforms import Transform

from pymc_copula_pc.distributions.distance_laws import Law
from pymc_copula_pc.distributions.pc_transform import PCTransform
from pymc_copula_pc.families.domains import Unbounded
from pymc_copula_pc.numerics.logspace import exprel, log_cosh
from pymc_copula_pc.numerics.markers import Marker
from pymc_copula_pc.numerics.roots import find_root
from pymc_copula_pc.numerics.tensors import Tensor, as_float
from pymc_copula_pc.structure.partial_correlations import Layout

# The density has a factor exp(t) that the Jacobian cancels. Both hold it here, to keep its digits.
MAX_SQUARE = 1e6

# A heavy-tailed coordinate v is stretched to _BEND sinh(v / _BEND).
_BEND = 1.5
# The logarithm of the radius is drawn in by _DEPTH softplus(−rate log r − _LATE).
_DEPTH, _LATE = 4.0, 3.5


class _Unrounded(Marker):
    """A correlation matrix, with the signed distances from which it was rounded."""


def exact_distances(value: Tensor) -> Tensor | None:
    """The y behind a matrix that a sampler reached through `MatrixTransform`."""
    if value.owner and isinstance(value.owner.op, TransformedValue):
        node = value.owner.inputs[0].owner
        if node and isinstance(node.op, _Unrounded):
            return node.inputs[1]
    return None


@dataclass(frozen=True)
class _Radial:
    """From x, in which the uniform law is close to standard normal, to the signed distances.

    The prior piles its mass at the identity, which would be a funnel, so radii inside the uniform
    law's shell are drawn in exponentially. Beyond that shell the prior's heavy tail is carried by
    the partial correlations with b = 1 alone, so only those are stretched.
    """

    shapes: np.ndarray

    @property
    def _rate(self) -> float:
        # A higher rate mixes the prior's distance faster, and a lower one suits weak data better.
        return 0.8 + 1.1 * np.sqrt(len(self.shapes))

    def unfold(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """y, and log |dy/dx|."""
        depth, slope = _draw_in(_log_radius(x), as_float(self._rate))
        v = x * pt.exp(-depth)[..., None] / np.sqrt(2 * self.shapes)
        bent = v * (self.shapes == 1) / _BEND
        log_det = pt.log(slope) - len(self.shapes) * depth - np.log(2 * self.shapes).sum() / 2
        y = pt.switch(self.shapes == 1, _BEND * pt.sinh(bent), v)
        return y, log_det + log_cosh(bent).sum(axis=-1)

    def fold(self, y: Tensor) -> Tensor:
        v = pt.switch(self.shapes == 1, _BEND * pt.arcsinh(y / _BEND), y) * np.sqrt(2 * self.shapes)
        inner = _log_radius(v)
        outer = find_root(_radius_equation, pt.zeros_like(inner), inner, self._rate)
        return v * pt.exp(outer - inner)[..., None]


def _log_radius(x: Tensor) -> Tensor:
    return pt.log((x * x).mean(axis=-1) + 1e-300) / 2


def _draw_in(log_radius: Tensor, rate: Tensor) -> tuple[Tensor, Tensor]:
    """What the logarithm of the radius loses, and the slope of the new one against the old."""
    inside = -rate * log_radius - _LATE
    return _DEPTH * pt.softplus(inside), 1 + _DEPTH * rate * pt.sigmoid(inside)


def _radius_equation(outer: Tensor, inner: Tensor, rate: Tensor) -> tuple[Tensor, Tensor]:
    depth, slope = _draw_in(outer, rate)
    return outer - depth - inner, slope


class MatrixTransform(Transform):
    """One coordinate for each free entry of the matrix."""

    name = "pc"
    ndim_supp = 2

    def __init__(self, layout: Layout, law: Callable[[Tensor], Law]) -> None:
        self.layout = layout
        self.shapes = np.array(layout.law.shapes)
        # A single correlation has to pass through the identity to change its sign.
        self.single = PCTransform(lambda rate: (law(rate), Unbounded(0.0)))

    def _unfold(self, x: Tensor, inputs: tuple[Any, ...]) -> tuple[Tensor, Tensor]:
        if len(self.shapes) > 1:
            return _Radial(self.shapes).unfold(x)
        y = self.single.backward(x[..., 0], *inputs)
        return y[..., None], self.single.log_jac_det(x[..., 0], *inputs)

    def forward(self, value: Tensor, *inputs: Any) -> Tensor:
        y = self.layout.distances(value)
        if len(self.shapes) > 1:
            x = _Radial(self.shapes).fold(y)
        else:
            x = self.single.forward(y[..., 0], *inputs)[..., None]
        return pt.specify_shape(x, (*value.type.shape[:-2], len(self.shapes)))

    def backward(self, value: Tensor, *inputs: Any) -> Tensor:
        y, _ = self._unfold(value, inputs)
        shape = (*value.type.shape[:-1], self.layout.n, self.layout.n)
        return _Unrounded()(pt.specify_shape(self.layout.matrix(y), shape), y)

    def log_jac_det(self, value: Tensor, *inputs: Any) -> Tensor:
        y, log_det = self._unfold(value, inputs)
        squares = y * y
        # Under the reference law each y has density ∝ exp(−b y²) |y| / √(1 − exp(−y²)).
        each = -(self.shapes - 1) * squares - pt.log(exprel(-squares)) / 2
        reference = each.sum(axis=-1) - pt.minimum(squares.sum(axis=-1), MAX_SQUARE)
        return log_det + reference - self.layout.log_reference(self.backward(value, *inputs))
