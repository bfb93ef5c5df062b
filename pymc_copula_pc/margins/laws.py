"""Standard distributions on the whole real line, of which continuous margins are images."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.margins.base import LOG_HUGE, Parametric, from_log_cdf
from pymc_copula_pc.margins.search import invert
from pymc_copula_pc.numerics import incomplete_beta, incomplete_gamma, normal, skew_normal, student
from pymc_copula_pc.numerics.tensors import Tensor, magnitude


@dataclass(frozen=True, eq=False)
class Law(Parametric, ABC):
    @abstractmethod
    def log_pdf(self, z: Tensor) -> Tensor: ...

    @abstractmethod
    def tails(self, z: Tensor) -> Point: ...

    @abstractmethod
    def quantile(self, point: Point) -> Tensor: ...

    def _search(self, point: Point, start: Tensor) -> Tensor:
        return invert(lambda z: (self.tails(z), self.log_pdf(z)), point, start)


class Normal(Law):
    def log_pdf(self, z: Tensor) -> Tensor:
        return normal.log_pdf(z)

    def tails(self, z: Tensor) -> Point:
        return Point.from_score(z)

    def quantile(self, point: Point) -> Tensor:
        return point.score


class Logistic(Law):
    def log_pdf(self, z: Tensor) -> Tensor:
        return -pt.softplus(z) - pt.softplus(-z)

    def tails(self, z: Tensor) -> Point:
        return Point.from_logit(z)

    def quantile(self, point: Point) -> Tensor:
        return point.logit


class Laplace(Law):
    def log_pdf(self, z: Tensor) -> Tensor:
        return -abs(z) - np.log(2)

    def tails(self, z: Tensor) -> Point:
        near = from_log_cdf(-magnitude(z) - np.log(2))
        return Point.where(z < 0, near, near.flip())

    def quantile(self, point: Point) -> Tensor:
        return pt.switch(point.logit < 0, point.log_cdf + np.log(2), -point.log_sf - np.log(2))


class LogExponential(Law):
    """The logarithm of an exponential variable, which is Gumbel's law of minima."""

    def log_pdf(self, z: Tensor) -> Tensor:
        z = pt.minimum(z, LOG_HUGE)
        return z - pt.exp(z)

    def tails(self, z: Tensor) -> Point:
        return Point.from_loglog(pt.minimum(z, LOG_HUGE)).flip()

    def quantile(self, point: Point) -> Tensor:
        return point.flip().loglog


@dataclass(frozen=True, eq=False)
class Mirrored(Law):
    law: Law

    def log_pdf(self, z: Tensor) -> Tensor:
        return self.law.log_pdf(-z)

    def tails(self, z: Tensor) -> Point:
        return self.law.tails(-z).flip()

    def quantile(self, point: Point) -> Tensor:
        return -self.law.quantile(point.flip())


@dataclass(frozen=True, eq=False)
class Student(Law):
    nu: Tensor

    def log_pdf(self, z: Tensor) -> Tensor:
        return student.log_pdf(z, self.nu)

    def tails(self, z: Tensor) -> Point:
        return Point(*student.log_tails(z, self.nu))

    def quantile(self, point: Point) -> Tensor:
        angle = student.lower_quantile_angle(pt.minimum(point.log_cdf, point.log_sf), self.nu)
        return pt.sqrt(self.nu) * pt.sinh(pt.switch(point.logit < 0, angle, -angle))


@dataclass(frozen=True, eq=False)
class SkewNormal(Law):
    alpha: Tensor

    def log_pdf(self, z: Tensor) -> Tensor:
        return skew_normal.log_pdf(z, self.alpha)

    def tails(self, z: Tensor) -> Point:
        return Point(*skew_normal.log_tails(z, self.alpha))

    def quantile(self, point: Point) -> Tensor:
        mean = 0.8 * self.alpha / pt.sqrt(1 + self.alpha**2)
        return self._search(point, mean + pt.sqrt(1 - mean**2) * point.score)


@dataclass(frozen=True, eq=False)
class LogGamma(Law):
    shape: Tensor

    def log_pdf(self, z: Tensor) -> Tensor:
        return incomplete_gamma.log_density(self.shape, pt.minimum(z, LOG_HUGE))

    def tails(self, z: Tensor) -> Point:
        return Point(*incomplete_gamma.log_tails(self.shape, pt.minimum(z, LOG_HUGE)))

    def quantile(self, point: Point) -> Tensor:
        # Wilson and Hilferty's cube, or the lower tail's power law where that is larger.
        a = self.shape
        root = pt.maximum(1 - 1 / (9 * a) + point.score / pt.sqrt(9 * a), 0.0)
        power = (point.log_cdf + pt.gammaln(a + 1)) / a
        return self._search(point, pt.maximum(pt.log(a) + 3 * pt.log(root), power))


@dataclass(frozen=True, eq=False)
class LogitBeta(Law):
    a: Tensor
    b: Tensor

    def log_pdf(self, z: Tensor) -> Tensor:
        return incomplete_beta.log_density(self.a, self.b, z)

    def tails(self, z: Tensor) -> Point:
        return Point(*incomplete_beta.log_tails(self.a, self.b, z))

    def quantile(self, point: Point) -> Tensor:
        spread = pt.sqrt(1 / self.a + 1 / self.b)
        return self._search(point, pt.log(self.a / self.b) + spread * point.score)
