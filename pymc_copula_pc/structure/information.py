"""How much a set of binned columns says about one another."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy

from pymc_copula_pc.data import Array
from pymc_copula_pc.structure.binning import (
    Bins,
    Column,
    complete_rows,
    count_cells,
    cut_table,
    merge,
    read_bins,
    read_sample,
)


def information_content(x: Any, bins: Bins) -> float:
    """The divergence of a sample's binned copula from independence, in nats.

    That is Σ log mᵢ − H, where column i is cut into mᵢ bins of equal count and H is the entropy
    of the cells. For two columns it is their mutual information. Counting biases it upward, by
    about the number of cells over twice the number of rows.

    Parameters
    ----------
    x : array-like or DataFrame
        One column a variable. With gaps, the result is that of the rows which have every column,
        and the entropy of column i in those rows replaces log mᵢ.
    bins : int, sequence or mapping
        The number of bins, for all columns or for each.

    Examples
    --------
    >>> round(cp.information_content([[1, 10], [2, 20], [3, 30], [4, 40]], bins=2), 4)
    0.6931
    """
    table = read_sample(x)
    return joint_information(cut_table(table, read_bins(bins, table.columns)))


def joint_information(columns: Sequence[Column]) -> float:
    """`information`, or an error if no row can show it."""
    if not len(complete_rows(columns)):
        raise ValueError(
            f"No row has all {len(columns)} columns, so their information content is unknown. "
            "Ask for that of fewer columns."
        )
    return information(columns)


def information(columns: Sequence[Column]) -> float:
    """The information content of the rows that have all the columns. No rows have none."""
    if len(columns) < 2:
        return 0.0
    cells = count_cells(columns, complete_rows(columns))
    if not len(cells.counts):
        return 0.0
    margins = sum(_entropy(np.bincount(bins, cells.counts)) for bins in cells.bins.T)
    return max(margins - _entropy(cells.counts), 0.0)


def _entropy(counts: Array) -> float:
    p = counts / counts.sum()
    return float(-scipy.special.xlogy(p, p).sum())


class Evidence:
    """Marginal likelihoods of the subsets of some columns, all from the same rows.

    The Dirichlet prior spreads one row evenly over the cells, as `SampleDerivedCopula` does by
    default. Cells that only a tie fills count as one. Each is relative to the independence of the
    subset.
    """

    def __init__(self, columns: Sequence[Column]) -> None:
        cells, groups = count_cells(columns, complete_rows(columns)), [x.groups for x in columns]
        self._counts = cells.counts
        self._groups = [own[bins] for own, bins in zip(groups, cells.bins.T, strict=True)]
        self._widths = [np.bincount(own) / len(own) for own in groups]
        self._alone = [self._log_density([j]) for j in range(len(columns))]

    def __call__(self, subset: Sequence[int]) -> float:
        if len(subset) < 2:
            return 0.0
        return self._log_density(subset) - sum(self._alone[j] for j in subset)

    def _log_density(self, subset: Sequence[int]) -> float:
        sizes = [len(self._widths[j]) for j in subset]
        cell, counts = merge([self._groups[j] for j in subset], sizes, self._counts)
        prior = math.prod(self._widths[j][self._groups[j][cell]] for j in subset)
        cells = scipy.special.gammaln(counts + prior) - scipy.special.gammaln(prior)
        total = (cells - counts * np.log(prior)).sum()
        return float(total - scipy.special.gammaln(counts.sum() + 1))
