"""The jobs: their simulated data, true parameters and lengths of run.

Whatever a peer can compute from the data alone is computed here, outside its clock.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special, stats

BUILD = Path(os.environ.get("BENCH_BUILD", Path(__file__).parents[2] / "build")).resolve()
LIMIT = 5.0
SERIES_TERMS = 20

Data = dict[str, Any]


class Effort(NamedTuple):
    seeds: int
    chains: int
    tune: int
    draws: int


@dataclass(frozen=True)
class Job:
    """The first entry of ``truth`` is the dependence parameter, at ``index`` if it is a matrix."""

    name: str
    title: str
    simulate: Callable[..., Data]
    truth: Data
    effort: Effort
    index: tuple[int, ...] = ()

    def data(self, rows: int) -> Data:
        return {"n": rows, **self.simulate(np.random.default_rng(rows), rows, **self.truth)}

    def dependence(self, draws: Data) -> np.ndarray:
        return draws[next(iter(self.truth))][..., *self.index]


def _empty(rng, n, x):
    return {}


def _gaussian(rng, n, rho):
    return _ten(rng, n, np.linalg.cholesky([[1, rho], [rho, 1]]))


def _ten(rng, n, chol):
    z = rng.normal(size=(n, len(chol))) @ chol.T
    return {"z": z, "u": special.ndtr(z)}


def _frank(rng, n, delta):
    u, p = rng.uniform(size=(2, n))
    v = -np.log1p(p * np.expm1(-delta) / (p + (1 - p) * np.exp(-delta * u))) / delta
    return {"u": np.column_stack([u, v])}


def _student(rng, n, rho, excess):
    """PyMC and NumPyro cannot differentiate the t quantile in ν, so all the peers get a table.

    It is each value's Chebyshev series in 1 / ν, for ν above 2.
    """
    nu = 2 + excess
    u = special.stdtr(nu, _gaussian(rng, n, rho)["z"] / np.sqrt(rng.chisquare(nu, (n, 1)) / nu))
    nodes = chebyshev.chebpts1(SERIES_TERMS)
    quantiles = special.stdtrit(4 / (nodes + 1), u.T[..., None])
    series = quantiles @ np.linalg.inv(chebyshev.chebvander(nodes, SERIES_TERMS - 1)).T
    return {"u": u, "series": series, "terms": SERIES_TERMS}


def _margins(rng, n, rho, alpha, rate, mu, sigma):
    z1, z2 = _gaussian(rng, n, rho)["z"].T
    first = special.gammaincinv(alpha, special.ndtr(z1)) / rate
    return {"y": np.column_stack([first, np.exp(mu + sigma * z2)])}


def _censored(rng, n, excess, a, b, sigma):
    # Gumbel's copula splits a mixture of two gamma variables at a uniform point.
    power, share = 1 / (1 + excess), rng.uniform(size=n)
    radius = rng.gamma(1 + (rng.uniform(size=(n, 1)) < power))
    u = np.exp(-radius * np.column_stack([share, 1 - share]) ** power)
    x = rng.normal(size=n)
    y = np.exp(a + b * x[:, None] + sigma * special.ndtri(u))
    y[:, 0] = np.minimum(y[:, 0], LIMIT)
    order = np.argsort(y[:, 0] == LIMIT, kind="stable")
    return {"x": x[order], "y": y[order], "exact": int(np.sum(y[:, 0] < LIMIT))}


def _counts(rng, n, delta, a, b):
    x = rng.normal(size=n)
    return {"x": x, "y": stats.poisson.ppf(_frank(rng, n, delta)["u"], np.exp(a + b * x[:, None]))}


_LONG = Effort(seeds=5, chains=4, tune=500, draws=1000)
_SHORT = Effort(seeds=3, chains=1, tune=300, draws=500)
_LINES = {"a": np.array([0.5, 1.0]), "b": np.array([0.4, -0.3])}
_MARGINS = {"rho": 0.6, "alpha": 3.0, "rate": 2.0, "mu": 0.5, "sigma": 0.8}
_CENSORED = {"excess": 0.8, **_LINES, "sigma": np.array([1.0, 0.7])}
_CHOL = np.linalg.cholesky(0.6 ** abs(np.arange(10) - np.arange(10)[:, None]))

JOBS = {
    job.name: job
    for job in [
        Job("empty", "Empty model", _empty, {"x": 0.1}, _LONG),
        Job("gaussian", "Gaussian", _gaussian, {"rho": 0.6}, _LONG),
        Job("frank", "Frank", _frank, {"delta": 4.0}, _LONG._replace(chains=2)),
        Job("student", "Student, ν sampled", _student, {"rho": 0.6, "excess": 3.0}, _SHORT),
        Job("margins", "Gamma and LogNormal margins", _margins, _MARGINS, _SHORT),
        Job("censored", "Censored Gumbel regression", _censored, _CENSORED, _SHORT),
        Job("counts", "Two count regressions", _counts, {"delta": 4.0, **_LINES}, _SHORT),
        Job("ten", "Gaussian of 10 variables", _ten, {"chol": _CHOL}, _SHORT, index=(1, 0)),
    ]
}
