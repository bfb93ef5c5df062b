"""Learn a junction tree from a sample."""

import math
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import pandas as pd

from pymc_copula_pc.data import Table
from pymc_copula_pc.structure.binning import (
    Bins,
    Column,
    TooManyCells,
    cut_table,
    read_bins,
    read_sample,
)
from pymc_copula_pc.structure.information import information, joint_information
from pymc_copula_pc.structure.junction_tree import JunctionTree
from pymc_copula_pc.structure.progress import LateProgress
from pymc_copula_pc.structure.scores import Scores, Set, check_work, search_work
from pymc_copula_pc.structure.search import find_clusters
from pymc_copula_pc.structure.selection import Judge

BIN_CHOICES = (2, 3, 4, 6, 8, 12, 16, 24, 32)
# A search that nobody asked for by name may take this many multiplications.
_OPTIONAL_WORK = 1e12
_ROWS_PER_CELL = 2


class LearntJunctionTree(JunctionTree):
    """A `JunctionTree` that knows how well it fits the sample from which it was learnt.

    Attributes
    ----------
    weight : float
        W = Σ I(K) − Σ I(S) over clusters and separators: the information that the tree keeps.
    information : tuple of float
        The information content of each cluster, in nats.
    bins : int or tuple of int
        The number of bins of all columns, or of each.
    comparison : DataFrame or None
        The orders and bins that were compared, best first, if either was left to the data.
    """

    def __init__(
        self,
        clusters: Sequence[Set],
        labels: Sequence[Hashable],
        columns: Sequence[Column],
        comparison: pd.DataFrame | None,
    ) -> None:
        super().__init__([[labels[j] for j in cluster] for cluster in sorted(clusters)], labels)
        self._columns = columns
        self.comparison = comparison
        self.bins = _one_or_each([column.bins for column in columns])
        self.information = tuple(map(self._information, self.positions))
        shared = sum(self._information(step.separator) for step in self.steps)
        self.weight = sum(self.information) - shared

    @cached_property
    def kl(self) -> float:
        """I(V) − W: the divergence of the tree's copula from the full sample-derived one.

        With many columns nearly every row has a cell to itself, and this is mostly noise.
        """
        return joint_information(self._columns) - self.weight

    def _information(self, members: Set) -> float:
        return information([self._columns[j] for j in members])

    def _title(self) -> str:
        return f"{super()._title()} ({self.bins} bins, weight {self.weight:.3f} nats)"

    def _notes(self) -> list[str]:
        return [f"{value:.3f}" for value in self.information]

    def __repr__(self) -> str:
        if self.comparison is None:
            return super().__repr__()
        note = f"Chosen from {len(self.comparison)} candidates by marginal likelihood"
        return f"{super().__repr__()}\n{note}: see .comparison"


class _Candidate(NamedTuple):
    order: int
    clusters: list[Set]
    columns: list[Column]
    log_evidence: float


