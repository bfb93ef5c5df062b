"""Posterior prediction: missing entries, and tail probabilities."""

import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from pytensor.tensor.random.type import random_generator_type

from pymc_copula_pc.data import Table
from pymc_copula_pc.distributions import joint_input
from pymc_copula_pc.distributions.copula import CopulaRV
from pymc_copula_pc.families.entries import Entry
from pymc_copula_pc.families.rows import Take, on_rows
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.inference.posterior_rows import PosteriorRows
from pymc_copula_pc.margins.base import Margin, is_possible, select
from pymc_copula_pc.margins.columns import Columns
from pymc_copula_pc.numerics.tensors import Tensor, as_float


def predict(
    idata: Any,
    name: str,
    given: Any,
    model: pm.Model | None = None,
    *,
    random_seed: int | np.random.Generator | None = None,
) -> xr.DataArray:
    """Draw the missing entries of each row, given the rest of it.

    Parameters
    ----------
    idata : result of ``pm.sample``
    name : str
        The name of a `Joint` variable, or of a copula, whose margins are uniform.
    given : array-like, DataFrame or mapping
        Rows with NaN for what is wanted. Labelled columns are matched by label, and any that is
        left out is wanted in every row. If the model has covariates, give them these rows first,
        with ``pm.set_data``.
    model : pm.Model, optional
        By default, the model of the enclosing ``with`` block.
    random_seed : int or numpy.random.Generator, optional

    Returns
    -------
    xarray.DataArray
        ``given`` with its gaps filled, at each chain and draw of the posterior.

    Examples
    --------
    >>> with pm.Model():
    ...     copula = cp.FrankCopula.dist(delta=pm.Normal("delta", 0, 5))
    ...     y = cp.Joint("y", copula, {"rain": pm.Gamma.dist(2, 1), "floods": pm.Poisson.dist(1)})
    ...     posterior = pd.DataFrame({"chain": 0, "draw": [0, 1], "delta": [4.0, 5.0]})
    ...     posterior = posterior.set_index(["chain", "draw"]).to_xarray()
    ...     floods = cp.predict(posterior, "y", {"rain": [0.5, 3.0, 9.0]})
    >>> dict(floods.sizes)
    {'chain': 1, 'draw': 2, 'row': 3, 'variable': 2}
    """
    source = PosteriorRows.of(idata, name, model)
    table = _read(given, source, "given")
    rows, batch = table.values.shape[:-1], source.batch_shape()
    if len(batch) > len(rows) or any(
        n not in (1, m) for n, m in zip(batch[::-1], rows[::-1], strict=False)
    ):
        raise ValueError(
            f"The parameters of {name!r} vary over rows of shape {batch}, but given has rows of "
            f"shape {rows}. Hold the covariates in pm.Data, and pm.set_data those of the new rows."
        )
    table = joint_input.fit_rows(table, source.declared)
    result = source.allocate(table.values.shape)
    result[:] = table.values

    columns = source.columns(len(rows))
    wanted: Any = ...
    if len(rows) == 1:
        wanted = np.flatnonzero(np.isnan(table.values).any(axis=-1))
        columns = columns.map_parameters(partial(_take_rows, wanted))
    values = table.values[wanted]
    if np.isnan(values).any():
        count, rng = pt.lscalar(), random_generator_type()
        stream = Stream(rng, (count, *values.shape[:-1]))
        filled = _fill(columns, values, stream)
        generator = np.random.default_rng(np.random.default_rng(random_seed).integers(2**63))
        for part, run in source.chunks(
            [filled, stream.rng], len(result), values[..., 0].size, [count, rng]
        ):
            result[part][:, wanted], generator = run(np.int64(part.stop - part.start), generator)
    if (failed := np.isnan(result).any(axis=0)).any():
        warnings.warn(
            f"The given entries beside the {table.locate(failed)} are impossible at some posterior "
            "draws, as when they lie past the end of a GEV margin. Those draws are NaN.",
            stacklevel=2,
        )

    axes = source.row_axes(rows)
    if table.index is not None:
        axes = dict.fromkeys(axes, table.index.to_flat_index().to_numpy())
    dims = source.model.named_vars_to_dims.get(source.variable.name, (None,))
    return source.label(result, axes | {dims[-1] or "variable": list(table.columns)}, name)


