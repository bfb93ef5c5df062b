"""The gamma function with its leading growth taken out, so that huge shapes do not cancel."""

import pytensor.tensor as pt

from pymc_copula_pc.numerics.kernels import packed, special
from pymc_copula_pc.numerics.normal import LOG_ROOT_2PI
from pymc_copula_pc.numerics.tensors import Tensor, polynomial

# From here on five terms of Stirling's series are exact.
_LARGE = 16.0


@packed
def log_peak_slope(a: Tensor) -> Tensor:
    """log a − ψ(a), the derivative of `log_peak`."""
    r = 1 / pt.switch(a < _LARGE, a + _LARGE, a)
    series = r / 2 + r * r * polynomial(r * r, [1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132])
    climb = sum(1 / (a + k) for k in range(int(_LARGE))) - pt.log1p(_LARGE / a)
    return series + pt.switch(a < _LARGE, climb, 0.0)


@special(lambda value, a: [log_peak_slope(a)])
def log_peak(a: Tensor) -> Tensor:
    """log(aᵃ e⁻ᵃ / Γ(a)), the greatest value of xᵃ e⁻ˣ / Γ(a)."""
    r, log_a = 1 / a, pt.log(a)
    series = r * polynomial(r * r, [1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188])
    small = a * log_a - a - pt.gammaln(a)
    return pt.switch(a < _LARGE, small, log_a / 2 - LOG_ROOT_2PI - series)


@special(lambda value, a, r: [pt.expm1(r) - r, a * pt.expm1(r)])
def fall(a: Tensor, log_ratio: Tensor) -> Tensor:
    """How far log(xᵃ e⁻ˣ) lies below its peak, from log(x / a)."""
    return a * (pt.expm1(log_ratio) - log_ratio)
