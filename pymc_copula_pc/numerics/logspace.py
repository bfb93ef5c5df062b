"""Arithmetic on logarithms, and functions with removable singularities.

Each keeps its relative accuracy, and a finite gradient, over its whole range. The branch that a
switch does not take is fed a harmless argument, because its gradient is computed too.
"""

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from pymc_copula_pc.numerics.tensors import Tensor, magnitude, ordered, polynomial

# Below this a short series is exact, and above it a quotient's gradient is good to 1e-12.
_SMALL = 1e-4
# Below this exp(x) is lost when added to 1.
NEGLIGIBLE = -37.0


def log_add(a: Tensor, b: Tensor) -> Tensor:
    """log(eᵃ + eᵇ)."""
    low, high = ordered(a, b)
    return high + pt.softplus(low - high)


def log_sum(x: Tensor) -> Tensor:
    """log Σ eˣ along the last axis, with a gradient that survives terms of any size."""
    shift = disconnected_grad(x.max(axis=-1))
    return shift + pt.log(pt.exp(x - shift[..., None]).sum(axis=-1))


def log_subtract(a: Tensor, b: Tensor) -> Tensor:
    """log(eᵃ − eᵇ), for a > b."""
    return a + pt.log1mexp(b - a)


def log_plus(log_x: Tensor, b: Tensor) -> Tensor:
    """log(x + b) from log x, for b = 0 or b > 1e-290, with the gradient in b kept at 0."""
    ratio = pt.exp(-magnitude(log_x))
    large = log_x >= 0
    exact = pt.log(pt.switch(large, 1 + b * ratio, pt.switch(b > 0, ratio + b, 1.0)))
    at_zero = log_x + b * pt.exp(pt.minimum(-log_x, 300.0))
    return pt.switch(large, log_x + exact, pt.switch(b > 0, exact, at_zero))


def exprel(x: Tensor) -> Tensor:
    """(eˣ − 1) / x."""
    small = abs(x) < _SMALL
    far = pt.switch(small, 1.0, x)
    series = polynomial(pt.switch(small, x, 0.0), [1, 1 / 2, 1 / 6, 1 / 24])
    return pt.switch(small, series, pt.expm1(far) / far)


def log_exprel(x: Tensor) -> Tensor:
    """log((eˣ − 1) / x), without overflow."""
    return pt.switch(x < 0, 0.0, x) + pt.log(exprel(-magnitude(x)))


def log1p_ratio(x: Tensor) -> Tensor:
    """log(1 + x) / x."""
    small = abs(x) < _SMALL
    far = pt.switch(small, 1.0, x)
    series = polynomial(pt.switch(small, x, 0.0), [1, -1 / 2, 1 / 3, -1 / 4])
    return pt.switch(small, series, pt.log1p(far) / far)


def log_softplus(x: Tensor) -> Tensor:
    """log(log(1 + eˣ))."""
    tiny = x < NEGLIGIBLE
    return pt.switch(tiny, x, pt.log(pt.softplus(pt.switch(tiny, 0.0, x))))


def log_expm1(log_x: Tensor) -> Tensor:
    """log(eˣ − 1) from log x."""
    return log_x + log_exprel(pt.exp(log_x))


def log_scaled_log1p(b: Tensor, log_x: Tensor) -> Tensor:
    """log(log(1 + b x) / b) from log x, for b ≥ 0. It is log x at b = 0."""
    log_b = pt.log(pt.switch(b > 0, b, 1.0))
    large = (b > 0) & (log_b + log_x > 0)
    near = pt.switch(large, -log_b, log_x)
    small = near + pt.log(log1p_ratio(b * pt.exp(pt.minimum(near, 700.0))))
    far = pt.log(pt.softplus(pt.switch(large, log_b + log_x, 0.0))) - log_b
    return pt.switch(large, far, small)


def log_cosh(x: Tensor) -> Tensor:
    """log cosh x."""
    size = magnitude(x)
    near = pt.log1p(2 * pt.sinh(pt.minimum(size, 20.0) / 2) ** 2)
    return pt.switch(size < 20, near, size - np.log(2))


def log1pmx_ratio(x: Tensor) -> Tensor:
    """(log(1 + x) − x) / x²."""
    small = abs(x) < 0.01
    far = pt.switch(small, 1.0, x)
    series = polynomial(pt.switch(small, x, 0.0), [(-1) ** (k + 1) / k for k in range(2, 10)])
    return pt.switch(small, series, (pt.log1p(far) / far - 1) / far)


def log1pmx(x: Tensor) -> Tensor:
    """log(1 + x) − x."""
    return x**2 * log1pmx_ratio(x)
