"""The range of a family's parameter, and a coordinate z for it that is 0 at independence."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.numerics.logspace import log_cosh
from pymc_copula_pc.numerics.tensors import Tensor, as_float, magnitude

# An unbounded parameter is about 1e100 here: as large as sums and squares of it allow.
MAX_Z = 230.0


@dataclass(frozen=True)
class Domain(ABC):
    """Where a parameter lives. With ``one_sided`` it lives at ``independence`` and above it."""

    # The z beyond which floats cannot tell values apart, or `value` stops growing.
    limit: ClassVar[float] = MAX_Z
    independence: Any
    one_sided: bool = False

    @property
    @abstractmethod
    def _ends(self) -> tuple[float, float]: ...

    @abstractmethod
    def _value(self, z: Tensor) -> Tensor: ...

    @abstractmethod
    def log_slope(self, z: Tensor) -> Tensor:
        """log d value / dz."""

    @abstractmethod
    def coordinate(self, value: Tensor) -> Tensor:
        """The z of a value."""

    @property
    def bounds(self) -> tuple[float, float]:
        return (self.independence if self.one_sided else self._ends[0], self._ends[1])

    def value(self, z: Tensor) -> Tensor:
        """The value at z, or the nearest float that is strictly inside the bounds."""
        lower, upper = self.bounds
        lowest = np.nextafter(lower, upper) if lower else 1e-100
        return pt.clip(self._value(pt.clip(z, -MAX_Z, MAX_Z)), lowest, np.nextafter(upper, lower))

    def contains(self, value: Tensor) -> Tensor:
        lower, upper = self.bounds
        return (value >= lower if self.one_sided else value > lower) & (value < upper)

    def __str__(self) -> str:
        lower, upper = self.bounds
        return f"{'[' if self.one_sided else '('}{lower:g}, {upper:g})"


@dataclass(frozen=True)
class Unbounded(Domain):
    """The real line. ``scale`` is the step that takes the parameter a distance of about 1."""

    scale: float = 1.0

    @property
    def _ends(self) -> tuple[float, float]:
        return -np.inf, np.inf

    def _value(self, z: Tensor) -> Tensor:
        return self.independence + self.scale * pt.sinh(z)

    def log_slope(self, z: Tensor) -> Tensor:
        return np.log(self.scale) + log_cosh(z)

    def coordinate(self, value: Tensor) -> Tensor:
        return pt.arcsinh((value - self.independence) / self.scale)


@dataclass(frozen=True)
class Positive(Domain):
    """The positive numbers."""

    @property
    def _ends(self) -> tuple[float, float]:
        return 0.0, np.inf

    def _value(self, z: Tensor) -> Tensor:
        return self.independence * pt.exp(z)

    def log_slope(self, z: Tensor) -> Tensor:
        return np.log(self.independence) + z

    def coordinate(self, value: Tensor) -> Tensor:
        return pt.log(value / self.independence)


@dataclass(frozen=True)
class Bounded(Domain):
    """An open interval, on which z is a shifted inverse hyperbolic tangent."""

    limit: ClassVar[float] = 18.0
    lower: float = -1.0
    upper: float = 1.0

    @property
    def _ends(self) -> tuple[float, float]:
        return self.lower, self.upper

    def _room(self) -> tuple[Tensor, Tensor]:
        base = as_float(self.independence)
        return base - self.lower, self.upper - base

    def _value(self, z: Tensor) -> Tensor:
        below, above = self._room()
        t = pt.tanh(z)
        return self.independence + 2 * below * above * t / (below * (1 + t) + above * (1 - t))

    def log_slope(self, z: Tensor) -> Tensor:
        below, above = self._room()
        return np.log((self.upper - self.lower) / 2) - 2 * log_cosh(z + pt.log(below / above) / 2)

    def coordinate(self, value: Tensor) -> Tensor:
        below, above = self._room()
        step = value - self.independence
        room = pt.switch(step < 0, above * (value - self.lower), below * (self.upper - value))
        size = pt.log1p(magnitude(step) * (self.upper - self.lower) / room) / 2
        return pt.switch(step < 0, -size, size)
