"""Any `Copula` as a PyMC distribution."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.distribution import Continuous, _support_point
from pymc.distributions.shape_utils import convert_dims
from pymc.distributions.transforms import _default_transform
from pymc.logprob.abstract import _logcdf, _logprob
from pymc.logprob.transforms import Transform
from pytensor.graph.basic import Variable

from pymc_copula_pc.data import Table
from pymc_copula_pc.distributions.labels import require_column_order, require_coordinate_order
from pymc_copula_pc.distributions.observed import uniform_table
from pymc_copula_pc.distributions.ties import require_few_ties
from pymc_copula_pc.distributions.variable import StreamRV, guard, require, vary_lone_rows
from pymc_copula_pc.families.base import Copula
from pymc_copula_pc.families.entries import Entry, with_gaps
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.numerics.evaluate import evaluate
from pymc_copula_pc.numerics.folding import fold_data, is_data
from pymc_copula_pc.numerics.kernels import fuse
from pymc_copula_pc.numerics.markers import with_total
from pymc_copula_pc.numerics.tensors import Tensor, as_float


class CopulaRV(StreamRV):
    """Its ``spec`` is the copula, with placeholders for parameters."""

    _ndim_supp = 1

    @classmethod
    def of(cls, copula: Copula, label: str, size: Any = None, rng: Any = None) -> Tensor:
        def draw(values: Sequence[Tensor], stream: Stream) -> Tensor:
            row = copula.with_parameters(values).draw(stream)
            if row.parts:
                u = pt.stack(pt.broadcast_arrays(*(fuse(_inside, x.u) for x in row.parts)), -1)
            else:
                u = fuse(_inside, row.u)
            return pt.specify_shape(u, (*[None] * (u.ndim - 1), copula.n))

        spec = copula.map_parameters(lambda value, _: value.type())
        params = copula.parameters()
        return cls.build(draw, params, spec=spec, label=label, support="(n)", size=size, rng=rng)

    def rv_op(self, *params: Tensor, size: Any = None, rng: Any = None) -> Tensor:
        return self.of(self.spec.with_parameters(params), self._print_name[0], size, rng)


def _inside(u: Tensor) -> Tensor:
    """Round toward the middle where rounding to the nearest float would give 0 or 1."""
    return pt.clip(u, np.finfo(float).tiny, np.nextafter(1, 0))


def copula_of(dist: Any) -> Copula:
    """The copula behind a ``.dist()`` or a model variable."""
    node = getattr(dist, "owner", None)
    if node is None or not isinstance(node.op, CopulaRV):
        raise TypeError(
            f"Expected a copula, such as cp.GaussianCopula.dist(rho=0.5), but got {dist!r}."
        )
    return node.op.spec.with_parameters(node.inputs[2:])


class CopulaDistribution(Continuous):
    """The base of the copula classes. A subclass's ``dist`` calls `_from_copula`."""

    rv_type = CopulaRV
    rv_op = CopulaRV.of

    def __new__(cls, name: str, *args: Any, observed: Any = None, **kwargs: Any) -> Tensor:
        if observed is None or (isinstance(observed, Variable) and not is_data(observed)):
            return super().__new__(cls, name, *args, observed=observed, **kwargs)
        own = {key: value for key, value in kwargs.items() if key not in _MODEL_KEYWORDS}
        table = _read_observed(observed, cls.dist(*args, **own), kwargs)
        # PyMC would impute the gaps of an array, but takes a constant as it is.
        observed = observed if isinstance(observed, Variable) else as_float(table.values)
        variable = super().__new__(cls, name, *args, observed=observed, **kwargs)
        if table.columns != tuple(range(len(table.columns))):
            variable.owner.op.labels = table.columns
        return variable

    @classmethod
    def _from_copula(cls, copula: Copula, **kwargs: Any) -> Tensor:
        require(copula.checks())
        shape = kwargs.get("shape")
        if isinstance(shape, int | tuple | list) and np.size(shape):
            last = shape if isinstance(shape, int) else shape[-1]
            if isinstance(last, int) and last != copula.n:
                raise ValueError(
                    f"shape must end in the number of variables, {copula.n}, but got {shape}."
                )
        # PyMC's metaclass does not let a subclass inherit rv_op.
        return super(CopulaDistribution, CopulaDistribution).dist([copula, cls.__name__], **kwargs)


_MODEL_KEYWORDS = {"dims", "initval", "total_size", "transform", "default_transform"}


