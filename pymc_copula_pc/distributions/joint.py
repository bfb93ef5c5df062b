"""Any margins under any copula, as one PyMC distribution."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_parameters
from pymc.distributions.distribution import Continuous, _support_point
from pymc.distributions.transforms import _default_transform
from pymc.logprob.abstract import _logprob
from pymc.logprob.transforms import Transform
from pytensor.graph.basic import Variable
from pytensor.raise_op import CheckAndRaise

from pymc_copula_pc.distributions import joint_input
from pymc_copula_pc.distributions.labels import coordinates, require_coordinate_order
from pymc_copula_pc.distributions.variable import StreamRV, guard, vary_lone_rows
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.margins.columns import Columns
from pymc_copula_pc.numerics.evaluate import evaluate, is_constant
from pymc_copula_pc.numerics.folding import fold_data, is_data
from pymc_copula_pc.numerics.markers import with_total
from pymc_copula_pc.numerics.tensors import Tensor, as_float


class _Spec(NamedTuple):
    """The operation's parameters are those of ``columns``, and then one flag a requirement."""

    columns: Columns
    requirements: tuple[str, ...]

    def bind(self, params: Sequence[Tensor]) -> tuple[Columns, dict[str, Tensor]]:
        count = len(params) - len(self.requirements)
        flags = dict(zip(self.requirements, params[count:], strict=True))
        return self.columns.with_parameters(params[:count]), flags


class JointRV(StreamRV):
    """Holds its margins as mathematics, so that it has one generator and no random inputs."""

    _ndim_supp = 1

    @classmethod
    def of(
        cls, columns: Columns, flags: dict[str, Tensor], size: Any = None, rng: Any = None
    ) -> Tensor:
        """``flags`` say whether each requirement on the margins' parameters is met."""
        spec = _Spec(columns.map_parameters(lambda value, _: value.type()), tuple(flags))

        def draw(params: Sequence[Tensor], stream: Stream) -> Tensor:
            inner, met = spec.bind(params)
            rows = inner.quantiles(inner.copula.draw(stream))
            for requirement, flag in met.items():
                rows = CheckAndRaise(ValueError, requirement)(rows, flag)
            return pt.specify_shape(rows, (*[None] * (rows.ndim - 1), inner.copula.n))

        params = [*columns.parameters(), *((flag, 0) for flag in flags.values())]
        return cls.build(draw, params, spec=spec, label="Joint", support="(n)", size=size, rng=rng)

    def rv_op(self, *params: Tensor, size: Any = None, rng: Any = None) -> Tensor:
        columns, flags = self.spec.bind(params)
        return self.of(columns, flags, size, rng)


def columns_of(variable: Tensor) -> Columns:
    """The copula and margins behind a `Joint` variable."""
    return variable.owner.op.spec.bind(variable.owner.inputs[2:])[0]


