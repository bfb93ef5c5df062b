"""The rewrite that gathers a graph's elementwise nodes into sweeps."""

from collections.abc import Sequence
from itertools import chain, product

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.graph.basic import Apply, Constant
from pytensor.graph.fg import FunctionGraph
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.math import Sum
from pytensor.tensor.subtensor import Subtensor

from pymc_copula_pc.numerics.kernels import Kernel
from pymc_copula_pc.numerics.sweep.assembler import Assembler
from pymc_copula_pc.numerics.sweep.instructions import DTYPES, Step, is_supported
from pymc_copula_pc.numerics.sweep.operation import Sweep, is_single
from pymc_copula_pc.numerics.sweep.rows import write
from pymc_copula_pc.numerics.tensors import Tensor

# Numbers that are worth knowing when the code is written.
_PLAIN = {0, 0.5, -0.5, 1, -1, 2, -2, 3, 4}


def gather_sweeps(fgraph: FunctionGraph) -> None:
    """Take each pattern of axes in turn, from the rows down to single numbers."""
    patterns = {_pattern(node) for node in fgraph.apply_nodes if _is_elementwise(node)}
    order = sorted(patterns, key=lambda p: (-p.count(0), -len(p), p))
    for pattern, nodes in product(order, _eager_and_lazy(fgraph)):
        for group in _groups(fgraph, pattern, nodes) if nodes else ():
            work = [node.op for node in group if not isinstance(node.op, DimShuffle)]
            if len(work) > 1 or any(isinstance(op, Kernel) for op in work):
                _replace(fgraph, group)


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


def _is_number(x: Tensor) -> bool:
    return isinstance(x, Constant) and is_single(x)


def _is_elementwise(node: Apply) -> bool:
    if not isinstance(node.op, Elemwise | Kernel | DimShuffle):
        return False
    op, result = getattr(node.op, "scalar_op", None), node.outputs[0].dtype
    # Floats would round a comparison or a sum of huge integers.
    exact = result == "bool" or (result == "int64" and isinstance(op, ps.Cast))
    allowed = DTYPES if result == "float64" else DTYPES[:2] if exact else ()
    if not allowed or not all(_is_number(x) or x.dtype in allowed for x in node.inputs):
        return False
    if op is None:
        return is_single(node.outputs[0])
    return (node.nout == 1 or isinstance(node.op, Kernel)) and is_supported(op, result)


def _element_of(x: Tensor) -> tuple[Tensor, int] | None:
    """The vector and the fixed index, if that is all that x is."""
    node = x.owner
    if node and isinstance(node.op, Subtensor) and x.ndim == 0 and node.inputs[0].ndim == 1:
        vector, index = node.inputs
        if isinstance(index, Constant) and index.data >= 0:
            return vector, int(index.data)
    return None


def _groups(
    fgraph: FunctionGraph, pattern: tuple[int, ...], among: set[Apply]
) -> list[list[Apply]]:
    """Connected sets of nodes, none of which needs its own results through a node outside it.

    A node's stage counts how often a path to it has left the nodes of this pattern.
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
        ordered.setdefault(id(group), []).append(node)
    return list(ordered.values())


def _replace(fgraph: FunctionGraph, group: Sequence[Apply]) -> None:
    members, assembler = set(group), Assembler()
    # The first input holds the numbers, so that other data give the same code.
    inputs: dict[Tensor | None, int] = {None: 0}
    numbers: dict[float, int] = {}
    values: dict[Tensor, int] = {}
    lengths: list[int | None] = [None] * max(len(_pattern(group[0])), 1)

    def value(x: Tensor) -> int:
        while x not in values and is_single(x) and x.owner and isinstance(x.owner.op, DimShuffle):
            x = x.owner.inputs[0]
        if x in values:
            return values[x]
        if _is_number(x):
            if (number := float(x.data.item())) in _PLAIN:
                return assembler.constant(number)
            return assembler.element(0, "float64", numbers.setdefault(number, len(numbers)))
        if element := _element_of(x):
            return assembler.element(
                inputs.setdefault(element[0], len(inputs)), x.dtype, element[1]
            )
        position = inputs.setdefault(x, len(inputs))
        for axis, flat in enumerate(x.type.broadcastable):
            if not flat and lengths[axis] is None:
                lengths[axis] = position
        return assembler.load(position, x.dtype, x.type.broadcastable)

    for node in group:
        args = [value(x) for x in node.inputs]
        is_copy = isinstance(node.op, DimShuffle | Sum)
        # A loop's last output, whether it converged, is never used.
        results = args if is_copy else assembler.apply(node.op.scalar_op, args)
        values.update(zip(node.outputs, results, strict=False))

    outputs = [x for x in values if any(user not in members for user, _ in fgraph.clients[x])]
    for position, x in enumerate(outputs, len(inputs)):
        step = (
            Step.TOTAL if isinstance(x.owner.op, Sum) else Step.SET if is_single(x) else Step.STORE
        )
        assembler.store(step, values[x], position, x.dtype)
    op = Sweep(write(assembler, len(lengths)), tuple(lengths), tuple(x.type for x in outputs))
    new = op(pt.constant(np.array([*numbers, 0.0])), *list(inputs)[1:], return_list=True)
    fgraph.replace_all(list(zip(outputs, new, strict=True))[::-1], reason="copula_sweeps")
