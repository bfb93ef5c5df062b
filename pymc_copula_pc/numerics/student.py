"""Student's t distribution in both far tails, differentiable in ν.

Its quantiles overflow long before their log probabilities do, so they travel as the hyperbolic
angle w = arcsinh(x / √ν). Then x = √ν sinh w, 1 + x²/ν = cosh² w, and w has the log-concave
density c cosh(w)^−ν.
"""

from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.numerics import fractions, normal
from pymc_copula_pc.numerics.incomplete_beta import tail_ratio
from pymc_copula_pc.numerics.kernels import fuse, iterate, special
from pymc_copula_pc.numerics.logspace import log_cosh
from pymc_copula_pc.numerics.markers import with_derivatives
from pymc_copula_pc.numerics.stirling import log_peak, log_peak_slope
from pymc_copula_pc.numerics.tensors import Tensor, as_float

_LOG_2 = float(np.log(2))
_MAX_STEPS = 100
# A Halley step this small leaves about its cube, and one Newton step follows.
_LAST_STEP = 5e-4


def _log_constant_slope(nu: Tensor) -> Tensor:
    return (log_peak_slope(nu / 2) - log_peak_slope(nu / 2 + 0.5) + pt.log1p(1 / nu)) / 2


@special(lambda value, nu: [_log_constant_slope(nu)])
def log_constant(nu: Tensor) -> Tensor:
    """log c = −log B(ν/2, ½)."""
    peaks = log_peak(nu / 2) - log_peak(nu / 2 + 0.5)
    return peaks + (nu * pt.log1p(1 / nu) - 1 + pt.log((nu + 1) / (2 * np.pi))) / 2


def angle(x: Any, nu: Any) -> Tensor:
    """w = arcsinh(x / √ν)."""
    return pt.arcsinh(as_float(x) / pt.sqrt(as_float(nu)))


def log_pdf(x: Any, nu: Any) -> Tensor:
    """The log density at x."""
    nu = as_float(nu)
    return log_constant(nu) - pt.log(nu) / 2 - (nu + 1) * log_cosh(angle(x, nu))


def log_tails(x: Any, nu: Any) -> tuple[Tensor, Tensor]:
    """log F(x) and log(1 − F(x))."""
    return log_tails_at_angle(angle(x, nu), nu)


def log_tails_at_angle(w: Any, nu: Any) -> tuple[Tensor, Tensor]:
    """log F and log(1 − F) at x = √ν sinh w."""
    w, nu = as_float(w), as_float(nu)
    tail = _lower_tail(-abs(w), nu, log_constant(nu))
    partials = [pt.switch(w < 0, tail.hazard, -tail.hazard), tail.by_nu(nu)]
    return fractions.both_tails(w < 0, tail.log_p, [w, nu], partials)


def lower_quantile_angle(log_p: Any, nu: Any) -> Tensor:
    """The angle w ≤ 0 of the quantile at p ≤ ½. The quantile at 1 − p has the angle −w."""
    log_p, nu = as_float(log_p), as_float(nu)
    log_c = log_constant(nu)
    guess = fuse(_guess, log_p, normal.lower_quantile(log_p), nu, log_c)
    (w,) = iterate(_halley_step, [guess], [log_p, nu, log_c], _MAX_STEPS)
    tail = _lower_tail(w, nu, log_c)
    root = w - (tail.log_p - log_p) / tail.hazard
    return with_derivatives(root, [log_p, nu], _quantile_rule, [tail.hazard, tail.by_nu(nu)])


def _quantile_rule(
    w: Tensor, log_p: Tensor, nu: Tensor, hazard: Tensor, by_nu: Tensor
) -> list[Tensor]:
    return [1 / hazard, -by_nu / hazard]


class _Tail(NamedTuple):
    """log F at an angle w ≤ 0, its derivative in w, and the parts of its derivative in ν."""

    log_p: Tensor
    hazard: Tensor
    weight: Tensor
    slope: Tensor

    def by_nu(self, nu: Tensor) -> Tensor:
        return self.weight * (self.slope + _log_constant_slope(nu))


def _lower_tail(w: Tensor, nu: Tensor, log_c: Tensor) -> _Tail:
    """2F is the incomplete beta function of ν/2 and ½ at 1 / cosh² w."""
    size, tanh = log_cosh(w), -pt.tanh(w)
    outer, ratio, by_half_nu, _ = tail_ratio(nu / 2, 0.5, pt.exp(-2 * size), tanh * tanh)
    log_density = log_c - nu * size
    density = pt.exp(log_density)
    inside = density * tanh * ratio
    log_p = pt.log(pt.switch(outer, tanh * ratio, 1 - inside)) + pt.switch(outer, log_density, 0.0)
    return _Tail(
        log_p - _LOG_2,
        pt.switch(outer, 2 / (tanh * ratio), 2 * density / (1 - inside)),
        pt.switch(outer, 1.0, -inside / (1 - inside)),
        by_half_nu / 2 - size,
    )


def _guess(log_p: Tensor, z: Tensor, nu: Tensor, log_c: Tensor) -> Tensor:
    """Estimate log cosh w from the tail's power law, or else from the normal score z."""
    power = (log_c - pt.log(nu) - log_p) / nu
    x = pt.exp(-2 * power)
    far = power + x * (1 + x * (nu + 1) / (2 * nu + 8)) / (2 * nu + 4)
    spread = pt.maximum(nu - 0.5, nu / 2)
    near = (z / (1 + (z * z + 3) / (48 * spread * spread))) ** 2 / (2 * spread)
    size = pt.switch(power > 0.5, far, near)
    return -size - pt.log1p(pt.sqrt(-pt.expm1(-2 * size)))


def _halley_step(w: Tensor, log_p: Tensor, nu: Tensor, log_c: Tensor) -> list[Tensor]:
    tail = _lower_tail(w, nu, log_c)
    newton = (tail.log_p - log_p) / tail.hazard
    bend = -nu * pt.tanh(w) - tail.hazard
    step = newton / pt.clip(1 - newton * bend / 2, 0.5, 2.0)
    scale = abs(w) + 1 / pt.sqrt(nu + 1)
    return [pt.minimum(w - step, 0.0), ~(abs(step) > _LAST_STEP * scale)]
