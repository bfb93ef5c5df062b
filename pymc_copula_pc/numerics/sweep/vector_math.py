"""Exponentials, logarithms and erfc with no branches or calls, so that loops over them vectorise.

They treat zeros, subnormals, infinities and NaN as the C library does, and are within a few units
in the last place of it.
"""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import erfcx

inlined = numba.njit(
    fastmath={"contract"},
    error_model="numpy",
    forceinline=True,
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
)

# log 2 in two parts, the first of which any exponent multiplies exactly.
_LOG_2_HIGH, _LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10
# Adding this rounds a small float, and leaves the integer in the low bits.
_ROUNDER = 1.5 * 2.0**52
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_ROOT_HALF_BITS = int(np.sqrt(0.5).view(np.int64))
_TINY = float(np.finfo(float).tiny)


def _scaled_erfc(t: np.ndarray) -> np.ndarray:
    x = 3.75 * (1 + t) / (1 - t)
    return (1 + 2 * x) * erfcx(x) - 1.2


def _polynomial(coefficients: Any) -> Callable[[float], float]:
    """Constant term first, in fours, since each step of Horner's rule must wait for the last."""
    c = np.pad(coefficients, (0, -len(coefficients) % 4)).reshape(-1, 4)[::-1].copy()

    def estrin(x: float) -> float:
        square, total = x * x, 0.0
        for i in range(len(c)):
            four = (c[i, 0] + c[i, 1] * x) + (c[i, 2] + c[i, 3] * x) * square
            total = total * (square * square) + four if i else four
        return total

    return inlined(estrin)


_exp_series = _polynomial([1 / math.factorial(k) for k in range(2, 14)])
_atanh_series = _polynomial(2 / np.arange(3, 23, 2))
# In Shepherd and Laframboise's (1981) variable, along which this function stays near 0.
_NODES = chebyshev.chebpts1(500)
_erfc_series = _polynomial(chebyshev.cheb2poly(chebyshev.chebfit(_NODES, _scaled_erfc(_NODES), 23)))


@inlined
def _power_of_two(k: int) -> float:
    return np.int64((k + 1023) << 52).view(np.float64)


@inlined
def _reduce(x: float) -> tuple[np.int64, float]:
    """k and p with eˣ = 2ᵏ (1 + p)."""
    x = 710.0 if x > 710 else x
    shifted = x * (1 / math.log(2)) + _ROUNDER
    k = shifted - _ROUNDER
    r = x - k * _LOG_2_HIGH - k * _LOG_2_LOW
    return np.float64(shifted).view(np.int64) - _ROUNDER_BITS, r + r * r * _exp_series(r)


@inlined
def exp(x: float) -> float:
    k, p = _reduce(0.0 if x < -746 else x)
    value = (1 + p) * _power_of_two(k >> 1) * _power_of_two(k - (k >> 1))
    return 0.0 if x < -746 else value


@inlined
def expm1(x: float) -> float:
    k, p = _reduce(-50.0 if x < -50 else x)
    half = _power_of_two(k - 1)
    return p if k == 0 else 2 * (half * p + (half - 0.5))


@inlined
def log(x: float) -> float:
    # x = 2ᵏ (1 + f), and log(1 + f) = 2 atanh s.
    bits = np.float64(x * 2.0**54 if x < _TINY else x).view(np.int64)
    k = (bits - _ROOT_HALF_BITS) >> 52
    f = np.int64(bits - (k << 52)).view(np.float64) - 1
    power = np.int64(k + _ROUNDER_BITS).view(np.float64) - _ROUNDER - (54.0 if x < _TINY else 0.0)
    s = f / (2 + f)
    value: float = power * math.log(2) + (f - s * (f - s * s * _atanh_series(s * s)))
    value = value if x < np.inf else x
    return value if x > 0 else (-np.inf if x == 0 else np.nan)


@inlined
def log1p(x: float) -> float:
    rounded = 1 + x
    lost = (x - (rounded - 1)) / rounded
    return log(rounded) + (lost if lost == lost else 0.0)


@inlined
def erfc(x: float) -> float:
    size = 30.0 if abs(x) > 30 else abs(x)
    # The square of the leading bits is exact, which the exponential needs.
    head = np.floor(size * 2.0**20) * 2.0**-20
    rest = (head - size) * (head + size)
    scaled = (1.2 + _erfc_series((size - 3.75) / (size + 3.75))) / (1 + 2 * size)
    tail = scaled * (1 + rest * (1 + rest * (0.5 + rest / 6))) * exp(-head * head)
    return 2 - tail if x < 0 else tail
