"""A sample cut into bins of equal count, and the cells that its rows occupy.

A value owns the stretch of (0, 1) that its rank covers, together with its ties. Where that
stretch straddles a cut, the row is shared among the bins in proportion. The margins are thus
exactly uniform for any number of rows and any ties.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pymc_copula_pc.data import Array, Table, as_table

Integers: TypeAlias = NDArray[np.integer]
Bins: TypeAlias = int | Sequence[int] | Mapping[Hashable, int]

MAX_BINS = 30_000
# Rows times the cells among which each is shared, and that times the columns.
MAX_SHARES = 5_000_000
MAX_SHARE_ENTRIES = 200_000_000
_LARGEST_KEY = 2**62


class TooManyCells(ValueError):
    """Ties and gaps are shared among more cells than the limit."""


class Cells(NamedTuple):
    """The bins of each occupied cell, one cell a row, and the rows that it holds."""

    bins: Integers
    counts: Array


@dataclass(frozen=True, eq=False)
class Column:
    """Each row's code, and the stretch of (0, 1) for which a code stands.

    A code stands for the values inside one bin, or for one tie that straddles a cut. The last
    code is a gap, which covers everything. ``lower`` and ``upper`` are measured in bins.
    """

    codes: NDArray[np.uint16]
    lower: Array
    upper: Array
    bins: int
    has_gaps: bool

    @classmethod
    def cut(cls, values: Array, bins: int) -> "Column":
        values = np.ascontiguousarray(values)
        ordered = np.sort(values)
        n = int(np.searchsorted(ordered, np.nan))
        cuts = np.arange(1, bins) * n
        at_cut = ordered[cuts // bins]
        starts, ends = (np.searchsorted(ordered, at_cut, side) for side in ("left", "right"))
        ranks = np.unique(np.concatenate([[0, n], starts, ends[starts * bins < cuts]]))
        codes = _count_below(ordered[ranks[1:-1]], values)
        codes[np.isnan(values)] = len(ranks) - 1
        edges = ranks * bins / n
        lower, upper = np.append(edges[:-1], 0), np.append(edges[1:], bins)
        return cls(codes, lower, upper, bins, n < len(values))

    @property
    def is_gap(self) -> NDArray[np.bool_]:
        return self.codes == len(self.lower) - 1

    @property
    def groups(self) -> Integers:
        """A number for each bin. Bins inside one tie cannot differ, and have the same."""
        starts = np.ones(self.bins, dtype=bool)
        for lower, upper in zip(self.lower[:-1], self.upper[:-1], strict=True):
            starts[math.ceil(lower) + 1 : math.floor(upper)] = False
        return starts.cumsum() - 1

    def share(self, codes: Integers, bins: Integers) -> Array:
        """The part of a row with each code that falls in each bin."""
        lower, upper = self.lower[codes], self.upper[codes]
        overlap = np.minimum(upper, bins + 1.0) - np.maximum(lower, bins)
        return np.maximum(overlap, 0) / (upper - lower)

    def indicators(self, width: int) -> Array:
        """`share` for every code and ``width`` bins, with nothing for a gap."""
        shares = self.share(np.arange(len(self.lower))[:, None], np.arange(width))
        shares[-1] = 0
        return shares


def _count_below(thresholds: Array, values: Array) -> NDArray[np.uint16]:
    """How many thresholds each value reaches. A few plain passes beat a binary search."""
    if len(thresholds) > 40:
        return np.searchsorted(thresholds, values, side="right").astype(np.uint16)
    return (values >= thresholds[:, None]).sum(axis=0, dtype=np.uint16)


def read_sample(x: Any) -> Table:
    """A table of rows and columns in which every column varies."""
    table = as_table(x)
    if table.values.ndim != 2 or len(table.values) < 2 or not table.columns:
        raise ValueError(
            "The sample must be a table with two or more rows and one column a variable, "
            f"but its shape is {table.values.shape}."
        )
    seen = set()
    varies = np.fmin.reduce(table.values) < np.fmax.reduce(table.values)
    for label, column_varies in zip(table.columns, varies, strict=True):
        if label in seen:
            raise ValueError(f"Two columns are named {label!r}. Rename one of them.")
        if not column_varies:
            raise ValueError(
                f"Column {label!r} is constant or empty, so it says nothing about dependence. "
                "Leave it out."
            )
        seen.add(label)
    return table


def read_bins(bins: Bins, labels: Sequence[Hashable]) -> tuple[int, ...]:
    """The number of bins of each column."""
    if isinstance(bins, Mapping):
        counts = [bins.get(label) for label in labels]
    else:
        counts = np.atleast_1d(np.asarray(bins, dtype=object)).tolist()
        counts = counts * len(labels) if np.isscalar(bins) else counts
    if len(counts) != len(labels):
        raise ValueError(f"bins must be one number, or one for each of the {len(labels)} columns.")
    for label, count in zip(labels, counts, strict=True):
        if not isinstance(count, Integral) or not 2 <= int(count) <= MAX_BINS:
            raise ValueError(
                f"bins must be a whole number from 2 to the limit of {MAX_BINS:,}, "
                f"but column {label!r} has {count!r}."
            )
    return tuple(int(count) for count in counts if count)


def cut_table(table: Table, bins: Sequence[int]) -> list[Column]:
    return [Column.cut(values, m) for values, m in zip(table.values.T, bins, strict=True)]


def complete_rows(columns: Sequence[Column]) -> Integers:
    """The rows that have a value in each of the columns."""
    complete = np.ones(len(columns[0].codes), dtype=bool)
    for column in columns:
        if column.has_gaps:
            complete &= ~column.is_gap
    return np.flatnonzero(complete)


def count_cells(columns: Sequence[Column], rows: Integers) -> Cells:
    """The cells that some rows occupy, in lexical order."""
    _, bins, weights = spread_rows(columns, rows)
    occupied, counts = merge(bins, [column.bins for column in columns], weights)
    return Cells(np.column_stack([column[occupied] for column in bins]), counts)


def spread_rows(
    columns: Sequence[Column], rows: Integers
) -> tuple[Integers, list[Integers], Array]:
    """As `spread`, but rows with the same codes come once, as one of them and their total."""
    codes = [column.codes[rows] for column in columns]
    distinct, repeats = merge(codes, [len(column.lower) for column in columns], np.ones(len(rows)))
    source, bins, shares = spread(columns, rows[distinct])
    return rows[distinct][source], bins, repeats[source] * shares


def spread(columns: Sequence[Column], rows: Integers) -> tuple[Integers, list[Integers], Array]:
    """Every cell of every row: its place in ``rows``, its bin in each column, and its share."""
    sizes = np.ones(len(rows))
    with np.errstate(over="ignore"):
        for column in columns:
            sizes *= (np.ceil(column.upper) - np.floor(column.lower))[column.codes[rows]]
    total = sizes.sum()
    if total > min(MAX_SHARES, MAX_SHARE_ENTRIES / len(columns)):
        raise TooManyCells(
            f"Once ties and gaps are shared among bins, the rows take up {total:.3g} cells of "
            f"{len(columns)} columns. The limit is {MAX_SHARES:,} cells, and "
            f"{MAX_SHARE_ENTRIES:,} for cells times columns. Use fewer bins or fewer columns at "
            "a time, as a tree of low order from learn_junction_tree does."
        )
    repeats = sizes.astype(np.int64)
    source = np.repeat(np.arange(len(rows)), repeats)
    rest = np.arange(len(source)) - np.repeat(np.cumsum(repeats) - repeats, repeats)
    shares = np.ones(len(source))
    bins: list[Integers] = []
    for column in columns:
        codes = column.codes[rows][source]
        first = np.floor(column.lower).astype(np.uint16)
        span = np.ceil(column.upper).astype(np.int64) - first
        cell = first[codes]
        shared = np.flatnonzero((span > 1)[codes])
        rest[shared], offset = np.divmod(rest[shared], span[codes[shared]])
        cell[shared] += offset.astype(np.uint16)
        shares[shared] *= column.share(codes[shared], cell[shared])
        bins.append(cell)
    return source, bins, shares


def merge(
    digits: Sequence[Integers], bases: Sequence[int], weights: Array
) -> tuple[Integers, Array]:
    """One index for each distinct tuple of digits, in lexical order, and its total weight."""
    key = number(digits, bases) if len(digits) else np.zeros(len(weights), dtype=np.int64)
    totals = np.bincount(key, weights)
    example = np.zeros(len(totals), dtype=np.int64)
    example[key] = np.arange(len(key))
    return example, totals


def number(digits: Sequence[Integers], bases: Sequence[int]) -> Integers:
    """Number the distinct tuples of digits from 0, in lexical order."""
    key = np.zeros(len(digits[0]), dtype=np.int64)
    size = 1
    for digit, base in zip(digits, bases, strict=True):
        if size * base > _LARGEST_KEY:
            distinct, key = np.unique(key, return_inverse=True)
            size = len(distinct)
        key *= base
        key += digit
        size *= base
    if size > 8 * len(key):
        return np.unique(key, return_inverse=True)[1]
    present = np.zeros(size, dtype=bool)
    present[key] = True
    return (present.cumsum() - 1)[key]
