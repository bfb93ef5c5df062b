"""The occupied cells of a sample over each cluster and separator of a junction tree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.data import Array
from pymc_copula_pc.families.unit import LOG_ZERO
from pymc_copula_pc.numerics.tensors import Tensor
from pymc_copula_pc.structure.binning import (
    MAX_SHARES,
    Cells,
    Column,
    Integers,
    count_cells,
    merge,
)
from pymc_copula_pc.structure.gaps import Margin, count_with_gaps
from pymc_copula_pc.structure.junction_tree import JunctionTree, Step


@dataclass(frozen=True, eq=False)
class CellTable:
    """A distribution on the cells of some columns: the sample's counts, and an even prior.

    The prior adds the same total to every table, so tables agree on the columns that they share.
    """

    members: tuple[int, ...]
    shape: tuple[int, ...]
    cells: Cells
    prior_count: float

    @cached_property
    def log_size(self) -> float:
        return sum(map(math.log, self.shape))

    @cached_property
    def log_floor(self) -> float:
        """The log count of a cell that no row occupies."""
        return math.log(self.prior_count) - self.log_size if self.prior_count else LOG_ZERO

    @cached_property
    def log_counts(self) -> Array:
        return np.logaddexp(np.log(self.cells.counts), self.log_floor)

    def margin(self, members: tuple[int, ...]) -> "CellTable":
        """The table of some of the columns."""
        places = [self.members.index(j) for j in members]
        bins, shape = self.cells.bins[:, places], tuple(self.shape[i] for i in places)
        distinct, counts = merge(list(bins.T), shape, self.cells.counts)
        return CellTable(members, shape, Cells(bins[distinct], counts), self.prior_count)

    def flat(self, bins: Integers) -> Integers:
        """The position of each row of bins among all cells, occupied or not."""
        strides = [math.prod(self.shape[j + 1 :]) for j in range(len(self.shape))]
        return bins @ np.array(strides, dtype=np.int64)

    def all_log_counts(self) -> Array:
        values = np.full(math.prod(self.shape), self.log_floor)
        values[self.flat(self.cells.bins)] = self.log_counts
        return values


class TreeTables:
    """For each step of a tree, the tables of its separator and of its whole cluster.

    A cluster's table has the separator's columns first, so that the cells which extend one cell
    of the separator lie together.
    """

    def __init__(self, columns: Sequence[Column], tree: JunctionTree, prior_count: float) -> None:
        self.tree = tree
        self.bins = np.array([column.bins for column in columns])
        self.parts: list[tuple[Step, CellTable, CellTable]] = []
        tables: dict[int, CellTable] = {}
        stored = 0
        for step in tree.steps:
            members = step.separator + step.new
            shape = tuple(columns[j].bins for j in members)
            cells = _count(columns, step, tables.get(step.parent))
            stored += len(cells.counts)
            if stored > MAX_SHARES or (step.separator and math.prod(shape) > 2**62):
                raise ValueError(
                    f"The tree's clusters have too many cells: the limit is {MAX_SHARES:,} "
                    "occupied ones in all, and 2^62 in one. Use fewer bins or a lower order."
                )
            table = tables[step.cluster] = CellTable(members, shape, cells, prior_count)
            self.parts.append((step, table.margin(step.separator), table))
        self._index = _Index([table for _, *pair in self.parts for table in pair])

    def log_density(self, bins: Tensor) -> Tensor:
        """The log density in the cell that the last axis names."""
        log_counts = self._index.log_counts(bins)
        shared, whole = log_counts[..., 0::2], log_counts[..., 1::2]
        value = (whole - shared).sum(axis=-1) + np.log(self.bins).sum()
        return pt.switch((whole <= LOG_ZERO).any(axis=-1), -np.inf, value)

    def draw(self, rng: np.random.Generator, rows: int) -> Array:
        """The log odds of new rows. Each cluster copies a row of the sample, or the prior's."""
        bins = rng.integers(self.bins, size=(rows, len(self.bins)))
        for step, shared, table in self.parts:
            keys, wanted = shared.flat(shared.cells.bins), shared.flat(bins[:, step.separator])
            cell = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
            counts = shared.cells.counts
            seen = np.where(keys[cell] == wanted, counts[cell], 0.0)
            spot = rng.random(rows) * (seen + math.exp(shared.log_floor))
            start = np.cumsum(counts) - counts
            picked = np.searchsorted(
                np.cumsum(table.cells.counts)[:-1], start[cell] + spot, "right"
            )
            copied = table.cells.bins[picked, len(step.separator) :]
            bins[:, step.new] = np.where((spot < seen)[:, None], copied, bins[:, step.new])
        return self.scatter(rng, bins)

    def scatter(self, rng: np.random.Generator, bins: Integers) -> Array:
        """The log odds of a uniform point in each bin."""
        within = rng.uniform(2.0**-53, 1, bins.shape)
        return np.log(bins + within) - np.log(self.bins - 1 - bins + (1 - within))


