"""Continuous margins: a link takes the support to the real line, where a standard law holds."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.families.entries import never
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.margins.base import Margin, Observation, Parametric, select
from pymc_copula_pc.margins.laws import Law
from pymc_copula_pc.numerics.logspace import exprel, log1p_ratio
from pymc_copula_pc.numerics.tensors import Tensor, as_float

# The floats next to 0 and 1, for draws that would round out of an open support.
_LEAST, _BELOW_ONE = float(np.finfo(float).tiny), float(np.nextafter(1, 0))


class Image(NamedTuple):
    """t = link(x) and log dt/dx, which are harmless where x is below or above the support."""

    t: Tensor
    log_slope: Tensor
    below: Tensor
    above: Tensor


@dataclass(frozen=True, eq=False)
class Link(Parametric, ABC):
    def support(self) -> tuple[Tensor, Tensor]:
        return as_float(-np.inf), as_float(np.inf)

    @abstractmethod
    def apply(self, x: Tensor) -> Image: ...

    @abstractmethod
    def invert(self, t: Tensor) -> Tensor: ...

    def _inside(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        lower, upper = self.support()
        below, above = x <= lower, x >= upper
        return select(below | above, 0.5, x), below, above


class Identity(Link):
    def apply(self, x: Tensor) -> Image:
        x, below, above = self._inside(x)
        return Image(x, as_float(0.0), below, above)

    def invert(self, t: Tensor) -> Tensor:
        return t


class Log(Link):
    def support(self) -> tuple[Tensor, Tensor]:
        return as_float(0.0), as_float(np.inf)

    def apply(self, x: Tensor) -> Image:
        x, below, above = self._inside(x)
        return Image(pt.log(x), -pt.log(x), below, above)

    def invert(self, t: Tensor) -> Tensor:
        return pt.maximum(pt.exp(t), _LEAST)


class Logit(Link):
    def support(self) -> tuple[Tensor, Tensor]:
        return as_float(0.0), as_float(1.0)

    def apply(self, x: Tensor) -> Image:
        x, below, above = self._inside(x)
        return Image(pt.log(x) - pt.log1p(-x), -pt.log(x) - pt.log1p(-x), below, above)

    def invert(self, t: Tensor) -> Tensor:
        return pt.clip(pt.sigmoid(t), _LEAST, _BELOW_ONE)


@dataclass(frozen=True, eq=False)
class LogLog(Link):
    """log log(x / m), for Pareto's law."""

    m: Tensor

    def support(self) -> tuple[Tensor, Tensor]:
        return self.m, as_float(np.inf)

    def apply(self, x: Tensor) -> Image:
        finite, below, above = self._inside(x)
        excess = pt.log1p(select(below | above, 1.0, (finite - self.m) / self.m))
        return Image(pt.log(excess), -pt.log(excess) - excess - pt.log(self.m), below, above)

    def invert(self, t: Tensor) -> Tensor:
        return self.m * pt.exp(pt.exp(t))


@dataclass(frozen=True, eq=False)
class Extreme(Link):
    """log(1 + ξs) / ξ with s = (x − μ) / σ, for the generalised extreme value law."""

    mu: Tensor
    sigma: Tensor
    xi: Tensor

    def support(self) -> tuple[Tensor, Tensor]:
        end = self.mu - self.sigma / select(pt.eq(self.xi, 0), 1.0, self.xi)
        return select(self.xi > 0, end, -np.inf), select(self.xi < 0, end, np.inf)

    def apply(self, x: Tensor) -> Image:
        s = (select(pt.isinf(x), 0.0, x) - self.mu) / self.sigma
        outside = pt.isinf(x) | (self.xi * s <= -1)
        w = select(outside, 0.0, self.xi * s)
        log_slope = -pt.log(self.sigma) - pt.log1p(w)
        return Image(
            s * log1p_ratio(w), log_slope, outside & (x < self.mu), outside & (x > self.mu)
        )

    def invert(self, t: Tensor) -> Tensor:
        return self.mu + self.sigma * t * exprel(self.xi * t)


@dataclass(frozen=True, eq=False)
class Continuous(Margin):
    """(link(x) − location) / scale follows the law.

    ``edge`` is the log density at the lower end of the support, if that end belongs to it.
    """

    law: Law
    link: Link
    location: Tensor
    scale: Tensor
    edge: Tensor | None = None

    is_discrete = False

    def support(self) -> tuple[Tensor, Tensor]:
        return self.link.support()

    def observe(self, x: Tensor) -> Observation:
        t, log_slope, below, above = self.link.apply(x)
        z = (t - self.location) / self.scale
        point = self.law.tails(z)
        log_density = self.law.log_pdf(z) + log_slope - pt.log(self.scale)
        seen = Observation(point, point, log_density, never()).confined(below, above)
        if self.edge is None:
            return seen
        at_edge = pt.eq(x, self.support()[0])
        return replace(seen, log_likelihood=select(at_edge, self.edge, seen.log_likelihood))

    def quantile(self, point: Point) -> Tensor:
        return self.link.invert(self.location + self.scale * self.law.quantile(point))
