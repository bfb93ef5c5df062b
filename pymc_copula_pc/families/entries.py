"""One column of observations as a copula sees it: points, intervals and gaps."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.numerics.evaluate import evaluate, is_constant
from pymc_copula_pc.numerics.tensors import Tensor


def never() -> Tensor:
    """The mask that holds in no row."""
    return pt.constant(np.False_)


@dataclass(frozen=True, eq=False)
class Entry:
    """In each row a continuous value is a point, and a count or censored value an interval.

    Exactly one of the three masks holds in each row, and all tensors broadcast together.
    Where its mask does not hold, ``point`` or ``interval`` is finite and harmless.
    """

    point: Point = field(default_factory=Point.half)
    interval: Interval = field(default_factory=Interval.whole)
    is_point: Tensor = field(default_factory=never)
    is_interval: Tensor = field(default_factory=never)
    is_missing: Tensor = field(default_factory=never)

    @classmethod
    def of(cls, value: Point | Interval | None) -> "Entry":
        """The same kind of observation in every row. ``None`` is a gap."""
        always = pt.constant(np.True_)
        if isinstance(value, Point):
            return cls(point=value, is_point=always)
        if isinstance(value, Interval):
            return cls(interval=value, is_interval=always)
        return cls(is_missing=always)

    def flip(self) -> "Entry":
        return replace(self, point=self.point.flip(), interval=self.interval.flip())

    def map(self, function: Callable[[Tensor], Tensor]) -> "Entry":
        masks = (self.is_point, self.is_interval, self.is_missing)
        return Entry(self.point.map(function), self.interval.map(function), *map(function, masks))


def with_gaps(points: Point, gaps: Tensor, n: int) -> list[Entry]:
    """The entries of rows of n continuous values, some of which are missing."""
    columns = ((points.column(j), gaps[..., j]) for j in range(n))
    return [Entry(point, is_point=~gap, is_missing=gap) for point, gap in columns]


def can_hold(mask: Tensor) -> bool:
    """False if the mask is known, as the graph is built, to hold in no row."""
    return not is_constant(mask) or bool(evaluate(mask).any())
