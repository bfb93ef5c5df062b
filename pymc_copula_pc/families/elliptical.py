"""Gaps, counts and censored values under an elliptical copula of many variables."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.raise_op import CheckAndRaise

from pymc_copula_pc.families.base import Copula
from pymc_copula_pc.families.entries import Entry, can_hold
from pymc_copula_pc.families.regression import Block, Regression
from pymc_copula_pc.families.rows import Take, on_rows
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.numerics.evaluate import evaluate, is_constant
from pymc_copula_pc.numerics.folding import is_data
from pymc_copula_pc.numerics.lattice import Particles
from pymc_copula_pc.numerics.matrices import apply
from pymc_copula_pc.numerics.tensors import Tensor, as_float

MAX_INTERVALS = 10
# The score of an end at 0 or 1.
_EDGE = np.float64(1e50)
# A draw inside several intervals is chosen from this many weighted ones.
_PARTICLES = 64


class Given(ABC):
    """The law of a row given its points. Last axes run over variables, or a `Block`'s places."""

    @abstractmethod
    def map(self, take: Take) -> "Given":
        """The same on some of the rows."""

    @abstractmethod
    def standardise(self, scores: Tensor, block: Block) -> Tensor:
        """The standard values of the block's variables at these normal scores."""

    @abstractmethod
    def scores(self, values: Tensor, block: Block) -> Tensor:
        """The normal scores of the block's variables at a particle's coordinates."""

    @abstractmethod
    def log_box(self, ends: Tensor, corr: Tensor, k: int) -> Tensor:
        """The log probability between the standard values ``ends[0]`` and ``ends[1]``."""

    @abstractmethod
    def scatter(self, ends: Tensor, corr: Tensor, k: int, uniforms: list[Tensor]) -> Particles:
        """As `lattice.scatter`, between standard values."""

    @abstractmethod
    def complete(self, residual: Tensor, stream: Stream) -> Point:
        """A draw of every variable, from a normal draw with the regression's covariance."""


class _Row(NamedTuple):
    """Entries side by side. Where a mask does not hold, its values are 0."""

    is_point: Tensor
    is_interval: Tensor
    score: Tensor
    low: Tensor
    high: Tensor
    log_width: Tensor

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> "_Row":
        def column(entry: Entry) -> list[Tensor]:
            score, ends = as_float(0), [as_float(0)] * 3
            if can_hold(entry.is_point):
                score = pt.switch(entry.is_point, entry.point.score, 0.0)
            if can_hold(entry.is_interval):
                span = entry.interval
                ends = [span.lower.score, span.upper.score, span.log_width]
                ends = [pt.switch(entry.is_interval, x, 0.0) for x in ends]
            return [entry.is_point, entry.is_interval, score, *ends]

        parts = zip(*map(column, entries), strict=True)
        return cls(*(_side_by_side(part) for part in parts))

    def ends(self, given: Given, block: Block, ndim: int) -> Tensor:
        """The standard values of the intervals' ends. A spare place has the whole line."""
        pair = [
            pt.atleast_Nd(pt.switch(block.used, block.pick(end), edge), n=ndim)
            for end, edge in ((self.low, -_EDGE), (self.high, _EDGE))
        ]
        return given.standardise(pt.stack(pt.broadcast_arrays(*pair)), block)


def _side_by_side(columns: Sequence[Tensor]) -> Tensor:
    if all(map(is_constant, columns)):
        return pt.constant(np.stack(np.broadcast_arrays(*map(evaluate, columns)), axis=-1))
    return pt.stack(pt.broadcast_arrays(*columns), axis=-1)


