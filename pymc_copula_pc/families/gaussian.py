"""The Gaussian copula of two variables."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.families.base import Copula
from pymc_copula_pc.families.domains import Bounded, Domain
from pymc_copula_pc.families.family import Family
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.numerics.normal_box import log_rectangle
from pymc_copula_pc.numerics.tensors import Tensor


@dataclass(frozen=True, eq=False)
class Gaussian(Family):
    """The copula of a bivariate normal with correlation ``rho``."""

    name = "Gaussian"
    domain = Bounded(independence=0.0)
    rho: Tensor

    @classmethod
    def domain_for(cls, n: int) -> Domain:
        return Bounded(independence=0.0, lower=-1 / (n - 1))

    @classmethod
    def _extend(cls, value: Tensor, n: int) -> Copula:
        # That module builds on this one.
        from pymc_copula_pc.families.gaussian_many import EqualGaussian

        return EqualGaussian(n, value)

    def _log_det(self) -> Tensor:
        """log(1 − ρ²), accurate near 0 and near ±1."""
        rho = self.rho
        return pt.switch(abs(rho) < 0.5, pt.log1p(-(rho**2)), pt.log1p(-rho) + pt.log1p(rho))

    def _quadratic(self, along: Tensor, across: Tensor) -> Tensor:
        # In the squares along and across the diagonal, which do not cancel as ρ nears ±1.
        rho = self.rho
        return rho / (4 * (1 + rho)) * along - rho / (4 * (1 - rho)) * across - self._log_det() / 2

    def log_pdf(self, u: Point, v: Point) -> Tensor:
        return self._quadratic(*_squares(u, v))

    def mean_log_density(self, points: Point, mean: Callable[[Tensor], Tensor]) -> Tensor:
        return self._quadratic(*map(mean, _squares(points.column(0), points.column(1))))

    def conditional(self, v: Point, given: Point) -> Point:
        return Point.from_score((v.score - self.rho * given.score) * pt.exp(-self._log_det() / 2))

    def inverse_conditional(self, w: Point, given: Point) -> Point:
        return Point.from_score(self.rho * given.score + pt.exp(self._log_det() / 2) * w.score)

    def log_box(self, a: Interval, b: Interval) -> Tensor:
        x, y = ((side.lower.score, side.upper.score) for side in (a, b))
        return log_rectangle(x, y, self.rho, a.log_width + b.log_width)

    def draw(self, stream: Stream) -> Point:
        # The first variable has correlation 1 with itself, so one pass makes both columns.
        u, w = (Point.from_score(stream.normal()[..., None]) for _ in range(2))
        return Gaussian(pt.switch([True, False], 1.0, self.rho[..., None])).inverse_conditional(
            w, u
        )

    def kendall_tau(self) -> Tensor:
        return 2 / np.pi * pt.arcsin(self.rho)

    @classmethod
    def from_tau(cls, tau: Tensor) -> Tensor:
        return pt.sin(np.pi / 2 * tau)

    def spearman_rho(self) -> Tensor:
        return 6 / np.pi * pt.arcsin(self.rho / 2)

    def tail_dependence(self, first_upper: bool, second_upper: bool) -> Tensor:
        return 0 * self.rho

    def kl(self) -> Tensor:
        return -self._log_det() / 2

    def log_power_integral(self, alpha: Tensor) -> Tensor:
        square = ((1 - alpha) * self.rho) ** 2
        finite = (1 - alpha) * self._log_det() - pt.log1p(-pt.switch(square < 1, square, 0.0))
        return pt.switch(square < 1, finite / 2, np.inf)


def _squares(u: Point, v: Point) -> tuple[Tensor, Tensor]:
    return (u.score + v.score) ** 2, (u.score - v.score) ** 2
