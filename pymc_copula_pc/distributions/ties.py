"""Ties among ranks. A mid-rank that many rows share is not a uniform value, but an interval."""

from typing import Any

import numpy as np
import scipy

from pymc_copula_pc.data import Array, Table

# A smaller tie than this, in rows or as a share of them, is read as a point.
_LEAST_ROWS, _LEAST_SHARE = 5, 0.02


def has_wide_ties(u: Array) -> bool:
    """Whether `tie_intervals` may find any. Rows lie along the last axis but one."""
    least = _least(np.min((~np.isnan(u)).sum(axis=-2)))
    ordered = np.sort(u, axis=-2)
    return bool((ordered[..., least - 1 :, :] == ordered[..., : 1 - least, :]).any())


def _least(rows: Any) -> Array:
    return np.maximum(_LEAST_ROWS, np.ceil(_LEAST_SHARE * rows)).astype(int)


def tie_intervals(u: Array) -> tuple[Array, Array]:
    """The stretch of (0, 1) for which each wide tie stands. Any other value is both ends."""
    if not has_wide_ties(u):
        return u, u
    low, high = np.moveaxis(np.apply_along_axis(_column_intervals, -2, u), -3, 0)
    return low, high


def _column_intervals(u: Array) -> Array:
    """Neighbouring values share the space between them by their counts.

    That undoes mid-ranks exactly, and stays right when rows were dropped after ranking.
    """
    ends, known = np.stack([u, u]), ~np.isnan(u)
    values, index, counts = np.unique(u[known], return_inverse=True, return_counts=True)
    if len(values) < 2:
        return ends
    rows = counts.sum()
    inner = values[:-1] + np.diff(values) * counts[:-1] / (counts[:-1] + counts[1:])
    cuts = np.array([2 * values[0] - inner[0], *inner, 2 * values[-1] - inner[-1]])
    cuts = np.clip(cuts + (cuts - 0.5) / rows, 0, 1)
    # An outer interval that nearly reaches the edge does so.
    cuts[0] *= cuts[0] > (cuts[1] - cuts[0]) / 4
    cuts[-1] = cuts[-1] if 1 - cuts[-1] > (cuts[-1] - cuts[-2]) / 4 else 1
    wide = (counts >= _least(rows)) & (np.diff(cuts) > 0)
    ends[:, known] = np.where(wide, [cuts[:-1], cuts[1:]], values)[:, index]
    return ends


def require_few_ties(table: Table) -> None:
    """Refuse ties that would mislead a density, which reads every value as a point.

    Ties take a share s of the variance from the normal scores. On n rows of d columns that moves
    a dependence parameter by about s √(n d / 2) / 3 standard deviations.
    """
    u = np.atleast_2d(table.values)
    if not has_wide_ties(u):
        return
    low, high = tie_intervals(u)
    widths = np.nan_to_num(high - low)
    a, b, z = (scipy.special.ndtri(np.clip(x, 1e-300, 1 - 1e-16)) for x in (low, high, u))
    fall = a * scipy.stats.norm.pdf(a) - b * scipy.stats.norm.pdf(b)
    lost = np.where(widths > 0, 1 + fall / np.maximum(widths, 1e-300) - z**2, 0)
    share = abs(lost.mean(axis=-2)).mean(axis=-1)
    if widths.max() > 1 / 3 or share.max() * np.sqrt(u.shape[-2] * u.shape[-1] / 2) > 3:
        raise ValueError(
            f"{widths.max():.0%} of a column ties with the value "
            f"{table.locate(widths == widths.max())}. Ranks with such ties are far from uniform, "
            "and would show dependence that is not there. Fit the raw values with Joint and "
            "discrete or hurdle margins. For two columns, exact_posterior reads ties as intervals."
        )
