"""Helpers for copulas that treat all the columns of a row at once."""

from collections.abc import Sequence

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.data import Array
from pymc_copula_pc.families.entries import Entry, can_hold
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.numerics.callback import Callback, Sampler
from pymc_copula_pc.numerics.tensors import Tensor


def side_by_side(*columns: Tensor) -> Tensor:
    return pt.stack(pt.broadcast_arrays(*columns), axis=-1)


def stack_entries(entries: Sequence[Entry]) -> Entry:
    """One entry whose last axis runs over variables, and whose gaps have the interval (0, 1)."""
    is_point, is_interval, is_missing = (
        side_by_side(*(getattr(entry, mask) for entry in entries))
        for mask in ("is_point", "is_interval", "is_missing")
    )
    interval = Interval.combine(side_by_side, *(entry.interval for entry in entries))
    return Entry(
        Point.stack([entry.point for entry in entries]),
        Interval.where(is_interval, interval, Interval.whole()),
        is_point,
        is_interval,
        is_missing,
    )


def count_incomplete(entries: Sequence[Entry]) -> int:
    """The number of columns that may hold an interval or a gap."""
    return sum(can_hold(entry.is_interval | entry.is_missing) for entry in entries)


def draw_with(sampler: Sampler, stream: Stream, n: int, inputs: Sequence[Tensor] = ()) -> Point:
    """Rows of n variables from a `Callback` whose sampler returns their log odds."""
    return Point.from_logit(Callback(sampler)(stream.uniform(n).u, *inputs))


def pick(rng: np.random.Generator, log_weights: Array) -> np.ndarray:
    """An index along the last axis, in proportion to its weight."""
    totals = np.exp(log_weights - log_weights.max(axis=-1, keepdims=True)).cumsum(axis=-1)
    return (totals <= rng.random(totals[..., -1:].shape) * totals[..., -1:]).sum(axis=-1)
