"""Archimedean copulas of any number of variables: C = ψ(φ(u₁) + … + φ(uₙ)), with ψ = φ⁻¹."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pytensor.tensor as pt
import scipy

from pymc_copula_pc.families.base import Check, Copula
from pymc_copula_pc.families.differences import Steps, log_difference
from pymc_copula_pc.families.domains import Domain
from pymc_copula_pc.families.entries import Entry
from pymc_copula_pc.families.family import Family
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import LOG_ZERO, Point
from pymc_copula_pc.numerics.logspace import log_add, log_subtract, log_sum
from pymc_copula_pc.numerics.markers import held
from pymc_copula_pc.numerics.roots import bisect
from pymc_copula_pc.numerics.tensors import Tensor, as_float

# The coefficients of the n-th derivative are about n!, and conditional draws need the 2n-th.
MAX_VARIABLES = 80


@dataclass(frozen=True, eq=False)
class ArchimedeanFamily(Family):
    """A family whose ψ is the Laplace transform of a frailty, so that it serves any n."""

    delta: Tensor

    @abstractmethod
    def log_generator(self, u: Point) -> Tensor:
        """log φ(u)."""

    @abstractmethod
    def log_generator_slope(self, u: Point) -> Tensor:
        """log |φ′(u)|."""

    @abstractmethod
    def log_derivative(self, log_t: Tensor, order: Tensor, top: int) -> Tensor:
        """log |ψ⁽ᵏ⁾(t)|, for whole orders k from 0 to ``top``."""

    @abstractmethod
    def log_frailty(self, stream: Stream) -> Tensor:
        """The logarithm of a draw of the frailty."""

    @classmethod
    def domain_for(cls, n: int) -> Domain:
        if n > MAX_VARIABLES:
            raise ValueError(
                f"A {cls.name} copula joins at most {MAX_VARIABLES} variables, not {n}."
            )
        return cls.domain if n == 2 else replace(cls.domain, one_sided=True)

    @classmethod
    def _extend(cls, value: Tensor, n: int) -> Copula:
        return Archimedean(cls(value), n)


@dataclass(frozen=True, eq=False)
class Archimedean(Copula):
    """``size`` exchangeable variables, any two of which have the copula ``pair``."""

    pair: ArchimedeanFamily
    size: int

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.pair.name

    @property
    def n(self) -> int:
        return self.size

    @property
    def _across(self) -> ArchimedeanFamily:
        """The family, with its parameter ready to meet a further axis."""
        return self.pair.map_parameters(lambda x, _: x[..., None])

    def checks(self) -> list[Check]:
        return [self.pair.range_check(self.pair.delta, self.size)]

    def log_density(self, points: Point) -> Tensor:
        log_t = log_sum(self._across.log_generator(points))
        slopes = self._across.log_generator_slope(points).sum(axis=-1)
        return self.pair.log_derivative(log_t, pt.constant(self.size), self.size) + slopes

    def _invert(self, log_t: Tensor) -> Point:
        log_u = pt.minimum(self._across.log_derivative(log_t, pt.constant(0), 0), -1e-300)
        return Point(log_u, pt.log1mexp(log_u))

    def draw(self, stream: Stream) -> Point:
        log_frailty = self.pair.log_frailty(stream)
        return self._invert(stream.uniform(self.size).loglog - log_frailty[..., None])

    def _corner(self, entries: Sequence[Entry]) -> tuple[Tensor, Tensor, Steps, Tensor]:
        """log t at a row's top corner, its number of points, its steps in t, and the rest."""
        tops, steps, rest = [], [], as_float(0)
        for entry in entries:
            side = entry.interval
            upper, lower = map(self.pair.log_generator, (side.upper, side.lower))
            top = pt.switch(entry.is_point, self.pair.log_generator(entry.point), upper)
            tops.append(pt.switch(entry.is_missing, LOG_ZERO, top))
            steps.append(log_subtract(lower, upper))
            rest += pt.switch(entry.is_point, self.pair.log_generator_slope(entry.point), 0.0)
            rest -= pt.switch(entry.is_interval, side.log_width, 0.0)
        log_t = log_sum(pt.stack(pt.broadcast_arrays(*tops), axis=-1))
        order = sum(entry.is_point.astype("int64") for entry in entries)
        return log_t, order, Steps.gather(steps, [entry.is_interval for entry in entries]), rest

    def log_ratio(self, entries: Sequence[Entry]) -> Tensor:
        log_t, order, steps, rest = self._corner(entries)
        return log_difference(self._across.log_derivative, log_t, order, steps, self.size) + rest

    def draw_missing(self, entries: Sequence[Entry], stream: Stream) -> Point:
        # Draw n further variables. Their φ's are a uniform split of a total R, and R > r when a
        # Poisson process whose rate is the frailty has had fewer than n events by r.
        log_t, order, steps, _ = self._corner(entries)
        target = stream.uniform().log_cdf
        events = np.arange(self.size).reshape(-1, *[1] * target.ndim)

        def measure(log_t: Tensor, order: Tensor) -> Tensor:
            return log_difference(self._across.log_derivative, log_t, order, steps, 2 * self.size)

        target += measure(log_t, order)

        def is_below(log_r: Tensor) -> Tensor:
            terms = measure(log_add(log_t, log_r), order + events) + events * log_r
            return pt.logsumexp(terms - scipy.special.gammaln(events + 1), axis=0) > target

        log_r, shares = bisect(is_below, target, 32, 44), stream.uniform(self.size).loglog
        return self._invert(shares + (log_r - log_sum(shares))[..., None])

    def kendall_tau(self) -> Tensor:
        return self.pair.kendall_tau()

    def spearman_rho(self) -> Tensor:
        return self.pair.spearman_rho()

    def tail_dependence(self, first_upper: bool, second_upper: bool) -> Tensor:
        return self.pair.tail_dependence(first_upper, second_upper)

    def kl(self) -> Tensor:
        # E log |ψ⁽ⁿ⁾(T)| + n E log |φ′(U)|, where T has density tⁿ⁻¹ |ψ⁽ⁿ⁾(t)| / (n − 1)!.
        # Both are integrals over p in (0, 1), with T = φ(p).
        n, family, step = self.size, self._across, 0.25
        p = Point.from_logit(as_float(np.arange(-n - 10 * np.sqrt(n) - 40, 50, step)))
        log_t, log_slope = family.log_generator(p), family.log_generator_slope(p)
        log_top = family.log_derivative(log_t, pt.constant(n), n)
        log_weight = np.log(step) + p.log_cdf + p.log_sf
        mass = pt.exp(log_weight + (n - 1) * log_t + log_top + log_slope - scipy.special.gammaln(n))
        mean_top = (mass * log_top).sum(axis=-1) / mass.sum(axis=-1)
        return mean_top + n * (pt.exp(log_weight) * log_slope).sum(axis=-1)


