"""From a group of nodes to a sweep, by way of a draft that does not yet know its neighbours."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Apply, Constant
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.op import Op
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.math import Sum
from pytensor.tensor.subtensor import Subtensor

from pymc_copula_pc.numerics.sweep.assembler import Assembler, Line
from pymc_copula_pc.numerics.sweep.instructions import Step
from pymc_copula_pc.numerics.sweep.operation import Sweep, is_single
from pymc_copula_pc.numerics.sweep.rows import write
from pymc_copula_pc.numerics.tensors import Tensor

# Numbers that are worth knowing when the code is written.
_PLAIN = {0, 0.5, -0.5, 1, -1, 2, -2, 3, 4}
_ACCESSES = {Step.ELEMENT, Step.LOAD, Step.SET, Step.STORE, Step.TOTAL}


class _Draft(Op):
    """Its lines number the arrays in order: the inputs, and then the outputs."""

    def __init__(self, source: Assembler, ndim: int, results: list[Any]) -> None:
        self.source, self.ndim, self.results = source, ndim, results

    def make_node(self, *inputs: Tensor) -> Apply:
        return Apply(self, inputs, [kind() for kind in self.results])

    def perform(self, *args: Any) -> None:
        raise TypeError("A draft becomes a sweep before it is run.")


def is_number(x: Tensor) -> bool:
    return isinstance(x, Constant) and is_single(x)


def _element_of(x: Tensor) -> tuple[Tensor, int] | None:
    """The vector and the fixed index, if that is all that x is."""
    node = x.owner
    if node and isinstance(node.op, Subtensor) and x.ndim == 0 and node.inputs[0].ndim == 1:
        vector, index = node.inputs
        if isinstance(index, Constant) and index.data >= 0:
            return vector, int(index.data)
    return None


def draft(fgraph: FunctionGraph, group: Sequence[Apply], ndim: int) -> None:
    """Put one node in place of the group."""
    members, source = set(group), Assembler()
    # The first input holds the numbers, so that other data give the same code.
    inputs: dict[Tensor | None, int] = {None: 0}
    numbers: dict[float, int] = {}
    values: dict[Tensor, int] = {}

    def value(x: Tensor) -> int:
        # A rewrite may have left an input of one element with a type that does not say so.
        single = is_single(x) or is_single(group[0].outputs[0])
        while x not in values and is_single(x) and x.owner and isinstance(x.owner.op, DimShuffle):
            x = x.owner.inputs[0]
        if x in values:
            return values[x]
        if is_number(x):
            if (number := float(x.data.item())) in _PLAIN:
                return source.constant(number)
            return source.element(0, "float64", numbers.setdefault(number, len(numbers)))
        if element := _element_of(x):
            return source.element(inputs.setdefault(element[0], len(inputs)), x.dtype, element[1])
        if single:
            return source.element(inputs.setdefault(x, len(inputs)), x.dtype, None)
        axes = tuple(None if flat else axis for axis, flat in enumerate(x.type.broadcastable))
        while x.owner and isinstance(x.owner.op, DimShuffle) and x.owner.inputs[0].ndim <= ndim:
            axes = tuple(None if axis is None else x.owner.op.new_order[axis] for axis in axes)
            x = x.owner.inputs[0]
        return source.load(inputs.setdefault(x, len(inputs)), x.dtype, axes)

    for node in group:
        args = [value(x) for x in node.inputs]
        is_copy = isinstance(node.op, DimShuffle | Sum)
        # A loop's last output, whether it converged, is never used.
        results = args if is_copy else source.apply(node.op.scalar_op, args)
        values.update(zip(node.outputs, results, strict=False))

    # A neighbour that was drafted first may have left a node with no users, and out of the graph.
    users = fgraph.clients
    outputs = [x for x in values if any(user not in members for user, _ in users.get(x, ()))]
    for position, x in enumerate(outputs, len(inputs)):
        step = Step.TOTAL if isinstance(x.owner.op, Sum) else Step.SET
        source.store(step if is_single(x) else Step.STORE, values[x], position, x.dtype)
    op = _Draft(source, ndim, [x.type for x in outputs])
    new = op(pt.constant(np.array([*numbers, 0.0])), *list(inputs)[1:], return_list=True)
    fgraph.replace_all(list(zip(outputs, new, strict=True))[::-1], reason="copula_sweeps")


def finish_drafts(fgraph: FunctionGraph) -> None:
    """Single numbers go from sweep to sweep in one vector, as each array slows Numba's compiler."""
    packed: dict[Tensor, tuple[Tensor, int]] = {}
    for node in fgraph.toposort():
        if isinstance(node.op, _Draft):
            _finish(fgraph, node, packed)


def _finish(fgraph: FunctionGraph, node: Apply, packed: dict[Tensor, tuple[Tensor, int]]) -> None:
    def is_private(x: Tensor) -> bool:
        return is_single(x) and all(isinstance(user.op, _Draft) for user, _ in fgraph.clients[x])

    private = [x for x in node.outputs if is_private(x)]
    public = [x for x in node.outputs if x not in private]
    pack = [pt.tensor(dtype="float64", shape=(len(private),))] if private else []
    places = packed | {x: (pack[0], i) for i, x in enumerate(private)}
    inputs = list(dict.fromkeys(places[x][0] if x in places else x for x in node.inputs))
    slots = {x: i for i, x in enumerate([*inputs, *public, *pack])}
    arrays = [*node.inputs, *node.outputs]

    def relocate(line: Line) -> Line:
        x = arrays[line.details[0]]
        if x in places:
            return line._replace(details=(slots[places[x][0]], "float64", places[x][1]))
        return line._replace(details=(slots[x], *line.details[1:]))

    source = node.op.source
    source.lines = [relocate(line) if line.step in _ACCESSES else line for line in source.lines]
    loads = [line.details for line in source.lines if line.step is Step.LOAD]
    lengths = [
        next(((i, axes[k]) for i, _, axes in loads if axes[k] is not None), None)
        for k in range(node.op.ndim)
    ]
    results = [x.type for x in public]
    op = Sweep(write(source, node.op.ndim), tuple(lengths), tuple(results), len(private))
    new = op(*inputs, return_list=True)
    packed.update({x: (new[-1], i) for i, x in enumerate(private)})
    fgraph.replace_all(list(zip(public, new, strict=False))[::-1], reason="copula_sweeps")
