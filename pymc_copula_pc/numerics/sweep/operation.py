"""The node that hands arrays to a sweep's machine code."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import pytensor.tensor as pt
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.cache import compile_numba_function_src
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_and_cache_key

from pymc_copula_pc.numerics.sweep import native
from pymc_copula_pc.numerics.tensors import Tensor

_MISMATCH = "Arrays that are combined elementwise differ in length. Check the rows of the data."


def is_single(x: Tensor) -> bool:
    """Whether a tensor is known to have one element."""
    return all(x.type.broadcastable)


class Sweep(Op):
    """Runs LLVM ``code`` on arrays. An output of one element may be a sum over the rest.

    ``lengths`` names, for each axis, an array and an axis with its length, or None for 1.
    After the ``results`` comes a vector of ``packed`` single numbers, if there are any.
    """

    __props__ = ("code", "lengths", "results", "packed")

    def __init__(
        self, code: str, lengths: tuple[Any, ...], results: tuple[Any, ...], packed: int
    ) -> None:
        self.code = code
        self.lengths = lengths
        self.results = results
        self.packed = packed

    def __str__(self) -> str:
        return "Sweep"

    def make_node(self, *inputs: Tensor) -> Apply:
        pack = [pt.tensor(dtype="float64", shape=(self.packed,))] if self.packed else []
        return Apply(self, inputs, [*(kind() for kind in self.results), *pack])

    def perform(self, node: Apply, inputs: list[Any], outputs: list[list[Any]]) -> None:
        results = _compiled(_source(node), native.install(self.code), True)(*inputs)
        for cell, result in zip(outputs, results if node.nout > 1 else [results], strict=True):
            cell[0] = result


def _source(node: Apply) -> str:
    """A function that makes the outputs and runs the code."""
    inputs = [f"x{i}" for i in range(node.nin)]
    shape = "".join("x{}.shape[{}], ".format(*at) if at else "1, " for at in node.op.lengths)
    lines = [f"def sweep({', '.join(inputs)}):", f"shape = ({shape})"]
    for i, x in enumerate(node.outputs):
        size = x.type.shape if is_single(x) or i == len(node.op.results) else "shape"
        lines.append(f"y{i} = np.empty({size}, np.{x.dtype.replace('bool', 'bool_')})")
    outputs = ", ".join(f"y{i}" for i in range(node.nout))
    lines += [
        f"t = table(shape, ({', '.join(inputs)}, {outputs}))",
        f"if run(t): raise ValueError({_MISMATCH!r})",
        f"return {outputs}",
    ]
    return "\n    ".join(lines)


@intrinsic
def _table(typing_context: Any, shape: Any, arrays: Any) -> Any:
    """See `rows`. Filling the table with ordinary statements takes 10 ms an array to compile."""
    ndim = len(shape)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = context.get_value_type(types.int64)
        slots = [[word(ndim), *cgutils.unpack_tuple(builder, args[0], ndim)]]
        for kind, value in zip(arrays, cgutils.unpack_tuple(builder, args[1]), strict=True):
            array = context.make_array(kind)(context, builder, value)
            slots.append([builder.ptrtoint(array.data, word)])
            for part in (array.shape, array.strides) if 0 < kind.ndim <= ndim else ():
                slots[-1] += cgutils.unpack_tuple(builder, part) + [word(0)] * (ndim - kind.ndim)
        table = cgutils.alloca_once(builder, word, size=len(slots) * (1 + 2 * ndim))
        for i, slot in enumerate(slots):
            for j, entry in enumerate(slot, i * (1 + 2 * ndim)):
                builder.store(entry, builder.gep(table, [word(j)]))
        return builder.bitcast(table, cgutils.voidptr_t)

    return types.voidptr(shape, arrays), generate


@cache
def _compiled(source: str, symbol: str, for_python: bool) -> Callable[..., Any]:
    # Called by name, so that Numba neither optimises the code again nor caches its address.
    run = types.ExternalFunction(symbol, types.int64(types.voidptr))
    names = {"np": np, "run": run, "table": _table}
    return numba_njit(compile_numba_function_src(source, "sweep", names), final_function=for_python)


@register_funcify_and_cache_key(Sweep)
def _numba_sweep(op: Sweep, node: Apply, **kwargs: Any) -> tuple[Callable[..., Any], str]:
    source, symbol = _source(node), native.install(op.code)
    # Numba's cache outlives an upgrade, so its key covers this file too.
    key = sha256((source + symbol).encode() + Path(__file__).read_bytes()).hexdigest()
    return _compiled(source, symbol, False), key
