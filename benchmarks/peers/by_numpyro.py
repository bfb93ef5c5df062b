"""The jobs in hand-written NumPyro: textbook formulas, with constant terms dropped."""

import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammainc, gammaincc, gammaln, ndtr, ndtri
from numpyro import distributions as dist
from numpyro import factor, sample
from scipy import special

from benchmarks.peers.jobs import SERIES_TERMS


def empty(data):
    sample("x", dist.Normal())


def gaussian(data):
    z1, z2 = data["z"].T
    rho = sample("rho", dist.Uniform(-1, 1))
    sample("z2", dist.Normal(rho * z1, jnp.sqrt(1 - rho**2)), obs=z2)


def frank(data):
    u, v = data["u"].T
    delta = sample("delta", dist.Normal(0, 10))
    whole = jnp.expm1(-delta)
    root = whole + jnp.expm1(-delta * u) * jnp.expm1(-delta * v)
    factor("copula", jnp.log(-delta * whole) - delta * (u + v) - jnp.log(root**2))


def student(data):
    rho, nu = sample("rho", dist.Uniform(-1, 1)), 2 + sample("excess", dist.Gamma(2, 0.1))
    basis = jnp.cos(np.arange(SERIES_TERMS) * jnp.arccos(4 / nu - 1))
    x1, x2 = (jnp.dot(series, basis) for series in data["series"])
    rest = 1 - rho**2
    scale = gammaln(nu / 2 + 1) + gammaln(nu / 2) - 2 * gammaln((nu + 1) / 2)
    joint = (nu / 2 + 1) * jnp.log1p((x1**2 + x2**2 - 2 * rho * x1 * x2) / (nu * rest))
    apart = (nu + 1) / 2 * (jnp.log1p(x1**2 / nu) + jnp.log1p(x2**2 / nu))
    factor("copula", scale - jnp.log(rest) / 2 - joint + apart)


def margins(data):
    y1, y2 = data["y"].T
    rho = sample("rho", dist.Uniform(-1, 1))
    alpha, rate = sample("alpha", dist.LogNormal()), sample("rate", dist.LogNormal())
    mu, sigma = sample("mu", dist.Normal(0, 2)), sample("sigma", dist.LogNormal())
    z1 = ndtri(gammainc(alpha, rate * y1))
    sample("y1", dist.Gamma(alpha, rate), obs=y1)
    given = dist.Normal(mu + sigma * rho * z1, sigma * jnp.sqrt(1 - rho**2))
    sample("log_y2", given, obs=np.log(y2))


def _lines():
    return (sample(name, dist.Normal(0, 2).expand([2])) for name in "ab")


def censored(data):
    excess, (a, b) = sample("excess", dist.Exponential(1)), _lines()
    sigma, delta = sample("sigma", dist.LogNormal().expand([2])), 1 + excess
    for name, rows in [("exact", slice(data["exact"])), ("over", slice(data["exact"], None))]:
        x, log_y = data["x"][rows], np.log(data["y"][rows]).T
        z1, z2 = ((log_y[j] - a[j] - b[j] * x) / sigma[j] for j in range(2))
        s, t = (-jnp.log(ndtr(z)) for z in (z1, z2))
        log_s, log_t = jnp.log(s), jnp.log(t)
        log_w = jnp.log(jnp.exp(delta * log_s) + jnp.exp(delta * log_t)) / delta
        w = jnp.exp(log_w)
        log_h = t - w + excess * (log_t - log_w)
        if name == "exact":
            copula = log_h + s + excess * log_s - delta * log_w + jnp.log(w + excess)
            first = copula - z1**2 / 2 - jnp.log(sigma[0])
        else:
            first = jnp.log(-jnp.expm1(log_h))
        factor(name, first - z2**2 / 2 - jnp.log(sigma[1]))


def counts(data):
    delta, (a, b) = sample("delta", dist.Normal(0, 10)), _lines()
    ends = []
    for j, y in enumerate(data["y"].T):
        eta = a[j] + b[j] * data["x"]
        mu = jnp.exp(eta)
        cdf, mass = gammaincc(y + 1, mu), jnp.exp(y * eta - mu - special.gammaln(y + 1))
        ends.append((jnp.expm1(-delta * cdf), jnp.expm1(-delta * (cdf - mass))))
    (high1, low1), (high2, low2) = ends
    whole = jnp.expm1(-delta)
    same = (whole + high1 * high2) * (whole + low1 * low2)
    mixed = (whole + high1 * low2) * (whole + low1 * high2)
    factor("boxes", jnp.log(jnp.log(same / mixed) / -delta))


def ten(data):
    chol = sample("chol", dist.LKJCholesky(10, 2.0))
    sample("z", dist.MultivariateNormal(scale_tril=chol), obs=data["z"])
