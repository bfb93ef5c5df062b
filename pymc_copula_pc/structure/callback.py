"""Draws that NumPy makes while a graph runs.

Drawing from a vine or a tree visits one edge after another. Written as a graph, that would grow
with every edge, and take far longer to build and compile than to run.
"""

import importlib
from collections.abc import Callable, Sequence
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
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.numerics.tensors import Tensor

Sampler = Callable[..., Array]


def draw_with(sampler: Sampler, stream: Stream, n: int, inputs: Sequence[Tensor] = ()) -> Point:
    """Rows of n variables from ``sampler(rng, rows, *inputs)``, which returns their log odds.

    The sampler gets each input as a matrix with one row a draw, so each must broadcast against
    the stream's batch shape in all but its last axis. Equal samplers must give equal draws.
    """
    return Point.from_logit(Callback(sampler)(stream.uniform(n).u, *inputs))


def pick(rng: np.random.Generator, log_weights: Array) -> np.ndarray:
    """An index along the last axis, in proportion to its weight."""
    totals = np.exp(log_weights - log_weights.max(axis=-1, keepdims=True)).cumsum(axis=-1)
    return (totals <= rng.random(totals[..., -1:].shape) * totals[..., -1:]).sum(axis=-1)


class Callback(Op):
    """See `draw_with`. Its first input is noise, which seeds the sampler and gives the shape."""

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
