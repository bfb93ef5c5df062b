"""Gumbel's copula: C = exp(−A), with A = (x^δ + y^δ)^(1/δ), x = −log u and y = −log v."""

from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt
import scipy

from pymc_copula_pc.families.archimedean import ArchimedeanFamily, log_power_series
from pymc_copula_pc.families.domains import Unbounded
from pymc_copula_pc.families.increments import log_box_share, log_rise, log_secant_ratio
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.numerics.exponential_integral import remainder
from pymc_copula_pc.numerics.logspace import (
    log_add,
    log_expm1,
    log_exprel,
    log_plus,
    log_softplus,
    log_subtract,
)
from pymc_copula_pc.numerics.roots import find_root
from pymc_copula_pc.numerics.tensors import Tensor, ordered, polynomial


@dataclass(frozen=True, eq=False)
class Gumbel(ArchimedeanFamily):
    """``delta`` ≥ 1, with independence at 1 and dependence in the upper tail.

    The formulas are in log x and log y, because x^δ overflows and x underflows.
    """

    name = "Gumbel"
    domain = Unbounded(independence=1.0, one_sided=True, scale=0.5)

    def log_pdf(self, u: Point, v: Point) -> Tensor:
        delta = self.delta
        low, high = ordered(u.loglog, v.loglog)
        near, far = ordered(-u.log_cdf, -v.log_cdf)
        stretch = pt.softplus(delta * (low - high)) / delta  # log(A / max(x, y))
        powers = (delta - 1) * (low - high) + (1 - 2 * delta) * stretch - high
        return near - far * pt.expm1(stretch) + powers + log_plus(high + stretch, delta - 1)

    def conditional(self, v: Point, given: Point) -> Point:
        delta = self.delta
        log_stretch = log_softplus(delta * (v.loglog - given.loglog)) - pt.log(delta)
        return Point.from_loglog(_loglog_conditional(log_stretch, given.loglog, delta))

    def inverse_conditional(self, w: Point, given: Point) -> Point:
        delta, log_x = self.delta, given.loglog
        # Two upper bounds, from which Newton's method descends to the root.
        start = pt.minimum(w.loglog - log_plus(log_x, delta - 1), log_softplus(w.loglog - log_x))
        log_stretch = find_root(_stretch_equation, start, w.loglog, log_x, delta)
        return Point.from_loglog(log_x + log_expm1(log_stretch + pt.log(delta)) / delta)

    def log_box(self, a: Interval, b: Interval) -> Tensor:
        delta = self.delta
        log_t = log_add(delta * a.upper.loglog, delta * b.upper.loglog)
        small, large = ordered(
            *(log_subtract(delta * x.lower.loglog, delta * x.upper.loglog) for x in (a, b))
        )
        spans = (log_add(log_t, large), small), (log_t, small)
        flattening = -pt.expm1(log_secant_ratio(delta, *spans))
        falls = log_rise(delta, log_t, small), log_rise(delta, log_t, large)
        return log_box_share(*falls, flattening, falls[0]) - pt.exp(log_t / delta)

    def draw(self, stream: Stream) -> Point:
        # A is exponential, or with probability 1/δ the sum of two, and x^δ / A^δ is uniform.
        second = pt.switch(stream.uniform().u * self.delta < 1, stream.uniform().u, 1.0)
        log_a, share = pt.log(-pt.log(stream.uniform().u * second)), stream.uniform()
        parts = (share.log_cdf, share.log_sf)
        return Point.stack([Point.from_loglog(log_a + part / self.delta) for part in parts])

    def log_generator(self, u: Point) -> Tensor:
        return self.delta * u.loglog

    def log_generator_slope(self, u: Point) -> Tensor:
        return pt.log(self.delta) + (self.delta - 1) * u.loglog - u.log_cdf

    def log_derivative(self, log_t: Tensor, order: Tensor, top: int) -> Tensor:
        # e^−A t^−k Σ aₖⱼ Aʲ with A = t^(1/δ), by a recurrence of positive terms.
        delta, j = self.delta[..., None], np.arange(top + 1)
        row = pt.zeros_like(delta) + (j == 0)
        rows = [row]
        for k in range(top):
            shifted = pt.concatenate([pt.zeros_like(delta), row[..., :-1]], axis=-1)
            row = (shifted + np.maximum(k - j, 0) * row + k * (delta - 1) * row) / delta
            rows.append(row)
        wanted = pt.eq(order[..., None, None], j[:, None])
        coefficients = pt.switch(wanted, pt.stack(rows, axis=-2), 0.0).sum(axis=-2)
        log_a = log_t / self.delta
        return log_power_series(coefficients, log_a) - pt.exp(log_a) - order * log_t

    def log_frailty(self, stream: Stream) -> Tensor:
        # A positive stable variable, by Kanter's (1975) representation.
        delta, angle = self.delta, np.pi * stream.uniform().u
        b = pt.maximum(delta - 1, 1e-100)
        bulk = pt.log(pt.sin(angle / delta)) - delta * pt.log(pt.sin(angle))
        return bulk + b * (pt.log(pt.sin(b / delta * angle)) - stream.uniform().loglog)

    def kendall_tau(self) -> Tensor:
        return (self.delta - 1) / self.delta

    @classmethod
    def from_tau(cls, tau: Tensor) -> Tensor:
        return 1 / (1 - tau)

    def tail_dependence(self, first_upper: bool, second_upper: bool) -> Tensor:
        return 2 - 2 ** (1 / self.delta) if first_upper and second_upper else 0 * self.delta

    def kl(self) -> Tensor:
        delta, b = self.delta, self.delta - 1
        near, far = pt.switch(b < 1, b, 1.0), pt.switch(b < 1, 1.0, b)
        closed = np.euler_gamma + pt.log(far) + (1 / (far + 1 - remainder(far)) - far) / delta
        # That cancels near independence, where δ KL = Σ bᵏ (ψ(k + 1) − log b) / k! from k = 2.
        k = np.arange(2, 20)
        log_b = pt.log(pt.switch(b > 0, near, 1.0))
        series = polynomial(near, scipy.special.digamma(k + 1) / scipy.special.factorial(k))
        series -= log_b * polynomial(near, 1 / scipy.special.factorial(k))
        return pt.switch(b < 1, near**2 * series / delta, closed)


def _loglog_conditional(log_stretch: Tensor, log_x: Tensor, delta: Tensor) -> Tensor:
    """log(A − x + (δ − 1) log(A / x)), from log log(A / x)."""
    return log_stretch + log_plus(log_x + log_exprel(pt.exp(log_stretch)), delta - 1)


def _stretch_equation(
    log_stretch: Tensor, target: Tensor, log_x: Tensor, delta: Tensor
) -> tuple[Tensor, Tensor]:
    value = _loglog_conditional(log_stretch, log_x, delta)
    log_slope = log_stretch + log_plus(log_x + pt.exp(log_stretch), delta - 1) - value
    return value - target, pt.exp(log_slope)
