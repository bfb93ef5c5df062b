"""From lines to LLVM's instructions, with a jump past each branch that no lane takes."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from operator import add, and_, invert, le, lt, mul, or_, sub, truediv

from llvmlite import ir

from pymc_copula_pc.numerics.sweep.assembler import Assembler, Line
from pymc_copula_pc.numerics.sweep.instructions import Step
from pymc_copula_pc.numerics.sweep.lanes import FLOAT, Cell, Lanes, call, join, spread, while_any
from pymc_copula_pc.numerics.sweep.native import VECTOR_MATH, name_of
from pymc_copula_pc.numerics.sweep.schedule import Stretch, lines_of, schedule, uses_in


def _vector_math(step: Step, x: Lanes) -> Lanes:
    return x.new(call(x.builder, name_of(step, x.width), x.value.type, [x.value]))


def _log_gamma(x: Lanes) -> Lanes:
    return join(x.builder, [call(x.builder, "lgamma", FLOAT, [lane]) for lane in x.split()])


_OF_FLOATS: dict[Step, Callable[..., Lanes]] = {
    Step.ADD: add,
    Step.SUBTRACT: sub,
    Step.MULTIPLY: mul,
    Step.DIVIDE: truediv,
    Step.LESS: lt,
    Step.AT_MOST: le,
    Step.EQUAL: Lanes.equals,
    Step.MAXIMUM: lambda x, y: x.equals(x).choose((x > y).choose(x, y), x),
    Step.MINIMUM: lambda x, y: x.equals(x).choose((x < y).choose(x, y), x),
    Step.ABS: abs,
    Step.FLOOR: lambda x: x.intrinsic("floor"),
    Step.TRUNCATE: lambda x: x.intrinsic("trunc"),
    Step.SQRT: lambda x: x.intrinsic("sqrt"),
    Step.POWER: lambda x, y: x.intrinsic("pow", y),
    Step.LOG_GAMMA: _log_gamma,
    **{step: partial(_vector_math, step) for step in VECTOR_MATH},
}
_OF_MASKS: dict[Step, Callable[..., Lanes]] = {Step.AND: and_, Step.OR: or_, Step.NOT: invert}
# Roughly, in additions.
_COSTS = dict.fromkeys([*VECTOR_MATH, Step.POWER, Step.LOG_GAMMA], 20) | {Step.DIVIDE: 4}
_WORTH_A_JUMP = 10


class Formulas:
    """Writes lines for ``width`` rows at once. ``access`` writes those that touch an array."""

    def __init__(
        self,
        builder: ir.IRBuilder,
        source: Assembler,
        width: int,
        access: Callable[..., Lanes | None],
        values: dict[int, Lanes],
    ) -> None:
        self.builder, self.source, self.access, self.values = builder, source, access, values
        self.zero = Lanes(builder, ir.VectorType(FLOAT, width)(None))
        self.wanted: dict[int, set[int]] = {}
        self.states: dict[int, dict[int, Cell]] = {}

    def write(self, stretches: Sequence[Stretch], roots: Iterable[int], *active: Lanes) -> None:
        """A lane outside the ``active`` mask may get any result."""
        lines = lines_of(stretches)
        for _, (loop,), (k,) in (line for line in lines if line.step is Step.RESULT):
            self.wanted.setdefault(loop, set()).add(k)
        uses = Counter(roots) + uses_in(lines)
        for guard, part in stretches:
            steps = [line.step for line in part.values()]
            costly = sum(_COSTS.get(step, 1) for step in steps) >= _WORTH_A_JUMP
            masks = [self._holds(*x) for x in sorted(guard) if costly or Step.LOOP in steps]
            if masks and Step.LOOP not in steps:
                own = uses_in(part.values())
                used_later = [x for x in part if uses[x] > own[x]]
                self._write_unless_idle(part, reduce(and_, [*masks, *active]), used_later)
            else:
                self._write_lines(part, [*masks, *active])

    def _get(self, x: int) -> Lanes:
        return spread(self.values[x], self.zero.width)

    def _holds(self, condition: int, truth: bool) -> Lanes:
        mask = self._get(condition).as_mask()
        return mask if truth else ~mask

    def _write_unless_idle(self, lines: dict[int, Line], mask: Lanes, kept: Iterable[int]) -> None:
        before = self.builder.block
        with self.builder.if_then(mask.any()):
            self._write_lines(lines, [])
            inside = self.builder.block
        for x in kept:
            value = self.values[x].value
            self.values[x] = self.values[x].merge((value, inside), (value.type(None), before))

    def _write_lines(self, lines: dict[int, Line], masks: list[Lanes]) -> None:
        for value, line in lines.items():
            if line.step is Step.LOOP:
                self._write_loop(value, line.operands, masks)
            elif (result := self._compute(line)) is not None:
                self.values[value] = result

    def _compute(self, line: Line) -> Lanes | None:
        step, operands, details = line
        if step is Step.CONSTANT:
            return self.zero.like(*details)
        if step is Step.RESULT:
            return self.states[operands[0]][details[0]].get()
        args = [self._get(x) for x in operands]
        if step in _OF_MASKS:
            return _OF_MASKS[step](*(x.as_mask() for x in args))
        if step is Step.SWITCH:
            return args[0].as_mask().choose(*(x.as_float() for x in args[1:]))
        numbers = [x.as_float() for x in args]
        return _OF_FLOATS[step](*numbers) if step in _OF_FLOATS else self.access(line, *numbers)

    def _write_loop(self, loop: int, operands: Sequence[int], masks: list[Lanes]) -> None:
        """Only lanes that meet the masks take a step, since the others may never converge."""
        (limit, *variables), (*updates, done) = self.source.bodies[loop]
        live, body = self._live_part(loop, self.wanted[loop])
        first = (self._get(x).as_float() for x in operands)
        self.values.update(zip([limit, *variables], first, strict=False))
        states = self.states[loop] = {k: Cell(self.values[variables[k]]) for k in live}
        left, going = Cell(self.values[limit]), Cell(reduce(and_, masks, self.values[limit] > 0))
        with while_any(going):
            active = going.get()
            self.values.update({variables[k]: state.get() for k, state in states.items()})
            self.write(body, [*(updates[k] for k in live), done], active)
            for k, state in states.items():
                state.set(active.choose(self._get(updates[k]).as_float(), state.get()))
            left.set(left.get() - 1)
            going.set(active & self._holds(done, False) & (left.get() > 0))

    def _live_part(self, loop: int, wanted: set[int]) -> tuple[list[int], list[Stretch]]:
        """The states on which the wanted ones or the end of the loop depend, and their lines."""
        (_, *variables), (*updates, done) = self.source.bodies[loop]
        roots = [*(updates[k] for k in wanted), done]
        body = schedule(self.source.lines, roots, self.source.fixed)
        read = {*uses_in(lines_of(body)), *roots}
        live = wanted | {k for k in range(len(updates)) if variables[k] in read}
        return (sorted(live), body) if live == wanted else self._live_part(loop, live)
