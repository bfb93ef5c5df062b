"""The translation of scalar operations into lines, each of which computes one value."""

from collections.abc import Sequence
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np
import pytensor.scalar as ps
from pytensor.graph.basic import Constant, Variable
from pytensor.scalar.loop import ScalarLoop

from pymc_copula_pc.numerics.kernels import composite
from pymc_copula_pc.numerics.sweep.instructions import IN_OTHER_TERMS, STEPS, Step


class Line(NamedTuple):
    step: Step
    operands: tuple[int, ...]
    details: tuple[Any, ...]


class Body(NamedTuple):
    """A loop's variables, and its next state followed by whether it is done."""

    variables: list[int]
    outputs: list[int]


class Assembler:
    """Collects lines, equal ones only once. A value is the number of the line that computes it."""

    def __init__(self) -> None:
        self._numbers: dict[Line, int] = {}
        self.lines: list[Line] = []
        self.bodies: dict[int, Body] = {}
        self.results: list[int] = []
        # Values that are the same in every row.
        self.fixed: set[int] = set()
        self._known: dict[int, float] = {}
        # The first value that is known to equal each one but for its sign.
        self._twins: dict[int, int] = {}
        self._sizes: dict[tuple[Any, ...], int] = {}

    def _emit(
        self, step: Step, operands: Sequence[int], *details: Any, varies: bool = False
    ) -> int:
        line = Line(step, tuple(operands), details)
        if line not in self._numbers:
            if self.fixed.issuperset(operands) and not varies:
                self.fixed.add(len(self.lines))
            self._numbers[line] = len(self.lines)
            self.lines.append(line)
            self._find_twin(self._numbers[line])
        return self._numbers[line]

    def _find_twin(self, value: int) -> None:
        """Both tails of a symmetric law share their work once |−x| is known to be |x|."""
        step, operands, _ = self.lines[value]
        twins = [self._twins[x] for x in operands]
        self._twins[value] = value
        if step is Step.SUBTRACT:
            self._twins[value] = self._sizes.setdefault((step, *sorted(operands)), value)
        elif step is Step.MULTIPLY and -1 in (known := [*map(self._known.get, operands)]):
            self._twins[value] = twins[1 - known.index(-1)]
        elif step in (Step.MULTIPLY, Step.DIVIDE, Step.SWITCH):
            key = sorted(twins) if step is Step.MULTIPLY else twins
            self._twins[value] = self._sizes.setdefault((step, *key), value)
        elif step is Step.ABS:
            self._twins[value] = twins[0]

    def constant(self, number: Any) -> int:
        number = float(np.ravel(number)[0])
        value = self._emit(Step.CONSTANT, [], number)
        self._known[value] = number
        return value

    def element(self, position: int, dtype: str, index: int | None) -> int:
        """An index of None stands for the only element of an array."""
        return self._emit(Step.ELEMENT, [], position, dtype, index)

    def load(self, position: int, dtype: str, axes: tuple[int | None, ...]) -> int:
        """For each axis of the sweep, the array's own axis, or None if it is broadcast."""
        return self._emit(Step.LOAD, [], position, dtype, axes, varies=True)

    def store(self, step: Step, value: int, position: int, dtype: str) -> None:
        varies = step is not Step.SET
        self.results.append(self._emit(step, [value], position, dtype, None, varies=varies))

    def apply(self, op: ps.ScalarOp, args: Sequence[int]) -> list[int]:
        """The values of a supported operation."""
        to_float = isinstance(op, ps.Cast) and op.o_type.dtype.startswith("float")
        if to_float or isinstance(op, ps.Identity | ps.Second):
            return [args[-1]]
        if type(op) in IN_OTHER_TERMS:
            op = composite(IN_OTHER_TERMS[type(op)], len(args)).scalar_op
        if isinstance(op, ps.Composite):
            return self._inline(op, args)
        if isinstance(op, ScalarLoop):
            return self._loop(op, args)
        step = STEPS[type(op)]
        if step is Step.POWER and (power := self._known.get(args[1])) in (2, 3, 4):
            step, args = Step.MULTIPLY, [args[0]] * int(power)
        if step in (Step.ADD, Step.MULTIPLY):
            return [reduce(lambda *pair: self._emit(step, sorted(pair)), args)]
        if step is Step.SWITCH:
            return [self._switch(*args)]
        if step is Step.ABS:
            args = [self._twins[args[0]]]
        return [self._emit(step, args)]

    def _switch(self, condition: int, yes: int, no: int) -> int:
        if self.lines[condition].step is Step.NOT:
            return self._switch(self.lines[condition].operands[0], no, yes)
        if condition in self._known:
            return yes if self._known[condition] else no
        return yes if yes == no else self._emit(Step.SWITCH, [condition, yes, no])

    def _inline(self, op: ps.Composite | ScalarLoop, args: Sequence[int]) -> list[int]:
        values = dict(zip(op.fgraph.inputs, args, strict=True))

        def value(x: Variable) -> int:
            return self.constant(x.data) if isinstance(x, Constant) else values[x]

        for node in _in_order(op):
            results = self.apply(node.op, [value(x) for x in node.inputs])
            values.update(zip(node.outputs, results, strict=False))
        return [value(x) for x in op.fgraph.outputs]

    def _loop(self, op: ScalarLoop, args: Sequence[int]) -> list[int]:
        """The final state. The operands are the variables' first values, then what else is used."""
        count = len(op.outputs) - 1
        # Only what is fixed while the loop is not may be computed ahead of it.
        ahead = self._known if self.fixed.issuperset(args) else self.fixed
        own = [i for i, x in enumerate(args) if i <= count or x not in ahead]
        variables = {i: self._emit(Step.VARIABLE, [], op, i, *args, varies=True) for i in own}
        outputs = self._inline(op, [variables.get(i, x) for i, x in enumerate(args)][1:])
        used = set(outputs)
        for x in range(max(outputs), -1, -1):
            if x in used and x not in self.fixed:
                used.update(self.lines[x].operands)
        operands = [*(args[i] for i in own), *sorted(used & self.fixed)]
        loop = self._emit(Step.LOOP, operands, op, *args)
        self.bodies[loop] = Body(list(variables.values()), outputs)
        return [self._emit(Step.RESULT, [loop], k) for k in range(count)]


@cache
def _in_order(op: ps.Composite | ScalarLoop) -> list[Any]:
    return list(op.fgraph.toposort())
