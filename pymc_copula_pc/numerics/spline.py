"""A smooth increasing function, tabulated once so that graphs can use it and its inverse."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pytensor.tensor as pt
from numpy.polynomial import polynomial as poly

from pymc_copula_pc.data import Array
from pymc_copula_pc.numerics.markers import with_derivatives
from pymc_copula_pc.numerics.tensors import Tensor


@dataclass(frozen=True, eq=False)
class Spline:
    """Polynomials on equal panels, the middle one centred on 0, and straight lines beyond.

    Row i of ``coefficients`` is in powers of a coordinate that runs from −1 to 1 over panel i.
    """

    coefficients: Array
    half_width: float

    @classmethod
    def fit(
        cls,
        sample: Callable[[Array], tuple[Array, Array]],
        reach: float,
        half_width: float,
        terms: int,
        through_origin: bool,
        from_zero: bool,
    ) -> "Spline":
        """Interpolate over [−reach, reach], or only from zero on, at Chebyshev nodes.

        ``sample(x)`` returns where it really evaluated, after any rounding, and the values there.
        """
        side = int(np.ceil(reach / (2 * half_width) - 0.5))
        centres = 2 * half_width * np.arange(0 if from_zero else -side, side + 1)[:, None]
        nodes = centres + half_width * np.polynomial.chebyshev.chebpts1(terms)
        if from_zero:
            nodes[0] = (nodes[0] + half_width) / 2
        x, y = sample(nodes)
        powers = poly.polyvander((x - centres) / half_width, terms - 1)
        level = y.mean(axis=1)
        coefficients = np.linalg.solve(powers, (y - level[:, None])[..., None])[..., 0]
        coefficients[:, 0] += level
        coefficients = np.pad(coefficients, [(side if from_zero else 0, 0), (0, 0)])
        if through_origin:
            coefficients[side, 0] = 0
        return cls(coefficients, half_width)

    @property
    def reach(self) -> float:
        return len(self.coefficients) * self.half_width

    @cached_property
    def _table(self) -> Array:
        """The coefficients of the function and of its first three derivatives, on a middle axis."""
        orders = [poly.polyder(self.coefficients, k, 1 / self.half_width, 1) for k in range(4)]
        return np.stack([np.pad(c, [(0, 0), (0, k)]) for k, c in enumerate(orders)], axis=1)

    def __call__(self, x: Tensor) -> Tensor:
        inside = pt.clip(x, -self.reach, self.reach)
        value, slope = (self._within(inside, order) for order in (0, 1))
        return with_derivatives(value + (x - inside) * slope, [x], self._slope_rule)

    def slope(self, x: Tensor) -> Tensor:
        return self._within(pt.clip(x, -self.reach, self.reach), 1)

    def _within(self, x: Tensor, order: int) -> Tensor:
        side = len(self.coefficients) // 2
        centre = pt.floor(pt.switch(pt.isnan(x), 0.0, x) / (2 * self.half_width) + 0.5)
        centre = pt.clip(centre, -side, side)
        local = x / self.half_width - 2 * centre
        rows = pt.constant(self._table)[(centre + side).astype("int64")]
        powers = local[..., None, None] ** np.arange(self.coefficients.shape[1], dtype=float)
        orders = (rows * powers).sum(axis=-1)
        return _with_next_order(x, *(orders[..., k] for k in range(order, 4)))

    def _slope_rule(self, value: Tensor, x: Tensor) -> list[Tensor]:
        return [self.slope(x)]


def _with_next_order(x: Tensor, value: Tensor, *derivatives: Tensor) -> Tensor:
    return with_derivatives(value, [x], _next_order, derivatives) if derivatives else value


def _next_order(value: Tensor, x: Tensor, *derivatives: Tensor) -> list[Tensor]:
    return [_with_next_order(x, *derivatives)]
