"""The jobs in hand-written PyMC 6: textbook formulas, with constant terms dropped."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import special

from benchmarks.peers.jobs import SERIES_TERMS


def empty(data):
    pm.Normal("x")


def gaussian(data):
    z1, z2 = data["z"].T.copy()
    rho = pm.Uniform("rho", -1, 1)
    pm.Normal("z2", rho * z1, pt.sqrt(1 - rho**2), observed=z2)


def frank(data):
    u, v = data["u"].T.copy()
    delta = pm.Normal("delta", 0, 10)
    whole = pt.expm1(-delta)
    root = whole + pt.expm1(-delta * u) * pt.expm1(-delta * v)
    pm.Potential("copula", pt.log(-delta * whole) - delta * (u + v) - pt.log(root**2))


def student(data):
    rho, nu = pm.Uniform("rho", -1, 1), 2 + pm.Gamma("excess", 2, 0.1)
    basis = pt.cos(np.arange(SERIES_TERMS) * pt.arccos(4 / nu - 1))
    x1, x2 = (pt.dot(series, basis) for series in data["series"])
    rest = 1 - rho**2
    scale = pt.gammaln(nu / 2 + 1) + pt.gammaln(nu / 2) - 2 * pt.gammaln((nu + 1) / 2)
    joint = (nu / 2 + 1) * pt.log1p((x1**2 + x2**2 - 2 * rho * x1 * x2) / (nu * rest))
    apart = (nu + 1) / 2 * (pt.log1p(x1**2 / nu) + pt.log1p(x2**2 / nu))
    pm.Potential("copula", scale - pt.log(rest) / 2 - joint + apart)


def margins(data):
    y1, y2 = data["y"].T.copy()
    rho = pm.Uniform("rho", -1, 1)
    alpha, rate = pm.LogNormal("alpha", 0, 1), pm.LogNormal("rate", 0, 1)
    mu, sigma = pm.Normal("mu", 0, 2), pm.LogNormal("sigma", 0, 1)
    z1 = pm.math.probit(pt.gammainc(alpha, rate * y1))
    pm.Gamma("y1", alpha, rate, observed=y1)
    pm.Normal("log_y2", mu + sigma * rho * z1, sigma * pt.sqrt(1 - rho**2), observed=np.log(y2))


def censored(data):
    excess = pm.Exponential("excess", 1)
    a, b = pm.Normal("a", 0, 2, shape=2), pm.Normal("b", 0, 2, shape=2)
    sigma, delta = pm.LogNormal("sigma", 0, 1, shape=2), 1 + excess
    for name, rows in [("exact", slice(data["exact"])), ("over", slice(data["exact"], None))]:
        x, log_y = data["x"][rows], np.log(data["y"][rows]).T.copy()
        z1, z2 = ((log_y[j] - a[j] - b[j] * x) / sigma[j] for j in range(2))
        s, t = (-pt.log(pm.math.invprobit(z)) for z in (z1, z2))
        log_s, log_t = pt.log(s), pt.log(t)
        log_w = pt.log(pt.exp(delta * log_s) + pt.exp(delta * log_t)) / delta
        w = pt.exp(log_w)
        log_h = t - w + excess * (log_t - log_w)
        if name == "exact":
            copula = log_h + s + excess * log_s - delta * log_w + pt.log(w + excess)
            first = copula - z1**2 / 2 - pt.log(sigma[0])
        else:
            first = pt.log1mexp(log_h)
        pm.Potential(name, first - z2**2 / 2 - pt.log(sigma[1]))


def counts(data):
    delta = pm.Normal("delta", 0, 10)
    a, b = pm.Normal("a", 0, 2, shape=2), pm.Normal("b", 0, 2, shape=2)
    ends = []
    for j, y in enumerate(data["y"].T.copy()):
        eta = a[j] + b[j] * data["x"]
        mu = pt.exp(eta)
        cdf, mass = pt.gammaincc(y + 1, mu), pt.exp(y * eta - mu - special.gammaln(y + 1))
        ends.append((pt.expm1(-delta * cdf), pt.expm1(-delta * (cdf - mass))))
    (high1, low1), (high2, low2) = ends
    whole = pt.expm1(-delta)
    same = (whole + high1 * high2) * (whole + low1 * low2)
    mixed = (whole + high1 * low2) * (whole + low1 * high2)
    pm.Potential("boxes", pt.log(pt.log(same / mixed) / -delta))


def ten(data):
    pm.MvNormal("z", np.zeros(10), chol=pm.LKJCorr("chol", n=10, eta=2), observed=data["z"])
