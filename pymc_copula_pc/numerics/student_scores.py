"""Student's quantiles as a function of the normal score, fast when many rows share one ν.

The angle over the score is a smooth function of the squared score. So the quantile is solved
for at two dozen scores, and a polynomial through those gives the rest to rounding error.
"""

import numpy as np
import pytensor.tensor as pt
from numpy.polynomial import chebyshev

from pymc_copula_pc.numerics import normal, student
from pymc_copula_pc.numerics.evaluate import evaluate, is_constant
from pymc_copula_pc.numerics.kernels import fuse, iterate
from pymc_copula_pc.numerics.logspace import log_cosh
from pymc_copula_pc.numerics.markers import with_derivatives
from pymc_copula_pc.numerics.tensors import Tensor, as_float, magnitude

_TERMS = 26
# Beyond this score, or below this ν, the polynomial would need more terms.
_REACH, _LEAST_NU = 4.25, 1.0

_NODES = chebyshev.chebpts1(_TERMS)
_SCORES = _REACH * np.sqrt((_NODES + 1) / 2)
_TO_CHEBYSHEV = np.linalg.inv(chebyshev.chebvander(_NODES, _TERMS - 1)).T / _SCORES[:, None]
_TO_POWERS = np.array(
    [np.pad(chebyshev.cheb2poly(row), (0, _TERMS - 1 - i)) for i, row in enumerate(np.eye(_TERMS))]
)


def angle_at_score(z: Tensor, nu: Tensor) -> Tensor:
    """The angle of the Student quantile at Φ(z)."""
    if z.ndim == 0 or (nu.ndim > 0 and not nu.broadcastable[-1]):
        angle = student.lower_quantile_angle(normal.log_cdf(-magnitude(z)), nu)
        return pt.switch(z < 0, angle, -angle)

    at_nodes = pt.stack(_solve(as_float(_SCORES), nu[..., None], pt.constant(np.True_)))
    # Two products, since the single matrix would amplify rounding errors.
    powers = pt.tensordot(pt.tensordot(at_nodes, _TO_CHEBYSHEV, 1), _TO_POWERS, 1)
    powers = pt.specify_shape(powers, (2, *nu.type.shape, _TERMS))
    if is_constant(nu):
        powers = as_float(evaluate(powers))
    outside = (abs(z) > _REACH) | (nu < _LEAST_NU)
    t = 2 * (z / _REACH) ** 2 - 1
    angle, by_nu = (
        pt.switch(outside, exact, z * fuse(_horner, t, *_unstack(powers[i])))
        for i, exact in enumerate(_solve(z, nu, outside))
    )
    return with_derivatives(angle, [z, nu], _rule, [by_nu])


def _unstack(x: Tensor) -> list[Tensor]:
    return [x[..., i] for i in range(_TERMS)]


def _horner(t: Tensor, *powers: Tensor) -> Tensor:
    total = powers[-1]
    for power in powers[-2::-1]:
        total = total * t + power
    return total


def _solve(z: Tensor, nu: Tensor, wanted: Tensor) -> list[Tensor]:
    """The angle and its derivative in ν, by a root search where they are wanted."""
    return iterate(_search, [0, 0], [z, nu], wanted)


def _search(angle: Tensor, by_nu: Tensor, z: Tensor, nu: Tensor) -> list[Tensor]:
    lower = student.lower_quantile_angle(normal.log_cdf(-abs(z)), nu)
    sign = pt.switch(z < 0, 1.0, -1.0)
    return [sign * lower, sign * pt.grad(lower, nu), nu > 0]


def _rule(angle: Tensor, z: Tensor, nu: Tensor, by_nu: Tensor) -> list[Tensor]:
    log_slope = normal.log_pdf(z) - student.log_constant(nu) + nu * log_cosh(angle)
    # So far out the two densities cancel, and the tail is a pure power.
    far = abs(z) > 1e4
    return [pt.switch(far, abs(z) / (nu * abs(pt.tanh(angle))), pt.exp(log_slope)), by_nu]
