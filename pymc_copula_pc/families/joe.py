"""Joe's copula: C = 1 − S^(1/δ), with S = p + q − pq, p = (1 − u)^δ and q = (1 − v)^δ."""

from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt
import scipy

from pymc_copula_pc.families.archimedean import (
    Archimedean,
    ArchimedeanFamily,
    log_geometric,
    log_power_series,
    stirling_rows,
)
from pymc_copula_pc.families.domains import Unbounded
from pymc_copula_pc.families.gumbel import Gumbel
from pymc_copula_pc.families.increments import log_rise, log_secant_ratio
from pymc_copula_pc.families.pair import Pair
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.numerics.logspace import (
    log1pmx,
    log_add,
    log_plus,
    log_softplus,
    log_subtract,
)
from pymc_copula_pc.numerics.tensors import Tensor, as_float, ordered, polynomial

_STEEP = np.float64(1e10)


@dataclass(frozen=True, eq=False)
class Joe(ArchimedeanFamily):
    """``delta`` ≥ 1, with independence at 1 and dependence concentrated in the upper tail."""

    name = "Joe"
    domain = Unbounded(independence=1.0, one_sided=True)

    def _power(self, u: Point) -> Point:
        """(1 − u)^δ."""
        log_sf = Point.from_loglog(pt.log(self.delta) + u.flip().loglog).log_sf
        return Point(self.delta * u.log_sf, log_sf)

    def log_pdf(self, u: Point, v: Point) -> Tensor:
        delta = self.delta
        low, high = ordered(u.log_sf, v.log_sf)
        stretch = pt.log1p(-pt.exp(delta * (low - high)) * pt.expm1(delta * high))  # log(S / max)
        powers = (delta - 1) * (low - high) + (1 / delta - 2) * stretch - high
        return powers + log_plus(delta * high + stretch, delta - 1)

    def conditional(self, v: Point, given: Point) -> Point:
        # (1 − q) (S / p)^(1/δ − 1).
        p, q = self._power(given), self._power(v)
        log_stretch = log_softplus(q.log_cdf - p.logit)
        base = q.flip().loglog
        # At δ = 1 only the first term is left, and log_plus keeps the gradient of the second.
        deficit = (self.delta - 1) / self.delta
        return Point.from_loglog(log_stretch + log_plus(base - log_stretch, deficit))

    def inverse_conditional(self, w: Point, given: Point) -> Point:
        # Beyond _STEEP the root is too sharp to find, and log((1 − v) / (1 − u)) shrinks as 1/δ.
        solved = pt.minimum(self.delta, _STEEP)
        v = Pair.inverse_conditional(Joe(solved), w, given)
        log_sf = given.log_sf + (v.log_sf - given.log_sf) * solved / self.delta
        steep = self.delta > _STEEP
        return Point.where(steep, Point(pt.log1mexp(pt.switch(steep, log_sf, -1.0)), log_sf), v)

    def log_box(self, a: Interval, b: Interval) -> Tensor:
        p, q = (Interval.between(self._power(x.upper), self._power(x.lower)) for x in (a, b))
        swap = p.log_width + q.lower.log_sf > q.log_width + p.lower.log_sf
        p, q = Interval.where(swap, q, p), Interval.where(swap, p, q)

        # log S and the log of its rise, along each of the sides on which S moves less.
        near, far = (
            (log_add(at.log_cdf, p.lower.log_cdf + at.log_sf), p.log_width + at.log_sf)
            for at in (q.lower, q.upper)
        )
        log_gap = log_subtract(q.upper.flip().loglog, q.lower.flip().loglog)
        share = Point.from_loglog(log_plus(log_gap, log_secant_ratio(self.delta, near, far))).log_sf
        return log_rise(self.delta, *near) + share

    def draw(self, stream: Stream) -> Point:
        return Archimedean(self, 2).draw(stream)

    def log_generator(self, u: Point) -> Tensor:
        return self._power(u).flip().loglog

    def log_generator_slope(self, u: Point) -> Tensor:
        return pt.log(self.delta) + (self.delta - 1) * u.log_sf - self._power(u).log_sf

    def log_derivative(self, log_t: Tensor, order: Tensor, top: int) -> Tensor:
        # α Sᵅ Σ S(k, j) (1 − α)(2 − α)…(j − 1 − α) wʲ, with α = 1/δ and w = (1 − S) / S.
        delta, s = self.delta, Point.from_loglog(log_t).flip()
        deficit, j = ((delta - 1) / delta)[..., None], np.arange(max(top, 1))
        rising = deficit * pt.exp(pt.gammaln(np.maximum(j, 1) + deficit) - pt.gammaln(1 + deficit))
        coefficients = stirling_rows(order, top) * pt.switch(j == 0, 1.0, rising)
        series = log_power_series(coefficients, -s.logit) - s.logit + s.log_cdf / delta
        whole = Point.from_loglog(s.loglog - pt.log(delta)).log_sf
        return pt.switch(order > 0, series - pt.log(delta), whole)

    def log_frailty(self, stream: Stream) -> Tensor:
        # Sibuya's law: geometric, with a Beta(1/δ, 1 − 1/δ) chance of success.
        deficit = pt.maximum((self.delta - 1) / self.delta, 1e-30)
        odds = stream.log_gamma(deficit) - stream.log_gamma(1 / self.delta)
        return log_geometric(Point.from_logit(odds), stream)

    def kendall_tau(self) -> Tensor:
        # 1 − x (ψ(x + 1) − ψ(2)) / (x − 1) with x = 2/δ, by a series about each of x = 1 and 2.
        x = 2 / self.delta
        k = np.arange(2, 26)
        middle = abs(x - 1) < 0.3
        other = pt.switch(middle, 2.0, x)
        quotient = pt.switch(
            middle,
            polynomial(1 - x, scipy.special.zeta(k, 2)),
            (pt.psi(other + 1) - 1 + np.euler_gamma) / (other - 1),
        )
        gap = 2 * (self.delta - 1) / self.delta
        weak = (
            gap * (x * polynomial(gap, scipy.special.zeta(k, 3)) - 0.5) / (1 - pt.minimum(gap, 0.5))
        )
        return pt.switch(gap < 0.3, weak, 1 - x * quotient)

    def tail_dependence(self, first_upper: bool, second_upper: bool) -> Tensor:
        return Gumbel(self.delta).tail_dependence(first_upper, second_upper)

    def kl(self) -> Tensor:
        # One integral over r = S^(1/δ), whose density is L (1 − (1 − S)/δ) with L = −log(1 − S)/S.
        step = 0.3
        r = Point.from_logit(as_float(step * np.arange(-230, 231)))
        weight = step * r.u * r.complement
        weak = self.delta < 2

        # Near independence, with the terms of first order in b = δ − 1 taken out by hand.
        delta = pt.switch(weak, self.delta, 2.0)[..., None]
        b, s = delta - 1, r.u
        g = pt.log1p(b / s) - b / delta * r.log_cdf
        second_order = pt.expm1(g - 2 * pt.log(delta)) * g + b**2 / delta * r.log_cdf
        near = -(weight * r.log_sf * (second_order + log1pmx(b / s))).sum(axis=-1)

        delta = pt.switch(weak, 2.0, self.delta)[..., None]
        power = Joe(delta)._power(r.flip())
        s = pt.maximum(power.u, 1e-100)
        surplus = pt.switch(s < 0.01, -log1pmx(-pt.minimum(s, 0.01)) / s, -power.log_sf / s - 1)
        extra = surplus * (1 - power.complement / delta) - power.complement / delta
        terms = (1 - 2 * delta) * r.log_cdf * extra + (1 + extra) * pt.log(delta - 1 + s)
        return pt.switch(weak, near, 1 + (weight * terms).sum(axis=-1))
