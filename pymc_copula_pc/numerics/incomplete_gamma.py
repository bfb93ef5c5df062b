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
_LARGE = 30.0


def log_tails(a: Any, log_x: Any) -> tuple[Tensor, Tensor]:
    """log P(a, x) and log Q(a, x), from the finite logarithm of x."""
    a, log_x = as_float(a), as_float(log_x)
    x = pt.exp(log_x)
    is_lower = x < pt.switch(a < _LARGE, a + 2, a)
    is_series = is_lower & (a < _LARGE)

    def choose(series: Any, lower: Any, upper: Any) -> Tensor:
        return pt.switch(is_series, series, pt.switch(is_lower, lower, upper))

    # One loop sums the series Σ xⁿ / (a (a + 1) … (a + n)), the fraction with the terms
    # n x / (a − x + n), or Legendre's, with the terms n (a − n) / (x − a + 1 + 2n).
    first = choose(a, a - x, x - a + 1)
    sign = pt.switch(is_lower, 1.0, -1.0)
    args = [first, choose(0.0, x, a), choose(x, 0.0, 0.0), choose(0.0, 0.0, 1.0)]
    state = fractions.start([first, sign])
    _, total, by_a, *_ = iterate(_step, state, args, fractions.MAX_STEPS)

    offset = log_x - pt.log(a)
    log_tail = log_peak(a) - fall(a, offset) + pt.log(total / first)
    partials = [offset + log_peak_slope(a) + by_a / total - sign / first, sign * first / total]
    # The other tail exceeds this bound, which only rounding at a vanishing shape can cross.
    log_tail = pt.minimum(log_tail, -0.01 * pt.minimum(a, 1.0))
    return fractions.both_tails(is_lower, log_tail, [a, log_x], partials)


def _step(count: Tensor, *rest: Tensor) -> list[Tensor]:
    *state, first, scale, ratio, upper = rest
    n = count + 1
    numerator = [n * (scale - upper * n), upper * n]
    denominator = [first + n + upper * n, 1 - 2 * upper]
    return [n, *fractions.advance(state, numerator, denominator, ratio)]