def log_power_series(coefficients: Tensor, log_x: Tensor) -> Tensor:
    """log Σ aⱼ xʲ along the last axis, for aⱼ ≥ 0. A zero coefficient keeps its gradient."""
    powers = log_x[..., None] * pt.arange(coefficients.shape[-1])
    sizes = pt.switch(coefficients > 0, pt.log(coefficients) + powers, -np.inf)
    shift = held(sizes.max(axis=-1))
    terms = coefficients * pt.exp(pt.minimum(powers - shift[..., None], 700.0))
    return shift + pt.log(terms.sum(axis=-1))


def stirling_rows(order: Tensor, top: int) -> Tensor:
    """Stirling numbers of the second kind S(k, 1), …, S(k, top), with k = 1 in place of 0."""
    table = np.eye(max(top, 1))
    for k in range(1, top):
        table[k] = np.arange(1, top + 1) * table[k - 1] + np.roll(table[k - 1], 1)
    return pt.constant(table)[pt.maximum(order, 1) - 1]


def log_geometric(failure: Point, stream: Stream) -> Tensor:
    """The logarithm of a count of trials up to the first success, which may be astronomical."""
    log_wait = stream.uniform().loglog - failure.loglog
    return pt.switch(log_wait > 35, log_wait, pt.log1p(pt.floor(pt.exp(log_wait))))
