"""Data as users hold them, turned into float64 arrays that remember their labels."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy
import xarray as xr
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Table:
    """Numbers with variables along the last axis and NaN for gaps.

    ``columns`` holds the labels of the variables, or their positions if they had none.
    ``index`` holds the labels of the rows, if they had any.
    """

    values: Array
    columns: tuple[Hashable, ...]
    index: pd.Index | None = None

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


def as_table(data: Any) -> Table:
    """Copy lists, NumPy, pandas, Polars or xarray data into a `Table`.

    Booleans become 0 and 1, and ordered categories their codes. Text, dates and unordered
    categories raise a ``TypeError`` that names the column.
    """
    if isinstance(data, xr.Dataset):
        data = data.to_dataarray().transpose(..., "variable")
    if isinstance(data, pd.DataFrame):
        columns = [_numbers(column, f"Column {label!r}") for label, column in data.items()]
        return Table(_stack(columns), tuple(data.columns.tolist()), data.index)
    if _is_polars(data) and hasattr(data, "columns"):
        columns = [_numbers(column, f"Column {column.name!r}") for column in data]
        return Table(_stack(columns), tuple(data.columns))

    values = np.atleast_1d(_numbers(data, "The input"))
    if isinstance(data, xr.DataArray) and data.ndim:
        return Table(values, tuple(data[data.dims[-1]].values.tolist()))
    return Table(values, tuple(range(values.shape[-1])))


def _stack(columns: list[Array]) -> Array:
    if not columns:
        raise ValueError("The table has no columns.")
    return np.column_stack(columns)


def _is_polars(data: Any) -> bool:
    return type(data).__module__.startswith("polars.")


def _numbers(data: Any, subject: str) -> Array:
    """Convert one column or one array; ``subject`` starts the message if that is impossible."""
    if _is_polars(data) and hasattr(data.dtype, "categories") and str(data.dtype)[:4] == "Enum":
        data = data.to_physical()
    if isinstance(getattr(data, "dtype", None), pd.CategoricalDtype):
        categories = pd.Categorical(data)
        levels = categories.categories
        numeric = levels.dtype.kind in "biuf"
        if categories.ordered and not (numeric and levels.is_monotonic_increasing):
            return np.where(categories.codes < 0, np.nan, categories.codes)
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
