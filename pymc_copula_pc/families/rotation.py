"""Rotations of any copula, written once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from pymc_copula_pc.families.base import Copula
from pymc_copula_pc.families.entries import Entry
from pymc_copula_pc.families.pair import Pair
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.numerics.tensors import Tensor

_T = TypeVar("_T", Point, Interval)

# Which of the two variables each rotation reflects: 90° has density c(1 − u, v).
FLIPS = {0: (False, False), 90: (True, False), 180: (True, True), 270: (False, True)}


def flips_of(rotation: int, n: int) -> tuple[bool, ...]:
    """Which of n variables a rotation reflects."""
    allowed = tuple(FLIPS) if n == 2 else (0, 180)
    if rotation not in allowed:
        raise ValueError(
            f"rotation must be one of {allowed} for a copula of {n} variables, "
            f"but got {rotation!r}."
        )
    return FLIPS[rotation] if n == 2 else (rotation == 180,) * n


def rotate(copula: Copula, rotation: int) -> Copula:
    """The copula turned by 0, 90, 180 or 270 degrees."""
    flips = flips_of(rotation, copula.n if isinstance(copula, Pair) else max(copula.n, 3))
    if not any(flips):
        return copula
    return Rotated(copula, *flips) if isinstance(copula, Pair) else Survival(copula)


@dataclass(frozen=True, eq=False)
class Rotated(Pair):
    """A pair with 1 − U in place of U, or 1 − V in place of V, or both."""

    base: Pair
    flip_u: bool
    flip_v: bool

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.base.name

    def _u(self, x: _T) -> _T:
        return x.flip() if self.flip_u else x

    def _v(self, x: _T) -> _T:
        return x.flip() if self.flip_v else x

    def transpose(self) -> Pair:
        return Rotated(self.base.transpose(), self.flip_v, self.flip_u)

    def log_pdf(self, u: Point, v: Point) -> Tensor:
        return self.base.log_pdf(self._u(u), self._v(v))

    def conditional(self, v: Point, given: Point) -> Point:
        return self._v(self.base.conditional(self._v(v), self._u(given)))

    def conditional_interval(self, b: Interval, given: Point) -> Interval:
        return self._v(self.base.conditional_interval(self._v(b), self._u(given)))

    def inverse_conditional(self, w: Point, given: Point) -> Point:
        return self._v(self.base.inverse_conditional(self._v(w), self._u(given)))

    def log_box(self, a: Interval, b: Interval) -> Tensor:
        return self.base.log_box(self._u(a), self._v(b))

    def draw(self, stream: Stream) -> Point:
        row = self.base.draw(stream)
        return Point.stack([self._u(row.column(0)), self._v(row.column(1))])

    def kendall_tau(self) -> Tensor:
        return self.base.kendall_tau() * (1 if self.flip_u == self.flip_v else -1)

    def spearman_rho(self) -> Tensor:
        return self.base.spearman_rho() * (1 if self.flip_u == self.flip_v else -1)

    def tail_dependence(self, first_upper: bool, second_upper: bool) -> Tensor:
        return self.base.tail_dependence(first_upper != self.flip_u, second_upper != self.flip_v)

    def kl(self) -> Tensor:
        return self.base.kl()

    def log_power_integral(self, alpha: Tensor) -> Tensor:
        return self.base.log_power_integral(alpha)


@dataclass(frozen=True, eq=False)
class Survival(Copula):
    """A copula of many variables with every one of them reflected."""

    base: Copula

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.base.name

    @property
    def n(self) -> int:
        return self.base.n

    def log_density(self, points: Point) -> Tensor:
        return self.base.log_density(points.flip())

    def draw(self, stream: Stream) -> Point:
        return self.base.draw(stream).flip()

    def log_ratio(self, entries: Sequence[Entry]) -> Tensor:
        return self.base.log_ratio([entry.flip() for entry in entries])

    def draw_missing(self, entries: Sequence[Entry], stream: Stream) -> Point:
        return self.base.draw_missing([entry.flip() for entry in entries], stream).flip()

    def kendall_tau(self) -> Tensor:
        return self.base.kendall_tau()

    def spearman_rho(self) -> Tensor:
        return self.base.spearman_rho()

    def tail_dependence(self, first_upper: bool, second_upper: bool) -> Tensor:
        return self.base.tail_dependence(not first_upper, not second_upper)

    def kl(self) -> Tensor:
        return self.base.kl()
