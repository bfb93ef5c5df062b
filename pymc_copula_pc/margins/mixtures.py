"""Mixtures of any margins, among them the zero-inflated and hurdle families."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.families.entries import can_hold
from pymc_copula_pc.families.unit import LOG_ZERO, Point
from pymc_copula_pc.margins.base import (
    Margin,
    Observation,
    choose,
    from_log_cdf,
    is_possible,
    select,
)
from pymc_copula_pc.margins.search import search_quantile
from pymc_copula_pc.numerics.logspace import log_add
from pymc_copula_pc.numerics.tensors import Tensor


@dataclass(frozen=True, eq=False)
class Certain(Margin):
    """All the mass at one value."""

    value: Tensor
    is_whole: bool

    has_slivers = False

    @property
    def is_discrete(self) -> bool:
        return self.is_whole

    def support(self) -> tuple[Tensor, Tensor]:
        return self.value, self.value

    def atoms(self) -> list[Tensor]:
        return [self.value]

    def observe(self, x: Tensor) -> Observation:
        hit = pt.eq(x, self.value)
        lower = choose(x > self.value, Point.one(), Point.zero())
        upper = choose(x < self.value, Point.zero(), Point.one())
        is_atom = pt.constant(np.True_) if self.is_whole else hit
        return Observation(lower, upper, select(hit, 0.0, LOG_ZERO), is_atom)

    def quantile(self, point: Point) -> Tensor:
        return self.value + pt.zeros_like(point.log_cdf)


@dataclass(frozen=True, eq=False)
class Mixture(Margin):
    log_weights: tuple[Tensor, ...]
    components: tuple[Margin, ...]

    @property
    def is_discrete(self) -> bool:
        return all(component.is_discrete for component in self.components)

    @property
    def has_slivers(self) -> bool:
        return self.is_discrete or bool(self.atoms())

    def support(self) -> tuple[Tensor, Tensor]:
        lower, upper = zip(*(component.support() for component in self.components), strict=True)
        return reduce(pt.minimum, lower), reduce(pt.maximum, upper)

    def atoms(self) -> list[Tensor]:
        return [atom for component in self.components for atom in component.atoms()]

    def _mix(self, logs: Sequence[Tensor]) -> Tensor:
        terms = (weight + log for weight, log in zip(self.log_weights, logs, strict=True))
        total = reduce(log_add, terms)
        return pt.switch(is_possible(total), total, LOG_ZERO)

    def _mix_points(self, points: Sequence[Point]) -> Point:
        log_cdf = self._mix([point.log_cdf for point in points])
        return Point(log_cdf, self._mix([point.log_sf for point in points])).balanced()

    def tails(self, x: Tensor) -> Point:
        return self._mix_points([component.tails(x) for component in self.components])

    def observe(self, x: Tensor) -> Observation:
        parts = [component.observe(x) for component in self.components]
        is_atom = reduce(pt.or_, [part.is_atom for part in parts])
        # Beside a mass, a density counts for nothing.
        logs = [select(is_atom & ~part.is_atom, LOG_ZERO, part.log_likelihood) for part in parts]
        upper = self._mix_points([part.upper for part in parts])
        lower = self._mix_points([part.lower for part in parts]) if can_hold(is_atom) else upper
        return Observation(lower, upper, self._mix(logs), is_atom)

    def quantile(self, point: Point) -> Tensor:
        pairs = zip(self.log_weights, self.components, strict=True)
        start = sum(pt.exp(weight) * component.quantile(point) for weight, component in pairs)
        x = search_quantile(self, point, start)
        for atom in [] if self.is_discrete else self.atoms():
            seen = self.observe(atom)
            x = pt.switch(
                (seen.lower.logit < point.logit) & (point.logit <= seen.upper.logit), atom, x
            )
        return x


class Inflated(Mixture):
    """A mass at the least value of one other component, whose own quantiles then serve."""

    def quantile(self, point: Point) -> Tensor:
        spike, rest = self.components
        log_sf = point.log_sf - self.log_weights[1]
        beyond = log_sf < 0
        inner = from_log_cdf(pt.switch(beyond, log_sf, -1.0)).flip()
        return pt.switch(beyond, rest.quantile(inner), spike.quantile(point))