def _take_rows(rows: np.ndarray, x: Tensor, core: int) -> Tensor:
    axis = x.ndim - core - 1
    return x if axis < 0 or x.broadcastable[axis] else pt.take(x, rows, axis=axis)


def _fill(columns: Columns, values: np.ndarray, stream: Stream) -> Tensor:
    rows = as_float(values)
    entries, own = columns.observe(rows)
    points = columns.copula.draw_missing(entries, stream)

    def quantile(margin: Margin, point: Point, take: Take) -> Tensor:
        return margin.map_parameters(take).quantile(point.map(take))

    filled = []
    for j, (margin, entry) in enumerate(zip(columns.margins, entries, strict=True)):
        column = rows[..., j]
        if np.isnan(values[..., j]).any():
            drawn = on_rows(entry.is_missing, partial(quantile, margin, points.column(j)))
            column = pt.switch(entry.is_missing, pt.switch(is_possible(own), drawn, np.nan), column)
        filled.append(column)
    return pt.stack(pt.broadcast_arrays(*filled), axis=-1)


def exceedance(
    idata: Any,
    name: str,
    levels: Any,
    how: Literal["all", "any"] = "all",
    model: pm.Model | None = None,
) -> xr.DataArray:
    """The posterior of the probability that all, or any, of the variables exceed their levels.

    Parameters
    ----------
    idata : result of ``pm.sample``
    name : str
        The name of a `Joint` variable, or of a copula, whose margins are uniform.
    levels : array-like, DataFrame or mapping
        One level a variable, or one row of them for each event. To exceed a level is to be
        strictly above it. A variable whose level is NaN, or whose label is left out, takes no part.
    how : {"all", "any"}
    model : pm.Model, optional
        By default, the model of the enclosing ``with`` block.

    Returns
    -------
    xarray.DataArray
        Over chains and draws, then events (``level``) if there are several, and then the model's
        rows if it has covariates.

    Examples
    --------
    >>> with pm.Model():
    ...     mu = pm.Normal("mu")
    ...     y = cp.Joint("y", cp.IndependenceCopula.dist(), [pm.Normal.dist(mu)] * 2)
    ...     posterior = pd.DataFrame({"chain": [0], "draw": [0], "mu": [1.0]})
    ...     posterior = posterior.set_index(["chain", "draw"]).to_xarray()
    ...     either = cp.exceedance(posterior, "y", [1, 1], how="any")
    >>> round(either.item(), 6)
    0.75
    """
    if how not in ("all", "any"):
        raise ValueError(f'how must be "all" or "any", but got {how!r}.')
    source = PosteriorRows.of(idata, name, model)
    table = _read(levels, source, "levels")
    if (empty := np.isnan(table.values).all(axis=-1)).any():
        raise ValueError(f"Event {np.flatnonzero(empty)[0]} has no level. Give each at least one.")
    if (
        isinstance(source.variable.owner.op, CopulaRV)
        and (far := abs(table.values - 0.5) > 0.5).any()
    ):
        raise ValueError(
            f"{name!r} is a copula, so its levels lie between 0 and 1, but got "
            f"{table.locate(far)}. For levels on the scale of the data, fit a Joint."
        )
    events, batch = table.values.shape[:-1], source.batch_shape()
    result = source.allocate(events + batch)

    padded = table.values.reshape(*events, *[1] * len(batch), -1)
    probability = _probability(source.columns(len(events + batch)), as_float(padded), how)
    for part, run in source.chunks([probability], len(result), result[0].size):
        result[part] = run()[0]

    names = ["level"] if len(events) == 1 else [f"level_{i}" for i in range(len(events))]
    axes: dict[str, Any] = {dim: np.arange(n) for dim, n in zip(names, events, strict=True)}
    if table.index is not None:
        axes["level"] = table.index.to_flat_index().to_numpy()
    return source.label(result, axes | source.row_axes(batch), "exceedance")


