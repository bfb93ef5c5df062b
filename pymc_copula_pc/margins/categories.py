"""Margins on the ordered categories 0, 1, …, K − 1."""

from abc import abstractmethod
from dataclasses import dataclass

import pytensor.tensor as pt

from pymc_copula_pc.families.unit import LOG_ZERO, Point
from pymc_copula_pc.margins.base import choose, log_probability, select
from pymc_copula_pc.margins.counts import Discrete
from pymc_copula_pc.numerics.tensors import Tensor, as_float


@dataclass(frozen=True, eq=False)
class Bernoulli(Discrete):
    logit: Tensor

    has_slivers = False

    def support(self) -> tuple[Tensor, Tensor]:
        return as_float(0.0), as_float(1.0)

    def ends(self, k: Tensor) -> tuple[Point, Point, Tensor]:
        cut = Point.from_logit(-self.logit)
        log_mass = select(k > 0, cut.log_sf, cut.log_cdf)
        return choose(k > 0, cut, Point.zero()), choose(k > 0, Point.one(), cut), log_mass

    def quantile(self, point: Point) -> Tensor:
        return as_float(point.logit > -self.logit)


@dataclass(frozen=True, eq=False)
class Categories(Discrete):
    """The parameter's last axis runs over the categories, or over the cuts between them."""

    count: int

    def core_axes(self) -> int:
        return 1

    @abstractmethod
    def cuts(self) -> Point:
        """P(X ≤ k) for k = 0, …, K − 2, along the last axis."""

    @abstractmethod
    def log_mass(self, k: Tensor) -> Tensor: ...

    def support(self) -> tuple[Tensor, Tensor]:
        return as_float(0.0), as_float(self.count - 1)

    def ends(self, k: Tensor) -> tuple[Point, Point, Tensor]:
        cuts = self.cuts()
        lower = cuts.map(lambda table: _pick(table, k - 1, self.count - 1))
        upper = cuts.map(lambda table: _pick(table, k, self.count - 1))
        last = k >= self.count - 1
        return (
            choose(k > 0, lower, Point.zero()),
            choose(last, Point.one(), upper),
            self.log_mass(k),
        )

    def quantile(self, point: Point) -> Tensor:
        return as_float((self.cuts().logit < point.logit[..., None]).sum(axis=-1))


@dataclass(frozen=True, eq=False)
class Categorical(Categories):
    p: Tensor

    def cuts(self) -> Point:
        up_to = pt.cumsum(self.p[..., :-1], axis=-1)
        beyond = pt.cumsum(self.p[..., :0:-1], axis=-1)[..., ::-1]
        return Point(log_probability(up_to), log_probability(beyond)).balanced()

    def log_mass(self, k: Tensor) -> Tensor:
        return log_probability(_pick(self.p, k, self.count))


@dataclass(frozen=True, eq=False)
class OrderedLogistic(Categories):
    """Holds the logits of the cuts, since the differences that PyMC takes cancel far out."""

    logits: Tensor

    def cuts(self) -> Point:
        return Point.from_logit(self.logits)

    def log_mass(self, k: Tensor) -> Tensor:
        lower = select(k > 0, _pick(self.logits, k - 1, self.count - 1), LOG_ZERO)
        upper = select(k < self.count - 1, _pick(self.logits, k, self.count - 1), -LOG_ZERO)
        return log_probability(-pt.expm1(lower - upper)) - pt.softplus(lower) - pt.softplus(-upper)


def _pick(table: Tensor, k: Tensor, length: int) -> Tensor:
    """Element k of each row's table, or 0 if there is none."""
    return pt.switch(pt.eq(k[..., None], as_float(range(length))), table, 0.0).sum(axis=-1)
