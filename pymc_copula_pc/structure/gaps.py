"""Where the rows with gaps go in a table of counts.

Sharing a gap evenly among bins would dilute the dependence. It is shared as the other rows with
the same observed bins suggest, and then rescaled so that the margins stay what they must be.
"""

from collections.abc import Sequence

import numpy as np

from pymc_copula_pc.data import Array
from pymc_copula_pc.structure.binning import Cells, Column, Integers, merge, number, spread_rows

# Columns of a table, and the counts that it must have in their cells.
Margin = tuple[Sequence[int], Cells]

_ROUNDS = 30
_MAX_SWEEPS = 20_000
_TOLERANCE = 1e-13


def count_with_gaps(columns: Sequence[Column], margins: Sequence[Margin]) -> Cells:
    """The occupied cells of all rows, in lexical order, with the given margins."""
    rows, bins, weights = spread_rows(columns, np.arange(len(columns[0].codes)))
    shape = [column.bins for column in columns]
    gaps = [column.is_gap[rows] for column in columns]
    loose = np.any(gaps, axis=0)
    cell = number(bins, shape)
    # Rows that agree on their gaps and observed bins form a group, whose total weight is fixed.
    observed = [np.where(gap, m, b)[loose] for gap, m, b in zip(gaps, shape, bins, strict=True)]
    group = number(observed, [m + 1 for m in shape])
    totals = np.bincount(group, weights[loose])

    def allot(kernel: Array) -> Array:
        return kernel * (totals / np.bincount(group, kernel))[group]

    for _ in range(_ROUNDS):
        counts = np.bincount(cell, weights)
        # The offset keeps every bin within reach, so that the rescaling converges quickly.
        weights[loose] = allot(counts[cell[loose]] + max(0.5, counts.mean() / 100))

    needs = [_need(margin, bins, shape, weights, loose) for margin in margins]
    shares = weights[loose]
    for _ in range(_MAX_SWEEPS):
        error = 0.0
        for index, need in needs:
            have = np.bincount(index, shares)
            error = max(error, np.abs(have - need).max())
            shares = allot(shares * (need / have)[index])
        if error < _TOLERANCE * len(columns[0].codes):
            weights[loose] = shares
            occupied, counts = merge(bins, shape, weights)
            return Cells(np.column_stack([b[occupied] for b in bins]), counts)
    raise ValueError(
        "The rows with gaps could not be shared among bins so that the margins stay uniform. "
        "Use fewer bins, or leave those rows out."
    )


def _need(
    margin: Margin,
    bins: Sequence[Integers],
    shape: Sequence[int],
    weights: Array,
    loose: np.ndarray,
) -> tuple[Integers, Array]:
    """The cell of a margin in which each loose share falls, and what those must add up to."""
    members, target = margin
    digits = [np.append(bins[j], target.bins[:, i]) for i, j in enumerate(members)]
    index = number(digits, [shape[j] for j in members])
    need = np.bincount(index, np.append(-weights * ~loose, target.counts))
    reached, index = np.unique(index[: len(loose)][loose], return_inverse=True)
    return index, need[reached]
