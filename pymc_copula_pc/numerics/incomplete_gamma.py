"""Both log tails of the gamma distribution, differentiable in its shape.

A shape a far below 1 leaves the upper tail a relative error of 1e-14 / a where x < 2.
"""

from typing import Any

import pytensor.tensor as pt

from pymc_copula_pc.numerics import fractions
from pymc_copula_pc.numerics.kernels import iterate
from pymc_copula_pc.numerics.stirling import fall, log_peak, log_peak_slope
from pymc_copula_pc.numerics.tensors import Tensor, as_float

# From this shape on, a fraction gives the lower tail in fewer steps than the series does.
_LARGE = 50.0


def log_density(a: Tensor, log_x: Tensor) -> Tensor:
    """log(xᵃ e⁻ˣ / Γ(a)), the log density of log x."""
    return log_peak(a) - fall(a, log_x - pt.log(a))


def log_tails(a: Any, log_x: Any, known: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """log P(a, x) and log Q(a, x), from the finite logarithm of x, and `log_density` if known."""
    a, log_x = as_float(a), as_float(log_x)
    known = log_density(a, log_x) if known is None else known
    x = pt.exp(log_x)
    # The series is the quicker, and serves for as long as Q stays above about 1e-4.
    is_series = (a < _LARGE) & (x < a + 2 + 4 * pt.sqrt(a))
    is_lower = is_series | (x < a)
    sign = pt.switch(is_lower, 1.0, -1.0)

    zero, one = pt.zeros_like(x), pt.ones_like(x)
    steps = pt.switch(is_series, fractions.MAX_STEPS, 0)
    series, series_slope, *_ = iterate(_series_step, [one, zero, one, zero, a], [x], steps)
    first = pt.switch(is_series, a, pt.switch(is_lower, a - x, x - a + 1))
    _, fraction, fraction_slope, *_ = iterate(
        _fraction_step,
        fractions.start([first, sign]),
        [first, pt.switch(is_lower, x, a), ~is_lower],
        fractions.MAX_STEPS - steps,
    )

    # The loop that did not run left a sum of 1 and a slope of 0.
    ratio = series * fraction / first
    by_a = (series_slope + fraction_slope) / (series * fraction) - sign / first
    partials = [log_x - pt.log(a) + log_peak_slope(a) + by_a, sign / ratio]
    # The other tail exceeds this bound, which only rounding at a vanishing shape can cross.
    log_tail = pt.minimum(known + pt.log(ratio), -1e-5 * pt.minimum(a, 1.0))
    return fractions.both_tails(is_lower, log_tail, [a, log_x], partials)


def _series_step(
    total: Tensor, slope: Tensor, term: Tensor, harmonic: Tensor, shape: Tensor, x: Tensor
) -> list[Tensor]:
    """Six terms of Σ xⁿ / ((a + 1) … (a + n)), and of its derivative in a."""
    for _ in range(6):
        shape = shape + 1
        inverse = 1 / shape
        term, harmonic = term * (x * inverse), harmonic - inverse
        total, slope = total + term, slope + term * harmonic
    return [total, slope, term, harmonic, shape, ~(term > 1e-16 * total)]


def _fraction_step(count: Tensor, *rest: Tensor) -> list[Tensor]:
    """The terms are n x / (a − x + n) for P, and n (a − n) / (x − a + 1 + 2n) for Q."""
    *state, first, scale, upper = rest
    n = count + 1
    numerator = [n * (scale - upper * n), upper * n]
    denominator = [first + n + upper * n, 1 - 2 * upper]
    return [n, *fractions.advance(state, numerator, denominator)]
