"""The one compiled function that runs any list of instructions."""

import math
from typing import Any

import numba
import numpy as np
from numba import types

from pymc_copula_pc.numerics.sweep import vector_math
from pymc_copula_pc.numerics.sweep.instructions import Step
from pymc_copula_pc.numerics.sweep.vector_math import inlined

# Elements a register: few enough that those in use stay in the processor's first cache, and not a
# power of two, at which registers would compete for the same cache lines.
_BLOCK = 200
# Of loops within loops, far beyond the three that Student's quantile needs.
_MAX_DEPTH = 32


@numba.njit(fastmath={"reassoc"}, no_cpython_wrapper=True, no_cfunc_wrapper=True)
def _total(r: Any, a: int, n: int) -> float:
    total = 0.0
    for i in range(n):
        total += r[a + i]
    return total


@inlined
def _compute(step: int, r: Any, t: int, a: int, b: int, c: int, n: int) -> None:
    """The loops must be separate for each to be vectorised."""
    if step == Step.COPY:
        for i in range(n):
            r[t + i] = r[a + i]
    elif step == Step.MULTIPLY:
        for i in range(n):
            r[t + i] = r[a + i] * r[b + i]
    elif step == Step.MULTIPLY_ADD:
        for i in range(n):
            r[t + i] = r[a + i] * r[b + i] + r[c + i]
    elif step == Step.ADD:
        for i in range(n):
            r[t + i] = r[a + i] + r[b + i]
    elif step == Step.SUBTRACT:
        for i in range(n):
            r[t + i] = r[a + i] - r[b + i]
    elif step == Step.DIVIDE:
        for i in range(n):
            r[t + i] = r[a + i] / r[b + i]
    elif step == Step.SWITCH:
        for i in range(n):
            x, y = r[b + i], r[c + i]
            r[t + i] = x if r[a + i] != 0 else y
    elif step == Step.LESS:
        for i in range(n):
            r[t + i] = r[a + i] < r[b + i]
    elif step == Step.AT_MOST:
        for i in range(n):
            r[t + i] = r[a + i] <= r[b + i]
    elif step == Step.EQUAL:
        for i in range(n):
            r[t + i] = r[a + i] == r[b + i]
    elif step == Step.MAXIMUM:
        for i in range(n):
            x, y = r[a + i], r[b + i]
            r[t + i] = x if (x > y) | (x != x) else y
    elif step == Step.MINIMUM:
        for i in range(n):
            x, y = r[a + i], r[b + i]
            r[t + i] = x if (x < y) | (x != x) else y
    elif step == Step.ABS:
        for i in range(n):
            r[t + i] = abs(r[a + i])
    elif step == Step.FLOOR:
        for i in range(n):
            r[t + i] = np.floor(r[a + i])
    elif step == Step.SQRT:
        for i in range(n):
            r[t + i] = math.sqrt(r[a + i])
    elif step == Step.EXP:
        for i in range(n):
            r[t + i] = vector_math.exp(r[a + i])
    elif step == Step.EXPM1:
        for i in range(n):
            r[t + i] = vector_math.expm1(r[a + i])
    elif step == Step.LOG:
        for i in range(n):
            r[t + i] = vector_math.log(r[a + i])
    elif step == Step.LOG1P:
        for i in range(n):
            r[t + i] = vector_math.log1p(r[a + i])
    elif step == Step.ERFC:
        for i in range(n):
            r[t + i] = vector_math.erfc(r[a + i])
    elif step == Step.POWER:
        for i in range(n):
            r[t + i] = r[a + i] ** r[b + i]
    elif step == Step.LOG_GAMMA:
        for i in range(n):
            r[t + i] = math.lgamma(r[a + i])


@inlined
def _horner(r: Any, t: int, a: int, b: int, terms: Any, n: int) -> None:
    for i in range(n):
        x = r[b + i]
        r[t + i] = (((r[a + i] * x + terms[0]) * x + terms[1]) * x + terms[2]) * x + terms[3]


@inlined
def _fill(r: Any, t: int, x: float, n: int) -> None:
    for i in range(n):
        r[t + i] = x


@inlined
def _gather(
    source: Any, shift: int, table: Any, at: int, start: int, r: Any, t: int, n: int
) -> None:
    """Read n elements from ``start`` on, of an array whose items have 2 ** ``shift`` bytes."""
    ndim = table[0]
    width = table[ndim]
    stride = table[at + 2 * ndim] >> shift if table[at + ndim] > 1 else 0
    # The axis before the last is stepped along too, since the last may be only a few columns.
    height = table[ndim - 1] if ndim > 1 else 1
    jump = table[at + 2 * ndim - 1] >> shift if ndim > 1 and table[at + ndim - 1] > 1 else 0
    while n:
        offset, rest = 0, start
        for axis in range(ndim, 0, -1):
            if table[at + axis] > 1:
                offset += rest % table[axis] * (table[at + ndim + axis] >> shift)
            rest //= table[axis]
        count, column = min(n, width * height - start % (width * height)), start % width
        if width == 1 or column + count <= width or jump == stride * width:
            step = jump if width == 1 else stride
            for i in range(count):
                r[t + i] = source[offset + i * step]
        else:
            for i in range(count):
                r[t + i] = source[offset]
                column += 1
                offset += stride if column < width else jump - stride * (width - 1)
                column = column if column < width else 0
        start, t, n = start + count, t + count, n - count


