"""Margins and a copula together: the likelihood of a row, and its draws."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.families.base import Copula
from pymc_copula_pc.families.elliptical import MAX_INTERVALS
from pymc_copula_pc.families.entries import Entry, can_hold
from pymc_copula_pc.families.rows import Take, on_rows
from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.margins.base import Margin, Observation, choose, is_possible, select
from pymc_copula_pc.numerics.evaluate import evaluate, is_constant
from pymc_copula_pc.numerics.markers import with_derivatives
from pymc_copula_pc.numerics.tensors import Tensor

# The least width, on the logit scale, across which a copula takes differences. They lose
# 1e-16 / width, and a mean density over this width is within 1e-11 of that over any less.
_NARROW = 1e-5


class Repeats(NamedTuple):
    """The distinct rows of a table, the place of each row among them, and how often they occur."""

    rows: np.ndarray
    places: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True, eq=False)
class Columns:
    """A copula, a margin for each of its variables, and their labels."""

    copula: Copula
    margins: tuple[Margin, ...]
    labels: tuple[Hashable, ...]

    def parameters(self) -> list[tuple[Tensor, int]]:
        own = [x for margin in self.margins for x in margin.parameters()]
        return [*self.copula.parameters(), *own]

    def map_parameters(self, function: Callable[[Tensor, int], Tensor]) -> "Columns":
        copula = self.copula.map_parameters(function)
        margins = tuple(margin.map_parameters(function) for margin in self.margins)
        return Columns(copula, margins, self.labels)

    def with_parameters(self, values: Sequence[Tensor]) -> "Columns":
        remaining = iter(values)
        return self.map_parameters(lambda *_: next(remaining))

    def repeats_in(self, rows: Tensor) -> Repeats | None:
        """Fixed counts with no covariates have few distinct rows, which are all that matter."""
        batches = (x.broadcastable[: x.ndim - core] for x, core in self.parameters())
        if not (
            all(margin.is_discrete and not margin.is_opaque() for margin in self.margins)
            # With more columns a row may be refused, by its number.
            and len(self.margins) <= MAX_INTERVALS
            and all(batch[-1] for batch in batches if batch)
            and rows.ndim == 2
            and is_constant(rows)
        ):
            return None
        table = np.ascontiguousarray(evaluate(rows))
        # As bytes, so that one gap equals another.
        keys = table.view(f"V{table.itemsize * len(self.margins)}").ravel()
        _, first, places, counts = np.unique(keys, True, True, True)
        return Repeats(table[first], places, counts) if 1 < len(first) < 0.8 * len(table) else None

    def observe(self, rows: Tensor) -> tuple[list[Entry], Tensor]:
        """What the copula sees of each column, and each row's log likelihood under independence."""
        seen = [observe_column(margin, rows[..., j]) for j, margin in enumerate(self.margins)]
        return [entry for entry, _ in seen], pt.add(*(own for _, own in seen))

    def log_likelihood(self, rows: Tensor) -> Tensor:
        """Gaps, which are NaN, are integrated out."""
        entries, own = self.observe(rows)
        if (mask := _rows_to_set_apart(self.margins, entries)) is not None:

            def part(take: Take) -> Tensor:
                return self.map_parameters(take).log_likelihood(take(rows, 1))

            return on_rows(mask, part) + on_rows(~mask, part)
        total = own + self.copula.log_ratio(entries)
        # The copula's term has no meaning, and may be NaN, where a margin rules the row out.
        guarded = pt.switch(is_possible(own) & is_possible(total), total, -np.inf)
        # A gradient that had to wait for that switch could not share a loop with the value.
        return pt.second(rows[..., 0], with_derivatives(guarded, [total], _unit_slope))

    def quantiles(self, points: Point) -> Tensor:
        """From the unit cube to rows."""
        columns = [margin.quantile(points.column(j)) for j, margin in enumerate(self.margins)]
        return pt.stack(pt.broadcast_arrays(*columns), axis=-1)


def _rows_to_set_apart(margins: Sequence[Margin], entries: Sequence[Entry]) -> Tensor | None:
    """Those of a pair that hold an interval, if they are fixed and there are others.

    Each set then goes from its margins to its gradient in one pass, with no work for the other.
    """
    if len(margins) > 2 or any(margin.is_opaque() for margin in margins):
        return None
    mask = entries[0].is_interval | entries[1].is_interval
    is_mixed = mask.ndim == 1 and is_constant(mask) and can_hold(mask) and can_hold(~mask)
    return mask if is_mixed else None


def _unit_slope(guarded: Tensor, total: Tensor) -> list[float]:
    return [1.0]


def observe_column(margin: Margin, x: Tensor) -> tuple[Entry, Tensor]:
    """A column's entry and its own log likelihood, which is 0 at a gap."""
    is_missing = pt.isnan(x)
    seen = margin.observe(select(is_missing, 1.0 if margin.is_discrete else 0.5, x))
    is_point, is_interval = ~(seen.is_atom | is_missing), seen.is_atom & ~is_missing
    interval = Interval.whole()
    if can_hold(seen.is_atom):
        interval = Interval(seen.lower, seen.upper, seen.log_likelihood)
        interval = _widened(seen) if margin.has_slivers else interval
        if can_hold(~is_interval):
            interval = Interval.where(is_interval, interval, Interval.whole())
    # A kind that a margin never gives is ruled out even when the data may change.
    is_point = is_point if can_hold(~seen.is_atom) else ~seen.is_atom
    is_interval = is_interval if can_hold(seen.is_atom) else seen.is_atom
    point = choose(is_point, seen.upper, Point.half())
    entry = Entry(point, interval, is_point, is_interval, is_missing)
    return entry, select(is_missing, 0.0, seen.log_likelihood)


def _widened(seen: Observation) -> Interval:
    """An atom's interval, grown about its middle if rounding would swallow it."""
    lower, upper = seen.lower, seen.upper
    narrow = upper.logit - lower.logit < _NARROW
    middle = (lower.logit + upper.logit) / 2
    start, end = Point.from_logit(middle - _NARROW / 2), Point.from_logit(middle + _NARROW / 2)
    log_width = start.log_sf + end.log_cdf + np.log(-np.expm1(-_NARROW))
    own = Interval(lower, upper, seen.log_likelihood)
    return Interval.where(narrow, Interval(start, end, log_width), own)