def learn_junction_tree(
    x: Any, order: int | None = None, bins: Bins | None = None, *, progressbar: bool = True
) -> LearntJunctionTree:
    """Find the junction tree that keeps most of a sample's information content.

    Order 2 is the Chow-Liu tree, which is the best there is. Higher orders use the greedy
    t-cherry search, followed by local moves that only raise the weight.

    Parameters
    ----------
    x : array-like or DataFrame
        One column a variable: measurements, counts, ordered categories or booleans. Only the
        ranks matter. A row with gaps counts in every cluster whose columns it has.
    order : int, optional
        The size of every cluster. By default it is chosen by marginal likelihood, and edges
        without support are left out, so that clusters differ in size and may stand apart.
    bins : int, sequence or mapping, optional
        The number of bins of equal count, for all columns or for each. By default it is chosen
        by marginal likelihood.
    progressbar : bool
        Whether a search shows its progress once it has run for two seconds.

    Returns
    -------
    LearntJunctionTree
        A `JunctionTree` with ``weight``, ``kl``, ``information``, ``bins`` and ``comparison``.

    Examples
    --------
    >>> walk = np.random.default_rng(1).normal(size=(500, 3)).cumsum(axis=1)
    >>> cp.learn_junction_tree(pd.DataFrame(walk, columns=["a", "b", "c"])).clusters
    (('a', 'b'), ('b', 'c'))
    """
    table = read_sample(x)
    rows, d = table.values.shape
    if d < 2:
        raise ValueError("A junction tree needs two or more columns, and the sample has one.")
    if order is not None and not (isinstance(order, Integral) and 2 <= int(order) <= d):
        raise ValueError(
            "order is the size of a cluster, so it must be a whole number from 2 to the number "
            f"of columns, which is {d}. It is {order!r}."
        )
    order = None if order is None else int(order)
    counts = None if bins is None else read_bins(bins, table.columns)
    check_work(rows, d, max(counts or [2]), order or 2)

    with LateProgress(progressbar) as progress:
        if order is not None and counts is not None:
            columns = cut_table(table, counts)
            return LearntJunctionTree(
                _search(columns, order, progress), table.columns, columns, None
            )
        candidates = _compare(table, order, counts, progress)
    # Of candidates that tie, which they do when none has an edge, the first is the simplest.
    candidates.sort(key=lambda candidate: -candidate.log_evidence)
    comparison = pd.DataFrame(
        {
            "order": candidate.order,
            "bins": _one_or_each([column.bins for column in candidate.columns]),
            "edges": len(JunctionTree(candidate.clusters).edges),
            "log_evidence": candidate.log_evidence,
        }
        for candidate in candidates
    )
    best = candidates[0]
    return LearntJunctionTree(best.clusters, table.columns, best.columns, comparison)


def choose_bins(table: Table, tree: JunctionTree) -> tuple[int, ...]:
    """The number of bins that gives a known tree the highest marginal likelihood."""
    rows, d = table.values.shape
    choices = [(m,) * d for m in BIN_CHOICES if m == 2 or m**tree.order * _ROWS_PER_CELL <= rows]
    if len(choices) == 1:
        return choices[0]
    return max(choices, key=lambda bins: Judge(cut_table(table, bins)).log_evidence(tree.positions))


def _search(columns: list[Column], order: int, progress: LateProgress) -> list[Set]:
    progress.begin(f"Order {order}, {max(column.bins for column in columns)} bins")
    return find_clusters(Scores(columns, order, progress.advance))


def _compare(
    table: Table, order: int | None, counts: Sequence[int] | None, progress: LateProgress
) -> list[_Candidate]:
    """Try orders 2 and 3, since some triples hide in every pair, and go on while that helps."""
    if order is not None:
        return list(_try_order(table, order, counts, progress, thin=False))
    candidates: list[_Candidate] = []
    for size in range(2, len(table.columns) + 1):
        candidates += _try_order(table, size, counts, progress, thin=True)
        best = max(candidates, key=lambda candidate: candidate.log_evidence)
        if size > 2 and max(map(len, best.clusters)) < size:
            break
    return candidates


def _try_order(
    table: Table, order: int, counts: Sequence[int] | None, progress: LateProgress, thin: bool
) -> Iterator[_Candidate]:
    """Try ever more bins, until the cells are nearly empty or the evidence has twice fallen."""
    rows, d = table.values.shape
    choices = [[m] * d for m in BIN_CHOICES] if counts is None else [counts]
    best, falls = -math.inf, 0
    for i, bins in enumerate(choices):
        required = i == 0 and (order == 2 or not thin)
        too_fine = max(bins) ** order * _ROWS_PER_CELL > rows
        too_slow = search_work(rows, d, max(bins), order) > _OPTIONAL_WORK
        if not required and (too_fine or too_slow or falls == 2):
            return
        columns = cut_table(table, bins)
        judge = Judge(columns)
        try:
            clusters = _search(columns, order, progress)
            clusters = judge.thin(clusters) if thin else clusters
            if thin and order > 2:
                clusters = judge.rejoin(clusters, _search(columns, 2, progress))
            value = round(judge.log_evidence(clusters), 6)
        except TooManyCells:
            if required:
                raise
            return
        yield _Candidate(order, clusters, columns, value)
        # Coarse bins can miss dependence that is not monotone, so finding none is no fall.
        best, falls = max(best, value), falls + 1 if max(value, 0) < best else 0


def _one_or_each(bins: Sequence[int]) -> int | tuple[int, ...]:
    return bins[0] if len(set(bins)) == 1 else tuple(bins)
