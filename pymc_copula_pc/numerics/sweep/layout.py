"""From an assembler's lines to the rows that the machine runs."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from pymc_copula_pc.numerics.sweep.assembler import Assembler, Body, Line
from pymc_copula_pc.numerics.sweep.instructions import Step


class Layout:
    """Orders the lines that matter, and gives each a register.

    A target is never one of its own operands, since that would keep a loop from vectorising.
    """

    def __init__(self, source: Assembler) -> None:
        self.source = source
        self.rows: list[list[int]] = [[]]
        self.registers: dict[int, int] = {}
        self.free: list[int] = []
        self.count = 0

    def code(self) -> np.ndarray:
        """Row 0 counts the rows, those that only the first block runs, and the registers."""
        source = self.source
        roots = [*source.results, *(x for body in source.bodies.values() for x in body.outputs)]
        needed = self._needed(roots, set())
        self._write({x: line for x, line in needed.items() if x in source.fixed}, source.fixed)
        once = len(self.rows)
        self._write(self._needed(source.results, source.fixed), source.fixed)
        self.rows[0] = [len(self.rows), once, self.count]
        return np.array([row + [0] * (5 - len(row)) for row in self.rows], dtype=np.int64)

    def _needed(self, roots: Sequence[int], known: set[int]) -> dict[int, Line]:
        """The lines between what is known and the roots, with products merged into sums."""
        uses, lines = Counter(roots), {}
        for value in range(max(roots), -1, -1):
            if value in uses and value not in known and self.source.lines[value].step:
                lines[value] = self.source.lines[value]
                uses.update(lines[value].operands)
        products = {x for x in lines if lines[x].step is Step.MULTIPLY and uses[x] == 1}
        products -= self.source.fixed
        for value, (step, operands, _) in list(lines.items()):
            if step is Step.ADD and products.intersection(operands):
                product, other = operands if operands[0] in products else operands[::-1]
                lines[value] = Line(Step.MULTIPLY_ADD, (*lines.pop(product).operands, other), ())
        for value in list(lines):
            if value in lines:
                self._merge_horner(value, lines, uses)
        return dict(reversed(lines.items()))

    def _merge_horner(self, value: int, lines: dict[int, Line], uses: Counter[int]) -> None:
        """Make one line of four steps of a polynomial, if they end at this value."""
        for x in lines[value].operands[:2]:
            chain, terms = [value], list[int]()
            while len(terms) < 4 and (line := lines.get(chain[-1])):
                *factors, term = line.operands or [-1]
                if line.step is not Step.MULTIPLY_ADD or x not in factors:
                    break
                if term not in self.source.fixed or (terms and uses[chain[-1]] > 1):
                    break
                chain.append(sum(factors) - x)
                terms.insert(0, term)
            if len(terms) == 4:
                for merged in chain[1:-1]:
                    del lines[merged]
                lines[value] = Line(Step.HORNER, (chain[-1], x, *terms), ())
                return

    def _reserve(self, count: int) -> int:
        self.count += count
        return self.count - count

    def _write(self, lines: dict[int, Line], kept: set[int]) -> None:
        last_use = {x: value for value, line in lines.items() for x in line.operands}
        for value, (step, operands, details) in lines.items():
            assert step is not None
            sources = [self.registers[x] for x in operands]
            if step is Step.ENTER:
                wanted = [x.details[0] for x in lines.values() if x.operands == (value,)]
                self.registers[value] = self._write_loop(self.source.bodies[value], sources, wanted)
            elif step in (Step.STORE, Step.TOTAL):
                self.rows.append([step, 0, *sources, *details])
            else:
                self.registers[value] = self.free.pop() if self.free else self._reserve(1)
                fields = [sources[0] + sum(details)] if step is Step.COPY else [*sources, *details]
                if step is Step.HORNER:
                    self.rows += [[step, self.registers[value], *fields[:2]], [step, *fields[2:]]]
                else:
                    self.rows.append([step, self.registers[value], *fields])
            spent = (x for x in set(operands) - kept if x in lines and last_use[x] == value)
            self.free += [self.registers[x] for x in spent if lines[x].step is not Step.ENTER]

    def _write_loop(self, body: Body, sources: list[int], wanted: list[int]) -> int:
        """The first of the registers that will hold the final state."""
        size, states = 1 + len(sources), len(body.outputs) - 1
        base = self._reserve(size + states)
        self.registers.update({x: base + i for i, x in enumerate(body.variables, 1)})
        starts = [*sources, *sources[1 : 1 + states]]
        self.rows += [[Step.COPY, base + i, x] for i, x in enumerate(starts, 1)]
        # Before the first step, only a limit of 0 ends a lane.
        self.rows.append([Step.ENTER, base])
        self.rows.append([Step.TEST, base, -1, size, states])
        self.rows.append(leave := [Step.JUMP, 0])
        top, fixed, live = len(self.rows), self.source.fixed, self._live_states(body, wanted)
        outputs = [*(body.outputs[k] for k in live), body.outputs[-1]]
        self._write(self._needed(outputs, fixed), fixed | set(outputs))
        self.rows += [[Step.COPY, base + 2 + k, self.registers[body.outputs[k]]] for k in live]
        self.rows.append([Step.TEST, base, self.registers[body.outputs[-1]], size, states])
        leave[1] = len(self.rows) + 2
        self.rows += [leave, [Step.JUMP, top]]
        return base + size

    def _live_states(self, body: Body, wanted: list[int]) -> list[int]:
        """The states on which the wanted ones, or the end of the loop, depend."""
        roots = [*(body.outputs[k] for k in wanted), body.outputs[-1]]
        read = {x for line in self._needed(roots, set()).values() for x in line.operands}
        states = range(len(body.outputs) - 1)
        live = [k for k in states if k in wanted or body.variables[1 + k] in read]
        return live if len(live) == len(wanted) else self._live_states(body, live)
