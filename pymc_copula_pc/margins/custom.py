"""Any other PyMC distribution, through its own logp and logcdf."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import _default_transform
from pymc.logprob.abstract import _logccdf, _logcdf
from pymc.logprob.transforms import IntervalTransform, LogOddsTransform, LogTransform
from pytensor.graph.op import Op
from pytensor.graph.replace import vectorize_graph
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.type_other import NoneConst

from pymc_copula_pc.families.unit import LOG_ZERO, Point
from pymc_copula_pc.margins.base import (
    Margin,
    Observation,
    Parametric,
    choose,
    confine,
    from_log_cdf,
    is_possible,
    select,
)
from pymc_copula_pc.margins.search import search_quantile
from pymc_copula_pc.numerics.logspace import log_sum
from pymc_copula_pc.numerics.tensors import Tensor, as_float

_SUPPORTS = {LogTransform: (0.0, np.inf), LogOddsTransform: (0.0, 1.0)}
_COUNT_SUPPORTS: dict[str, Callable[..., tuple[Any, Any]]] = {
    "BetaBinomialRV": lambda n, *_: (0, n),
    "DiscreteUniformRV": lambda lower, upper: (lower, upper),
    "DiscreteWeibullRV": lambda *_: (0, None),
    "GeometricRV": lambda *_: (1, None),
    "HyperGeometricRV": lambda good, bad, n: (0, n),
}
# PyMC's CDF of these takes only one value at a time.
_SUMMED = ("BetaBinomialRV", "HyperGeometricRV")
# Values among which to look for one well inside the support.
_PROBES = np.outer([0.75, -0.75], 4.0 ** np.arange(-8, 16)).ravel()


@dataclass(frozen=True, eq=False)
class Argument(Parametric):
    value: Tensor
    ndim: int

    def core_axes(self) -> int:
        return self.ndim


@dataclass(frozen=True, eq=False)
class Template:
    """A distribution on placeholders, so that PyMC never sees or copies the model's variables."""

    variable: Tensor
    placeholders: tuple[Tensor, ...]


