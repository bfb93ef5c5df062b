"""Elementwise kernels: ordinary tensor functions packed into one scalar operation.

A kernel is a single node of the graph, so it compiles quickly, no rewrite disturbs its
arithmetic, and it may loop for as long as each element needs. It has no gradient of its own:
`markers.with_derivatives` supplies one. A function is traced once, so pass the same object
(defined at module level, or hashable) each time, and use only elementwise operations in it.
"""

import importlib
from collections.abc import Callable, Sequence
from functools import cache, wraps
from typing import Any

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.compile.mode import optdb
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.op import Op
from pytensor.graph.replace import _vectorize_node
from pytensor.graph.rewriting.basic import dfs_rewriter, graph_rewriter, node_rewriter
from pytensor.graph.traversal import io_toposort
from pytensor.scalar.loop import ScalarLoop
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.extra_ops import broadcast_shape

from pymc_copula_pc.numerics.evaluate import evaluate, is_constant, numpy_function
from pymc_copula_pc.numerics.markers import Marker, Rule, with_derivatives
from pymc_copula_pc.numerics.tensors import Tensor, as_float


class Kernel(Op):
    """An `Elemwise` that stays opaque until the algebraic rewrites are over.

    PyTensor 3.4's rewrites fail on an `Elemwise` with several outputs. Constants that reach a
    kernel are folded by NumPy, without a compiler.
    """

    __props__ = ("scalar_op",)

    def __init__(self, scalar_op: ps.ScalarOp) -> None:
        self.scalar_op = scalar_op

    def __str__(self) -> str:
        return "Kernel"

    def make_node(self, *inputs: Tensor) -> Apply:
        node = Elemwise(self.scalar_op).make_node(*inputs)
        return Apply(self, node.inputs, [x.type() for x in node.outputs])

    def perform(self, node: Apply, inputs: list[Any], outputs: list[list[Any]]) -> None:
        with np.errstate(all="ignore"):
            results = numpy_function(node)(*inputs)
        for cell, result in zip(outputs, results if node.nout > 1 else [results], strict=True):
            cell[0] = np.array(result)

    def infer_shape(self, *args: Any) -> list[Any]:
        *_, node, shapes = args
        return [broadcast_shape(*shapes, arrays_are_shapes=True)] * node.nout


@_vectorize_node.register(Kernel)
def _vectorize_kernel(op: Kernel, node: Apply, *batched: Tensor) -> list[Tensor]:
    return op.make_node(*batched).outputs


@node_rewriter([Kernel])
def local_open_kernel(fgraph: FunctionGraph, node: Apply) -> list[Tensor]:
    return Elemwise(node.op.scalar_op)(*node.inputs, return_list=True)


@graph_rewriter
def _gather_sweeps(fgraph: FunctionGraph) -> None:
    """A graph with no kernel is not this package's, and is left alone."""
    if any(isinstance(node.op, Kernel) for node in fgraph.apply_nodes):
        # That module imports Numba, which is slow.
        importlib.import_module("pymc_copula_pc.numerics.sweep.grouping").gather_sweeps(fgraph)


optdb.register("gather_copula_sweeps", _gather_sweeps, "numba", position=47)
# Just before fusion. The Python linker runs a kernel faster as it is.
optdb.register(
    "open_copula_kernels", dfs_rewriter(local_open_kernel), "fast_run", "numba", "jax", position=48
)


def special(rule: Rule) -> Callable[[Callable[..., Tensor]], Callable[..., Tensor]]:
    """Decorate a special function: one kernel, whose derivatives are ``rule(value, *args)``."""

    def decorate(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
        @wraps(function)
        def call(*args: Any) -> Tensor:
            inputs = [as_float(arg) for arg in args]
            return with_derivatives(fuse(function, *inputs), inputs, rule)

        if rule.__name__ == "<lambda>":
            # A name by which pickle can find it.
            call.rule = rule  # type: ignore[attr-defined]
            rule.__module__, rule.__qualname__ = call.__module__, f"{call.__qualname__}.rule"
        return call

    return decorate


def packed(function: Callable[[Tensor], Tensor]) -> Callable[..., Tensor]:
    """As `special`, for a function of one argument whose derivative is seldom needed."""
    return special(lambda value, x: [pt.grad(function(x).sum(), x)])(function)


def fuse(function: Callable[..., Tensor], *args: Any) -> Tensor:
    """``function(*args)`` as one node."""
    return composite(function, len(args))(*map(as_float, args))


def iterate(
    step: Callable[..., Sequence[Tensor]],
    state: Sequence[Any],
    args: Sequence[Any],
    max_steps: Any,
) -> list[Tensor]:
    """Repeat ``*state, done = step(*state, *args)`` on each element until it is done.

    ``max_steps`` may differ between elements. Where it is 0 the state comes back as it went in,
    at no cost, which makes a loop a lazy branch as well.
    """
    loop = _loop(step, len(state), len(args))
    steps = pt.as_tensor(max_steps).astype("int64")
    return loop(steps, *map(as_float, state), *map(as_float, args))[:-1]


@cache
def composite(function: Callable[..., Tensor], arity: int) -> Kernel:
    """The kernel of a function of floats."""
    inputs = [pt.dscalar() for _ in range(arity)]
    return Kernel(ps.Composite(*_as_scalar_graph(inputs, [function(*inputs)])))


@cache
def _loop(step: Callable[..., Sequence[Tensor]], n_state: int, n_args: int) -> Kernel:
    inputs = [pt.dscalar() for _ in range(n_state + n_args)]
    *state, done = step(*inputs)
    scalars, (*update, until) = _as_scalar_graph(inputs, [*map(as_float, state), done])
    # A loop refuses outputs that are its inputs, or one another.
    update = [ps.identity(value) for value in update]
    return Kernel(ScalarLoop(scalars[:n_state], update, scalars[n_state:], until))


def _as_scalar_graph(
    inputs: Sequence[Tensor], outputs: Sequence[Tensor]
) -> tuple[list[Variable], list[Variable]]:
    scalars = {x: ps.float64() for x in inputs}

    def lookup(x: Tensor) -> Variable:
        return scalars[x] if x in scalars else ps.constant(evaluate(x)[()], dtype=x.dtype)

    for node in io_toposort(inputs, outputs):
        if not any(x in scalars for x in node.inputs) and is_constant(node.outputs[0]):
            continue
        args = [lookup(x) for x in node.inputs]
        if isinstance(node.op, Marker):
            results = args[:1]
        elif not isinstance(node.op, Elemwise | Kernel):
            raise TypeError(f"A kernel holds only elementwise operations, and {node.op} is not.")
        elif isinstance(inner := node.op.scalar_op, ps.Composite):
            results = _inline(inner.fgraph, args)
        else:
            results = inner(*args, return_list=True)
        scalars.update(zip(node.outputs, results, strict=True))
    return [scalars[x] for x in inputs], [lookup(x) for x in outputs]


def _inline(graph: FunctionGraph, args: Sequence[Variable]) -> list[Variable]:
    copies = dict(zip(graph.inputs, args, strict=True))
    for node in graph.toposort():
        results = node.op(*(copies.get(x, x) for x in node.inputs), return_list=True)
        copies.update(zip(node.outputs, results, strict=True))
    return [copies.get(x, x) for x in graph.outputs]


@graph_rewriter
def _load_jax_loops(fgraph: FunctionGraph) -> None:
    importlib.import_module("pymc_copula_pc.numerics.jax_loops")


# JAX is optional and slow to import, so its loops are registered when it first compiles a graph.
optdb.register("load_copula_jax_loops", _load_jax_loops, "jax", position=101)
