"""Ties among ranks. A mid-rank that many rows share is not a uniform value, but an interval."""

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


def _least(rows: Array) -> Array:
    return np.maximum(_LEAST_ROWS, np.ceil(_LEAST_SHARE * rows)).astype(int)


def tie_intervals(u: Array) -> tuple[Array, Array]:
    """The shares of a column below a wide tie and up to its top. Any other value is both ends."""
    rows = (~np.isnan(u)).sum(axis=-2, keepdims=True)
    first, last = (
        scipy.stats.rankdata(u, method, axis=-2, nan_policy="omit") for method in ("min", "max")
    )
    wide = last - first + 1 >= _least(rows)
    return np.where(wide, (first - 1) / rows, u), np.where(wide, last / rows, u)


def require_few_ties(table: Table) -> None:
    """Refuse ties that would mislead a density, which reads every value as a point.

    Two independent columns whose largest ties hold shares p and q of n rows look dependent by
    about √n p q / 10 standard errors.
    """
    u = np.atleast_2d(table.values)
    if not has_wide_ties(u):
        return
    low, high = tie_intervals(u)
    widths = np.nan_to_num(high - low)
    shares = np.sort(widths.max(axis=-2), axis=-1)
    p, q = shares[..., -1], shares[..., -2]
    if ((p > 1 / 3) | (np.sqrt(u.shape[-2]) * p * q > 3)).any():
        raise ValueError(
            f"{widths.max():.0%} of a column ties with the value "
            f"{table.locate(widths == widths.max())}. Ranks with such ties are far from uniform, "
            "and would show dependence that is not there. Fit the raw values with Joint and "
            "discrete or hurdle margins. For two columns, exact_posterior reads ties as intervals."
        )