class Joint(Continuous):
    r"""Scalar PyMC margins joined by a copula.

    The distribution function is :math:`C(F_1(x_1), \dots, F_n(x_n))`. A row may mix continuous
    values, counts, censored values and gaps, and its likelihood is exact: the copula's density is
    integrated over the interval that each count or censored value stands for, and over each gap.

    Parameters
    ----------
    copula : unnamed copula
        Such as ``cp.GumbelCopula.dist(delta=delta)``.
    margins : sequence or mapping of unnamed distributions
        One scalar ``.dist()`` a column. Any distribution with a ``logcdf`` will do. The keys of
        a mapping label the columns, and select them from an observed data frame. Every parameter
        of a margin or of the copula may have one value a row.
    observed : array-like, DataFrame or ``pm.Data``, optional
        Variables along the last axis, with NaN for a gap.

    Examples
    --------
    >>> claims = pd.DataFrame({"loss": [1.2, 5.0, np.nan], "visits": [0, 3, 1]})
    >>> with pm.Model():
    ...     mu, rate = pm.Normal("mu"), pm.Exponential("rate", 1)
    ...     loss = pm.Censored.dist(pm.LogNormal.dist(mu, 1), lower=None, upper=5)
    ...     claim = cp.Joint(
    ...         "claim",
    ...         copula=cp.FrankCopula.dist(delta=pm.Normal("delta", 0, 5)),
    ...         margins=[loss, pm.Poisson.dist(rate)],
    ...         observed=claims,
    ...     )
    >>> claim.type.shape
    (3, 2)
    """

    rv_type = JointRV
    rv_op = JointRV.of

    def __new__(
        cls,
        name: str,
        copula: Tensor,
        margins: Sequence[Tensor] | Mapping[Hashable, Tensor],
        *,
        observed: Any = None,
        **kwargs: Any,
    ) -> Tensor:
        named = isinstance(margins, Mapping)
        margins = joint_input.label_margins(margins)
        table, labels = None, coordinates(kwargs.get("dims"))
        if observed is not None and (not isinstance(observed, Variable) or is_data(observed)):
            select = named and not isinstance(observed, Variable)
            table = joint_input.read_rows(observed, list(margins) if select else None)
            joint_input.require_width(table, list(margins))
            if not joint_input.is_positional(table.columns):
                labels = table.columns
        if not named:
            margins = joint_input.label_margins(margins.values(), labels)
        require_coordinate_order(kwargs.get("dims"), list(margins))
        if observed is None:
            return super().__new__(cls, name, copula, margins, **kwargs)

        columns, _ = joint_input.read_columns(copula, margins)
        if table is not None:
            joint_input.require_labels(table, columns.labels)
            values = joint_input.fit_rows(table, columns).values
            if not isinstance(observed, Variable):
                # PyMC would impute the gaps of an array, but takes a constant as it is.
                observed = as_float(values)
            elif (moved := abs(values - table.values) > 0).any():
                raise ValueError(
                    f"The value {table.locate(moved)} misses its censoring limit by a float32's "
                    "rounding. Give pm.Data and the limits the same precision."
                )
        if all(kwargs.get(key) is None for key in ("shape", "size", "dims")):
            kwargs["shape"] = _rows_to_follow(columns, observed)
        variable = super().__new__(cls, name, copula, margins, observed=observed, **kwargs)
        if table is not None:
            variable.owner.op.levels = table.levels
        return variable

    @classmethod
    def dist(
        cls, copula: Tensor, margins: Sequence[Tensor] | Mapping[Hashable, Tensor], **kwargs: Any
    ) -> Tensor:
        margins = joint_input.label_margins(margins)
        columns, checks = joint_input.read_columns(copula, margins)
        flags: dict[str, Tensor] = {}
        for holds, _, requirement in checks:
            if not is_constant(holds):
                flags[requirement] = holds.all() & flags.get(requirement, np.True_)

        shape = kwargs.get("shape")
        last = shape[-1] if isinstance(shape, tuple | list) and shape else shape
        if isinstance(last, int) and last != len(margins):
            raise ValueError(f"shape must end in the number of margins, {len(margins)}: {shape}.")
        if shape is _FROM_PARAMETERS:
            del kwargs["shape"]
        elif shape is None and kwargs.get("size") is None:
            parts = [copula[..., 0], *margins.values()]
            if not all(_spans(columns, part) for part in parts):
                kwargs["size"] = pt.broadcast_shape(*parts)
        return super().dist([columns, flags], **kwargs)


# Stands for a shape, so that PyMC does not fix the number of rows at that of the data.
_FROM_PARAMETERS = object()


def _spans(columns: Columns, rows: Tensor) -> bool:
    """Whether the parameters have every axis that ``rows`` has."""
    batches = [x.broadcastable[: x.ndim - core][::-1] for x, core in columns.parameters()]
    return all(
        any(len(batch) > i and (flat or not batch[i]) for batch in batches)
        for i, flat in enumerate(rows.broadcastable[::-1])
    )


def _rows_to_follow(columns: Columns, observed: Tensor) -> Any:
    """Draws follow the covariates if there are any, so that new ones need no new observations."""
    return _FROM_PARAMETERS if _spans(columns, observed[..., 0]) else tuple(observed.shape)