@dataclass(frozen=True, eq=False)
class Elliptical(Copula):
    """A copula whose margins and conditionals follow from a correlation matrix."""

    @abstractmethod
    def matrix(self) -> Tensor:
        """The correlation matrix."""

    @abstractmethod
    def correlate(self, stream: Stream) -> Tensor:
        """Normal rows with that correlation matrix."""

    @abstractmethod
    def condition(self, scores: Tensor, known: Tensor, on: Regression) -> tuple[Tensor, Given]:
        """The log density of the known scores, and the law of the rest. Unknown scores are 0."""

    def log_ratio(self, entries: Sequence[Entry]) -> Tensor:
        row = _Row.of(entries)
        most = _most_intervals(entries, row.is_interval)
        complete = row.is_point.all(axis=-1)

        def dense(take: Take) -> Tensor:
            return self.map_parameters(take).log_density(Point.from_score(take(row.score, 1)))

        def general(take: Take) -> Tensor:
            return self.map_parameters(take)._log_ratio(_Row(*(take(x, 1) for x in row)), most)

        cases = [(complete, dense), (~complete, general)]
        if any(not can_hold(entry.is_point) for entry in entries):
            cases = [(pt.constant(np.True_), general)]
        total = sum((on_rows(mask, term) for mask, term in cases if can_hold(mask)), as_float(0))
        if most == MAX_INTERVALS and not is_constant(row.is_interval):
            fits = (row.is_interval.sum(axis=-1) <= MAX_INTERVALS).all()
            total = CheckAndRaise(ValueError, _too_many("a row has more"))(total, fits)
        return total

    def _log_ratio(self, row: _Row, most: int) -> Tensor:
        regression = Regression.on(self.matrix(), row.is_point, self.n)
        total, given = self.condition(row.score, row.is_point, regression)
        count = row.is_interval.sum(axis=-1)
        ndim = max(total.ndim + 1, *(x.ndim for x in row))

        def box(k: int, take: Take) -> Tensor:
            part, law = _Row(*(take(x, 1) for x in row)), given.map(take)
            block = Block.of(take(regression.covariance(), 2), part.is_interval, k)
            log_p = law.log_box(part.ends(law, block, ndim), block.corr, k)
            return log_p - part.log_width.sum(axis=-1)

        # One and two intervals are exact, so only rows with more share the lattice rule.
        groups: dict[int, Tensor] = {
            1: pt.eq(count, 1),
            2: pt.eq(count, 2),
            max(most, 3): count > 2,
        }
        for k, mask in groups.items():
            if k <= most and can_hold(mask):
                total += on_rows(mask, partial(box, k))
        return total

    def draw_missing(self, entries: Sequence[Entry], stream: Stream) -> Point:
        row = _Row.of(entries)
        scores, known = row.score, row.is_point | row.is_interval
        if most := _most_intervals(entries, row.is_interval):
            scores += self._draw_intervals(row, most, stream)
        regression = Regression.on(self.matrix(), known, self.n)
        _, given = self.condition(scores, known, regression)
        free = self.correlate(stream)
        return given.complete(free - regression.predict(regression.whiten(free * known)), stream)

    def _draw_intervals(self, row: _Row, k: int, stream: Stream) -> Tensor:
        """Scores inside the intervals given the points, by importance resampling."""
        regression = Regression.on(self.matrix(), row.is_point, self.n)
        total, given = self.condition(row.score, row.is_point, regression)
        block = Block.of(regression.covariance(), row.is_interval, k)
        ends = row.ends(given, block, max(total.ndim + 1, *(x.ndim for x in row)))
        uniforms = [stream.uniform(_PARTICLES).u for _ in range(k + 1)]
        particles = given.scatter(ends, block.corr, k, uniforms)
        race = particles.log_weight - pt.log(stream.exponential(_PARTICLES))
        winner = pt.eq(race.argmax(axis=-1, keepdims=True), np.arange(_PARTICLES))
        steps = [pt.switch(winner, x / particles.chi, 0.0).sum(axis=-1) for x in particles.steps]
        return block.put(given.scores(apply(particles.chol, pt.stack(steps, axis=-1)), block))


def _most_intervals(entries: Sequence[Entry], mask: Tensor) -> int:
    """The number of places that the graph needs for a row's intervals."""
    columns = sum(can_hold(entry.is_interval) for entry in entries)
    if not is_data(mask):
        return min(columns, MAX_INTERVALS)
    counts = np.atleast_1d(evaluate(mask).sum(axis=-1))
    if counts.max(initial=0) > MAX_INTERVALS:
        place = np.unravel_index(counts.argmax(), counts.shape)[-1]
        raise NotImplementedError(_too_many(f"row {place} has {counts.max()}"))
    return int(counts.max(initial=0)) if is_constant(mask) else min(columns, MAX_INTERVALS)


def _too_many(found: str) -> str:
    return (
        f"Gaussian and Student copulas take up to {MAX_INTERVALS} discrete or censored entries a "
        f"row, but {found}. Any number of continuous values and gaps is fine: leave some "
        "discrete variables out, or give continuous margins to those with many distinct values."
    )
