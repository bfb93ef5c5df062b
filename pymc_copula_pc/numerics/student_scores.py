"""Student's quantiles as a function of the normal score, fast when many rows share one ν.

The angle over the score is a smooth function of the squared score and of 1/ν. So the quantile is
solved for once on a grid of both, and a polynomial through that gives the rest to rounding error.
"""

from functools import cache, lru_cache

import numpy as np
import pytensor.tensor as pt
from numpy.polynomial import chebyshev

from pymc_copula_pc.data import Array
from pymc_copula_pc.numerics import normal, student
from pymc_copula_pc.numerics.evaluate import Program, evaluate, is_constant
from pymc_copula_pc.numerics.kernels import fuse, iterate
from pymc_copula_pc.numerics.logspace import log_cosh
from pymc_copula_pc.numerics.markers import with_derivatives
from pymc_copula_pc.numerics.tensors import Tensor, as_float, magnitude, polynomial

_TERMS, _NU_TERMS = 26, 36
# Beyond this score, or below this ν, the polynomial would need more terms.
_REACH, _LEAST_NU = 4.25, 1.0


def angle_at_score(z: Tensor, nu: Tensor) -> Tensor:
    """The angle of the Student quantile at Φ(z)."""
    if z.ndim == 0 or (nu.ndim > 0 and not nu.broadcastable[-1]):
        angle = student.lower_quantile_angle(normal.log_cdf(-magnitude(z)), nu)
        return pt.switch(z < 0, angle, -angle)

    outside = (abs(z) > _REACH) | (nu < _LEAST_NU)
    t = 2 * (z / _REACH) ** 2 - 1
    parts = zip(_solve(z, nu, outside), _polynomials(nu), (1.0, 1 / nu), strict=True)
    angle, by_nu = (
        pt.switch(outside, exact, z * fuse(_horner, t, *powers) * factor)
        for exact, powers, factor in parts
    )
    return with_derivatives(angle, [z, nu], _rule, [by_nu])


@lru_cache(maxsize=1)
def _polynomials(nu: Tensor) -> list[list[Tensor]]:
    """The coefficients for the angle, and for its derivative in ν."""
    nu = pt.maximum(nu.squeeze() if all(nu.broadcastable) else nu, _LEAST_NU)[..., None]
    basis = pt.cos(pt.arccos(2 * _LEAST_NU / nu - 1) * np.arange(_NU_TERMS)) / pt.sqrt(nu)
    powers = (basis[..., None] * _table()).sum(axis=-2)
    powers = as_float(evaluate(powers)) if is_constant(nu) else powers
    return [[powers[..., start + i] for i in range(_TERMS)] for start in (0, _TERMS)]


@cache
def _table() -> Array:
    """√ν angle / z, and beside it ν times that of its derivative, by the degree in 1/ν."""
    t, s = chebyshev.chebpts1(_TERMS), chebyshev.chebpts1(_NU_TERMS)
    z, nu = _REACH * np.sqrt((t + 1) / 2), 2 * _LEAST_NU / (s[:, None] + 1)
    solved = _solve(as_float(z), as_float(nu), pt.constant(np.True_))
    parts = []
    for values, power in zip(Program([], solved)(), (0.5, 1.5), strict=True):
        by_degree = np.linalg.solve(chebyshev.chebvander(s, _NU_TERMS - 1), values * nu**power / z)
        series = np.linalg.solve(chebyshev.chebvander(t, _TERMS - 1), by_degree.T).T
        parts.append([chebyshev.cheb2poly(row) for row in series])
    return np.hstack(parts)


def _horner(t: Tensor, *powers: Tensor) -> Tensor:
    """In t², so that two sums go on side by side."""
    square = t * t
    return polynomial(square, powers[1::2]) * t + polynomial(square, powers[::2])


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
