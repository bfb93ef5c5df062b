"""Average a density over the intervals and gaps of each row, on a grid.

The fraction of the way through an interval is Φ(z), and the trapezoid rule runs over z. Its
error falls like exp(−2π²σ²/h²), for steps of h and an integrand whose narrowest peak has a
standard deviation of σ.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.raise_op import CheckAndRaise

from pymc_copula_pc.families.entries import Entry
from pymc_copula_pc.families.rows import Take, on_rows
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.numerics.evaluate import evaluate, is_constant
from pymc_copula_pc.numerics.folding import is_data
from pymc_copula_pc.numerics.tensors import Tensor, as_float
from pymc_copula_pc.structure.rows import log_sum

# Rows times grid points times pairs.
MAX_TERMS = 20_000_000
_TOO_MANY = (
    "has more than 3 counts, censored values or gaps that this vine or tree must integrate "
    "numerically. A junction tree of order 2 and a vine of one tree take any number. "
    "GaussianCopula and StudentTCopula take any gaps, and 10 other such entries a row."
)


class Rule(NamedTuple):
    step: float
    reach: float

    @property
    def nodes(self) -> np.ndarray:
        count = round(self.reach / self.step)
        return self.step * np.arange(-count, count + 1, dtype=np.float64)


# For one, two and three entries at once, and for any number of them along the edges of a tree.
PRODUCT_RULES = {1: Rule(0.1, 8.0), 2: Rule(0.2, 6.0), 3: Rule(0.4, 5.2)}
TREE_RULE = Rule(0.25, 5.5)


def product_grid(row: Entry, hidden: Tensor, k: int, shift: Tensor) -> tuple[Point, Tensor]:
    """Complete rows that have k hidden entries, on a new last axis but one, and their log weights.

    ``shift`` moves the grid of each entry by that fraction of a step.
    """
    rule = PRODUCT_RULES[k]
    grid = np.reshape(np.meshgrid(*[rule.nodes] * k), (k, -1))
    slot = pt.clip(hidden.astype("int64").cumsum(axis=-1) - 1, 0, k - 1)
    z = (pt.constant(grid)[slot] + rule.step * shift[..., None]).mT
    inner = row.map(lambda x: x[..., None, :])
    points = Point.where(hidden[..., None, :], inner.interval.at(Point.from_score(z)), inner.point)
    return points, _normalise(-(hidden[..., None, :] * z**2).sum(axis=-1) / 2)


def tree_grid(row: Entry, hidden: Tensor, shift: Tensor) -> tuple[Point, Tensor]:
    """The values of each variable on a new last axis, and their log weights."""
    z = TREE_RULE.nodes + TREE_RULE.step * shift[..., None]
    inner = row.map(lambda x: x[..., None])
    points = Point.where(hidden[..., None], inner.interval.at(Point.from_score(z)), inner.point)
    return points, _normalise(-(z**2) / 2)


def _normalise(log_weights: Tensor) -> Tensor:
    return log_weights - log_sum(log_weights)[..., None]


def grid_size(k: int, is_tree: bool) -> int:
    """How often each pair is evaluated for a row with k hidden entries."""
    return len(TREE_RULE.nodes) ** 2 if is_tree and k == 3 else len(PRODUCT_RULES[k].nodes) ** k


def by_hidden_count(
    hidden: Tensor, term: Callable[[int, Take], Tensor], most: int, pairs: int, is_tree: bool
) -> Tensor:
    """``term(k, take)`` on the rows that have k hidden entries, of which none has over ``most``.

    In a tree, 3 stands for any number above 2.
    """
    counts = pt.minimum(hidden.sum(axis=-1), 3 if is_tree else most)
    if is_data(counts):
        known = evaluate(counts)
        check_counts(known)
        terms = pairs * sum(grid_size(k, is_tree) * (known == k).sum() for k in PRODUCT_RULES)
        if terms > MAX_TERMS:
            raise ValueError(
                "Averaging this vine or tree over the counts, censored values and gaps takes "
                f"{terms:,} evaluations of a pair, and the limit is {MAX_TERMS:,}. Use fewer such "
                "rows or columns, or a GaussianCopula or StudentTCopula."
            )
    if is_constant(counts):
        possible = np.unique(known).tolist()
    else:
        possible = range(min(most, 3) + 1)
        counts = CheckAndRaise(ValueError, f"A row {_TOO_MANY}")(counts, (counts <= 3).all())
    return sum((on_rows(pt.eq(counts, k), partial(term, k)) for k in possible), as_float(0))


def check_counts(counts: np.ndarray) -> None:
    """Refuse rows with more hidden entries than a grid can take."""
    if (over := np.atleast_1d(counts) > 3).any():
        raise ValueError(f"Row {np.argwhere(over)[0, -1]} {_TOO_MANY}")
