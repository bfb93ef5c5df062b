"""Gaussian copulas by linear algebra, against which vines and trees are checked.

A row lists normal scores: a number, a pair for an interval, or None for a gap.
"""

import numpy as np
import pymc as pm
import pytensor
from scipy import stats

from pymc_copula_pc.distributions.copula import copula_of
from pymc_copula_pc.distributions.elliptical import GaussianCopula
from pymc_copula_pc.distributions.vine import VineCopula
from pymc_copula_pc.families.entries import Entry
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.numerics.evaluate import evaluate
from pymc_copula_pc.numerics.tensors import as_float


def logp(dist, value):
    return evaluate(pm.logp(dist, value))


def seeded(dist):
    dist.owner.inputs[0].set_value(np.random.default_rng(0))
    return evaluate(dist)


def gaussian_vine(vine, rho):
    """A D-vine with partial correlations rho / t in tree t, and its correlation matrix."""
    n = len(vine.variables)
    corr = np.eye(n)
    for t in range(1, n):
        for a in range(n - t):
            ends, given = [a, a + t], range(a + 1, a + t)
            cross = corr[np.ix_(given, ends)]
            explained = cross.T @ np.linalg.solve(corr[np.ix_(given, given)], cross)
            scale = np.sqrt(np.prod(1 - np.diag(explained)))
            corr[ends, ends[::-1]] = explained[0, 1] + scale * rho / t * (t <= len(vine.trees))
    pairs = [[GaussianCopula.dist(rho / t)] * len(tree) for t, tree in enumerate(vine.trees, 1)]
    return VineCopula.dist(vine, pairs), corr


def entries_of(row):
    def point(z):
        ends = {-np.inf: Point.zero(), np.inf: Point.one()}
        return ends.get(z) or Point.from_score(as_float(z))

    def read(x):
        return Interval.between(*map(point, x)) if isinstance(x, tuple) else point(x)

    return [Entry.of(None if x is None else read(x)) for x in row]


def conditional_law(corr, row, wanted=None):
    """The mean and covariance of the gaps, or of other columns, given the points."""
    known = [j for j, x in enumerate(row) if isinstance(x, float)]
    wanted = [j for j, x in enumerate(row) if x is None] if wanted is None else wanted
    slope = np.linalg.solve(corr[np.ix_(known, known)], corr[np.ix_(known, wanted)]).T
    cov = corr[np.ix_(wanted, wanted)] - slope @ corr[np.ix_(known, wanted)]
    return slope @ [row[j] for j in known], cov


def gaussian_log_ratio(corr, row):
    known = [j for j, x in enumerate(row) if isinstance(x, float)]
    boxed = [j for j, x in enumerate(row) if isinstance(x, tuple)]
    z, total = [row[j] for j in known], 0.0
    if known:
        total += stats.multivariate_normal(cov=corr[np.ix_(known, known)]).logpdf(z)
    if boxed:
        lower, upper = np.transpose([row[j] for j in boxed])
        law = stats.multivariate_normal(*conditional_law(corr, row, boxed), seed=0)
        total += np.log(law.cdf(upper, lower_limit=lower))
        total -= np.log(stats.norm.cdf(upper) - stats.norm.cdf(lower)).sum()
    return total - stats.norm.logpdf(z).sum()


def conditional_draws(dist, row, size):
    """The normal scores of a row's gaps."""
    stream = Stream(pytensor.shared(np.random.default_rng(0)), (size,))
    z = evaluate(copula_of(dist).draw_missing(entries_of(row), stream).score)
    return z[:, [x is None for x in row]]
