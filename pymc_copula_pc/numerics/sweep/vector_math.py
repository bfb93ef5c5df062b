"""Exponentials, logarithms and erfc of all lanes at once.

They treat zeros, subnormals, infinities and NaN as the C library does, and are within a few units
in the last place of it.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numpy.polynomial import Chebyshev, Polynomial, chebyshev
from scipy.special import erfcx

from pymc_copula_pc.numerics.sweep.lanes import FLOAT, WHOLE, Cell, Lanes, join, spread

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


def _polynomial(x: Lanes, coefficients: np.ndarray) -> Lanes:
    """Of an even number of terms, the constant first, by Horner's rule in x².

    It is a loop, since LLVM would arrange plain code to finish one vector before it began the next.
    """
    builder, terms, square = x.builder, coefficients[::-1].tolist(), x * x
    values = ir.ArrayType(FLOAT, len(terms))(terms)
    table = cgutils.global_constant(builder, builder.module.get_unique_name("terms"), values)
    odd, even = Cell(x.like(terms[0])), Cell(x.like(terms[1]))
    with cgutils.for_range_slice(builder, WHOLE(2), WHOLE(len(terms)), WHOLE(2)) as (at, _):
        for i, total in enumerate([odd, even]):
            term = builder.load(builder.gep(table, [WHOLE(0), builder.add(at, WHOLE(i))]))
            total.set(total.get() * square + spread(join(builder, [term]), x.width))
    return odd.get() * x + even.get()


def _economised(series: Any, reach: tuple[float, float], terms: int) -> np.ndarray:
    """Fewer terms with the same values over a range."""
    return (
        Polynomial(series).convert(reach, Chebyshev).truncate(terms).convert(kind=Polynomial).coef
    )


_EXP_SERIES = _economised([1 / math.factorial(k) for k in range(2, 18)], (-0.347, 0.347), 10)
_ATANH_SERIES = _economised(2 / np.arange(3, 31, 2), (0, 0.0295), 8)
# In Shepherd and Laframboise's (1981) variable, along which this function stays near 0.
_NODES = chebyshev.chebpts1(500)
_ERFC_SERIES = chebyshev.cheb2poly(chebyshev.chebfit(_NODES, _scaled_erfc(_NODES), 23))


def _reduce(x: Lanes) -> tuple[Lanes, Lanes]:
    """2ᵏ and p with eˣ = 2ᵏ (1 + p), if that power is a normal float."""
    rounded = x * (1 / math.log(2)) + (_ROUNDER + 1023)
    k = rounded - (_ROUNDER + 1023)
    r = x - k * _LOG_2_HIGH - k * _LOG_2_LOW
    return (rounded.bits() << 52).bits(), r + r * r * _polynomial(r, _EXP_SERIES)


def _moderate_exp(x: Lanes) -> Lanes:
    power, p = _reduce(x)
    return power * p + power


def exp(x: Lanes) -> Lanes:
    def extreme() -> Lanes:
        root = _moderate_exp(0.5 * (x > 710).choose(710, x))
        return root * root

    vanishes = x < -746
    return vanishes.choose(0, _moderate_exp(x).except_where((abs(x) > 708) & ~vanishes, extreme))


def expm1(x: Lanes) -> Lanes:
    power, p = _reduce((x < -50).choose(-50, x))
    return (power * p + (power - 1)).except_where(x > 708, lambda: exp(x))


def _normal_log(x: Lanes) -> Lanes:
    # x = 2ᵏ (1 + f), and log(1 + f) = 2 atanh s.
    bits = x.bits() + ((1023 << 52) - _ROOT_HALF_BITS)
    mantissa = ((bits & (2**52 - 1)) + _ROOT_HALF_BITS).bits()
    k = ((bits >> 52) + _ROUNDER_BITS).bits() - (_ROUNDER + 1023)
    f = mantissa - 1
    s = f / (mantissa + 1)
    return k * math.log(2) + (f - s * (f - s * s * _polynomial(s * s, _ATANH_SERIES)))


def _is_abnormal(x: Lanes) -> Lanes:
    return ~((x > _TINY) & (x < np.inf))


def _abnormal_log(x: Lanes) -> Lanes:
    tiny = _normal_log(x * 2.0**54) - 54 * math.log(2)
    return (x > 0).choose((x < 1).choose(tiny, x), x.equals(0).choose(-np.inf, np.nan))


def log(x: Lanes) -> Lanes:
    return _normal_log(x).except_where(_is_abnormal(x), lambda: _abnormal_log(x))


def log1p(x: Lanes) -> Lanes:
    rounded = 1 + x
    value = _normal_log(rounded) + (x - (rounded - 1)) / rounded
    return value.except_where(_is_abnormal(rounded), lambda: _abnormal_log(rounded))


def log1mexp(x: Lanes) -> Lanes:
    # Below a half, eˣ is the more exact, and restores what 1 − eˣ lost in rounding.
    power, p = _reduce((x < -50).choose(-50, (x > 1).choose(1, x)))
    small, rest = power * p + power, (1 - power) - power * p
    value = log(rest) + (small < 0.5).choose(((1 - rest) - small) / rest, 0)
    vanishes = x < -746
    return vanishes.choose(0, value.except_where((x < -50) & ~vanishes, lambda: -1 * exp(x)))


def erfc(x: Lanes) -> Lanes:
    size = (abs(x) > 30).choose(30, abs(x))
    # The square of the leading bits is exact, which the exponential needs.
    head = (size * 2.0**20).intrinsic("floor") * 2.0**-20
    rest = (head - size) * (head + size)
    scaled = (1.2 + _polynomial((size - 3.75) / (size + 3.75), _ERFC_SERIES)) / (1 + 2 * size)
    tail = scaled * (1 + rest * (1 + rest * (0.5 + rest * (1 / 6)))) * exp(-1 * head * head)
    return (x < 0).choose(2 - tail, tail)
