"""Compute once the parts of a graph that depend only on data."""

from collections.abc import Sequence

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor import ifelse
from pytensor.compile.mode import optdb
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.rewriting.basic import dfs_rewriter, node_rewriter
from pytensor.graph.traversal import graph_inputs, io_toposort
from pytensor.scalar.loop import ScalarLoop
from pytensor.tensor.sharedvar import TensorSharedVariable

from pymc_copula_pc.numerics.evaluate import Program
from pymc_copula_pc.numerics.markers import Marker, with_derivatives
from pymc_copula_pc.numerics.tensors import Tensor

_COSTLY = (ps.Composite, ScalarLoop, ps.Exp, ps.Log, ps.Log1p, ps.AND)


def is_data(x: Variable) -> bool:
    """Whether a graph starts from constants and shared arrays, such as ``pm.Data``, alone."""
    return all(isinstance(root, Constant | TensorSharedVariable) for root in graph_inputs([x]))


def fold_data(output: Tensor, inputs: Sequence[Variable]) -> Tensor:
    """Replace each data-only term between ``inputs`` and ``output`` with its value.

    A term of a shared array is kept beside its value. The compiled graph compares the array with
    a copy taken now, and recomputes the term if they differ, so it is never stale.
    """
    nodes = io_toposort(inputs, [output])
    roots = {x for node in nodes for x in node.inputs} - {x for n in nodes for x in n.outputs}
    data = {x for x in roots if is_data(x)}
    shared = {x for x in data if _shared_arrays([x])}
    costly: set[Variable] = set()
    frontier: dict[Variable, None] = {}
    for node in nodes:
        if not data.issuperset(node.inputs):
            frontier.update(dict.fromkeys(x for x in node.inputs if x in data and x not in roots))
            continue
        data.update(node.outputs)
        if shared.intersection(node.inputs):
            shared.update(node.outputs)
        if costly.intersection(node.inputs) or isinstance(
            getattr(node.op, "scalar_op", 0), _COSTLY
        ):
            costly.update(node.outputs)
    if output in data:
        # Nothing would be saved, and a failed check should raise when the graph is run.
        return output

    terms = [
        x for x in frontier if isinstance(x, pt.TensorVariable) and (x not in shared or x in costly)
    ]
    try:
        values = Program([], terms)()
    except (ValueError, IndexError):
        # Shared arrays disagree in length while a user is part of the way through replacing them.
        return output
    folded = {x: pt.constant(np.array(v, x.dtype)) for x, v in zip(terms, values, strict=True)}
    if live := [x for x in terms if x in shared]:
        unchanged = _Unchanged()(pt.all([_equals_its_copy(x) for x in _shared_arrays(live)]))
        chosen = ifelse(unchanged, [folded[x] for x in live], live)
        folded.update(zip(live, map(_differentiable, chosen, live), strict=True))
    return _replace(nodes, data, folded)[output] if folded else output


class _Unchanged(Marker):
    """Whether the shared arrays still equal their copies."""


@node_rewriter([_Unchanged])
def local_always_recompute(fgraph: FunctionGraph, node: Apply) -> list[Tensor]:
    return [pt.constant(np.False_)]


# JAX computes both branches anyway, and cannot trace a comparison of arrays of unknown shape.
optdb.register("recompute_copula_data", dfs_rewriter(local_always_recompute), "jax", position=0.5)


def _replace(nodes: list, data: set[Variable], new: dict[Variable, Variable]) -> dict:
    for node in nodes:
        if node.outputs[0] not in data and any(x in new for x in node.inputs):
            copy = node.clone_with_new_inputs([new.get(x, x) for x in node.inputs], strict=False)
            new.update(zip(node.outputs, copy.outputs, strict=True))
    return new


def _shared_arrays(outputs: Sequence[Variable]) -> list[TensorSharedVariable]:
    return [x for x in graph_inputs(outputs) if isinstance(x, TensorSharedVariable)]


def _equals_its_copy(x: TensorSharedVariable) -> Tensor:
    copy = np.array(x.get_value())
    same_shape = pt.all([pt.eq(x.shape[i], length) for i, length in enumerate(copy.shape)])
    now = x[tuple(slice(length) for length in copy.shape)]
    then = pt.constant(copy)[tuple(slice(x.shape[i]) for i in range(x.ndim))]
    same = pt.eq(now, then)
    if np.isnan(copy).any():
        same |= pt.isnan(now) & pt.isnan(then)
    # A count, since a sweep can add up as it compares.
    return same_shape & pt.eq((~same).sum(dtype="float64"), 0)


def _differentiable(value: Tensor, term: Tensor) -> Tensor:
    value = pt.specify_shape(value, term.type.shape) if term.ndim else value
    return with_derivatives(value, [term], _one) if term.dtype == "float64" else value


def _one(value: Tensor, term: Tensor) -> list[float]:
    return [1.0]
