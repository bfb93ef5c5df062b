"""Arithmetic on logarithms, and functions with removable singularities.

Each keeps its relative accuracy, and a finite gradient, over its whole range. Outside a kernel,
the branch that a switch does not take is fed a harmless argument, because its gradient is computed.
"""

import pytensor.tensor as pt

from pymc_copula_pc.numerics.kernels import packed, special
from pymc_copula_pc.numerics.markers import held
from pymc_copula_pc.numerics.tensors import Tensor, magnitude, polynomial

# Below this a short series is exact, and above it a quotient's gradient is good to 1e-12.
_SMALL = 1e-4
# Below this exp(x) is lost when added to 1.
NEGLIGIBLE = -37.0


@special(lambda value, a, b: [pt.sigmoid(a - b), pt.sigmoid(b - a)])
def log_add(a: Tensor, b: Tensor) -> Tensor:
    """log(eᵃ + eᵇ)."""
    return pt.maximum(a, b) + pt.log1p(pt.exp(-abs(a - b)))


def log_sum(x: Tensor) -> Tensor:
    """log Σ eˣ along the last axis. ``pt.logsumexp`` is stable only once it has been compiled."""
    shift = held(x.max(axis=-1))
    return shift + pt.log(pt.exp(x - shift[..., None]).sum(axis=-1))


def log_subtract(a: Tensor, b: Tensor) -> Tensor:
    """log(eᵃ − eᵇ), for a > b."""
    return a + pt.log1mexp(b - a)


def _log_plus_rule(value: Tensor, log_x: Tensor, b: Tensor) -> list[Tensor]:
    return [pt.exp(log_x - value), pt.exp(pt.minimum(-value, pt.switch(b > 0, 700.0, 300.0)))]


@special(_log_plus_rule)
def log_plus(log_x: Tensor, b: Tensor) -> Tensor:
    """log(x + b) from log x, for b = 0 or b > 1e-290, with the gradient in b kept at 0."""
    ratio = pt.exp(-abs(log_x))
    factored = (log_x >= 0) | (b <= 0)
    return pt.switch(factored, log_x, 0.0) + pt.log(pt.switch(factored, 1 + b * ratio, ratio + b))


def _ratio_to(x: Tensor, numerator: Tensor, series: list[float]) -> Tensor:
    """numerator / x, or its series where the numerator has cancelled."""
    small = abs(x) < _SMALL
    return pt.switch(small, polynomial(x * small, series), numerator / pt.switch(small, 1.0, x))


@packed
def _exprel_slope(x: Tensor) -> Tensor:
    return _ratio_to(x, pt.expm1(x) + 1 - exprel(x), [1 / 2, 1 / 3, 1 / 8, 1 / 30])


@special(lambda value, x: [_exprel_slope(x)])
def exprel(x: Tensor) -> Tensor:
    """(eˣ − 1) / x."""
    return pt.switch(pt.eq(x, 0), 1.0, pt.expm1(x) / x)


def log_exprel(x: Tensor) -> Tensor:
    """log((eˣ − 1) / x), without overflow."""
    return pt.switch(x < 0, 0.0, x) + pt.log(exprel(-magnitude(x)))


@special(lambda value, x: [_ratio_to(x, 1 / (1 + x) - value, [-1 / 2, 2 / 3, -3 / 4, 4 / 5])])
def log1p_ratio(x: Tensor) -> Tensor:
    """log(1 + x) / x."""
    return pt.switch(pt.eq(x, 0), 1.0, pt.log1p(x) / x)


@special(lambda value, x: [pt.exp(-pt.softplus(-x) - value)])
def log_softplus(x: Tensor) -> Tensor:
    """log(log(1 + eˣ))."""
    return pt.switch(x < NEGLIGIBLE, x, pt.log(pt.softplus(x)))


def log_expm1(log_x: Tensor) -> Tensor:
    """log(eˣ − 1) from log x."""
    return log_x + log_exprel(pt.exp(log_x))


@special(lambda value, x: [pt.exp(x - pt.exp(x) - value)])
def log_one_minus_exp(log_x: Tensor) -> Tensor:
    """log(1 − e⁻ˣ) from log x."""
    return pt.switch(log_x < NEGLIGIBLE, log_x, pt.log1mexp(-pt.exp(log_x)))


def log_scaled_log1p(b: Tensor, log_x: Tensor) -> Tensor:
    """log(log(1 + b x) / b) from log x, for b ≥ 0. It is log x at b = 0."""
    log_b = pt.log(pt.switch(b > 0, b, 1.0))
    large = (b > 0) & (log_b + log_x > 0)
    near = pt.switch(large, -log_b, log_x)
    small = near + pt.log(log1p_ratio(b * pt.exp(pt.minimum(near, 700.0))))
    far = pt.log(pt.softplus(pt.switch(large, log_b + log_x, 0.0))) - log_b
    return pt.switch(large, far, small)


@special(lambda value, x: [pt.tanh(x)])
def log_cosh(x: Tensor) -> Tensor:
    """log cosh x."""
    fall, small = pt.expm1(-2 * abs(x)), abs(x) < 1
    # Near zero, half of log(1 + sinh² x).
    rest = pt.log1p(pt.switch(small, fall * fall / (4 + 4 * fall), 0.5 * fall))
    return pt.switch(small, 0.5 * rest, abs(x) + rest)


def log1pmx_ratio(x: Tensor) -> Tensor:
    """(log(1 + x) − x) / x²."""
    small = abs(x) < 0.01
    far = pt.switch(small, 1.0, x)
    series = polynomial(pt.switch(small, x, 0.0), [(-1) ** (k + 1) / k for k in range(2, 10)])
    return pt.switch(small, series, (pt.log1p(far) / far - 1) / far)


def log1pmx(x: Tensor) -> Tensor:
    """log(1 + x) − x."""
    return x**2 * log1pmx_ratio(x)
