import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import pymc_copula_pc as cp


def test_ties_share_a_rank_and_gaps_and_labels_are_kept():
    table = pd.DataFrame(
        {
            "count": pd.array([5, None, 5, 9], dtype="Int64"),
            "grade": pd.Categorical(["lo", "hi", None, "mid"], ["lo", "mid", "hi"], ordered=True),
            "flag": [True, False, False, False],
        },
        index=list("wxyz"),
    )
    before = table.copy()
    expected = {
        "count": [0.375, np.nan, 0.375, 0.75],
        "grade": [0.25, 0.75, np.nan, 0.5],
        "flag": [0.8, 0.4, 0.4, 0.4],
    }
    pd.testing.assert_frame_equal(
        cp.pseudo_observations(table), pd.DataFrame(expected, table.index)
    )
    pd.testing.assert_frame_equal(table, before)


def test_polars_and_xarray_come_back_as_they_went_in():
    frame = cp.pseudo_observations(pl.DataFrame({"a": [3, None, 1, 2], "b": [1.0, 2, 3, 4]}))
    assert frame["a"].to_list() == [0.75, None, 0.25, 0.5]
    array = xr.DataArray(
        [[3, 1], [1, 2], [2, 3]], dims=("row", "site"), coords={"site": ["p", "q"]}
    )
    assert cp.pseudo_observations(array).sel(site="p").values.tolist() == [0.75, 0.25, 0.5]
    assert cp.pseudo_observations(array.to_dataset("site"))["q"].values.tolist() == [
        0.25,
        0.5,
        0.75,
    ]


@given(arrays(np.int8, (2, 12, 3), elements=st.integers(0, 4)), st.permutations(range(12)))
def test_ranks_ignore_row_order_and_monotone_transforms(x, order):
    u = cp.pseudo_observations(x)
    np.testing.assert_array_equal(cp.pseudo_observations(np.exp(x[:, order])), u[:, order])
    np.testing.assert_allclose(u.mean(axis=1), 0.5)


@pytest.mark.parametrize(
    "column", [["1", "2"], pd.to_datetime(["2020", "2021"]), pd.Categorical(["a", "b"])]
)
def test_a_column_that_has_no_numeric_order_is_named(column):
    with pytest.raises(TypeError, match="Column 'odd'"):
        cp.pseudo_observations(pd.DataFrame({"x": [1, 2], "odd": column}))
