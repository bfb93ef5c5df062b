"""The skew-normal distribution in both far tails, where Φ(z) − 2T(z, α) would cancel."""

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.numerics import fractions, normal
from pymc_copula_pc.numerics.kernels import iterate
from pymc_copula_pc.numerics.tensors import Tensor

_LOG_2 = float(np.log(2))
# The trapezoid rule in v, for a distance exp(v − e⁻ᵛ) into the tail.
_FIRST_NODE, _SPACING, _MAX_NODES = -3.5, 0.14, 60


def log_pdf(z: Tensor, alpha: Tensor) -> Tensor:
    """log(2 φ(z) Φ(αz))."""
    return _LOG_2 + normal.log_pdf(z) + normal.log_cdf(alpha * z)


def log_tails(z: Tensor, alpha: Tensor) -> tuple[Tensor, Tensor]:
    """log F(z) and log(1 − F(z))."""
    h, a = abs(z), abs(alpha)
    steepness = 1 + a * a
    scale = 1 / (pt.sqrt(steepness) + h * steepness)
    log_start = normal.log_cdf(-a * h)
    zero = pt.zeros_like(scale)
    _, total = iterate(_add_node, [zero, zero], [h, a, scale, log_start], _MAX_NODES)
    light = _LOG_2 + normal.log_pdf(h) + log_start + pt.log(_SPACING * total * scale)
    # The two tails beyond ±h add up to 2Φ(−h).
    both = _LOG_2 + normal.log_cdf(-h)
    is_lower = z < 0
    is_light = pt.eq(is_lower, alpha > 0)
    log_tail = pt.switch(is_light, light, both + pt.log1mexp(light - both))

    sign = pt.switch(is_lower, 1.0, -1.0)
    by_z = sign * pt.exp(log_pdf(z, alpha) - log_tail)
    by_alpha = -sign * pt.exp(-z * z * steepness / 2 - log_tail) / (np.pi * steepness)
    return fractions.both_tails(is_lower, log_tail, [z, alpha], [by_z, by_alpha])


def _add_node(
    count: Tensor, total: Tensor, h: Tensor, a: Tensor, scale: Tensor, log_start: Tensor
) -> list[Tensor]:
    """Integrate φ(x) Φ(−ax) from h upwards, relative to its value at h."""
    v = _FIRST_NODE + _SPACING * count
    shrink = pt.exp(-v)
    distance = pt.exp(v - shrink)
    u = scale * distance
    height = pt.exp(normal.log_cdf(-a * (h + u)) - log_start - u * (h + u / 2))
    return [count + 1, total + height * distance * (1 + shrink), height < 1e-15]