def _count(columns: Sequence[Column], step: Step, parent: CellTable | None) -> Cells:
    """A cluster's cells, which are uniform in its new columns and agree with its parent's."""
    own = [columns[j] for j in step.separator + step.new]
    rows, shared = len(own[0].codes), len(step.separator)
    if not any(column.has_gaps for column in own):
        return count_cells(own, np.arange(rows))
    margins: list[Margin] = [
        ([i], Cells(np.arange(column.bins)[:, None], np.full(column.bins, rows / column.bins)))
        for i, column in enumerate(own)
        if i >= shared and column.has_gaps
    ]
    if parent is not None and any(column.has_gaps for column in own[:shared]):
        margins.append((range(shared), parent.margin(step.separator).cells))
    return count_with_gaps(own, margins)


class _Index:
    """Looks a row up in many tables at once.

    A cell is found by a hash of its table and bins, which no two stored cells share, and then
    compared in full. The graph is the same for any number of tables.
    """

    def __init__(self, tables: Sequence[CellTable]) -> None:
        width = max(len(table.members) for table in tables)
        sizes = [len(table.cells.counts) for table in tables]
        self._members = np.zeros((len(tables), width), dtype=np.int64)
        self._used = np.zeros((len(tables), width), dtype=np.int64)
        bins = np.zeros((sum(sizes), width), dtype=np.int16)
        for i, (table, end) in enumerate(zip(tables, np.cumsum(sizes), strict=True)):
            size = len(table.members)
            self._members[i, :size], self._used[i, :size] = table.members, 1
            bins[end - sizes[i] : end, :size] = table.cells.bins
        owner = np.repeat(np.arange(len(tables)), sizes)
        largest = 2**62 // (max(sum(table.shape) for table in tables) + 1)
        for seed in count():
            hashes = np.random.default_rng(seed).integers(largest, size=width + len(tables))
            self._factors, self._offsets = hashes[:width], hashes[width:]
            keys = self._offsets[owner] + sum(map(np.multiply, self._factors, bins.T))
            self._keys, order = np.unique(keys, return_index=True)
            if len(order) == len(keys):
                break
        self._bins = bins[order]
        self._values = np.concatenate([table.log_counts for table in tables])[order]
        self._floors = np.array([table.log_floor for table in tables])

    def log_counts(self, bins: Tensor) -> Tensor:
        """One value for each table, along the last axis."""
        wanted = bins[..., self._members] * self._used
        keys = (wanted * self._factors).sum(axis=-1) + self._offsets
        place = pt.searchsorted(self._keys, keys.ravel()).reshape(keys.shape, ndim=keys.ndim)
        place = pt.minimum(place, len(self._keys) - 1)
        same_bins = pt.eq(pt.constant(self._bins)[place], wanted).all(axis=-1)
        found = same_bins & pt.eq(pt.constant(self._keys)[place], keys)
        return pt.switch(found, pt.constant(self._values)[place], self._floors)
