"""Checks on the margins and data that `Joint` is given. Each error names its column."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
from pytensor.graph.basic import Variable

from pymc_copula_pc.data import Levels, Table, as_table
from pymc_copula_pc.distributions.copula import copula_of
from pymc_copula_pc.distributions.labels import require_column_order
from pymc_copula_pc.distributions.variable import require
from pymc_copula_pc.families.base import Check
from pymc_copula_pc.families.independence import Independence
from pymc_copula_pc.margins.base import Margin, fixed_support
from pymc_copula_pc.margins.columns import Columns
from pymc_copula_pc.margins.continuous import Continuous
from pymc_copula_pc.margins.limits import Censored
from pymc_copula_pc.margins.reading import is_dist, read_margin
from pymc_copula_pc.numerics.evaluate import evaluate
from pymc_copula_pc.numerics.folding import is_data


def label_margins(margins: Any, labels: Sequence[Hashable] | None = None) -> dict[Hashable, Any]:
    """The margins by label: a mapping's own keys, the given labels, or positions."""
    if isinstance(margins, Mapping):
        return dict(margins)
    if isinstance(margins, Variable | str) or not hasattr(margins, "__iter__"):
        raise TypeError(
            f"margins must be a list with one .dist() a column, but got {margins!r}. To give "
            "every column the same margin, repeat it, as in [pm.Normal.dist()] * 2."
        )
    margins = list(margins)
    if labels is None or not len(set(labels)) == len(labels) == len(margins):
        labels = range(len(margins))
    return dict(zip(labels, margins, strict=True))


def read_columns(copula: Any, margins: Mapping[Hashable, Any]) -> tuple[Columns, list[Check]]:
    """The distribution, and what the margins' parameters must satisfy."""
    dependence = copula_of(copula)
    if _is_in_model(copula):
        raise ValueError(
            f"The copula is the model variable {copula.name!r}. Pass an unnamed one, such as "
            "cp.GaussianCopula.dist(rho=rho)."
        )
    if len(margins) != dependence.n:
        raise ValueError(
            f"The copula has {dependence.n} variables, but there are {len(margins)} margins, for "
            f"the columns {list(margins)}. Give one margin a variable, or change the copula's n."
        )
    require_column_order(dependence, list(margins))
    read = [_read(dist, label) for label, dist in margins.items()]
    checks = [check for _, own in read for check in own]
    require(checks)
    return Columns(dependence, tuple(margin for margin, _ in read), tuple(margins)), checks


def _is_in_model(dist: Any) -> bool:
    model = pm.Model.get_context(error_if_none=False)
    name = getattr(dist, "name", None)
    return model is not None and isinstance(name, str) and model.named_vars.get(name) is dist


def _read(dist: Any, label: Hashable) -> tuple[Margin, list[Check]]:
    subject = f"The margin for column {label!r}"
    if _is_in_model(dist):
        raise ValueError(
            f"{subject} is the named model variable {dist.name!r}, and not a .dist(). Write "
            'pm.Normal.dist(mu, sigma) in place of pm.Normal("x", mu, sigma).'
        )
    if not is_dist(dist):
        raise TypeError(
            f"{subject} must be a .dist(), such as pm.Normal.dist(mu, sigma), but got {dist!r}. "
            "Wrap a function of a distribution in pm.CustomDist.dist."
        )
    name = dist.owner.op._print_name[0]
    if dist.owner.op.ndim_supp > 0:
        raise ValueError(
            f"{subject} is a multivariate {name} distribution. Give each column a scalar margin "
            "of its own, and leave their dependence to the copula."
        )
    try:
        margin, checks = read_margin(dist)
    except NotImplementedError as error:
        raise ValueError(
            f"{subject}, a {name} distribution, has no CDF or no density that PyMC knows. Choose "
            "another, or supply them with pm.CustomDist.dist(..., logp=..., logcdf=...)."
        ) from error
    place = f"In the {name} margin for column {label!r}, "
    return margin, [check._replace(requirement=place + check.requirement) for check in checks]


def read_rows(data: Any, labels: Sequence[Hashable] | None, levels: Levels | None = None) -> Table:
    """Read data. If they have all of the given labels, take those columns, in that order."""
    if labels is not None and _has_columns(data, labels):
        data = data[list(labels)]
    table = as_table(evaluate(data) if isinstance(data, Variable) else data, levels)
    if table.values.size == 0:
        raise ValueError("The data have no rows. Pass at least one.")
    if (
        labels is not None
        and set(labels) == set(table.columns)
        and len(labels) == len(table.columns)
    ):
        order = [table.columns.index(label) for label in labels]
        return replace(table, values=table.values[..., order], columns=tuple(labels))
    return table


