"""Grids on which to average over the intervals and gaps of each row.

The fraction of the way through an interval is Φ(z), and the trapezoid rule runs over z. Its
error falls like exp(−2π²σ²/h²), for steps of h and an integrand whose narrowest peak has a
standard deviation of σ. Beyond three entries, Sobol's points take its place.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pytensor.tensor as pt
import scipy
from pytensor.raise_op import CheckAndRaise

from pymc_copula_pc.families.rows import Take, on_rows
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.numerics.evaluate import evaluate, is_constant
from pymc_copula_pc.numerics.folding import is_data
from pymc_copula_pc.numerics.logspace import log_sum
from pymc_copula_pc.numerics.tensors import Tensor, as_float

# Rows times grid points times pairs.
MAX_TERMS = 20_000_000
_SOBOL_POINTS, _SOBOL_AXES = 8192, 10
# Each axis is shifted by these irrational shares of the later ones' steps. A square grid would
# miss the same way all along a ridge, or an edge, that strong dependence makes.
_SHEAR = np.array([[1, 0.381966, 0.245122], [0, 1, 0.430160], [0, 0, 1]])


class Rule(NamedTuple):
    step: float
    reach: float

    @property
    def indices(self) -> np.ndarray:
        count = round(self.reach / self.step)
        return np.arange(-count, count + 1, dtype=np.float64)


# For one, two and three entries at once, and for any number of them along the edges of a tree.
_PRODUCT_RULES = {1: Rule(0.1, 8.0), 2: Rule(0.2, 6.0), 3: Rule(0.4, 5.2)}
_TREE_RULE = Rule(0.25, 5.5)


@cache
def _nodes(k: int) -> np.ndarray:
    """A row for each axis: normal scores for up to three entries, and fractions for more."""
    if k > 3:
        points = scipy.stats.qmc.Sobol(_SOBOL_AXES, scramble=False).random(_SOBOL_POINTS)
        return points.T + 0.5 / _SOBOL_POINTS
    rule = _PRODUCT_RULES[k]
    square = np.reshape(np.meshgrid(*[rule.indices] * k), (k, -1))
    sheared = _SHEAR[:k, :k] @ square
    return rule.step * (sheared - np.round(sheared - square))


def product_grid(
    hidden: Tensor, k: int, shift: Tensor, order: Sequence[int]
) -> tuple[Point, Tensor]:
    """Fractions for k hidden entries a row, on a new last axis but one, and their log weights.

    Hidden columns take the axes in the given order. ``shift``, within ±½, moves each one's grid.
    """
    nodes, rank = _nodes(k), np.argsort(order)
    slot = pt.dot(as_float(hidden), 1.0 * (rank[:, None] < rank)).astype("int64")
    x = pt.constant(nodes)[pt.minimum(slot, len(nodes) - 1)]
    if k > 3:
        x = (x + shift[..., None]).mT
        return Point.from_uniform(x - pt.floor(x)), pt.full_like(x[..., 0], -np.log(_SOBOL_POINTS))
    z = (x + _PRODUCT_RULES[k].step * shift[..., None]).mT
    return Point.from_score(z), _normalise(-(hidden[..., None, :] * z**2).sum(axis=-1) / 2)


def tree_grid(shift: Tensor) -> tuple[Point, Tensor]:
    """The fractions for each variable on a new last axis, and their log weights."""
    z = _TREE_RULE.step * (_TREE_RULE.indices + shift[..., None])
    return Point.from_score(z), _normalise(-(z**2) / 2)


def _normalise(log_weights: Tensor) -> Tensor:
    return log_weights - log_sum(log_weights)[..., None]


@dataclass(frozen=True)
class Plan:
    """Rows with ``top`` hidden entries or more share a method, which takes up to ``limit``."""

    top: int
    limit: float

    def size(self, k: int) -> int:
        """How often each pair is evaluated for a row with k hidden entries."""
        return len(_TREE_RULE.indices) ** 2 if self is TREE and k == 3 else _nodes(k).shape[1]

    def group(self, counts: np.ndarray) -> np.ndarray:
        """The k of each row, from its number of hidden entries."""
        if (over := np.atleast_1d(counts) > self.limit).any():
            raise ValueError(f"Row {np.argwhere(over)[0, -1]} {self._complaint}")
        return np.minimum(counts, self.top)

    def total(
        self, hidden: Tensor, term: Callable[[int, Take], Tensor], most: int, pairs: int
    ) -> Tensor:
        """``term(k, take)`` on each group of rows, none of which has over ``most`` hidden."""
        counts = hidden.sum(axis=-1)
        if is_data(counts):
            known = self.group(evaluate(counts))
            sizes = zip(*np.unique(known[known > 0], return_counts=True), strict=True)
            if (terms := pairs * sum(self.size(k) * rows for k, rows in sizes)) > MAX_TERMS:
                raise ValueError(
                    "Averaging this vine or tree over the counts, censored values and gaps takes "
                    f"{terms:,} evaluations of a pair, and the limit is {MAX_TERMS:,}. Use fewer "
                    "such rows or columns, or a GaussianCopula or StudentTCopula."
                )
        if is_constant(counts):
            possible = np.unique(known).tolist()
        else:
            possible = range(min(most, self.top) + 1)
            fits = (counts <= self.limit).all()
            counts = CheckAndRaise(ValueError, f"A row {self._complaint}")(counts, fits)
        counts = pt.minimum(counts, self.top)
        return sum((on_rows(pt.eq(counts, k), partial(term, k)) for k in possible), as_float(0))

    @property
    def _complaint(self) -> str:
        return (
            f"has more than {self.limit} counts, censored values, gaps or levels to exceed that "
            "this vine or tree must integrate numerically. A junction tree of order 2 and a vine "
            "of one tree take any number. GaussianCopula and StudentTCopula take any gaps, and 10 "
            "other such entries a row."
        )


TREE, VINE, CLUSTERS = Plan(3, np.inf), Plan(4, _SOBOL_AXES), Plan(3, 3)
