"""The information content of many sets of columns at once, from products of indicator matrices."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np
import scipy

from pymc_copula_pc.data import Array
from pymc_copula_pc.structure.binning import Column, Integers, complete_rows, spread
from pymc_copula_pc.structure.information import information

Set = tuple[int, ...]

# Columns times bins, which is the side of the matrix that holds the counts of all pairs.
MAX_INDICATORS = 10_000
# Above order 2: that times the rows, and the columns times the cells of a cluster.
MAX_INDICATOR_ENTRIES = 200_000_000
MAX_TABLE = 10_000_000
# Multiplications, and what a logarithm and a pass over the rows cost in that unit.
MAX_WORK = 4e12
_LOGARITHM, _PASS, _CALL = 300, 20, 5e6
# Scoring every possible cluster is worth this much work.
_EXHAUSTIVE_WORK = 1e11
_CHUNK = 8_000_000
# Small samples have exact ties between scores, which single precision would break by chance.
_FEW_ROWS = 2000


def search_work(rows: int, columns: int, bins: int, order: int) -> float:
    """About how many multiplications a search takes. Infinite if it needs too much memory."""
    width = columns * bins
    if width > MAX_INDICATORS:
        return math.inf
    work = (rows / 2 + _LOGARITHM) * width**2
    if order == 2:
        return work
    if rows * width > MAX_INDICATOR_ENTRIES or columns * bins**order > MAX_TABLE:
        return math.inf
    separators = min(math.comb(columns, order - 1), 5 * order * columns)
    return work + separators * (_PASS * rows * width + _LOGARITHM * columns * bins**order + _CALL)


def check_work(rows: int, columns: int, bins: int, order: int) -> None:
    """Refuse a search that would take too much time or memory."""
    if search_work(rows, columns, bins, order) > MAX_WORK:
        raise ValueError(
            f"A search of order {order} with {bins} bins, on {rows:,} rows and {columns:,} "
            "columns, has too many cells or too much work. Use a lower order, or fewer bins, "
            f"columns or rows. The limits are {MAX_WORK:.0e} multiplications and "
            f"{MAX_INDICATORS:,} for columns × bins; above order 2 also {MAX_TABLE:,} for "
            f"columns × bins^order and {MAX_INDICATOR_ENTRIES:,} for rows × columns × bins."
        )


class Scores:
    """Scores for a search among clusters of ``order`` columns.

    A score is the information content. Where gaps leave a set fewer rows than the sample has,
    the extra bias of counting is taken off, so that a set does not win by its lack of rows.
    ``advance`` is told the fraction of the search that each piece of work stands for.
    """

    def __init__(
        self, columns: Sequence[Column], order: int, advance: Callable[[float], None]
    ) -> None:
        self.columns = list(columns)
        self.order = order
        self.advance = advance
        self._rows = len(columns[0].codes)
        self._width = max(column.bins for column in columns)
        self._has_gaps = any(column.has_gaps for column in columns)
        self._dtype = np.float64 if self._rows < _FEW_ROWS else np.float32
        self._single: dict[Set, float] = {}
        self._gains: dict[Set, Array] = {}
        self._all: Array | None = None

        pairs = self._score_pairs()
        # Ties are broken by position, so put the columns in an order that the data dictate.
        self.permutation = np.argsort(-pairs.sum(axis=0).round(8), kind="stable")
        self.columns = [columns[j] for j in self.permutation]
        self.pairs = pairs[np.ix_(self.permutation, self.permutation)]
        self._bins = np.array([column.bins for column in self.columns])

    def of(self, members: Set) -> float:
        """The score of one set."""
        if len(members) == 2:
            return self.pairs[members]
        if len(members) == self.order:
            return self.gains(members[:-1])[members[-1]] + self.of(members[:-1])
        if members not in self._single:
            columns = [self.columns[j] for j in members]
            rows, bins = len(complete_rows(columns)), [column.bins for column in columns]
            self._single[members] = float(information(columns) - self._bias(rows, bins))
        return self._single[members]

    def gains(self, members: Set) -> Array:
        """How much each column raises a set's score by joining it, or −inf for its own."""
        if members not in self._gains:
            others = np.setdiff1d(np.arange(len(self.columns)), members, assume_unique=True)
            scores = np.full(len(self.columns), -np.inf)
            if self._all is not None:
                scores[others] = self._all[self._rank(members, others)]
            else:
                counts = self._membership(members) @ self._indicators
                tables = counts.reshape(-1, len(self.columns), self._width).swapaxes(0, 1)
                bins = [*self._bins[list(members)], self._bins[others]]
                scores[others] = self._score_tables(tables[others], bins)
            self._gains[members] = scores - self.of(members)
        return self._gains[members]

    def best_cluster(self) -> Set:
        """The best set of all if that is affordable, and otherwise the best pair, extended."""
        if self._exhaustive_work() <= _EXHAUSTIVE_WORK:
            return self._score_all()
        upper = np.triu_indices(len(self.columns), 1)
        best = self.pairs[upper].argmax()
        members: Set = (int(upper[0][best]), int(upper[1][best]))
        while len(members) < self.order:
            members = tuple(sorted((*members, int(self.gains(members).argmax()))))
        return members

    def _exhaustive_work(self) -> float:
        d, m, k = len(self.columns), self._width, self.order
        if d * d * m**k > 4 * MAX_TABLE or math.comb(d, k) > MAX_TABLE:
            return math.inf
        tables = math.comb(d, k) * (self._rows * m**2 + _LOGARITHM * m**k)
        passes = math.comb(d - 1, k - 1) * _PASS * self._rows * m
        return tables + passes + math.comb(d - 2, k - 2) * (_CALL + _CALL / 20 * m ** (k - 2))

    def _score_all(self) -> Set:
        d, m = len(self.columns), self._width
        self._all = np.empty(math.comb(d, self.order))
        best: tuple[float, Set] = (-np.inf, ())
        for head in combinations(range(d - 2), self.order - 2):
            start = head[-1] + 1
            v, w = np.triu_indices(d - start, 1)
            cells = self._membership(head)
            tables = np.empty((len(v), cells.shape[0], m, m), dtype=self._dtype)
            for cell, (a, b) in enumerate(zip(cells.indptr, cells.indptr[1:], strict=False)):
                block = self._indicators[cells.indices[a:b], start * m :]
                block *= np.sqrt(cells.data[a:b, None])
                tables[:, cell] = (block.T @ block).reshape(d - start, m, d - start, m)[v, :, w]
            v, w = v + start, w + start
            scores = self._score_tables(tables, [*self._bins[list(head)], *self._bins[[v, w]]])
            self._all[self._rank(head, v, w)] = scores
            top = scores.argmax()
            best = max(best, (scores[top], (*head, int(v[top]), int(w[top]))))
        return best[1]

    def _rank(self, members: Set, *others: Integers) -> Integers:
        """The place of each set in the combinatorial number system."""
        sets = np.sort(np.column_stack([np.tile(members, (len(others[0]), 1)), *others]))
        return self._binomials[sets, np.arange(self.order)].sum(axis=1)

    @cached_property
    def _binomials(self) -> Integers:
        sizes = range(1, self.order + 1)
        return np.array([[math.comb(j, k) for k in sizes] for j in range(len(self.columns))])

    def _score_pairs(self) -> Array:
        d, m = len(self.columns), self._width
        counts = np.zeros((d * m, d * m), dtype=self._dtype)
        step = _CHUNK // min(d * m, 2000)
        for start in range(0, self._rows, step):
            block = self._indicate(slice(start, start + step))
            counts += block.T @ block
            self.advance(len(block) / self._rows * (1 if self.order == 2 else 0.1))
        bins = np.array([column.bins for column in self.columns])
        tables = counts.reshape(d, m, d, m)
        pairs = np.zeros((d, d))
        upper = np.array(np.triu_indices(d, 1))
        for v, w in np.array_split(upper, min(counts.size // _CHUNK + 1, upper.shape[1]), axis=1):
            pairs[v, w] = pairs[w, v] = self._score_tables(tables[v, :, w], [bins[v], bins[w]])
        return pairs

    @cached_property
    def _indicators(self) -> np.ndarray:
        return self._indicate(slice(None))

    def _indicate(self, rows: slice) -> np.ndarray:
        """Each row's share of every bin of every column."""
        shares = [column.indicators(self._width) for column in self.columns]
        starts = np.cumsum([0, *map(len, shares[:-1])])
        codes = np.array([column.codes[rows] for column in self.columns]).T + starts
        return np.concatenate(shares, dtype=self._dtype).take(codes, axis=0).reshape(len(codes), -1)

    def _membership(self, members: Set) -> "scipy.sparse.csr_array":
        """Each row's share of every cell of a set, one cell a row."""
        columns = [self.columns[j] for j in members]
        rows = complete_rows(columns)
        source, bins, shares = spread(columns, rows)
        cells = np.ravel_multi_index(bins, [self._width] * len(members))
        shape = self._width ** len(members), self._rows
        return scipy.sparse.csr_array(
            (shares.astype(self._dtype), (cells, rows[source])), shape=shape
        )

    def _score_tables(self, tables: np.ndarray, bins: Sequence[Integers]) -> Array:
        """One score for each table of counts along the first axis."""
        if not self._has_gaps:
            margins = sum(np.log(count) for count in bins)
            return (margins + _sum_xlogx(tables) / self._rows - np.log(self._rows)).round(10)
        tables = tables.reshape(-1, *[self._width] * len(bins))
        axes = list(range(tables.ndim))
        margins = sum(_sum_xlogx(np.einsum(tables, axes, [0, axis])) for axis in axes[1:])
        rows = np.maximum(tables.sum(axis=tuple(axes[1:]), dtype=np.float64), 1)
        content = (_sum_xlogx(tables) - margins) / rows + (len(bins) - 1) * np.log(rows)
        return (content - self._bias(rows, bins)).round(10)

    def _bias(self, rows: Array | int, bins: Sequence[Integers | int]) -> Array:
        freedom = math.prod(bins) - 1 - sum(count - 1 for count in bins)
        return freedom / 2 * (1 / np.maximum(rows, 1) - 1 / self._rows)


def _sum_xlogx(tables: np.ndarray) -> Array:
    counts = tables.reshape(len(tables), -1)
    terms = np.maximum(counts, 1e-30)
    np.log(terms, out=terms)
    terms *= counts
    return terms.sum(axis=1, dtype=np.float64)
