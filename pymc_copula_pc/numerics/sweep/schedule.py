"""Which lines are needed, under which conditions, and in what order."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from pymc_copula_pc.numerics.sweep.assembler import Line
from pymc_copula_pc.numerics.sweep.instructions import Step

# Conditions, each with the truth that it has in every lane that uses a value.
Guard = frozenset[tuple[int, bool]]


class Stretch(NamedTuple):
    """Lines that only the lanes that meet a guard will use."""

    guard: Guard
    lines: dict[int, Line]


def schedule(source: Sequence[Line], roots: Iterable[int], known: Collection[int]) -> list[Stretch]:
    """The lines between what is known and the roots. A guard's conditions come before it."""
    lines, guards = _needed(source, roots, known)
    order: dict[int, Line] = {}

    def place(waiting: list[int], guard: Guard) -> None:
        """Whatever is needed more widely goes first, so that a guard's lines stay together."""
        within, outside = set[int](), {condition for condition, _ in guard}
        while waiting:
            if (x := waiting.pop()) in lines and x not in within:
                (within if guards[x] >= guard else outside).add(x)
                waiting += lines[x].operands if x in within else ()
        place_each(sorted(outside))
        for x in sorted(within):
            if x in lines and guards[x] == guard:
                place_each(lines[x].operands)
                order[x] = lines.pop(x)

    def place_each(values: Iterable[int]) -> None:
        for x in values:
            if x in lines:
                place([x], guards[x])

    place(list(lines), frozenset())
    return [Stretch(g, {x: order[x] for x in run}) for g, run in groupby(order, guards.__getitem__)]


def lines_of(stretches: Iterable[Stretch]) -> list[Line]:
    return [line for stretch in stretches for line in stretch.lines.values()]


def uses_in(lines: Iterable[Line]) -> Counter[int]:
    return Counter(x for line in lines for x in line.operands)


def _needed(
    source: Sequence[Line], roots: Iterable[int], known: Collection[int]
) -> tuple[dict[int, Line], dict[int, Guard]]:
    guards: dict[int, Guard] = dict.fromkeys(roots, frozenset())
    lines = {}

    def settled(x: int, guard: Guard) -> int:
        """The branch that a switch takes, if the guard decides it."""
        while source[x].step is Step.SWITCH and x not in known:
            condition, yes, no = source[x].operands
            if not guard & {(condition, True), (condition, False)}:
                break
            x = yes if (condition, True) in guard else no
        return x

    for value in range(max(guards, default=-1), -1, -1):
        step, operands, details = source[value]
        if value not in guards or value in known or step is Step.VARIABLE:
            continue
        uses = [guards[value]] * len(operands)
        if step is Step.SWITCH:
            uses[1:] = (guards[value] | {(operands[0], truth)} for truth in (True, False))
        # A loop's body knows its operands by their own numbers, and a guard its conditions.
        kept = len(operands) if step is Step.LOOP else step is Step.SWITCH
        operands = (*operands[:kept], *map(settled, operands[kept:], uses[kept:]))
        lines[value] = Line(step, operands, details)
        for x, guard in zip(operands, uses, strict=True):
            guards[x] = guards.get(x, guard) & guard
    return lines, guards