def _probability(columns: Columns, levels: Tensor, how: str) -> Tensor:
    ignored = [pt.isnan(levels[..., j]) for j in range(columns.copula.n)]
    cuts = [
        margin.tails(select(ignored[j], -np.inf if how == "all" else np.inf, levels[..., j]))
        for j, margin in enumerate(columns.margins)
    ]

    def box(sides: list[Interval]) -> Tensor:
        own = sum(side.log_width for side in sides)
        entries = [
            Entry(interval=side, is_interval=~gap, is_missing=gap)
            for side, gap in zip(sides, ignored, strict=False)
        ]
        entries += [Entry.of(None)] * (len(cuts) - len(sides))
        ratio = columns.copula.log_ratio(entries) if len(sides) > 1 else 0.0
        return pt.switch(is_possible(own), pt.exp(own + ratio), 0.0)

    if how == "all":
        return pt.minimum(box([Interval.above(cut) for cut in cuts]), 1.0)
    # Split by the first variable to exceed, since 1 − C would round a small probability away.
    firsts = ([*map(Interval.below, cuts[:j]), Interval.above(cut)] for j, cut in enumerate(cuts))
    return pt.minimum(sum(map(box, firsts)), 1.0)


def return_period(
    idata: Any,
    name: str,
    levels: Any,
    how: Literal["all", "any"] = "all",
    model: pm.Model | None = None,
    *,
    rate: float = 1.0,
) -> xr.DataArray:
    """The posterior of the mean time between rows that exceed the levels.

    It is 1 / (``rate`` × `exceedance`), and infinite where the event is impossible.

    Parameters
    ----------
    idata, name, levels, how, model
        As for `exceedance`.
    rate : float
        Rows in a unit of time: 1 for annual maxima and a period in years.

    Examples
    --------
    >>> with pm.Model():
    ...     mu = pm.Normal("mu")
    ...     y = cp.Joint("y", cp.IndependenceCopula.dist(), [pm.Normal.dist(mu)] * 2)
    ...     posterior = pd.DataFrame({"chain": [0], "draw": [0], "mu": [1.0]})
    ...     posterior = posterior.set_index(["chain", "draw"]).to_xarray()
    ...     years = cp.return_period(posterior, "y", [1, 1])
    >>> round(years.item(), 6)
    4.0
    """
    if not 0 < rate < np.inf:
        raise ValueError(f"rate must be a positive number of rows a unit of time, but got {rate}.")
    probability = exceedance(idata, name, levels, how, model)
    with np.errstate(divide="ignore", over="ignore"):
        return (1 / (rate * probability)).rename("return_period")


def _read(data: Any, source: PosteriorRows, subject: str) -> Table:
    """Rows with the variable's columns, in its order, and NaN for those that were left out."""
    labels = source.declared.labels
    if isinstance(data, pd.Series):
        data = data.to_dict()
    is_mapping = isinstance(data, Mapping) and not isinstance(data, xr.Dataset)
    if is_mapping and all(np.ndim(value) == 0 for value in data.values()):
        return Table(
            _read({key: [x] for key, x in data.items()}, source, subject).values[0], labels
        )
    table = joint_input.read_rows(data, labels, source.variable.owner.op.levels)
    positional = joint_input.is_positional(table.columns)
    if set(table.columns) <= set(labels) and (
        is_mapping or isinstance(data, pd.DataFrame) or not positional
    ):
        values = np.full((*table.values.shape[:-1], len(labels)), np.nan)
        values[..., [labels.index(label) for label in table.columns]] = table.values
        return Table(values, labels, table.index)
    if is_mapping or not (positional or joint_input.is_positional(labels)):
        stranger = next(label for label in table.columns if label not in labels)
        raise ValueError(f"{subject} has a column {stranger!r}, which is not in {list(labels)}.")
    joint_input.require_width(table, labels)
    return Table(table.values, labels, table.index)
