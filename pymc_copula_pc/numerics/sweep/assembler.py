"""The translation of scalar operations into instructions."""

from collections.abc import Sequence
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np
import pytensor.scalar as ps
from pytensor.graph.basic import Constant, Variable
from pytensor.scalar.loop import ScalarLoop

from pymc_copula_pc.numerics.kernels import composite
from pymc_copula_pc.numerics.sweep.instructions import DTYPES, IN_OTHER_TERMS, STEPS, Step


class Line(NamedTuple):
    """A step of None is a loop's own variable."""

    step: Step | None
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
        self.constants: list[float] = []
        self.bodies: dict[int, Body] = {}
        self.results: list[int] = []
        # Values that are the same in every block.
        self.fixed: set[int] = set()
        self._known: dict[int, float] = {}
        self._negatives: dict[int, int] = {}

    def _emit(self, step: Step | None, operands: Sequence[int], *details: Any) -> int:
        line = Line(step, tuple(operands), details)
        if line not in self._numbers:
            if step and step >= Step.COPY and self.fixed.issuperset(operands):
                self.fixed.add(len(self.lines))
            self._numbers[line] = len(self.lines)
            self.lines.append(line)
        return self._numbers[line]

    def constant(self, number: Any) -> int:
        number = float(np.ravel(number)[0])
        if number not in self.constants:
            self.constants.append(number)
        value = self._emit(Step.CONSTANT, [], self.constants.index(number))
        self._known[value] = number
        self.fixed.add(value)
        return value

    def element(self, position: int, dtype: str, index: int) -> int:
        value = self._emit(Step.ELEMENT, [], position, DTYPES.index(dtype), index)
        self.fixed.add(value)
        return value

    def load(self, position: int, dtype: str, broadcastable: Sequence[bool]) -> int:
        varying = sum(1 << axis for axis, flat in enumerate(broadcastable) if not flat)
        value = self._emit(Step.LOAD, [], position, DTYPES.index(dtype), varying)
        if not varying:
            self.fixed.add(value)
        return value

    def store(self, value: int, position: int, dtype: str, is_total: bool) -> None:
        step = Step.TOTAL if is_total else Step.STORE
        self.results.append(self._emit(step, [value], position, DTYPES.index(dtype)))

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
        if step is Step.MULTIPLY:
            return [reduce(self._multiply, args)]
        if step is Step.ADD:
            return [reduce(lambda *pair: self._emit(step, sorted(pair)), args)]
        if step is Step.ABS:
            args = [self._negatives.get(args[0], args[0])]
        return [self._emit(step, args)]

    def _multiply(self, x: int, y: int) -> int:
        """Both tails of a symmetric law share their work once |−x| is known to be |x|."""
        if self._known.get(x) in (1, -1):
            x, y = y, x
        if self._known.get(y) == 1:
            return x
        if self._known.get(y) == -1 and x in self._negatives:
            return self._negatives[x]
        product = self._emit(Step.MULTIPLY, sorted([x, y]))
        if self._known.get(y) == -1:
            self._negatives[product] = x
        return product

    def _inline(self, op: ps.Composite | ScalarLoop, args: Sequence[int]) -> list[int]:
        values = dict(zip(op.fgraph.inputs, args, strict=True))

        def value(x: Variable) -> int:
            return self.constant(x.data) if isinstance(x, Constant) else values[x]

        for node in _in_order(op):
            results = self.apply(node.op, [value(x) for x in node.inputs])
            values.update(zip(node.outputs, results, strict=False))
        return [value(x) for x in op.fgraph.outputs]

    def _loop(self, op: ScalarLoop, args: Sequence[int]) -> list[int]:
        """The final state. A fixed argument is the same in every lane, and is used as it is."""
        count = len(op.outputs) - 1
        own = [i for i, x in enumerate(args) if i <= count or x not in self.fixed]
        variables = {i: self._emit(None, [], op, i, *args) for i in own}
        inner = [variables.get(i, x) for i, x in enumerate(args)]
        # One state may be the next value of another, and must be read before it is overwritten.
        outputs = [
            self._emit(Step.COPY, [x]) if x in inner else x for x in self._inline(op, inner[1:])
        ]
        loop = self._emit(Step.ENTER, [args[i] for i in own], op, *args)
        self.bodies[loop] = Body(list(variables.values()), outputs)
        return [self._emit(Step.COPY, [loop], k) for k in range(count)]


@cache
def _in_order(op: ps.Composite | ScalarLoop) -> list[Any]:
    return list(op.fgraph.toposort())
