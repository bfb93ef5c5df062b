"""The copula that is constant on the cells of a binned sample."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.data import Array
from pymc_copula_pc.families.base import Copula
from pymc_copula_pc.families.entries import Entry
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import LOG_ZERO, Point
from pymc_copula_pc.numerics.evaluate import evaluate
from pymc_copula_pc.numerics.folding import is_data
from pymc_copula_pc.numerics.logspace import log_sum
from pymc_copula_pc.numerics.tensors import Tensor
from pymc_copula_pc.structure.binning import Integers
from pymc_copula_pc.structure.cells import CellTable, TreeTables
from pymc_copula_pc.structure.rows import count_incomplete, draw_with, pick, stack_entries

# With intervals or gaps: rows times the cells that each is summed over, times their columns.
MAX_TERMS = 100_000_000


@dataclass(frozen=True, eq=False)
class SampleDerived(Copula):
    """∏ c_K / ∏ c_S over a junction tree. The full copula is that of a single cluster."""

    name = "sample-derived"
    tables: TreeTables

    @property
    def n(self) -> int:
        return len(self.tables.bins)

    @property
    def labels(self) -> tuple[Hashable, ...]:
        return self.tables.tree.variables

    def log_density(self, points: Point) -> Tensor:
        return self.tables.log_density(self._bin(points))

    def draw(self, stream: Stream) -> Point:
        return draw_with(self.tables.draw, stream, self.n)

    def log_ratio(self, entries: Sequence[Entry]) -> Tensor:
        if not count_incomplete(entries):
            return super().log_ratio(entries)
        total = self._sum_cells(stack_entries(entries))[0]
        return pt.switch(total < LOG_ZERO / 2, -np.inf, total)

    def draw_missing(self, entries: Sequence[Entry], stream: Stream) -> Point:
        _, choices, beliefs = self._sum_cells(stack_entries(entries))
        return draw_with(_Descent(self.tables, choices), stream, self.n, beliefs)

    def _bin(self, points: Point) -> Tensor:
        bins = self.tables.bins
        return pt.clip(pt.ceil(points.u * bins).astype("int64") - 1, 0, bins - 1)

    def _log_weights(self, row: Entry) -> Tensor:
        """The log of each entry's density in each bin, and last in any bin, which is 1."""
        bins = self.tables.bins[:, None]
        cuts = np.arange(bins.max() + 1)
        scale = pt.exp(pt.minimum(-row.interval.log_width, 300.0))
        inner = pt.clip((cuts / bins - row.interval.lower.u[..., None]) * scale[..., None], 0, 1)
        below = pt.switch(cuts == 0, 0.0, pt.switch(cuts >= bins, 1.0, inner))
        own = pt.eq(self._bin(row.point)[..., None], cuts[:-1])
        share = pt.switch(row.is_point[..., None], own, below[..., 1:] - below[..., :-1])
        logs = pt.switch(share > 0, pt.log(pt.switch(share > 0, share * bins, 1.0)), LOG_ZERO)
        return pt.concatenate([logs, pt.zeros_like(logs[..., :1])], axis=-1)

    def _sum_cells(self, row: Entry) -> tuple[Tensor, list[Integers], list[Tensor]]:
        """Sum over cells from the leaves to the root.

        Returns the log ratio and, for each cluster, its cells and their log weights given
        everything below it.
        """
        weights = self._log_weights(row)
        parts = self.tables.parts
        parents = {step.parent for step, *_ in parts if step.separator}
        alone = [not step.separator and step.cluster not in parents for step, *_ in parts]
        self._check_size(row, alone)

        total, choices, beliefs = pt.constant(np.float64(0)), [], []
        inbox: dict[int, list] = {step.cluster: [] for step, *_ in parts}
        for (step, shared, table), is_alone in zip(parts[::-1], alone[::-1], strict=True):
            cells, log_chance = _cells_and_chances(shared, table, is_alone)
            new = cells[:, len(step.separator) :].T
            belief = log_chance + weights[..., np.array(step.new)[:, None], new].sum(axis=-2)
            for below, message in inbox[step.cluster]:
                columns = [table.members.index(j) for j in below.members]
                belief += message[..., below.flat(cells[:, columns])]
            if step.separator:
                inbox[step.parent].append((shared, log_sum(_split(belief, shared.shape, cells))))
            else:
                total += log_sum(belief)
            choices.append(cells)
            beliefs.append(belief)
        return total, choices[::-1], beliefs[::-1]

    def _check_size(self, row: Entry, alone: Sequence[bool]) -> None:
        rows = evaluate(row.is_point).size // self.n if is_data(row.is_point) else 1
        rows = max(rows, math.prod(n or 1 for n in row.interval.log_width.type.shape[:-1]))
        terms = sum(
            len(table.members) * (len(table.cells.counts) if is_alone else math.prod(table.shape))
            for (*_, table), is_alone in zip(self.tables.parts, alone, strict=True)
        )
        if rows * terms > MAX_TERMS:
            raise ValueError(
                f"Counts, censored values and gaps make each of {rows:,} rows a sum of {terms:,} "
                f"terms over cells, and the limit is {MAX_TERMS:,} in all. Use fewer bins, or a "
                "tree of lower order from learn_junction_tree."
            )


def _split(belief: Tensor, shape: Sequence[int], cells: Integers) -> Tensor:
    """Give the cells of the separator an axis of their own."""
    size = math.prod(shape)
    return belief.reshape((*tuple(belief.shape)[:-1], size, len(cells) // size))


def _cells_and_chances(shared: CellTable, table: CellTable, alone: bool) -> tuple[Integers, Array]:
    """The cells to sum over, and the log probability of each given its separator.

    A cluster with no neighbours needs only its occupied cells, and one cell of bins -1, meaning
    any bin, for the prior.
    """
    if alone:
        cells = np.vstack([table.cells.bins, np.full(len(table.members), -1)])
        log_masses = np.append(np.log(table.cells.counts), table.log_floor + table.log_size)
        return cells, log_masses - shared.log_counts
    cells = np.indices(table.shape).reshape(len(table.shape), -1).T
    given = shared.all_log_counts()[:, None]
    log_counts = table.all_log_counts().reshape(len(given), -1)
    return cells, np.where(log_counts > LOG_ZERO, log_counts - given, LOG_ZERO).ravel()


@dataclass(frozen=True, eq=False)
class _Descent:
    """Picks a cell of each cluster, from the root to the leaves."""

    tables: TreeTables
    choices: Sequence[Integers]

    def __call__(self, rng: np.random.Generator, rows: int, *beliefs: Array) -> Array:
        bins = rng.integers(self.tables.bins, size=(rows, len(self.tables.bins)))
        for (step, shared, _), cells, belief in zip(
            self.tables.parts, self.choices, beliefs, strict=True
        ):
            options = len(cells) // math.prod(shared.shape)
            first = shared.flat(bins[:, step.separator]) * options
            chances = np.take_along_axis(belief, first[:, None] + np.arange(options), axis=1)
            if (chances.max(axis=1) < LOG_ZERO / 2).any():
                raise ValueError(
                    "A row lies in cells that the sample never reached, so nothing can be drawn "
                    "given it. Use a prior_count above 0."
                )
            picked = cells[first + pick(rng, chances), len(step.separator) :]
            bins[:, step.new] = np.where(picked < 0, bins[:, step.new], picked)
        return self.tables.scatter(rng, bins)
