"""Frank's copula: C = −log(1 + (e^−δu − 1)(e^−δv − 1) / (e^−δ − 1)) / δ."""

from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt
import scipy

from pymc_copula_pc.families.archimedean import (
    ArchimedeanFamily,
    log_geometric,
    log_power_series,
    stirling_rows,
)
from pymc_copula_pc.families.domains import Unbounded
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.numerics.logspace import exprel, log_add, log_scaled_log1p
from pymc_copula_pc.numerics.tensors import Tensor, as_float, magnitude, ordered, polynomial

_K = np.arange(1, 21)
_SERIES_BELOW = 2.0


def _bernoulli() -> np.ndarray:
    """B₂ₖ / (2k)!, the Taylor coefficients behind the Debye function."""
    return (-1.0) ** (_K + 1) * 2 * scipy.special.zeta(2 * _K) / (2 * np.pi) ** (2 * _K)


@dataclass(frozen=True, eq=False)
class Frank(ArchimedeanFamily):
    """Any real ``delta``, with independence at 0 and no tail dependence.

    The formulas are for δ ≥ 0, where no exponential overflows. A negative δ reflects v.
    """

    name = "Frank"
    domain = Unbounded(independence=0.0, scale=6.0)

    @property
    def _size(self) -> Tensor:
        return magnitude(self.delta)

    def _reflect(self, v: Point) -> Point:
        return Point.where(self.delta < 0, v.flip(), v)

    def _rise(self, x: Tensor) -> Tensor:
        """(1 − e^−δx) / δ, which is x at δ = 0."""
        return x * exprel(-self._size * x)

    def _log_rise(self, log_x: Tensor, x: Tensor) -> Tensor:
        return log_x + pt.log(exprel(-self._size * x))

    def _denominator(self, u: Tensor, v: Tensor) -> Tensor:
        """(1 − e^−δ − (1 − e^−δu)(1 − e^−δv)) e^(δ min(u, v)) / δ, as a sum of positive terms."""
        low, high = ordered(u, v)
        return self._rise(high) + pt.exp(-self._size * (high - low)) * self._rise(1 - high)

    def log_pdf(self, u: Point, v: Point) -> Tensor:
        x, y = u.u, pt.switch(self.delta < 0, v.complement, v.u)
        low, high = ordered(x, y)
        log_top = pt.log(exprel(-self._size)) - self._size * (high - low)
        return log_top - 2 * pt.log(self._denominator(x, y))

    def conditional(self, v: Point, given: Point) -> Point:
        v = self._reflect(v)
        odds = self._log_rise(v.log_cdf, v.u) - self._log_rise(v.log_sf, v.complement)
        return self._reflect(Point.from_logit(self._size * (v.u - given.u) + odds))

    def inverse_conditional(self, w: Point, given: Point) -> Point:
        size, logit = self._size, pt.switch(self.delta < 0, -w.logit, w.logit)

        def log_tail(logit: Tensor, u: Tensor) -> Tensor:
            return log_scaled_log1p(size, pt.log(exprel(-size)) - log_add(-logit - size * u, -size))

        tails = Point(log_tail(logit, given.u), log_tail(-logit, given.complement))
        return self._reflect(tails.balanced())

    def log_box(self, a: Interval, b: Interval) -> Tensor:
        # The four corners' logarithms combine into one, of 1 plus a product.
        size, b = self._size, Interval.where(self.delta < 0, b.flip(), b)
        lower, upper = (a.lower.u, b.lower.u), (a.upper.u, b.upper.u)
        first, second = (
            exprel(-size * pt.exp(side.log_width)) / self._denominator(*corner)
            for side, corner in ((a, lower), (b, upper))
        )
        log_product = a.log_width + b.log_width + pt.log(exprel(-size) * first * second)
        log_product += size * (ordered(*upper)[0] - ordered(*lower)[1])
        return log_scaled_log1p(size, log_product)

    def log_generator(self, u: Point) -> Tensor:
        log_whole = pt.log(exprel(-self.delta))
        below = self._log_rise(u.log_cdf, u.u) - log_whole
        above = self._log_rise(u.log_sf, u.complement) - log_whole - self.delta * u.u
        return Point(below, above).balanced().loglog

    def log_generator_slope(self, u: Point) -> Tensor:
        return -self.delta * u.u - self._log_rise(u.log_cdf, u.u)

    def log_derivative(self, log_t: Tensor, order: Tensor, top: int) -> Tensor:
        # Σ S(k, j) (j − 1)! wʲ / δ, where w = z / (1 − z) and z = (1 − e^−δ) e^−t.
        delta, decay = self.delta, Point.from_loglog(log_t)
        log_first = pt.log(exprel(-delta)) + decay.log_cdf
        log_first -= log_add(decay.log_sf, decay.log_cdf - delta)
        small, large = ordered(delta, as_float(1))
        j = np.arange(max(top, 1))
        powers = pt.switch(j == 0, 1.0, small[..., None] ** np.maximum(j, 1.0))
        coefficients = stirling_rows(order, top) * scipy.special.factorial(j) * powers
        series = log_first + log_power_series(coefficients, log_first + pt.log(large))
        return pt.switch(order > 0, series, log_scaled_log1p(delta, log_first))

    def log_frailty(self, stream: Stream) -> Tensor:
        # The logarithmic series, as a mixture of geometric laws.
        log_rate = pt.log(pt.maximum(self.delta, 1e-100)) + stream.uniform().log_cdf
        return log_geometric(Point.from_loglog(log_rate).flip(), stream)

    def _split(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Whether to use a series, δ for the series, and |δ| and 1 − D₁(|δ|) for the rest."""
        near = self._size < _SERIES_BELOW
        far = pt.switch(near, _SERIES_BELOW, self._size)
        x = far[..., None]
        integral = np.pi**2 / 6 - (pt.exp(-_K * x) * (x / _K + 1 / _K**2)).sum(axis=-1)
        return near, pt.switch(near, self.delta, 0.0), far, 1 - integral / far

    def kendall_tau(self) -> Tensor:
        near, delta, far, deficit = self._split()
        series = delta * polynomial(delta**2, 4 * _bernoulli() / (2 * _K + 1))
        return pt.switch(near, series, pt.sign(self.delta) * (1 - 4 * deficit / far))

    def tail_dependence(self, first_upper: bool, second_upper: bool) -> Tensor:
        return 0 * self.delta

    def kl(self) -> Tensor:
        near, delta, far, deficit = self._split()
        series = delta**2 * polynomial(delta**2, _bernoulli() * (2 / (2 * _K + 1) - 1 / (2 * _K)))
        return pt.switch(near, series, -pt.log(exprel(-far)) - 2 * deficit)
