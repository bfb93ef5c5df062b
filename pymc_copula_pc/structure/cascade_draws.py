"""Draws from a product of pairs, given any of its variables. All values are log odds."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pytensor.tensor as pt
from numpy.typing import NDArray

from pymc_copula_pc.data import Array
from pymc_copula_pc.families.entries import Entry
from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.numerics.evaluate import Program
from pymc_copula_pc.numerics.tensors import Tensor
from pymc_copula_pc.structure.cascade_grids import weigh_product_grid, weigh_tree_grid
from pymc_copula_pc.structure.grids import TREE
from pymc_copula_pc.structure.rows import pick
from pymc_copula_pc.structure.wiring import Link, Value

if TYPE_CHECKING:
    from pymc_copula_pc.structure.cascade import Cascade

# Grid points times pairs that are evaluated at once.
_CHUNK = 1_000_000


def flatten_entry(row: Entry) -> list[Tensor]:
    """The tensors that `CascadeSampler` takes after the parameters."""
    interval = row.interval
    ends = interval.lower.logit, interval.upper.logit
    return [row.is_point, row.is_missing, row.point.logit, *ends, interval.log_width]


class CascadeSampler:
    """Gaps that integrate out exactly are drawn exactly, by inverting their links in turn.

    Other gaps, and intervals, are picked first from the grid that averages over them. The grid
    is shifted at random, so the draws are continuous and have only the error of that average.
    ``copula`` has matrices of rows by pairs as placeholders for its parameters.
    """

    def __init__(self, copula: "Cascade") -> None:
        self._copula = copula
        self._wiring = copula.wiring
        self._parameters = [value for value, _ in copula.parameters()]
        self._programs: dict[tuple, Program] = {}

    def __call__(self, rng: np.random.Generator, rows: int, *inputs: np.ndarray) -> Array:
        values, observed = inputs[: len(self._parameters)], inputs[len(self._parameters) :]
        x = rng.logistic(size=(rows, self._copula.n))
        if not observed:
            return self._invert(x, values, range(self._copula.n))
        is_point, is_missing, points, *_ = observed
        x = np.where(is_point, points, x)
        dropped = self._wiring.peelable(is_missing)
        hidden = ~is_point & ~dropped
        counts = self._copula.plan.group(hidden.sum(axis=1))
        for k in np.unique(counts[counts > 0]).tolist():
            chosen = np.flatnonzero(counts == k)
            step = max(_CHUNK // (self._copula.plan.size(k) * self._copula.n), 1)
            for part in np.split(chosen, np.arange(step, len(chosen), step)):
                arrays = [array[part] for array in (hidden, dropped, *observed[2:], *values)]
                x[part] = np.where(hidden[part], self._pick(rng, k, arrays), x[part])
        patterns, which = np.unique(dropped, axis=0, return_inverse=True)
        for i, pattern in enumerate(patterns):
            part = np.flatnonzero(which == i)
            missing = np.flatnonzero(pattern).tolist()
            x[part] = self._invert(x[part], [value[part] for value in values], missing)
        return x

    def _invert(self, x: Array, values: Sequence[Array], missing: Sequence[int]) -> Array:
        """Turn the missing columns from noise into draws."""
        known: dict[Value, Array] = {(j, frozenset()): column for j, column in enumerate(x.T)}

        def value_of(value: Value) -> Array:
            if value not in known:
                link, side = self._wiring.producers[value]
                own, other = value_of(link.input(side)), value_of(link.input(1 - side))
                known[value] = self._apply("conditional", link, side, own, other, values)
            return known[value]

        for j, chain in reversed(self._wiring.peel(missing)):
            w = x[:, j]
            for link in reversed(chain):
                side = link.ends.index(j)
                known[link.output(side)] = w
                other = value_of(link.input(1 - side))
                w = self._apply("inverse_conditional", link, side, w, other, values)
            known[j, frozenset()] = w
        return np.column_stack([known[j, frozenset()] for j in range(x.shape[1])])

    def _apply(
        self, method: str, link: Link, side: int, x: Array, given: Array, values: Sequence[Array]
    ) -> Array:
        if link.batch is None:
            return x
        key = method, link.batch, side
        if key not in self._programs:
            pair = self._copula.batches[link.batch]
            inputs = [pt.dmatrix(), pt.dmatrix()]
            function = getattr(pair if side else pair.transpose(), method)
            output = function(*map(Point.from_logit, inputs)).logit
            self._programs[key] = Program([*inputs, *self._parameters], [output])
        own, other = (-1 if link.flips[i] else 1 for i in (side, 1 - side))
        columns = [value[:, link.slot : link.slot + 1] for value in values]
        return (
            own * self._programs[key](own * x[:, None], other * given[:, None], *columns)[0][:, 0]
        )

    def _pick(self, rng: np.random.Generator, k: int, arrays: Sequence[NDArray]) -> Array:
        """One point of each row's grid, in proportion to its weight."""
        along_tree = k == 3 and self._copula.plan is TREE
        if (k,) not in self._programs:
            self._programs[k,] = self._grid_program(k, along_tree)
        shift = rng.random(arrays[0].shape) - 0.5
        grid, *log_weights = self._programs[k,](shift, *arrays)
        rows = np.arange(len(shift))
        if not along_tree:
            return grid[rows, pick(rng, log_weights[0])]
        picked = np.zeros(shift.shape, dtype=int)
        for j, link in self._wiring.descent:
            parent = 0 if link is None else picked[:, sum(link.ends) - j]
            picked[:, j] = pick(rng, log_weights[j][rows, parent])
        return np.take_along_axis(grid, picked[..., None], axis=-1)[..., 0]

    def _grid_program(self, k: int, along_tree: bool) -> Program:
        shift, point, lower, upper, log_width = (pt.dmatrix() for _ in range(5))
        hidden, dropped = (pt.matrix(dtype="bool") for _ in range(2))
        interval = Interval(Point.from_logit(lower), Point.from_logit(upper), log_width)
        row = Entry(Point.from_logit(point), interval, ~hidden & ~dropped, hidden, dropped)
        grid = (row, hidden, dropped, shift)
        if along_tree:
            _, points, log_weights = weigh_tree_grid(self._copula, *grid)
        else:
            points, *log_weights = weigh_product_grid(self._copula, k, *grid)
        inputs = [shift, hidden, dropped, point, lower, upper, log_width, *self._parameters]
        return Program(inputs, [points.logit, *log_weights])