def _has_columns(data: Any, labels: Sequence[Hashable]) -> bool:
    names = list(getattr(data, "columns", getattr(data, "data_vars", ())))
    return all(label in names for label in labels) and not is_positional(labels)


def is_positional(labels: Sequence[Hashable]) -> bool:
    return tuple(labels) == tuple(range(len(labels)))


def require_width(table: Table, labels: Sequence[Hashable]) -> None:
    """Raise unless the data have one column a margin."""
    width, count = len(table.columns), len(labels)
    if width == count:
        return
    if width > count:
        fault = f"column {table.columns[count]!r} has no margin"
    else:
        fault = f"the margin for column {labels[width]!r} has no data"
    raise ValueError(
        f"There are {count} margins, but the data have {width} columns, in shape "
        f"{table.values.shape}, so {fault}. Put one variable in each column, and give one "
        "margin for each."
    )


def fit_rows(table: Table, columns: Columns) -> Table:
    """The rows, unless they do not fit the parameters or a margin rules a value out."""
    rows = table.values.shape[:-1]
    subjects = ["The copula", *(f"The margin for column {label!r}" for label in columns.labels)]
    groups = [columns.copula.parameters(), *(margin.parameters() for margin in columns.margins)]
    for subject, params in zip(subjects, groups, strict=True):
        for x, core in params:
            batch = (evaluate(x).shape if is_data(x) else x.type.shape)[: x.ndim - core]
            sizes = zip(batch[::-1], rows[::-1], strict=False)
            if len(batch) > len(rows) or any(n not in (None, 1, m) for n, m in sizes):
                raise ValueError(
                    f"{subject} has a parameter of shape {batch}, which does not fit data of "
                    f"shape {table.values.shape}. Give one value, or one a row, as in mu[group]."
                )
    snapped = [_at_limits(table.values[..., j], m) for j, m in enumerate(columns.margins)]
    table = replace(table, values=np.stack(snapped, axis=-1), columns=columns.labels)
    for j, margin in enumerate(columns.margins):
        _require_support(table, j, margin, isinstance(columns.copula, Independence))
    return table


def _at_limits(x: np.ndarray, margin: Margin) -> np.ndarray:
    """A value is at a censoring limit if one of the two is the other as a float32."""
    for limit in map(evaluate, filter(is_data, margin.atoms())):
        with np.errstate(over="ignore"):
            same = (np.float32(x) == limit) | (x == np.float32(limit))
        x = np.where(same & np.isfinite(limit) & (not margin.is_discrete), limit, x)
    return x


def _require_support(table: Table, j: int, margin: Margin, is_independent: bool) -> None:
    x = table.values[..., j]

    def refuse(mask: np.ndarray, complaint: str) -> None:
        if mask.any():
            flagged = mask[..., None] & (np.arange(len(table.columns)) == j)
            raise ValueError(f"The value {table.locate(flagged)} {complaint}")

    refuse(np.isinf(x), "is infinite. Use NaN for a gap, and pm.Censored for a value past a limit.")
    if margin.is_discrete:
        refuse(
            x > np.floor(x),
            "is not a whole number, but its margin is discrete. Choose a continuous margin, "
            "or correct the value.",
        )
    lower, upper = (np.broadcast_to(end, x.shape) for end in fixed_support(margin))
    if (outside := (x < lower) | (x > upper)).any():
        first = tuple(np.argwhere(outside)[0])
        remedy = "Choose a margin that allows it, or correct the value."
        if isinstance(margin, Censored):
            remedy += " A censored value must be recorded as its limit."
        refuse(
            outside,
            f"lies outside its margin's support, from {lower[first]:.15g} to "
            f"{upper[first]:.15g}. {remedy}",
        )
    if margin.is_discrete or (is_independent and _is_closed(margin)):
        return
    edge = (x == lower) | (x == upper)
    for atom in margin.atoms():
        edge &= is_data(atom) and x != evaluate(atom)
    refuse(
        edge,
        "lies on the very edge of its margin's support, where a copula has no density. For exact "
        "zeros use a hurdle margin, such as pm.HurdleGamma; for a detection limit, pm.Censored.",
    )


def _is_closed(margin: Margin) -> bool:
    """Whether the density may be positive at an end of the support."""
    return not isinstance(margin, Continuous) or margin.edge is not None


def require_labels(table: Table, labels: Sequence[Hashable]) -> None:
    """Raise if the data and the margins both have labels, and they differ."""
    if is_positional(labels) or is_positional(table.columns) or tuple(labels) == table.columns:
        return
    absent = next(label for label in labels if label not in table.columns)
    raise ValueError(
        f"There is a margin for column {absent!r}, but the data have the columns "
        f"{list(table.columns)}. Rename them, or pass an array to match by position."
    )
