"""The terms that average a product of pairs over each row's hidden entries.

An entry is hidden if it is an interval, or a gap that does not integrate out exactly. Gaps that do
are dropped. Strong dependence makes the density too narrow for any fixed grid, so each hidden
variable's probability given those before it comes from the pairs' own formulas.
"""

from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.families.entries import Entry, can_hold
from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.numerics.evaluate import evaluate, is_constant
from pymc_copula_pc.numerics.logspace import log_sum
from pymc_copula_pc.numerics.tensors import Tensor, as_float
from pymc_copula_pc.structure.grids import product_grid, tree_grid
from pymc_copula_pc.structure.wiring import Link, Value

if TYPE_CHECKING:
    from pymc_copula_pc.structure.cascade import Cascade


def weigh_product_grid(
    copula: "Cascade", k: int, row: Entry, hidden: Tensor, dropped: Tensor, shift: Tensor
) -> tuple[Point, Tensor]:
    """Complete rows on a new last axis but one, and the logarithm of each one's term."""
    # As many points as can be come before the hidden entries, which then follow them.
    known = (
        evaluate(hidden).reshape(-1, copula.n) if is_constant(hidden) else np.ones((1, copula.n))
    )
    chains = copula.wiring.peel(np.argsort(-known.mean(axis=0), kind="stable").tolist())[::-1]
    fractions, log_terms = product_grid(hidden, k, shift, [j for j, _ in chains])

    copula, row = copula.map_parameters(lambda x, _: x[..., None, :]), row.map(_spread)
    hidden, skipped = _spread(hidden), _spread(copula.wiring.involving(dropped))
    if k == 1:
        # This grid is fine enough as it is, and keeps the graph of a large vine small.
        points = Point.where(hidden, row.interval.at(fractions), row.point)
        return points, log_terms + copula.log_product(points, skipped)

    follower = _Follower(copula, skipped)
    for j, chain in chains:
        point = row.point.column(j)
        if can_hold(mask := hidden[..., j]):
            interval = row.interval.map(itemgetter(np.s_[..., j]))
            placed, log_mass = follower.place(j, chain, interval, fractions.column(j))
            point = Point.where(mask, placed, point)
            log_terms += pt.switch(mask, log_mass - interval.log_width, 0.0)
        follower.values[j, frozenset()] = point

    points = Point.stack([follower.values[j, frozenset()] for j in range(copula.n)])
    owners = {link: j for j, chain in chains for link in chain}
    skipped |= hidden[..., [owners[link] for link in copula.wiring.links]]
    return points, log_terms + (copula.log_product(points, skipped) if can_hold(~skipped) else 0.0)


def _spread(x: Tensor) -> Tensor:
    return x[..., None, :]


class _Follower:
    """Places variables one at a time, each by its distribution given those already placed."""

    def __init__(self, copula: "Cascade", skipped: Tensor) -> None:
        self._copula, self._skipped = copula, skipped
        self.values: dict[Value, Point] = {}

    def place(
        self, j: int, chain: list[Link], interval: Interval, fraction: Point
    ) -> tuple[Point, Tensor]:
        """The point that fraction of the way through an interval's mass, and the log mass."""
        steps = []
        for link in chain:
            idle, side = self._skipped[..., self._copula.wiring.numbers[link]], link.ends.index(j)
            if link.batch is not None and can_hold(~idle):
                pair, given = (
                    self._copula.pair_toward(link, side),
                    self._value(link.input(1 - side)),
                )
                image = pair.conditional_interval(interval, given)
                interval = Interval.where(idle, interval, image) if can_hold(idle) else image
                steps.append((pair, given, idle))
        point = interval.at(fraction)
        for pair, given, idle in reversed(steps):
            source = pair.inverse_conditional(point, given)
            point = Point.where(idle, point, source) if can_hold(idle) else source
        return point, interval.log_width

    def _value(self, value: Value) -> Point:
        value = self._copula.wiring.source(value)
        if value not in self.values:
            link, side = self._copula.wiring.producers[value]
            own, given = self._value(link.input(side)), self._value(link.input(1 - side))
            self.values[value] = self._copula.pair_toward(link, side).conditional(own, given)
        return self.values[value]


def weigh_tree_grid(
    copula: "Cascade", row: Entry, hidden: Tensor, dropped: Tensor, shift: Tensor
) -> tuple[Tensor, Point, list[Tensor]]:
    """Sum over `tree_grid` from the leaves to the roots.

    Returns the log ratio, the grid and, for each variable, the log weights of its values given
    all below it. Those have a last axis but one for its parent's value.
    """
    (fractions, log_weights), row = tree_grid(shift), row.map(lambda x: x[..., None])
    points = Point.where(hidden[..., None], row.interval.at(fractions), row.point)
    skipped = copula.wiring.involving(dropped)
    tables = copula.log_tables(points, skipped)
    copula = copula.map_parameters(lambda x, _: _spread(x))

    total = as_float(0)
    beliefs = [log_weights[..., j, None, :] for j in range(copula.n)]
    for j, link in reversed(copula.wiring.descent):
        if link is None:
            total += log_sum(beliefs[j])[..., 0]
            continue
        side, parent = link.ends.index(j), sum(link.ends) - j
        table = tables[link] if side else tables[link].mT
        if can_hold(mask := hidden[..., j] & ~skipped[..., copula.wiring.numbers[link]]):
            # Each row of the table is rescaled to the mass that it should have.
            interval = row.interval.map(itemgetter(np.s_[..., j, :]))
            given = points.map(itemgetter(np.s_[..., parent, :]))
            exact = copula.pair_toward(link, side).conditional_interval(interval, given).log_width
            excess = log_sum(table + log_weights[..., j, None, :]) - exact + interval.log_width
            table -= pt.switch(mask[..., None], excess, 0.0)[..., None]
        beliefs[j] += table
        beliefs[parent] += log_sum(beliefs[j])[..., None, :]
    return total, points, beliefs
