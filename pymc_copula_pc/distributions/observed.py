"""Checks on the data that a copula is given."""

from typing import Any

import numpy as np
from pytensor.graph.basic import Variable

from pymc_copula_pc.data import Table, as_table
from pymc_copula_pc.numerics.evaluate import evaluate
from pymc_copula_pc.numerics.folding import is_data


def uniform_table(data: Any, n: int) -> Table:
    """Read data that should be n uniform variables, or say why they are not."""
    table = as_table(evaluate(data) if isinstance(data, Variable) and is_data(data) else data)
    u = table.values
    if u.size == 0:
        raise ValueError("The data have no rows. Pass at least one.")
    if u.shape[-1] != n:
        raise ValueError(
            f"The copula has {n} variables, but the data have shape {u.shape}. Put one variable "
            f"in each column: select {n} columns, transpose the data, or model them all with "
            "GaussianCopula(n=...) or VineCopula."
        )
    if (outside := (u < 0) | (u > 1)).any():
        raise ValueError(
            f"A copula takes values between 0 and 1, but got {table.locate(outside)}. For raw "
            "data, model the margins too with Joint, or take ranks with pseudo_observations."
        )
    if (edge := (u == 0) | (u == 1)).any():
        raise ValueError(
            f"A copula takes values strictly between 0 and 1, but got {table.locate(edge)}. "
            "Ranks divided by n reach 1: use pseudo_observations, which divides by n + 1."
        )
    if u.ndim > 1:
        several = (~np.isnan(u)).sum(axis=-2) > 1
        constant = several & (np.fmin.reduce(u, axis=-2) == np.fmax.reduce(u, axis=-2))
        if constant.any():
            column = table.columns[np.argwhere(constant)[0, -1]]
            raise ValueError(
                f"Column {column!r} has the same value in every row, so it is not uniform and "
                "says nothing about dependence. Leave it out."
            )
    return table