@dataclass(frozen=True, eq=False)
class Custom(Margin):
    """A user's logcdf is often NaN outside the support; ``centre`` tells on which side that is."""

    template: Template
    arguments: tuple[Argument, ...]
    centre: Tensor | None = None

    @classmethod
    def of(cls, dist: Tensor) -> "Custom":
        """Raises ``NotImplementedError`` if PyMC has no log CDF for the distribution."""
        node, op = dist.owner, dist.owner.op
        if isinstance(op, RandomVariable) or op.extended_signature:
            params, ndims, size = op.dist_params(node), op.ndims_params, op.size_param(node)
        else:
            params = [x for x in node.inputs if isinstance(x, pt.TensorVariable)]
            ndims, size = [0] * len(params), None
        placeholders = {param: param.type() for param in params}
        inputs = [placeholders.get(x, x) if x is not size else _no_size(op, x) for x in node.inputs]
        variable = op.make_node(*inputs).outputs[dist.index]
        cores = dict(zip(params, ndims, strict=True))
        margin = cls(
            Template(variable, tuple(placeholders.values())),
            tuple(Argument(param, ndim) for param, ndim in cores.items()),
        )
        margin.observe(pt.dscalar())
        return margin

    def is_opaque(self) -> bool:
        return True

    @property
    def is_discrete(self) -> bool:
        return not self.template.variable.dtype.startswith("float")

    def support(self) -> tuple[Tensor, Tensor]:
        variable = self.template.variable
        node, transform = variable.owner, _default_transform(variable.owner.op, variable)
        if isinstance(transform, IntervalTransform):
            lower, upper = transform.args_fn(*node.inputs)
        elif (name := type(node.op).__name__) in _COUNT_SUPPORTS:
            lower, upper = _COUNT_SUPPORTS[name](*node.op.dist_params(node))
        else:
            lower, upper = _SUPPORTS.get(type(transform), (None, None))
        ends = (-np.inf if lower is None else lower, np.inf if upper is None else upper)
        return self._bind(as_float(ends[0])), self._bind(as_float(ends[1]))

    def _bind(self, graph: Tensor, *extra: tuple[Tensor, Tensor]) -> Tensor:
        values = (argument.value for argument in self.arguments)
        pairs = zip(self.template.placeholders, values, strict=True)
        return as_float(vectorize_graph(graph, dict((*pairs, *extra))))

    def _call(self, function: Callable[..., Tensor], x: Tensor) -> Tensor:
        variable = self.template.variable
        # As many axes as the distribution has, which a derived logp insists on.
        x = pt.atleast_Nd(x, n=variable.ndim) if variable.ndim else x
        value = pt.tensor(dtype="float64", shape=x.type.shape[x.ndim - variable.ndim :])
        return self._bind(function(variable, value, warn_rvs=False), (value, x))

    def _inside(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        lower, upper = self.support()
        below, above = (x < lower) | pt.eq(x, -np.inf), (x > upper) | pt.eq(x, np.inf)
        return select(below | above, 1.0 if self.is_discrete else 0.5, x), below, above

    def tails(self, x: Tensor) -> Point:
        x, below, above = self._inside(pt.floor(x) if self.is_discrete else x)
        kind = type(self.template.variable.owner.op)
        if kind.__name__ in _SUMMED:
            return confine(self._summed_tails(x), below, above)
        point = from_log_cdf(self._call(_log_cdf, x))
        if _logccdf.dispatch(kind) is not _logccdf.dispatch(object):
            point = replace(point, log_sf=pt.maximum(self._call(pm.logccdf, x), LOG_ZERO))
        if self.centre is not None:
            undefined = ~(point.log_cdf < 1e-9)
            below, above = (
                below | undefined & (x < self.centre),
                above | undefined & (x > self.centre),
            )
        return confine(point, below, above)

    def _summed_tails(self, x: Tensor) -> Point:
        top = self.support()[1]
        k = pt.shape_padright(as_float(pt.arange(top.max() + 1)), max(x.ndim, self._axes()))
        masses = pt.maximum(self._call(pm.logp, pt.minimum(k, top)), LOG_ZERO)
        sides = (k <= x, (k > x) & (k <= top))
        tails = (log_sum(pt.moveaxis(pt.switch(side, masses, LOG_ZERO), 0, -1)) for side in sides)
        return Point(*tails).balanced()

    def _axes(self) -> int:
        axes = (x.ndim - core for x, core in self.parameters())
        return max([self.template.variable.ndim, *axes])

    def observe(self, x: Tensor) -> Observation:
        inside, below, above = self._inside(x)
        log_likelihood = self._call(pm.logp, inside)
        lower = upper = self.tails(x)
        impossible = below | above | ~is_possible(log_likelihood)
        if self.is_discrete:
            whole = pt.eq(x, pt.floor(x))
            lower, impossible = choose(whole, self.tails(x - 1), upper), impossible | ~whole
        is_atom = pt.constant(np.bool_(self.is_discrete))
        return Observation(lower, upper, select(impossible, LOG_ZERO, log_likelihood), is_atom)

    def quantile(self, point: Point) -> Tensor:
        axes = self._axes()
        distance = abs(self.tails(as_float(_PROBES.reshape(-1, *[1] * axes))).logit)
        # A formula for positive values may give nonsense, and not NaN, at negative ones.
        distance += np.where(_PROBES < 0, 40.0, 0.0).reshape(-1, *[1] * axes)
        centre = as_float(_PROBES)[pt.switch(pt.isnan(distance), np.inf, distance).argmin(axis=0)]
        return search_quantile(replace(self, centre=centre), point, centre)


def _log_cdf(variable: Tensor, value: Tensor, **kwargs: Any) -> Tensor:
    # PyMC 5's pm.logcdf hands a CustomDist's own function a keyword that it does not take.
    try:
        return _logcdf(variable.owner.op, value, *variable.owner.inputs)
    except NotImplementedError:
        return pm.logcdf(variable, value, **kwargs)


def _no_size(op: Op, size: Tensor) -> Tensor:
    """A size that leaves the shape to the parameters."""
    if (
        isinstance(op, RandomVariable)
        or hasattr(op, "rv_op")
        or not isinstance(size, pt.TensorVariable)
    ):
        return NoneConst
    return pt.constant(np.ones(pt.get_vector_length(size), dtype="int64"))
