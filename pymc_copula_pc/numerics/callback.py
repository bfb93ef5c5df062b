"""Draws that NumPy makes while a graph runs.

Some samplers make poor graphs. Rejection has no fixed size, and a walk along the edges of a vine
would take far longer to build and compile than to run.
"""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.compile.mode import optdb
from pytensor.graph.basic import Apply
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.op import Op
from pytensor.graph.replace import _vectorize_node
from pytensor.graph.rewriting.basic import graph_rewriter

from pymc_copula_pc.data import Array
from pymc_copula_pc.numerics.tensors import Tensor

Sampler = Callable[..., Array]


class Callback(Op):
    """The matrix that ``sampler(rng, rows, *inputs)`` returns, with one row a draw.

    The first input is any random floats, which seed the sampler and give the result its shape.
    The others broadcast against it in all but their last axis, and reach the sampler as matrices
    with one row a draw. Equal samplers must give equal draws.
    """

    __props__ = ("sampler",)

    def __init__(self, sampler: Sampler) -> None:
        self.sampler = sampler

    def __str__(self) -> str:
        return "DrawWithNumPy"

    def make_node(self, noise: Tensor, *inputs: Tensor) -> Apply:
        return Apply(self, [noise, *map(pt.as_tensor, inputs)], [noise.type()])

    def infer_shape(self, *args: Any) -> list[Any]:
        return [args[-1][0]]

    def perform(self, node: Apply, inputs: list[Any], outputs: list[list[Any]]) -> None:
        outputs[0][0] = self.run(*inputs)

    def run(self, noise: Array, *inputs: np.ndarray) -> Array:
        if not noise.size:
            return np.empty(noise.shape)
        batch, rows = noise.shape[:-1], noise.size // noise.shape[-1]
        rng = np.random.default_rng(np.array(noise).ravel()[:4].view(np.uint64))
        flat = [np.broadcast_to(x, (*batch, x.shape[-1])).reshape(rows, -1) for x in inputs]
        return np.ascontiguousarray(self.sampler(rng, rows, *flat)).reshape(noise.shape)


@_vectorize_node.register(Callback)
def _vectorize_callback(op: Callback, node: Apply, *batched: Tensor) -> list[Tensor]:
    ndim = node.outputs[0].ndim
    noise, *inputs = (
        pt.expand_dims(new, tuple(range(-ndim, -old.ndim))) if new.ndim > old.ndim else new
        for old, new in zip(node.inputs, batched, strict=True)
    )
    return op.make_node(
        pt.broadcast_arrays(noise, *(x[..., :1] for x in inputs))[0], *inputs
    ).outputs


def _load_on_first_use(back_end: str) -> None:
    """A back end is slow to import, so it learns of callbacks when it first compiles one."""

    @graph_rewriter
    def load(fgraph: FunctionGraph) -> None:
        importlib.import_module(f"{__name__}_{back_end}")

    optdb.register(f"load_copula_callback_{back_end}", load, back_end, position=101)


_load_on_first_use("numba")
_load_on_first_use("jax")
