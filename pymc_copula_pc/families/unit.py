"""Points and intervals of (0, 1) that keep their accuracy at both ends."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.numerics import normal
from pymc_copula_pc.numerics.logspace import NEGLIGIBLE, log_add, log_one_minus_exp
from pymc_copula_pc.numerics.tensors import Tensor, as_float

# Stands for log 0 at the ends of an interval. Its exponential is exactly 0, as that of −inf is,
# but differences and gradients that pass through it stay finite.
LOG_ZERO = np.float64(-1e100)


@dataclass(frozen=True, eq=False)
class Point:
    """A probability u, held as log u and log(1 − u) so that neither tail rounds away.

    Whoever makes a point may also know its normal score, or the pair (u, 1 − u).
    """

    log_cdf: Tensor
    log_sf: Tensor
    known_score: Tensor | None = None
    known_linear: tuple[Tensor, Tensor] | None = None
    parts: Sequence["Point"] = field(default=(), repr=False)

    @classmethod
    def from_uniform(cls, u: Any) -> "Point":
        u = as_float(u)
        return cls(pt.log(u), pt.log1p(-u), known_linear=(u, 1 - u))

    @classmethod
    def from_score(cls, z: Tensor) -> "Point":
        """The point Φ(z)."""
        return cls(normal.log_cdf(z), normal.log_cdf(-z), known_score=z)

    @classmethod
    def from_logit(cls, x: Tensor) -> "Point":
        return cls(-pt.softplus(-x), -pt.softplus(x))

    @classmethod
    def from_loglog(cls, x: Tensor) -> "Point":
        """The point exp(−exp(x))."""
        return cls(-pt.exp(x), log_one_minus_exp(x))

    @classmethod
    def zero(cls) -> "Point":
        return cls(as_float(LOG_ZERO), as_float(0.0))

    @classmethod
    def one(cls) -> "Point":
        return cls.zero().flip()

    @classmethod
    def half(cls) -> "Point":
        return cls.from_uniform(0.5)

    @classmethod
    def combine(cls, function: Callable[..., Tensor], *points: "Point") -> "Point":
        """Select, index or join points, by doing the same to each tensor that they hold."""

        def apply(name: str) -> Tensor:
            return function(*(getattr(point, name) for point in points))

        scored = any(point.known_score is not None for point in points)
        linear = all(point.known_linear is not None for point in points)
        return cls(
            apply("log_cdf"),
            apply("log_sf"),
            apply("score") if scored else None,
            (apply("u"), apply("complement")) if linear else None,
        )

    @classmethod
    def where(cls, condition: Tensor, a: "Point", b: "Point") -> "Point":
        return cls.combine(lambda x, y: pt.switch(condition, x, y), a, b)

    @classmethod
    def stack(cls, points: Sequence["Point"]) -> "Point":
        """Put points side by side along a new last axis."""
        joined = cls.combine(lambda *xs: pt.stack(pt.broadcast_arrays(*xs), axis=-1), *points)
        return cls(joined.log_cdf, joined.log_sf, joined.known_score, joined.known_linear, points)

    def map(self, function: Callable[[Tensor], Tensor]) -> "Point":
        return Point.combine(function, self)

    def column(self, j: int) -> "Point":
        """One variable of a point whose last axis runs over variables."""
        return self.parts[j] if self.parts else self.map(lambda x: x[..., j])

    def flip(self) -> "Point":
        """The point 1 − u."""
        score = None if self.known_score is None else -self.known_score
        linear = None if self.known_linear is None else self.known_linear[::-1]
        return Point(self.log_sf, self.log_cdf, score, linear)

    def balanced(self) -> "Point":
        """Recompute the larger tail from the smaller, when each had only absolute accuracy."""
        low = self.log_cdf < self.log_sf
        small = pt.switch(low, self.log_cdf, self.log_sf)
        large = pt.log1mexp(small)
        return Point(pt.switch(low, small, large), pt.switch(low, large, small))

    @cached_property
    def u(self) -> Tensor:
        if self.known_linear is not None:
            return self.known_linear[0]
        return pt.exp(self.log_cdf) if self.known_score is None else normal.cdf(self.known_score)

    @cached_property
    def complement(self) -> Tensor:
        return self.flip().u

    @cached_property
    def logit(self) -> Tensor:
        return self.log_cdf - self.log_sf

    @cached_property
    def loglog(self) -> Tensor:
        """log(−log u), which is log(1 − u) once u is within rounding of 1."""
        top = self.log_sf < NEGLIGIBLE
        return pt.switch(top, self.log_sf, pt.log(-pt.switch(top, -1.0, self.log_cdf)))

    @cached_property
    def score(self) -> Tensor:
        """Φ⁻¹(u)."""
        if self.known_score is not None:
            return self.known_score
        if self.known_linear is None:
            low = self.log_cdf < self.log_sf
            z = normal.lower_quantile(pt.switch(low, self.log_cdf, self.log_sf))
        else:
            low = self.u < 0.5
            tail = pt.switch(low, self.u, self.complement)
            z = normal.lower_quantile(pt.log(tail), tail)
        return pt.switch(low, z, -z)


@dataclass(frozen=True, eq=False)
class Interval:
    """The probabilities between two points. Its ends may be `Point.zero` and `Point.one`."""

    lower: Point
    upper: Point
    log_width: Tensor

    @classmethod
    def between(cls, lower: Point, upper: Point) -> "Interval":
        """Find the width from the tail in which the interval starts."""
        low = lower.log_cdf < lower.log_sf
        outer = pt.switch(low, upper.log_cdf, lower.log_sf)
        inner = pt.switch(low, lower.log_cdf, upper.log_sf)
        # At extreme dependence a tail's log can be below the one that stands for zero.
        gap = pt.switch(inner <= LOG_ZERO, LOG_ZERO, inner - outer)
        return cls(lower, upper, outer + pt.log1mexp(gap))

    @classmethod
    def below(cls, point: Point) -> "Interval":
        return cls(Point.zero(), point, point.log_cdf)

    @classmethod
    def above(cls, point: Point) -> "Interval":
        return cls(point, Point.one(), point.log_sf)

    @classmethod
    def whole(cls) -> "Interval":
        return cls.below(Point.one())

    @classmethod
    def combine(cls, function: Callable[..., Tensor], *intervals: "Interval") -> "Interval":
        """As `Point.combine`."""
        return cls(
            Point.combine(function, *(interval.lower for interval in intervals)),
            Point.combine(function, *(interval.upper for interval in intervals)),
            function(*(interval.log_width for interval in intervals)),
        )

    @classmethod
    def where(cls, condition: Tensor, a: "Interval", b: "Interval") -> "Interval":
        return cls.combine(lambda x, y: pt.switch(condition, x, y), a, b)

    def map(self, function: Callable[[Tensor], Tensor]) -> "Interval":
        return Interval.combine(function, self)

    def flip(self) -> "Interval":
        return Interval(self.upper.flip(), self.lower.flip(), self.log_width)

    def at(self, fraction: Point) -> Point:
        """The point that lies the given fraction of the way through the interval."""
        return Point(
            log_add(self.lower.log_cdf, self.log_width + fraction.log_cdf),
            log_add(self.upper.log_sf, self.log_width + fraction.log_sf),
        ).balanced()
