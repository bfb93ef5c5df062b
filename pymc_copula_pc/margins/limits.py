"""Any margin, censored or truncated. A limit that does not apply is infinite."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.families.entries import can_hold
from pymc_copula_pc.families.unit import LOG_ZERO, Interval, Point
from pymc_copula_pc.margins.base import (
    Margin,
    Observation,
    choose,
    confine,
    from_log_cdf,
    select,
)
from pymc_copula_pc.numerics.folding import is_data
from pymc_copula_pc.numerics.tensors import Tensor

# Within this relative distance of a limit, the trapezoid rule beats a difference of tails.
_CLOSE = 1e-5


@dataclass(frozen=True, eq=False)
class Limited(Margin):
    base: Margin
    lower: Tensor
    upper: Tensor

    @property
    def is_discrete(self) -> bool:
        return self.base.is_discrete

    @property
    def has_slivers(self) -> bool:
        return self.base.has_slivers

    def support(self) -> tuple[Tensor, Tensor]:
        least, greatest = self.base.support()
        return _tighter(pt.maximum, least, self.lower), _tighter(pt.minimum, greatest, self.upper)


def _tighter(pick: Callable[..., Tensor], own: Tensor, limit: Tensor) -> Tensor:
    """The tighter of two bounds, unless only the looser one is fixed."""
    return pick(own, limit) if is_data(own) == is_data(limit) else limit


class Censored(Limited):
    """A value at a limit stands for everything beyond it."""

    def atoms(self) -> list[Tensor]:
        limits = [limit for limit in (self.lower, self.upper) if can_hold(~pt.isinf(limit))]
        return [*self.base.atoms(), *limits]

    def observe(self, x: Tensor) -> Observation:
        seen = self.base.observe(x)
        left, right = _reaches(x, self.lower, pt.le), _reaches(x, self.upper, pt.ge)
        log_mass = select(left, seen.upper.log_cdf, 0.0) + select(right, seen.lower.log_sf, 0.0)
        censored = Observation(
            choose(left, Point.zero(), seen.lower),
            choose(right, Point.one(), seen.upper),
            select(left | right, select(left & right, 0.0, log_mass), seen.log_likelihood),
            seen.is_atom | left | right,
        )
        return censored.confined(_reaches(x, self.lower, pt.lt), _reaches(x, self.upper, pt.gt))

    def quantile(self, point: Point) -> Tensor:
        return pt.clip(self.base.quantile(point), self.lower, self.upper)


def _reaches(x: Tensor, limit: Tensor, compare: Callable[..., Tensor]) -> Tensor:
    """A comparison that is plainly false if there is no limit."""
    return compare(x, limit) if can_hold(~pt.isinf(limit)) else pt.constant(np.False_)


class Truncated(Limited):
    """The base, given that it lies between the limits or on one."""

    def atoms(self) -> list[Tensor]:
        return self.base.atoms()

    def _window(self) -> tuple[Observation, Observation, Interval]:
        first, last = self.base.observe(self.lower), self.base.observe(self.upper)
        if not can_hold(~pt.isinf(self.upper)):
            return first, last, Interval.above(first.lower)
        if not can_hold(~pt.isinf(self.lower)):
            return first, last, Interval.below(last.upper)
        return first, last, Interval(first.lower, last.upper, _log_between(first.lower, last.upper))

    def observe(self, x: Tensor) -> Observation:
        seen = self.base.observe(x)
        first, last, window = self._window()

        def part(a: Point, b: Point, limit: Tensor, end: Observation, whole: Tensor) -> Tensor:
            """The base's log probability between x and a limit, as a share of the window."""
            if not can_hold(~pt.isinf(limit)):
                return whole - window.log_width
            log_part = _log_between(a, b)
            if not self.is_discrete:
                close = (
                    (log_part < np.log(_CLOSE) + pt.minimum(a.log_cdf, a.log_sf))
                    & (abs(seen.log_likelihood - end.log_likelihood) < 10 * _CLOSE)
                    & pt.neq(x, limit)
                    & ~(pt.isinf(x - limit) | seen.is_atom | end.is_atom)
                )
                height = (seen.log_likelihood + end.log_likelihood) / 2
                log_part = select(
                    close, pt.log(abs(select(close, x - limit, 1.0))) + height, log_part
                )
            return log_part - window.log_width

        def rescale(point: Point) -> Point:
            log_cdf = part(window.lower, point, self.lower, first, point.log_cdf)
            log_sf = part(point, window.upper, self.upper, last, point.log_sf)
            low = log_cdf < log_sf
            near = from_log_cdf(pt.switch(low, log_cdf, log_sf))
            return Point.where(low, near, near.flip())

        inside = seen.map_ends(rescale, log_likelihood=seen.log_likelihood - window.log_width)
        if self.is_discrete:
            # Exactly 0 and 1, which a difference of rounded tails need not be.
            at_first, at_last = x <= pt.ceil(self.lower), x >= pt.floor(self.upper)
            inside = replace(
                inside,
                lower=confine(inside.lower, at_first, x > pt.floor(self.upper)),
                upper=confine(inside.upper, x < pt.ceil(self.lower), at_last),
            )
        return inside.confined(_reaches(x, self.lower, pt.lt), _reaches(x, self.upper, pt.gt))

    def quantile(self, point: Point) -> Tensor:
        x = self.base.quantile(self._window()[2].at(point))
        if self.is_discrete:
            return pt.clip(x, pt.ceil(self.lower), pt.floor(self.upper))
        return pt.clip(x, self.lower, self.upper)


def _log_between(a: Point, b: Point) -> Tensor:
    """log(b − a), or `LOG_ZERO` unless b > a."""
    low = a.log_cdf < a.log_sf
    outer, inner = pt.switch(low, b.log_cdf, a.log_sf), pt.switch(low, a.log_cdf, b.log_sf)
    return pt.maximum(outer + from_log_cdf(inner - outer).log_sf, LOG_ZERO)
