"""The Poisson, negative binomial and binomial margins."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.families.unit import LOG_ZERO, Point
from pymc_copula_pc.margins.base import (
    LOG_HUGE,
    Margin,
    Observation,
    choose,
    confine,
    from_log_cdf,
    select,
)
from pymc_copula_pc.margins.search import search_quantile
from pymc_copula_pc.numerics import incomplete_beta, incomplete_gamma
from pymc_copula_pc.numerics.logspace import log_add
from pymc_copula_pc.numerics.tensors import Tensor, as_float

# A logit or logarithm so far out that a loop whose result is not wanted ends at once.
_IDLE = -50.0


@dataclass(frozen=True, eq=False)
class Discrete(Margin):
    """A margin on whole numbers."""

    is_discrete = True

    @abstractmethod
    def ends(self, k: Tensor) -> tuple[Point, Point, Tensor]:
        """P(X < k), P(X ≤ k) and the log mass, at a whole k within the support."""

    def observe(self, x: Tensor) -> Observation:
        least, greatest = self.support()
        below, above = x < least, (x > greatest) | pt.eq(x, np.inf)
        k = select(below | above, least, pt.floor(x))
        lower, upper, log_mass = self.ends(k)
        whole = pt.eq(x, pt.floor(x))
        lower, log_mass = choose(whole, lower, upper), select(whole, log_mass, LOG_ZERO)
        return Observation(lower, upper, log_mass, pt.constant(np.True_)).confined(below, above)


class Count(Discrete):
    """One end of a count's interval takes a loop, and adding the mass gives the other."""

    @abstractmethod
    def moments(self) -> tuple[Tensor, Tensor]:
        """The mean, and the variance over the mean."""

    @abstractmethod
    def log_mass(self, k: Tensor) -> Tensor: ...

    @abstractmethod
    def log_growth(self, k: Tensor) -> Tensor:
        """log((k + 1) P(X = k + 1) / P(X = k))."""

    @abstractmethod
    def inner_tails(self, k: Tensor, idle: Tensor, log_next: Tensor) -> Point:
        """P(X ≤ k), from log((k + 1) P(X = k + 1)). ``idle`` rows have k = 0, and are not used."""

    def support(self) -> tuple[Tensor, Tensor]:
        return as_float(0.0), as_float(np.inf)

    def tails(self, x: Tensor) -> Point:
        k = select((x < 0) | (x >= self.support()[1]), 0.0, pt.floor(x))
        return self._tails(x, self.log_mass(k + 1) + pt.log1p(k))

    def _tails(self, x: Tensor, log_next: Tensor) -> Point:
        below, above = x < 0, x >= self.support()[1]
        idle = below | above
        inner = self.inner_tails(
            select(idle, 0.0, pt.floor(x)), idle, select(idle, _IDLE, log_next)
        )
        return confine(inner, below, above)

    def ends(self, k: Tensor) -> tuple[Point, Point, Tensor]:
        low = (k < self.moments()[0]) | pt.eq(k, 0)
        log_mass = self.log_mass(k)
        outer = self._tails(k - low, log_mass + pt.switch(low, pt.log(k), self.log_growth(k)))
        inner = from_log_cdf(log_add(pt.switch(low, outer.log_cdf, outer.log_sf), log_mass))
        return Point.where(low, outer, inner.flip()), Point.where(low, inner, outer), log_mass

    def quantile(self, point: Point) -> Tensor:
        mean, dispersion = self.moments()
        z = point.score
        guess = mean + pt.sqrt(mean * dispersion) * z + (2 * dispersion - 1) * (z * z - 1) / 6
        return search_quantile(self, point, pt.clip(guess, 0.0, self.support()[1]))


@dataclass(frozen=True, eq=False)
class Poisson(Count):
    log_mu: Tensor

    has_slivers = False

    def _log_mu(self) -> Tensor:
        return pt.minimum(self.log_mu, LOG_HUGE)

    def moments(self) -> tuple[Tensor, Tensor]:
        return pt.exp(self._log_mu()), as_float(1.0)

    def log_mass(self, k: Tensor) -> Tensor:
        some = pt.maximum(k, 1.0)
        log_mass = incomplete_gamma.log_density(some, self._log_mu()) - pt.log(some)
        return select(k > 0, log_mass, -pt.exp(self._log_mu()))

    def log_growth(self, k: Tensor) -> Tensor:
        return self._log_mu()

    def inner_tails(self, k: Tensor, idle: Tensor, log_next: Tensor) -> Point:
        log_mu = select(idle, _IDLE, self._log_mu())
        return Point(*incomplete_gamma.log_tails(k + 1, log_mu, log_next)).flip()


@dataclass(frozen=True, eq=False)
class NegativeBinomial(Count):
    """Failures before the n-th success, each of which has the given logit."""

    n: Tensor
    logit: Tensor

    def moments(self) -> tuple[Tensor, Tensor]:
        odds = pt.exp(-self.logit)
        return self.n * odds, 1 + odds

    def log_mass(self, k: Tensor) -> Tensor:
        some = pt.maximum(k, 1.0)
        log_mass = incomplete_beta.log_density(self.n, some, self.logit) - pt.log(some)
        return select(k > 0, log_mass, -self.n * pt.softplus(-self.logit))

    def log_growth(self, k: Tensor) -> Tensor:
        return pt.log(self.n + k) - pt.softplus(self.logit)

    def inner_tails(self, k: Tensor, idle: Tensor, log_next: Tensor) -> Point:
        logit = select(idle, _IDLE, self.logit)
        return Point(*incomplete_beta.log_tails(self.n, k + 1, logit, log_next))


@dataclass(frozen=True, eq=False)
class Binomial(Count):
    n: Tensor
    logit: Tensor

    has_slivers = False

    def support(self) -> tuple[Tensor, Tensor]:
        return as_float(0.0), self.n

    def moments(self) -> tuple[Tensor, Tensor]:
        return self.n * pt.sigmoid(self.logit), pt.sigmoid(-self.logit)

    def log_mass(self, k: Tensor) -> Tensor:
        hits, misses = pt.maximum(k, 1.0), pt.maximum(self.n - k, 1.0)
        mixed = incomplete_beta.log_density(hits, misses, self.logit) + pt.log(
            1 / hits + 1 / misses
        )
        alike = -self.n * pt.softplus(select(k > 0, -self.logit, self.logit))
        return select((k > 0) & (k < self.n), mixed, alike)

    def log_growth(self, k: Tensor) -> Tensor:
        return pt.log(self.n - k) + self.logit

    def inner_tails(self, k: Tensor, idle: Tensor, log_next: Tensor) -> Point:
        misses, logit = pt.maximum(self.n - k, 1.0), select(idle, _IDLE, -self.logit)
        density = log_next - pt.softplus(self.logit)
        return Point(*incomplete_beta.log_tails(misses, k + 1, logit, density))
