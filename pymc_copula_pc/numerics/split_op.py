"""`DeterminantLaw.split` inside a graph. Rejection has no fixed size, so it runs in NumPy."""

import warnings
from functools import cache
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.compile.mode import optdb
from pytensor.graph.basic import Apply
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.op import Op
from pytensor.graph.rewriting.basic import graph_rewriter

from pymc_copula_pc.numerics.determinant_law import DeterminantLaw
from pymc_copula_pc.numerics.tensors import Tensor


class Split(Op):
    """The terms of each sum, on a new last axis. ``seeds`` are any random floats."""

    __props__ = ("law",)

    def __init__(self, law: DeterminantLaw) -> None:
        self.law = law

    def __str__(self) -> str:
        return "Split"

    def make_node(self, t: Tensor, seeds: Tensor) -> Apply:
        return Apply(
            self, [t, seeds], [pt.tensor(dtype="float64", shape=self._shape(t.type.shape))]
        )

    def infer_shape(self, *args: Any) -> list[Any]:
        return [self._shape(args[-1][0])]

    def _shape(self, batch: Any) -> tuple[Any, ...]:
        return (*batch, len(self.law.shapes))

    def perform(self, node: Apply, inputs: list[Any], outputs: list[list[Any]]) -> None:
        t, seeds = map(np.asarray, inputs)
        if not (t > 0).all():
            raise ValueError("A correlation matrix cannot be drawn unless theta is positive.")
        rng = np.random.default_rng(seeds.ravel()[:4].copy().view(np.uint64))
        outputs[0][0] = self.law.split(t.ravel(), rng).reshape(self._shape(t.shape))


@cache
def _register_with_numba() -> None:
    from pytensor.link.numba.dispatch.basic import generate_fallback_impl, numba_funcify

    @numba_funcify.register(Split)
    def call_numpy(op: Split, node: Apply, **kwargs: Any) -> Any:
        # PyTensor warns of any call from Numba to Python, but here a user has nothing to mend.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            return generate_fallback_impl(op, node)


@cache
def _register_with_jax() -> None:
    import jax
    from pytensor.link.jax.dispatch import jax_funcify

    @jax_funcify.register(Split)
    def call_numpy(op: Split, node: Apply, **kwargs: Any) -> Any:
        def perform(*inputs: Any) -> Any:
            outputs: list[list[Any]] = [[None]]
            op.perform(node, list(inputs), outputs)
            return outputs[0][0]

        def split(t: Any, seeds: Any) -> Any:
            result = jax.ShapeDtypeStruct((*t.shape, len(op.law.shapes)), t.dtype)
            return jax.pure_callback(perform, result, t, seeds)

        return split


# A back end is slow to import, so it hears of the operation when it first compiles a graph.
@graph_rewriter
def _load_numba(fgraph: FunctionGraph) -> None:
    _register_with_numba()


@graph_rewriter
def _load_jax(fgraph: FunctionGraph) -> None:
    _register_with_jax()


optdb.register("load_copula_split_numba", _load_numba, "numba", position=101)
optdb.register("load_copula_split_jax", _load_jax, "jax", position=101)
