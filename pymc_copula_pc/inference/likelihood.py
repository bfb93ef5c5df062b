"""The log likelihood of a copula's one free parameter, for many data sets, on NumPy."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.data import Array
from pymc_copula_pc.families.base import Copula
from pymc_copula_pc.families.domains import Domain
from pymc_copula_pc.families.entries import with_gaps
from pymc_copula_pc.families.unit import Point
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
    gaps, turned = bool(np.isnan(u).any()), bool(np.any(flips))
    prepare, finish = _programs(make, domain, u.shape[-1], len(fixed), gaps, turned)
    features = prepare(u, np.asarray(flips)[:, None], *(x[:, None] for x in fixed))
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
