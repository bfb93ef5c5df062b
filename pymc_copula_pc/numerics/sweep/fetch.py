"""Rows of an array of any type and layout, as consecutive floats."""

from typing import Any

import numba
from numba import types
from numba.extending import intrinsic

_SIGNATURE = types.void(
    *[types.CPointer(types.int64)] * 2, *[types.int64] * 4, types.CPointer(types.float64)
)


@intrinsic
def _pointer(typing_context: Any, address: Any, kind: Any) -> Any:
    result = types.CPointer(kind.dtype)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(result))

    return result(address, kind), generate


@numba.cfunc(_SIGNATURE, cache=True, error_model="numpy")
def fetch(table: Any, view: Any, dtype: int, start: int, n: int, room: int, buffer: Any) -> None:
    """Read n elements from ``start`` on, and repeat the last up to ``room``.

    ``view`` holds the array's address and strides, and ``dtype`` is its place in ``DTYPES``.
    """
    ndim, done = table[0], 0
    width, stride = table[ndim], view[ndim]
    # The axis before the last is stepped along too, since the last may be only a few columns.
    height, jump = (table[ndim - 1], view[ndim - 1]) if ndim > 1 else (1, 0)
    while done < n:
        address, rest = view[0], start + done
        count, column = min(n - done, width * height - rest % (width * height)), rest % width
        for axis in range(ndim, 0, -1):
            address += rest % table[axis] * view[axis]
            rest //= table[axis]
        if dtype == 0 and (width == 1 or column + count <= width or jump == stride * width):
            step = (jump if width == 1 else stride) >> 3
            for i in range(count):
                buffer[done + i] = _pointer(address, types.float64)[i * step]
        else:
            for i in range(count):
                if dtype == 0:
                    buffer[done + i] = _pointer(address, types.float64)[0]
                elif dtype == 1:
                    buffer[done + i] = _pointer(address, types.uint8)[0]
                else:
                    buffer[done + i] = _pointer(address, types.int64)[0]
                column += 1
                address += stride if column < width else jump - stride * (width - 1)
                column = column if column < width else 0
        done += count
    for i in range(n, room):
        buffer[i] = buffer[n - 1]
