"""Both log tails of the beta distribution, differentiable in its shapes.

The fraction is that of DiDonato and Morris (1992), ACM TOMS 18, 360-373, which does not cancel
when a shape is huge. A shape s far below 1 leaves the other tail a relative error of 1e-15 / s.
"""

from typing import Any

import pytensor.tensor as pt

from pymc_copula_pc.numerics import fractions
from pymc_copula_pc.numerics.kernels import iterate
from pymc_copula_pc.numerics.markers import with_derivatives
from pymc_copula_pc.numerics.stirling import fall, log_peak, log_peak_slope
from pymc_copula_pc.numerics.tensors import Tensor, as_float


def _offsets(a: Tensor, b: Tensor, logit: Tensor) -> tuple[Tensor, Tensor]:
    """The logarithms of x and of 1 − x over their means."""
    return pt.log1p(b / a) - pt.softplus(-logit), pt.log1p(a / b) - pt.softplus(logit)


def _shape_slopes(a: Tensor, b: Tensor, logit: Tensor) -> list[Tensor]:
    off_a, off_b = _offsets(a, b, logit)
    shared = log_peak_slope(a + b)
    return [off_a + (log_peak_slope(a) - shared), off_b + (log_peak_slope(b) - shared)]


def _density_rule(value: Tensor, a: Tensor, b: Tensor, logit: Tensor) -> list[Tensor]:
    return [*_shape_slopes(a, b, logit), a * pt.sigmoid(-logit) - b * pt.sigmoid(logit)]


def log_density(a: Any, b: Any, logit: Any) -> Tensor:
    """log(xᵃ (1 − x)ᵇ / B(a, b)), the log density of the logit of x."""
    a, b, logit = as_float(a), as_float(b), as_float(logit)
    off_a, off_b = _offsets(a, b, logit)
    peak = log_peak(a) + log_peak(b) - log_peak(a + b)
    return with_derivatives(peak - fall(a, off_a) - fall(b, off_b), [a, b, logit], _density_rule)


def log_tails(a: Any, b: Any, logit: Any, known: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """log Iₓ(a, b) and log(1 − Iₓ(a, b)), from the finite logit of x and `log_density` if known."""
    a, b, logit = as_float(a), as_float(b), as_float(logit)
    is_lower, ratio, by_a, by_b = tail_ratio(a, b, pt.sigmoid(logit), pt.sigmoid(-logit))
    slope_a, slope_b = _shape_slopes(a, b, logit)
    partials = [slope_a + by_a, slope_b + by_b, pt.switch(is_lower, 1.0, -1.0) / ratio]
    log_tail = (log_density(a, b, logit) if known is None else known) + pt.log(ratio)
    # The other tail exceeds this bound, which only rounding at a vanishing shape can cross.
    log_tail = pt.minimum(log_tail, -0.01 * pt.minimum(pt.minimum(a, b), 1.0))
    return fractions.both_tails(is_lower, log_tail, [a, b, logit], partials)


def tail_ratio(a: Any, b: Any, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The nearer tail at x = 1 − y, over xᵃ yᵇ / B(a, b).

    Returns whether that is the lower tail, the ratio, and the derivatives of its logarithm in
    a and b. None of them carries a gradient.
    """
    is_lower = (a + 1) * y > (b + 1) * x

    def arrange(first: Any, second: Any) -> tuple[Tensor, Tensor]:
        return pt.switch(is_lower, first, second), pt.switch(is_lower, second, first)

    (a, b), (x, y) = arrange(a, b), arrange(x, y)
    gap = a * y - b * x + 1
    share = a / (a + 1)
    first = [share * gap, gap / (a + 1) ** 2 + share * y, -share * x]
    state = fractions.start(first)
    _, total, by_a, by_b, *_ = iterate(_step, state, [a, b, x, y, gap], fractions.MAX_STEPS)
    slopes = arrange(by_a / total - first[1] / first[0], by_b / total - first[2] / first[0])
    return is_lower, total / first[0], *slopes


def _step(k: Tensor, *rest: Tensor) -> list[Tensor]:
    *state, a, b, x, y, gap = rest
    m = k + 1
    p, q = 1 / (a + k + m), 1 / (a + 2 * m + 1)
    u, t = m * x * p, (a + k) * x * p
    w, v = (b - m) * u, (a + b + k) * t
    r, span = (a + m) * q, gap + m * (1 + y)
    numerator = [w * v, w * (t + ((a + b + k) * x - 2 * v) * p), u * v + w * t]
    denominator = [m + w + r * span, (m + 1) * q * q * span + r * y - w * p, u - r * x]
    return [m, *fractions.advance(state, numerator, denominator)]