@inlined
def _scatter(r: Any, a: int, target: Any, offset: int, n: int) -> None:
    for i in range(n):
        target[offset + i] = r[a + i]


@inlined
def _fits(table: Any, at: int, step: int, detail: int) -> bool:
    """Whether an array has the element, or the length along each varying axis, that is read."""
    if step == Step.ELEMENT:
        return detail < table[at + 1]
    fits = True
    for axis in range(1, table[0] + 1):
        fits &= not detail >> (axis - 1) & 1 or table[at + axis] == table[axis]
    return fits


@inlined
def _drop_finished(r: Any, base: int, done: int, size: int, states: int, n: int, width: int) -> int:
    """The number of a loop's lanes that go on, which are moved to the front."""
    limits = base + width
    if done >= 0:
        for i in range(n):
            left = r[limits + i] - 1
            r[limits + i] = left if r[done + i] == 0 else 0.0
    going = 0
    for i in range(n):
        going += r[limits + i] > 0
    if going == n or (going == 0 and done < 0):
        return going
    for i in range(n - 1, -1, -1):
        if not r[limits + i] > 0:
            n -= 1
            result = base + size * width + int(r[base + i])
            for k in range(states if done >= 0 else 0):
                r[result + k * width] = r[base + (2 + k) * width + i]
            for k in range(size if i < n else 0):
                r[base + k * width + i] = r[base + k * width + n]
    return n


_WHOLE, _FLOATS, _FLAGS = map(types.CPointer, (types.int64, types.float64, types.uint8))
_SIGNATURE = types.int64(_WHOLE, *map(types.CPointer, (_FLOATS, _FLAGS, _WHOLE)))


@numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, locals={"pointer": _FLOATS})
def _pointer_to(data: Any) -> Any:
    """An index of a pointer is not checked for its sign, which would keep loops scalar."""
    pointer = data
    return pointer


@numba.cfunc(_SIGNATURE, cache=True, fastmath={"contract"}, error_model="numpy")
def run(table: Any, floats: Any, flags: Any, whole: Any) -> int:
    """Apply the code to every element, or return 1 if the arrays differ in shape.

    ``table`` has slots of equal size. The first holds the number of axes and the shape. Each
    other holds an array's address, shape and strides: the code, its constants, the inputs and the
    outputs. The other arguments are the same table, read as addresses of each type of array.
    """
    ndim, size = table[0], 1
    for axis in range(1, ndim + 1):
        size *= table[axis]
    slot = 1 + 2 * ndim
    code, constants = whole[slot], floats[2 * slot]
    width = max(1, min(size, _BLOCK))
    space = np.empty(code[2] * width + 8 + _MAX_DEPTH)
    # Registers that start on a cache line are read twice as fast. The stack of loops follows them.
    r = _pointer_to(space[-np.int64(space.ctypes.data) // 8 % 8 :].ctypes)
    stack = code[2] * width

    for start in range(0, size, width):
        n, row = min(width, size - start), code[1] if start else 1
        while row < code[0]:
            step, t = code[5 * row], code[5 * row + 1] * width
            a, b, c = code[5 * row + 2], code[5 * row + 3], code[5 * row + 4]
            row += 1
            if step >= Step.COPY.value:
                _compute(step, r, t, a * width, b * width, c * width, n)
            elif step == Step.HORNER:
                k = 5 * row + 1
                first = r[code[k] * width], r[code[k + 1] * width]
                terms = (*first, r[code[k + 2] * width], r[code[k + 3] * width])
                _horner(r, t, a * width, b * width, terms, n)
                row += 1
            elif step == Step.JUMP:
                row = code[5 * row - 4]
            elif step == Step.TEST:
                n = _drop_finished(r, t, a * width, b, c, n, width)
                if n:
                    row += 1
                else:
                    stack -= 1
                    n = int(r[stack])
            elif step == Step.ENTER:
                r[stack], stack = n, stack + 1
                for i in range(n):
                    r[t + i] = i
            elif step == Step.CONSTANT:
                _fill(r, t, constants[a], n)
            elif step == Step.TOTAL:
                floats[(3 + b) * slot][0] += _total(r, a * width, n)
            elif step == Step.STORE:
                at = (3 + b) * slot
                if c == 0:
                    _scatter(r, a * width, floats[at], start, n)
                elif c == 1:
                    _scatter(r, a * width, flags[at], start, n)
                else:
                    _scatter(r, a * width, whole[at], start, n)
            else:
                at = (3 + a) * slot
                if not _fits(table, at, step, c):
                    return 1
                if step == Step.ELEMENT or c == 0:
                    offset = c * table[at + 1 + ndim] if c else 0
                    if b == 0:
                        _fill(r, t, floats[at][offset >> 3], n)
                    else:
                        _fill(r, t, flags[at][offset] if b == 1 else whole[at][offset >> 3], n)
                elif b == 0:
                    _gather(floats[at], 3, table, at, start, r, t, n)
                elif b == 1:
                    _gather(flags[at], 0, table, at, start, r, t, n)
                else:
                    _gather(whole[at], 3, table, at, start, r, t, n)
    # Numba frees an array after its last use, so there must be one here.
    return 0 * len(space)
