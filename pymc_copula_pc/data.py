"""Data as users hold them, turned into float64 arrays that remember their labels."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy
import xarray as xr
from numpy.typing import NDArray

Array = NDArray[Any]
Levels = Mapping[Hashable, list[Any]]


@dataclass(frozen=True)
class Table:
    """Numbers with variables along the last axis and NaN for gaps.

    ``columns`` holds the labels of the variables, or their positions if they had none.
    ``index`` holds the labels of the rows, if they had any. ``levels`` holds, by label, the
    categories of each column that was turned into codes.
    """

    values: Array
    columns: tuple[Hashable, ...]
    index: pd.Index | None = None
    levels: Levels = field(default_factory=dict)

    def locate(self, mask: NDArray[np.bool_]) -> str:
        """Name the first entry that ``mask`` flags, as "3.7 in row 2, column 'x'"."""
        position = tuple(int(i) for i in np.argwhere(mask)[0])
        *row, column = position
        place = f"column {self.columns[column]!r}"
        if self.index is not None:
            place = f"row {self.index[row].tolist()[0]!r}, {place}"
        elif row:
            place = f"row {row[0] if len(row) == 1 else tuple(row)}, {place}"
        return f"{self.values[position]:.15g} in {place}"


def as_table(data: Any, levels: Levels | None = None) -> Table:
    """Copy lists, mappings, NumPy, pandas, Polars or xarray data into a `Table`.

    Booleans become 0 and 1, and ordered categories their codes, in ``levels`` if that has the
    column. Text, dates and unordered categories raise a ``TypeError`` that names the column.
    """
    if isinstance(data, xr.Dataset):
        data = data.to_dataarray().transpose(..., "variable")
    if isinstance(data, Mapping):
        indexed = any(isinstance(column, pd.Series) for column in data.values())
        table = as_table(pd.DataFrame(data), levels)
        return table if indexed else replace(table, index=None)
    if isinstance(data, pd.DataFrame):
        return _join(list(data.items()), data.index, levels or {})
    if _is_polars(data) and hasattr(data, "collect"):
        raise TypeError("A LazyFrame holds no values yet. Call its collect() first.")
    if _is_polars(data) and hasattr(data, "columns"):
        return _join([(column.name, column) for column in data], None, levels or {})

    values = np.atleast_1d(_numbers(data, "The input", _own_levels(data)))
    if isinstance(data, xr.DataArray) and data.ndim:
        return Table(values, tuple(data[data.dims[-1]].values.tolist()))
    return Table(values, tuple(range(values.shape[-1])))


def _join(columns: list[tuple[Hashable, Any]], index: pd.Index | None, known: Levels) -> Table:
    if not columns:
        raise ValueError("The table has no columns.")
    arrays, levels = [], {}
    for label, column in columns:
        own = _own_levels(column)
        if label in known and (own or any(isinstance(item, str) for item in column)):
            own = known[label]
        if own:
            levels[label] = own
        arrays.append(_numbers(column, f"Column {label!r}", own))
    return Table(np.column_stack(arrays), tuple(label for label, _ in columns), index, levels)


def _is_polars(data: Any) -> bool:
    return type(data).__module__.startswith("polars.")


def _own_levels(data: Any) -> list[Any]:
    """The ordered categories of a column, unless it has none or they are rising numbers."""
    dtype: Any = getattr(data, "dtype", None)
    if _is_polars(data) and str(dtype).startswith("Enum"):
        return list(dtype.categories)
    if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        levels = dtype.categories
        return (
            [] if levels.dtype.kind in "biuf" and levels.is_monotonic_increasing else list(levels)
        )
    return []


def _numbers(data: Any, subject: str, levels: list[Any]) -> Array:
    """Convert one column or one array; ``subject`` starts the message if that is impossible."""
    if levels:
        items = pd.Index(list(data), dtype=object)
        codes = pd.Index(levels, dtype=object).get_indexer(items)
        if (strange := (codes < 0) & ~items.isna()).any():
            raise ValueError(f"{subject} holds {items[strange][0]!r}, which is not in {levels}.")
        return np.where(codes < 0, np.nan, codes)
    try:
        values = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{subject} has rows of different lengths.") from error

    if values.dtype.kind == "O":
        values = np.where(pd.isna(values), np.nan, values)
        numeric = all(
            hasattr(item, "__float__") and not isinstance(item, str) for item in values.flat
        )
    else:
        numeric = values.dtype.kind in "biuf"
    if not numeric:
        raise TypeError(
            f"{subject} holds text, dates or other values that are not numbers. Leave them out, "
            "or convert them with pd.to_numeric or to an ordered pd.Categorical."
        )
    numbers = values.astype(np.float64)
    if isinstance(data, np.ma.MaskedArray):
        numbers[np.ma.getmaskarray(data)] = np.nan
    return numbers


def pseudo_observations(x: Any) -> Any:
    """Map each column into (0, 1) by its ranks.

    A value becomes its rank divided by n + 1, where n counts the values that its column has.
    Ties share their mean rank, so the result does not depend on the order of the rows.

    Parameters
    ----------
    x : array-like, DataFrame or DataArray
        Rows along the last axis but one and variables along the last, or a single column.
        Any axes before those hold separate data sets.

    Returns
    -------
    The same kind of object as ``x``, with its labels and its gaps. Lists give an array.

    Examples
    --------
    >>> cp.pseudo_observations([[3.0, 10.0], [1.0, 10.0], [2.0, 30.0]])
    array([[0.75 , 0.375],
           [0.25 , 0.375],
           [0.5  , 0.75 ]])
    """
    if isinstance(x, xr.Dataset):
        return x.map(pseudo_observations)
    values = as_table(x).values
    if values.size == 0:
        raise ValueError("The data have no rows, so there is nothing to rank.")
    axis = max(values.ndim - 2, 0)
    count = (~np.isnan(values)).sum(axis=axis, keepdims=True)
    u = scipy.stats.rankdata(values, axis=axis, nan_policy="omit") / (count + 1)

    if isinstance(x, pd.DataFrame):
        return pd.DataFrame(u, index=x.index, columns=x.columns)
    if isinstance(x, pd.Series):
        return pd.Series(u, index=x.index, name=x.name)
    if isinstance(x, xr.DataArray):
        return x.copy(data=u)
    if _is_polars(x):
        ranked = type(x)(u, schema=x.columns, orient="row") if u.ndim > 1 else type(x)(x.name, u)
        return ranked.fill_nan(None)
    return u
