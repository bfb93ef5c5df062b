"""Identity operations that carry what we know about a value to the graph's compiler.

Each returns its first input, and is gone from the graph before a back end sees it. JAX is handed
the derivatives that they carry.
"""

from collections.abc import Callable, Sequence
from typing import Any

import pytensor.tensor as pt
from pytensor.compile.mode import optdb
from pytensor.gradient import disconnected_type
from pytensor.graph.basic import Apply
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.op import Op
from pytensor.graph.replace import _vectorize_node
from pytensor.graph.rewriting.basic import dfs_rewriter, graph_rewriter, node_rewriter
from pytensor.tensor.math import Sum
from pytensor.tensor.rewriting.basic import register_canonicalize

from pymc_copula_pc.numerics.tensors import Tensor, as_float

Rule = Callable[..., Sequence[Tensor | None]]


class Marker(Op):
    """Returns its first input. The other inputs serve gradients and rewrites."""

    __props__: tuple[str, ...] = ()
    view_map = {0: [0]}  # noqa: RUF012

    def make_node(self, value: Tensor, *others: Tensor) -> Apply:
        return Apply(self, [value, *others], [value.type()])

    def perform(self, node: Apply, inputs: list[Any], outputs: list[list[Any]]) -> None:
        outputs[0][0] = inputs[0]

    def infer_shape(self, *args: Any) -> list[Any]:
        return [args[-1][0]]

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[i == 0] for i in range(len(node.inputs))]

    def pullback(
        self, inputs: Sequence[Tensor], outputs: Sequence[Tensor], cotangents: Sequence[Tensor]
    ) -> list[Tensor]:
        return [cotangents[0], *(disconnected_type() for _ in inputs[1:])]

    def L_op(self, *args: Any) -> list[Tensor]:
        """PyTensor 2's name for `pullback`."""
        return self.pullback(*args)


class Derivatives(Marker):
    """See `with_derivatives`."""

    __props__ = ("rule", "count")

    def __init__(self, rule: Rule, count: int) -> None:
        self.rule = rule
        self.count = count

    def __str__(self) -> str:
        return "Derivatives"

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[1 <= i <= self.count] for i in range(len(node.inputs))]

    def pullback(
        self, inputs: Sequence[Tensor], outputs: Sequence[Tensor], cotangents: Sequence[Tensor]
    ) -> list[Tensor]:
        gradients = [disconnected_type() for _ in inputs]
        partials = self.rule(outputs[0], *inputs[1:])
        for i, partial in zip(range(1, self.count + 1), partials, strict=True):
            gradients[i] = _sum_to_shape(cotangents[0] * partial, inputs[i])
        return gradients


def _sum_to_shape(x: Tensor, like: Tensor) -> Tensor:
    if x.ndim > like.ndim:
        x = x.sum(axis=tuple(range(x.ndim - like.ndim)))
    axes = [i for i, flat in enumerate(like.broadcastable) if flat and not x.broadcastable[i]]
    return x.sum(axis=axes, keepdims=True) if axes else x


def with_derivatives(
    value: Tensor, inputs: Sequence[Tensor], rule: Rule, extras: Sequence[Tensor] = ()
) -> Tensor:
    """Give an elementwise function analytic derivatives.

    ``rule(value, *inputs, *extras)`` returns one partial derivative for each of ``inputs``.
    Nothing is differentiated through the graph of ``value``, so it may hold loops. ``extras``
    hand the rule other results of such a loop.
    """
    return Derivatives(rule, len(inputs))(value, *inputs, *extras)


def held(value: Tensor) -> Tensor:
    """A value with no gradient. nutpie and JAX drop PyTensor's own mark before they take one."""
    return with_derivatives(value, [], _no_partials)


def _no_partials(value: Tensor) -> list[Tensor]:
    return []


@_vectorize_node.register(Derivatives)
def _vectorize_derivatives(op: Derivatives, node: Apply, *batched: Tensor) -> list[Tensor]:
    ndim = node.outputs[0].ndim
    aligned = [
        pt.expand_dims(new, tuple(range(-ndim, -old.ndim))) if new.ndim > old.ndim else new
        for old, new in zip(node.inputs, batched, strict=True)
    ]
    return op.make_node(*aligned).outputs


class Total(Marker):
    """See `with_total`."""


def with_total(rows: Tensor, total: Tensor) -> Tensor:
    """Mark ``rows`` so that ``rows.sum()`` compiles to ``total``, a cheaper way to that sum."""
    return Total()(rows, total)


@_vectorize_node.register(Marker)
def _vectorize_marker(op: Marker, node: Apply, value: Tensor, *others: Tensor) -> list[Tensor]:
    return [value]


@register_canonicalize
@node_rewriter([Sum])
def local_use_known_total(fgraph: FunctionGraph, node: Apply) -> list[Tensor] | None:
    marked = node.inputs[0].owner
    if node.outputs[0].ndim == 0 and marked and isinstance(marked.op, Total):
        return [marked.inputs[1]]
    return None


@node_rewriter([Marker])
def local_drop_marker(fgraph: FunctionGraph, node: Apply) -> list[Tensor]:
    return [node.inputs[0]]


class Linearised(Op):
    """A value, followed by its inputs and then its partial derivatives in them."""

    __props__ = ()
    make_node, infer_shape = Marker.make_node, Marker.infer_shape

    def perform(self, node: Apply, inputs: list[Any], outputs: list[list[Any]]) -> None:
        outputs[0][0] = inputs[0].copy()


@graph_rewriter
def _hand_derivatives_to_jax(fgraph: FunctionGraph) -> None:
    """NumPyro and BlackJAX take gradients with JAX itself, which cannot see markers."""
    for node in fgraph.toposort():
        if isinstance(node.op, Derivatives):
            inputs = node.inputs[1 : node.op.count + 1]
            partials = map(as_float, node.op.rule(*node.inputs))
            new = Linearised()(node.inputs[0], *inputs, *partials)
            fgraph.replace(node.outputs[0], new, reason="copula_derivatives")


optdb.register("hand_copula_derivatives_to_jax", _hand_derivatives_to_jax, "jax", position=1.3)
# Not a canonicalisation, because PyMC runs those before it takes a gradient.
optdb.register(
    "drop_copula_markers", dfs_rewriter(local_drop_marker), "fast_run", "fast_compile", position=1.4
)
