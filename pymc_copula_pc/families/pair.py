"""Copulas of two variables: a small required core, and a generic route to all the rest."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.families.base import Copula
from pymc_copula_pc.families.entries import Entry, can_hold
from pymc_copula_pc.families.rows import Take, holds_everywhere, on_rows
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import LOG_ZERO, Interval, Point
from pymc_copula_pc.numerics.roots import find_root
from pymc_copula_pc.numerics.tensors import Tensor, as_float


@dataclass(frozen=True, eq=False)
class Pair(Copula):
    """A copula of U and V.

    A subclass gives `log_pdf`, `conditional`, and one of `log_cdf` and `log_box`. Any other
    method may be overridden with a closed form.
    """

    @property
    def n(self) -> int:
        return 2

    @abstractmethod
    def log_pdf(self, u: Point, v: Point) -> Tensor:
        """log c(u, v)."""

    @abstractmethod
    def conditional(self, v: Point, given: Point) -> Point:
        """P(V ≤ v | U = given)."""

    def transpose(self) -> "Pair":
        """The copula of (V, U). Override this if the two are not exchangeable."""
        return self

    def inverse_conditional(self, w: Point, given: Point) -> Point:
        """The v at which `conditional` is w."""
        values = [value for value, _ in self.parameters()]
        equation = _ConditionalEquation(type(self))
        args = (w.logit, given.log_cdf, given.log_sf, *values)
        return Point.from_logit(find_root(equation, (w.logit + given.logit) / 2, *args))

    def log_cdf(self, u: Point, v: Point) -> Tensor:
        """log C(u, v)."""
        return self.log_box(Interval.below(u), Interval.below(v))

    def log_box(self, a: Interval, b: Interval) -> Tensor:
        """log P(U in a, V in b). This generic route has only the absolute accuracy of C."""

        def cdf(u: Point, v: Point) -> Tensor:
            edge = _at_edge(u) | _at_edge(v)
            inner = self.log_cdf(*(Point.where(edge, Point.half(), x) for x in (u, v)))
            return pt.switch(edge, u.u * v.u, pt.exp(inner))

        right = cdf(a.upper, b.upper) - cdf(a.upper, b.lower)
        left = cdf(a.lower, b.upper) - cdf(a.lower, b.lower)
        return pt.log(pt.maximum(right - left, 0.0))

    def conditional_interval(self, b: Interval, given: Point) -> Interval:
        """The image of an interval under `conditional`, whose width is P(V in b | U = given)."""

        def image(v: Point) -> Point:
            edge = _at_edge(v)
            inner = self.conditional(Point.where(edge, Point.half(), v), given)
            return Point.where(edge, _tails(v), _tails(inner))

        return Interval.between(image(b.lower), image(b.upper))

    def log_density(self, points: Point) -> Tensor:
        return self.log_pdf(points.column(0), points.column(1))

    def draw(self, stream: Stream) -> Point:
        u = stream.uniform()
        return Point.stack([u, self.inverse_conditional(stream.uniform(), u)])

    def log_ratio(self, entries: Sequence[Entry]) -> Tensor:
        first, second = entries

        def strip(copula: Pair, given: Entry, other: Entry) -> Callable[[Take], Tensor]:
            def term(take: Take) -> Tensor:
                b, u = other.interval.map(take), given.point.map(take)
                return (
                    copula.map_parameters(take).conditional_interval(b, u).log_width - b.log_width
                )

            return term

        def box(take: Take) -> Tensor:
            a, b = first.interval.map(take), second.interval.map(take)
            return self.map_parameters(take).log_box(a, b) - a.log_width - b.log_width

        cases = [
            (first.is_point & second.is_interval, strip(self, first, second)),
            (first.is_interval & second.is_point, strip(self.transpose(), second, first)),
            (first.is_interval & second.is_interval, box),
        ]
        # A row with a gap adds nothing, because the other variable is uniform.
        total = sum((on_rows(mask, term) for mask, term in cases if can_hold(mask)), as_float(0))
        if can_hold(both := first.is_point & second.is_point):
            density = self.log_pdf(first.point, second.point)
            total += density if holds_everywhere(both) else pt.switch(both, density, 0.0)
        return total

    def draw_missing(self, entries: Sequence[Entry], stream: Stream) -> Point:
        first, second = entries
        spot, w = stream.uniform(), stream.uniform()
        # On its own a variable is uniform over its interval, or over (0, 1) if it is missing too.
        u, v = (
            Point.where(x.is_point, x.point, Point.where(x.is_missing, spot, x.interval.at(spot)))
            for x in entries
        )
        new_v = self.inverse_conditional(w, u)
        new_u = self.transpose().inverse_conditional(w, v)
        only_first = first.is_missing & ~second.is_missing
        return Point.stack([Point.where(only_first, new_u, u), new_v])

    def kendall_tau(self) -> Tensor:
        return 4 * self._expect(lambda copula, u, v: pt.exp(copula.log_cdf(u, v))) - 1

    def spearman_rho(self) -> Tensor:
        return 12 * self._expect(lambda copula, u, v: (u.u - 0.5) * (v.u - 0.5))

    def kl(self) -> Tensor:
        return self._expect(lambda copula, u, v: copula.log_pdf(u, v))

    def tail_dependence(self, first_upper: bool, second_upper: bool) -> Tensor:
        # The limit of P(corner) / q, read at a q where the generic `log_box` has half its digits.
        low = Interval.below(Point.from_uniform(1e-8))
        a, b = (low.flip() if upper else low for upper in (first_upper, second_upper))
        return pt.exp(self.log_box(a, b) - low.log_width)

    def log_power_integral(self, alpha: Tensor) -> Tensor:
        copula, u, v, log_weight = self._mesh(reach=600.0)
        terms = log_weight + (alpha[..., None, None] - 1) * copula.log_pdf(u, v)
        total = pt.logsumexp(terms, axis=(-2, -1))
        rim = pt.maximum(terms[..., [0, -1], :].max((-2, -1)), terms[..., [0, -1]].max((-2, -1)))
        # An integrand that has not died away 1e-260 from the edge has no integral.
        return pt.switch(rim - total > np.log(1e-4), np.inf, total)

    def _expect(self, function: Callable[["Pair", Point, Point], Tensor]) -> Tensor:
        copula, u, v, log_weight = self._mesh(reach=33.0)
        return (np.exp(log_weight) * function(copula, u, v)).sum(axis=(-2, -1))

    def _mesh(self, reach: float) -> tuple["Pair", Point, Point, np.ndarray]:
        """Quadrature nodes that follow the copula, on two new axes, out to a logit of ``reach``."""
        step = 1 / 8
        count = np.ceil(np.arcsinh(reach / 2) / step)
        t = step * np.arange(-count, count + 1)
        logit = 2 * np.sinh(t)
        log_weight = (
            np.log(2 * step * np.cosh(t)) - np.logaddexp(0, logit) - np.logaddexp(0, -logit)
        )
        copula = self.map_parameters(lambda x, _: x[..., None, None])
        u, w = (Point.from_logit(as_float(x)) for x in (logit[:, None], logit[None, :]))
        return copula, u, copula.inverse_conditional(w, u), log_weight[:, None] + log_weight


def _at_edge(x: Point) -> Tensor:
    return (x.log_cdf <= LOG_ZERO) | (x.log_sf <= LOG_ZERO)


def _tails(x: Point) -> Point:
    return Point(x.log_cdf, x.log_sf)


@dataclass(frozen=True)
class _ConditionalEquation:
    """logit P(V ≤ v | U) minus its target, against logit v, on which it is nearly straight."""

    kind: Callable[..., Pair]

    def __call__(
        self, x: Tensor, target: Tensor, log_cdf: Tensor, log_sf: Tensor, *values: Tensor
    ) -> tuple[Tensor, Tensor]:
        copula, u, v = self.kind(*values), Point(log_cdf, log_sf), Point.from_logit(x)
        w = copula.conditional(v, u)
        log_slope = copula.log_pdf(u, v) + v.log_cdf + v.log_sf - w.log_cdf - w.log_sf
        return w.logit - target, pt.exp(log_slope)