def _read_observed(observed: Any, dist: Tensor, kwargs: dict[str, Any]) -> Table:
    copula = copula_of(dist)
    table = uniform_table(observed, copula.n)
    require_column_order(copula, table.columns)
    require_coordinate_order(kwargs.get("dims"), table.columns)
    require_few_ties(table)
    values = table.values
    if convert_dims(kwargs.get("dims")) is None:
        rows, batch = values.shape[:-1], dist.type.shape[:-1]
        sizes = zip(batch[::-1], rows[::-1], strict=False)
        if len(batch) > len(rows) or any(n not in (None, 1, m) for n, m in sizes):
            raise ValueError(
                f"The copula has batch shape {batch}, which does not fit data of shape "
                f"{values.shape}. Give one parameter, or one a row, as in rho[group]."
            )
    return table


@_logprob.register(CopulaRV)
def _copula_logp(op: CopulaRV, values: Sequence[Tensor], *inputs: Any, **kwargs: Any) -> Tensor:
    copula = op.spec.with_parameters(inputs[2:])
    value = _as_rows(values[0], copula.n)
    gaps = pt.isnan(value) if is_data(value) and np.isnan(evaluate(value)).any() else None
    points, inside = _read_rows(value, copula.n)

    if gaps is None:
        rows = copula.log_density(points)
        total = _total(copula, points, value)
    else:
        inside = (gaps | _is_inside(value)).all(axis=-1)
        rows = copula.log_ratio(with_gaps(points, gaps, copula.n))
        rows, total = vary_lone_rows(rows, value, copula.parameters()), rows.sum()

    checks = copula.checks()
    rows = guard(pt.switch(inside, rows, -np.inf), checks)
    if total is not None:
        rows = with_total(rows, guard(pt.switch(inside.all(), total, -np.inf), checks))
    return fold_data(rows, [*values, *inputs])


def _as_rows(value: Tensor, n: int) -> Tensor:
    if value.ndim == 0 or value.type.shape[-1] not in (None, n):
        raise ValueError(f"The copula has {n} variables, but got shape {value.type.shape}.")
    return pt.specify_shape(as_float(value), (*[None] * (value.ndim - 1), n))


def _is_inside(u: Tensor) -> Tensor:
    return (u > 0) & (u < 1)


def _read_rows(value: Tensor, n: int) -> tuple[Point, Tensor]:
    """The points, with a harmless one for any outside (0, 1), and which rows have none such."""

    def read(u: Tensor) -> Point:
        return Point.from_uniform(pt.switch(_is_inside(u), u, 0.5))

    if n > 2:
        return read(value), _is_inside(value).all(axis=-1)
    # A pair is read by columns, so that one loop over the rows does everything.
    u, v = value[..., 0], value[..., 1]
    return Point.stack([read(u), read(v)]), _is_inside(u) & _is_inside(v)


def _total(copula: Copula, points: Point, value: Tensor) -> Tensor | None:
    """The sum over rows from sufficient statistics, if no parameter varies along the last rows."""
    batches = [x.broadcastable[: x.ndim - core] for x, core in copula.parameters()]
    rows = value.ndim - 1
    axes = tuple(-i for i in range(1, rows + 1) if all(len(b) < i or b[-i] for b in batches))
    if not axes:
        return None

    def mean(x: Tensor) -> Tensor:
        return x.mean(axis=tuple(rows + axis for axis in axes), keepdims=True)

    means = copula.mean_log_density(points, mean)
    if means is None:
        return None
    return means.sum() * pt.prod([value.shape[axis - 1] for axis in axes])


@_logcdf.register(CopulaRV)
def _copula_logcdf(op: CopulaRV, value: Tensor, *inputs: Any, **kwargs: Any) -> Tensor:
    copula = op.spec.with_parameters(inputs[2:])
    value = _as_rows(value, copula.n)
    inner = Point.from_uniform(pt.switch((value <= 0) | (value >= 1), 0.5, value))
    points = Point.where(value >= 1, Point.one(), inner)
    sides = [Interval.below(points.column(j)) for j in range(copula.n)]
    rows = copula.log_ratio([Entry.of(side) for side in sides]) + points.log_cdf.sum(axis=-1)
    rows = guard(pt.switch((value <= 0).any(axis=-1), -np.inf, rows), copula.checks())
    return fold_data(rows, [value, *inputs])


@_support_point.register(CopulaRV)
def _copula_support_point(op: CopulaRV, rv: Tensor, *inputs: Any) -> Tensor:
    return pt.full_like(rv, 0.5)


class RowLogOdds(Transform):
    """The log odds of each variable, with one Jacobian a row."""

    name = "logodds"
    ndim_supp = 1

    def forward(self, value: Tensor, *inputs: Any) -> Tensor:
        return Point.from_uniform(value).logit

    def backward(self, value: Tensor, *inputs: Any) -> Tensor:
        return pt.sigmoid(value)

    def log_jac_det(self, value: Tensor, *inputs: Any) -> Tensor:
        point = Point.from_logit(value)
        return (point.log_cdf + point.log_sf).sum(axis=-1)


@_default_transform.register(CopulaRV)
def _copula_transform(op: CopulaRV, rv: Tensor) -> Transform:
    return RowLogOdds()
