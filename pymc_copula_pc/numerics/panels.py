"""Many polynomials at once, each on its own interval, in NumPy."""

from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from pymc_copula_pc.data import Array

TERMS = 13
# Chebyshev points of the second kind, from 0 to 1. They include both ends of a panel.
FRACTIONS = (1 + chebyshev.chebpts2(TERMS)) / 2
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(2 * FRACTIONS - 1, TERMS - 1)).T


class Panels(NamedTuple):
    """Intervals from ``low`` to ``high``, each with a row of Chebyshev coefficients."""

    low: Array
    high: Array
    coefficients: Array

    @classmethod
    def through(cls, low: Array, high: Array, values: Array) -> "Panels":
        """Interpolate values taken at ``spread(low, high, FRACTIONS)``."""
        return cls(low, high, values @ _TO_COEFFICIENTS)

    def error(self) -> Array:
        """An estimate of each panel's interpolation error."""
        return abs(self.coefficients[:, -2:]).sum(axis=1)

    def take(self, index: Any) -> "Panels":
        return Panels(self.low[index], self.high[index], self.coefficients[index])

    def at(self, x: Array) -> Array:
        """Each panel's polynomial at its own row of points."""
        local = (2 * x - (self.low + self.high)[:, None]) / (self.high - self.low)[:, None]
        return chebyshev.chebval(local, self.coefficients.T[..., None], tensor=False)


def join(parts: list[Panels]) -> Panels:
    return Panels(*map(np.concatenate, zip(*parts, strict=True)))


def spread(low: Array, high: Array, fractions: Array) -> Array:
    """A row of points for each interval, which starts and ends exactly where the interval does."""
    return low[:, None] * (1 - fractions) + high[:, None] * fractions