@_logprob.register(JointRV)
def _joint_logp(op: JointRV, values: Sequence[Tensor], *inputs: Any, **kwargs: Any) -> Tensor:
    columns, flags = op.spec.bind(inputs[2:])
    value, n = as_float(values[0]), columns.copula.n
    if value.ndim == 0 or value.type.shape[-1] not in (None, n):
        raise ValueError(f"There are {n} margins, but the value has shape {value.type.shape}.")
    repeats = columns.repeats_in(value)
    distinct = value if repeats is None else as_float(repeats.rows)
    rows = columns.log_likelihood(pt.specify_shape(distinct, (*[None] * (value.ndim - 1), n)))
    for requirement, flag in flags.items():
        rows = check_parameters(rows, flag, msg=requirement)
    rows = guard(rows, columns.copula.checks())
    total = rows.sum()
    if repeats is not None:
        rows, total = rows[..., repeats.places], (rows * repeats.counts).sum()
    rows = vary_lone_rows(rows, value, columns.parameters())
    return fold_data(with_total(rows, total), [*values, *inputs])


@_support_point.register(JointRV)
def _joint_support_point(op: JointRV, rv: Tensor, *inputs: Any) -> Tensor:
    columns, _ = op.spec.bind(inputs[2:])
    return pt.second(rv, columns.quantiles(Point.stack([Point.half()] * columns.copula.n)))


class RowSupport(Transform):
    """From the real line to the support of each continuous margin, with one Jacobian a row."""

    name = "support"
    ndim_supp = 1

    def __init__(self, spec: _Spec) -> None:
        self.spec = spec

    def _ends(self, inputs: Sequence[Any]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Whether each end is finite, and finite stand-ins for the two."""
        supports = [margin.support() for margin in self.spec.bind(inputs[2:])[0].margins]
        lower, upper = (pt.stack(pt.broadcast_arrays(*e), -1) for e in zip(*supports, strict=True))
        floor, ceiling = lower > -np.inf, upper < np.inf
        lower = pt.switch(floor, lower, pt.switch(ceiling, upper - 1, 0.0))
        return floor, ceiling, lower, pt.switch(ceiling, upper, lower + 1)

    def forward(self, value: Tensor, *inputs: Any) -> Tensor:
        floor, ceiling, lower, upper = self._ends(inputs)
        odds = pt.switch(floor, value - lower, 1.0) / pt.switch(ceiling, upper - value, 1.0)
        return pt.switch(floor | ceiling, pt.log(odds), value)

    def backward(self, value: Tensor, *inputs: Any) -> Tensor:
        floor, ceiling, lower, upper = self._ends(inputs)
        reach = pt.exp(pt.switch(pt.eq(floor, ceiling), 0.0, pt.switch(floor, value, -value)))
        one_end = pt.switch(floor, lower + reach, pt.switch(ceiling, upper - reach, value))
        return pt.switch(floor & ceiling, lower + (upper - lower) * pt.sigmoid(value), one_end)

    def log_jac_det(self, value: Tensor, *inputs: Any) -> Tensor:
        floor, ceiling, lower, upper = self._ends(inputs)
        both = pt.log(upper - lower) - pt.softplus(value) - pt.softplus(-value)
        one_end = pt.switch(floor, value, pt.switch(ceiling, -value, 0.0))
        return pt.switch(floor & ceiling, both, one_end).sum(axis=-1)


@_default_transform.register(JointRV)
def support_transform(op: JointRV, rv: Tensor) -> Transform | None:
    """None if the support is the real line, or if a margin has atoms."""
    margins = columns_of(rv).margins
    if any(margin.is_discrete or margin.atoms() for margin in margins):
        return None
    ends = [end for margin in margins for end in margin.support()]
    if all(is_constant(end) and np.isinf(evaluate(end)).all() for end in ends):
        return None
    return RowSupport(op.spec)
