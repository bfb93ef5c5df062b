"""The log likelihood of a copula's one free parameter, for many data sets, on NumPy."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.data import Array
from pymc_copula_pc.distributions.ties import has_wide_ties, tie_intervals
from pymc_copula_pc.families.base import Copula
from pymc_copula_pc.families.domains import Domain
from pymc_copula_pc.families.entries import Entry, with_gaps
from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.inference.quadrature import LogLikelihood
from pymc_copula_pc.numerics.evaluate import Program, in_two_stages

# Elements a step: few enough that NumPy's temporaries stay in the cache.
_BLOCK = 16_000


def log_likelihood_of(
    make: Callable[..., Copula], domain: Domain, u: Array, flips: Any, *fixed: Array
) -> LogLikelihood:
    """The function that `integrate` needs, for the copula ``make(value, n, *fixed)``.

    ``u`` has axes for data sets, rows and variables. ``flips`` says which variables to reflect
    in each data set, and ``fixed`` holds further parameters, with one value a data set. The
    first axis of each may have length 1.
    """
    if u.shape[-1] == 2 and has_wide_ties(u):
        ends = np.stack(tie_intervals(u), axis=-1)
        parts = [
            _bind(_tied_programs(make, domain, len(fixed), kinds), rows, flips, fixed)
            for kinds in product([False, True], repeat=2)
            if (rows := _distinct_rows(ends, kinds)).size
        ]
        return lambda owner, z: sum((part(owner, z) for part in parts), np.zeros(len(z)))
    gaps, turned = bool(np.isnan(u).any()), bool(np.any(flips))
    return _bind(_programs(make, domain, u.shape[-1], len(fixed), gaps, turned), u, flips, fixed)


def _distinct_rows(ends: Array, kinds: tuple[bool, ...]) -> Array:
    """Each data set's rows whose intervals are ``kinds``: four ends, and how often they occur."""
    found = []
    for own in ends:
        chosen = ((own[..., 1] > own[..., 0]) == kinds) & ~np.isnan(own[..., 0])
        found.append(np.unique(own[chosen.all(axis=-1)].reshape(-1, 4), axis=0, return_counts=True))
    # A data set with fewer of them is padded with a row that does not count.
    rows = np.tile([0.4, 0.6, 0.4, 0.6, 0], (len(ends), max(len(n) for _, n in found), 1))
    for padded, (distinct, counts) in zip(rows, found, strict=True):
        padded[: len(counts)] = np.column_stack([distinct, counts])
    return rows


def _bind(
    programs: tuple[Program, Program], rows: Array, flips: Any, fixed: Sequence[Array]
) -> LogLikelihood:
    prepare, finish = programs
    features = prepare(rows, np.asarray(flips)[:, None], *(x[:, None] for x in fixed))
    width = max(np.size(x) // len(x) if np.ndim(x) > 1 else 1 for x in features)
    block = max(1, _BLOCK // width)

    def log_likelihood(owner: Any, z: Array) -> Array:
        parts = []
        for start in range(0, len(z), block):
            rows = owner[start : start + block]
            if (rows == rows[0]).all():
                rows = slice(rows[0], rows[0] + 1)
            own = (x[rows] if np.ndim(x) > 1 and len(x) > 1 else x for x in features)
            parts += finish(z[start : start + block, None], *own)
        return np.concatenate(parts)

    return log_likelihood


@cache
def _programs(
    make: Callable[..., Copula], domain: Domain, n: int, n_fixed: int, gaps: bool, turned: bool
) -> tuple[Program, Program]:
    u = pt.tensor(dtype="float64", shape=(None, None, n))
    flips = pt.tensor(dtype="bool", shape=(None, 1, n))
    z, *fixed = (pt.dcol() for _ in range(1 + n_fixed))
    copula = make(domain.value(z), n, *fixed)
    points = Point.from_uniform(pt.switch(pt.isnan(u), 0.5, u) if gaps else u)
    if turned:
        points = Point.where(flips, points.flip(), points)

    if gaps:
        total = copula.log_ratio(with_gaps(points, pt.isnan(u), n)).sum(axis=1)
    elif (mean := copula.mean_log_density(points, lambda x: x.mean(1, keepdims=True))) is not None:
        total = mean[:, 0] * u.shape[1]
    else:
        total = copula.log_density(points).sum(axis=1)
    return in_two_stages([u, flips, *fixed], [z], total)


@cache
def _tied_programs(
    make: Callable[..., Copula], domain: Domain, n_fixed: int, kinds: tuple[bool, ...]
) -> tuple[Program, Program]:
    """As `_programs`, for the result of `_distinct_rows`."""
    rows = pt.tensor(dtype="float64", shape=(None, None, 5))
    flips = pt.tensor(dtype="bool", shape=(None, 1, 2))
    z, *fixed = (pt.dcol() for _ in range(1 + n_fixed))

    def entry(j: int) -> Entry:
        low, high = rows[..., 2 * j], rows[..., 2 * j + 1]
        lower = Point.where(low > 0, Point.from_uniform(low), Point.zero())
        if not kinds[j]:
            return Entry.of(Point.where(flips[..., j], lower.flip(), lower))
        upper = Point.where(high < 1, Point.from_uniform(high), Point.one())
        interval = Interval(lower, upper, pt.log(high - low))
        return Entry.of(Interval.where(flips[..., j], interval.flip(), interval))

    terms = make(domain.value(z), 2, *fixed).log_ratio([entry(0), entry(1)])
    total = pt.switch(rows[..., 4] > 0, rows[..., 4] * terms, 0.0).sum(axis=1)
    return in_two_stages([rows, flips, *fixed], [z], total)
