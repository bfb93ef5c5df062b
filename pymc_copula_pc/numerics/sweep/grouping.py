"""The rewrite that gathers a graph's elementwise nodes into sweeps."""

from itertools import chain, product

import pytensor.scalar as ps
from pytensor.graph.basic import Apply
from pytensor.graph.fg import FunctionGraph
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.math import Sum

from pymc_copula_pc.numerics.kernels import Kernel
from pymc_copula_pc.numerics.sweep.drafts import draft, finish_drafts, is_number
from pymc_copula_pc.numerics.sweep.instructions import DTYPES, is_supported
from pymc_copula_pc.numerics.sweep.operation import is_single


def gather_sweeps(fgraph: FunctionGraph) -> None:
    """Take each pattern of axes in turn, from the rows down to single numbers."""
    patterns = {_pattern(node) for node in fgraph.apply_nodes if _is_elementwise(node)}
    order = sorted(patterns, key=lambda p: (-p.count(0), -len(p), p))
    eager, lazy = _eager_and_lazy(fgraph)
    for pattern, nodes in product(order, [eager, lazy]):
        # Nodes of one known shape may share a sweep even if they share nothing else.
        together = 0 not in pattern and nodes is eager
        for group in _groups(fgraph, pattern, nodes, together) if nodes else ():
            work = [node.op for node in group if not isinstance(node.op, DimShuffle)]
            if len(work) > 1 or any(isinstance(op, Kernel) for op in work):
                draft(fgraph, group, max(len(pattern), 1))
    finish_drafts(fgraph)


def _eager_and_lazy(fgraph: FunctionGraph) -> tuple[set[Apply], set[Apply]]:
    """A lazy node serves only the branches of an `IfElse`, and must not run with the rest."""
    eager = {x.owner for x in fgraph.outputs}
    for node in reversed(fgraph.toposort()):
        if node in eager:
            # By name, because the class has moved between versions of PyTensor.
            needed = node.inputs[:1] if type(node.op).__name__ == "IfElse" else node.inputs
            eager.update(x.owner for x in needed)
    return eager, fgraph.apply_nodes - eager


def _pattern(node: Apply) -> tuple[int, ...]:
    """The shape, with 0 for a long or unknown axis. A short one is of parameters, not rows."""
    shape = node.outputs[0].type.shape
    return () if is_single(node.outputs[0]) else tuple(n if n and n <= 16 else 0 for n in shape)


def _is_elementwise(node: Apply) -> bool:
    if not isinstance(node.op, Elemwise | Kernel | DimShuffle):
        return False
    op, result = getattr(node.op, "scalar_op", None), node.outputs[0].dtype
    # Floats would round a comparison or a sum of huge integers.
    exact = result == "bool" or (result == "int64" and isinstance(op, ps.Cast))
    allowed = DTYPES if result == "float64" else DTYPES[:2] if exact else ()
    if not allowed or not all(is_number(x) or x.dtype in allowed for x in node.inputs):
        return False
    if op is None:
        return is_single(node.outputs[0])
    return (node.nout == 1 or isinstance(node.op, Kernel)) and is_supported(op, result)


def _groups(
    fgraph: FunctionGraph, pattern: tuple[int, ...], among: set[Apply], together: bool
) -> list[list[Apply]]:
    """Sets of nodes, none of which needs its own results through a node outside it.

    A node's stage counts how often a path to it has left the nodes of this pattern. A set is
    connected, or with ``together`` a whole stage.
    """
    stages: dict[Apply, int] = {}
    groups: dict[Apply, list[Apply]] = {}
    for node in fgraph.toposort():
        parents = [x.owner for x in node.inputs if x.owner]
        if isinstance(node.op, Sum):
            is_total = is_single(node.outputs[0]) and node.outputs[0].dtype == "float64"
            inside = is_total and node.inputs[0].owner in groups
        else:
            inside = node in among and _is_elementwise(node) and _pattern(node) == pattern
        near = [p for p in parents if inside and p in groups and not isinstance(p.op, Sum)]
        stages[node] = max(
            (stages[p] + (p in groups and p not in near) for p in parents), default=0
        )
        near = [p for p in near if stages[p] == stages[node]]
        if near or (inside and not isinstance(node.op, Sum)):
            joined = {id(groups[p]): groups[p] for p in near}
            group, *others = sorted([*joined.values(), []], key=len, reverse=True)
            for member in chain(*others, [node]):
                group.append(member)
                groups[member] = group
    ordered: dict[int, list[Apply]] = {}
    for node, group in groups.items():
        ordered.setdefault(stages[node] if together else id(group), []).append(node)
    return list(ordered.values())
