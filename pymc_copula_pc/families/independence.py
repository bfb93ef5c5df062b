"""The independence copula."""

from collections.abc import Sequence
from dataclasses import dataclass

import pytensor.tensor as pt

from pymc_copula_pc.families.base import Copula
from pymc_copula_pc.families.entries import Entry
from pymc_copula_pc.families.pair import Pair
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.numerics.tensors import Tensor, as_float


@dataclass(frozen=True, eq=False)
class Independence(Copula):
    """Density 1 on the cube of ``size`` variables."""

    name = "independence"
    size: int = 2

    @property
    def n(self) -> int:
        return self.size

    def log_density(self, points: Point) -> Tensor:
        return pt.zeros_like(points.column(0).log_cdf)

    def draw(self, stream: Stream) -> Point:
        return stream.uniform(self.size)

    def log_ratio(self, entries: Sequence[Entry]) -> Tensor:
        return as_float(0)

    def draw_missing(self, entries: Sequence[Entry], stream: Stream) -> Point:
        return self.draw(stream)

    def kendall_tau(self) -> Tensor:
        return as_float(0)

    spearman_rho = kl = kendall_tau

    def tail_dependence(self, first_upper: bool, second_upper: bool) -> Tensor:
        return as_float(0)

    def log_power_integral(self, alpha: Tensor) -> Tensor:
        return pt.zeros_like(alpha)


@dataclass(frozen=True, eq=False)
class IndependentPair(Independence, Pair):
    """Independence of two variables, for use wherever a `Pair` is needed."""

    def log_pdf(self, u: Point, v: Point) -> Tensor:
        return pt.zeros_like(u.log_cdf + v.log_cdf)

    def conditional(self, v: Point, given: Point) -> Point:
        return v

    def inverse_conditional(self, w: Point, given: Point) -> Point:
        return w

    def log_box(self, a: Interval, b: Interval) -> Tensor:
        return a.log_width + b.log_width
