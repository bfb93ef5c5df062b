"""Clayton's copula: C = (u^−δ + v^−δ − 1)^(−1/δ)."""

from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.families.archimedean import ArchimedeanFamily
from pymc_copula_pc.families.domains import Unbounded
from pymc_copula_pc.families.increments import log_box_share
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.numerics.logspace import (
    exprel,
    log1p_ratio,
    log1pmx,
    log_add,
    log_exprel,
    log_scaled_log1p,
    log_subtract,
)
from pymc_copula_pc.numerics.tensors import Tensor, ordered


@dataclass(frozen=True, eq=False)
class Clayton(ArchimedeanFamily):
    """``delta`` ≥ 0, with independence at 0 and dependence in the lower tail.

    The formulas are in x = −log u and y = −log v, and never divide by δ.
    """

    name = "Clayton"
    domain = Unbounded(independence=0.0, one_sided=True)

    def _excess(self, low: Tensor, high: Tensor) -> Tensor:
        """−log C − max(x, y)."""
        delta = self.delta
        q = pt.exp(-delta * (high - low)) * low * exprel(-delta * low)
        return q * log1p_ratio(delta * q)

    def log_pdf(self, u: Point, v: Point) -> Tensor:
        delta = self.delta
        low, high = ordered(-u.log_cdf, -v.log_cdf)
        excess = self._excess(low, high)
        return pt.log1p(delta) + low - delta * (high - low) - (1 + 2 * delta) * excess

    def conditional(self, v: Point, given: Point) -> Point:
        # (1 + δr)^(−1 − 1/δ), with δr = u^δ (v^−δ − 1).
        delta = self.delta
        log_r = delta * (given.log_cdf - v.log_cdf) + v.loglog + pt.log(exprel(delta * v.log_cdf))
        return Point.from_loglog(pt.log1p(delta) + log_scaled_log1p(delta, log_r))

    def inverse_conditional(self, w: Point, given: Point) -> Point:
        delta = self.delta
        log_r = w.loglog - pt.log1p(delta) + log_exprel(-delta / (1 + delta) * w.log_cdf)
        return Point.from_loglog(log_scaled_log1p(delta, log_r - delta * given.log_cdf))

    def log_box(self, a: Interval, b: Interval) -> Tensor:
        delta = self.delta
        low, high = ordered(-a.upper.log_cdf, -b.upper.log_cdf)
        log_top = -high - self._excess(low, high)

        def log_step(side: Interval) -> Tensor:
            """The relative rise of u^−δ + v^−δ − 1 along one side, over δ."""
            log_gap = log_subtract(side.lower.loglog, side.upper.loglog)
            shrink = pt.log(exprel(-delta * pt.exp(log_gap)))
            return delta * (log_top - side.lower.log_cdf) + log_gap + shrink

        steps = log_step(a), log_step(b)
        log_sum = log_scaled_log1p(delta, log_add(*steps))
        log_cross = log_scaled_log1p(delta**2, sum(steps) - delta * pt.exp(log_sum))
        fall_a, fall_b = (log_scaled_log1p(delta, step) for step in steps)
        return log_top + log_box_share(fall_a, fall_b, delta, log_cross)

    def log_generator(self, u: Point) -> Tensor:
        # (u^−δ − 1) / δ, which has a limit at δ = 0.
        return u.loglog + log_exprel(-self.delta * u.log_cdf)

    def log_generator_slope(self, u: Point) -> Tensor:
        return -(1 + self.delta) * u.log_cdf

    def log_derivative(self, log_t: Tensor, order: Tensor, top: int) -> Tensor:
        delta, j = self.delta, np.arange(top)
        factors = pt.log1p(delta[..., None] * j) * (j < order[..., None])
        return factors.sum(axis=-1) - (1 + order * delta) * pt.exp(log_scaled_log1p(delta, log_t))

    def log_frailty(self, stream: Stream) -> Tensor:
        delta = pt.maximum(self.delta, 1e-30)
        return stream.log_gamma(1 / delta) + pt.log(delta)

    def kendall_tau(self) -> Tensor:
        return self.delta / (self.delta + 2)

    @classmethod
    def from_tau(cls, tau: Tensor) -> Tensor:
        return 2 * tau / (1 - tau)

    def tail_dependence(self, first_upper: bool, second_upper: bool) -> Tensor:
        if first_upper or second_upper:
            return 0 * self.delta
        return 2 ** (-1 / pt.maximum(self.delta, 1e-4))

    def kl(self) -> Tensor:
        delta, share = self.delta, self.delta / (1 + self.delta)
        return pt.switch(delta < 1, log1pmx(delta) + delta * share, pt.log1p(delta) - share)
