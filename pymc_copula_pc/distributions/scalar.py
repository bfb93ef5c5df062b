"""Any `ScalarPrior` as a PyMC distribution."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.distribution import Continuous, _support_point
from pymc.distributions.transforms import _default_transform
from pymc.logprob.abstract import _icdf, _logccdf, _logcdf, _logprob
from pymc.logprob.transforms import Transform

from pymc_copula_pc.distributions.variable import StreamRV, guard, require
from pymc_copula_pc.families.base import Check
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.numerics.tensors import Tensor, as_float


class ScalarPrior(ABC):
    """A proper prior with its parameters. Only `log_pdf` sees values outside the bounds."""

    @property
    @abstractmethod
    def bounds(self) -> tuple[float, float]: ...

    @abstractmethod
    def log_pdf(self, value: Tensor) -> Tensor: ...

    @abstractmethod
    def tails(self, value: Tensor) -> Point: ...

    @abstractmethod
    def quantile(self, p: Point) -> Tensor: ...

    @abstractmethod
    def transform(self) -> Transform: ...

    def checks(self) -> list[Check]:
        return []

    def draw(self, stream: Stream) -> Tensor:
        return self.quantile(stream.uniform())

    def start(self) -> Tensor:
        """Where samplers begin."""
        return self.quantile(Point.half())


class PriorRV(StreamRV):
    """Its ``spec`` makes a `ScalarPrior` from the parameters."""

    _ndim_supp = 0

    @classmethod
    def of(
        cls,
        spec: Callable[..., ScalarPrior],
        label: str,
        *params: Tensor,
        size: Any = None,
        rng: Any = None,
    ) -> Tensor:
        def draw(values: Sequence[Tensor], stream: Stream) -> Tensor:
            return spec(*values).draw(stream)

        scalars = [(value, 0) for value in params]
        return cls.build(draw, scalars, spec=spec, label=label, support="()", size=size, rng=rng)

    def rv_op(self, *params: Tensor, size: Any = None, rng: Any = None) -> Tensor:
        return self.of(self.spec, self._print_name[0], *params, size=size, rng=rng)


class PriorDistribution(Continuous):
    """The base of the proper scalar priors. A subclass's ``dist`` calls `_from_prior`."""

    rv_type = PriorRV
    rv_op = PriorRV.of

    @classmethod
    def _from_prior(
        cls, spec: Callable[..., ScalarPrior], *params: Tensor, **kwargs: Any
    ) -> Tensor:
        require(spec(*params).checks())
        arguments = [spec, cls.__name__, *params]
        return super(PriorDistribution, PriorDistribution).dist(arguments, **kwargs)


@_logprob.register(PriorRV)
def _prior_logp(op: PriorRV, values: Sequence[Tensor], *inputs: Any, **kwargs: Any) -> Tensor:
    prior = op.spec(*inputs[2:])
    return guard(prior.log_pdf(as_float(values[0])), prior.checks())


def _log_tail(op: PriorRV, value: Tensor, inputs: Sequence[Any], upper: bool) -> Tensor:
    prior, value = op.spec(*inputs[2:]), as_float(value)
    below, above = value <= prior.bounds[0], value >= prior.bounds[1]
    point = prior.tails(pt.switch(below | above, prior.start(), value))
    tail, empty, full = (point.log_sf, above, below) if upper else (point.log_cdf, below, above)
    return guard(pt.switch(empty, -np.inf, pt.switch(full, 0.0, tail)), prior.checks())


@_logcdf.register(PriorRV)
def _prior_logcdf(op: PriorRV, value: Tensor, *inputs: Any, **kwargs: Any) -> Tensor:
    return _log_tail(op, value, inputs, upper=False)


@_logccdf.register(PriorRV)
def _prior_logccdf(op: PriorRV, value: Tensor, *inputs: Any, **kwargs: Any) -> Tensor:
    return _log_tail(op, value, inputs, upper=True)


@_icdf.register(PriorRV)
def _prior_icdf(op: PriorRV, value: Tensor, *inputs: Any, **kwargs: Any) -> Tensor:
    prior, p = op.spec(*inputs[2:]), as_float(value)
    inside = (p > 0) & (p < 1)
    quantile = prior.quantile(Point.from_uniform(pt.switch(inside, p, 0.5)))
    lower, upper = map(as_float, prior.bounds)
    # NaN outside [0, 1], as PyMC's own give.
    edge = pt.switch(pt.eq(p, 0), lower, pt.switch(pt.eq(p, 1), upper, np.nan))
    return guard(pt.switch(inside, quantile, edge), prior.checks())


@_support_point.register(PriorRV)
def _prior_support_point(op: PriorRV, rv: Tensor, *inputs: Any) -> Tensor:
    return pt.full_like(rv, op.spec(*inputs[2:]).start())


@_default_transform.register(PriorRV)
def _prior_transform(op: PriorRV, rv: Tensor) -> Transform:
    return op.spec(*rv.owner.inputs[2:]).transform()
