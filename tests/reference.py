"""Textbook formulas in mpmath, and small tools that the tests share."""

from functools import cache

import mpmath as mp
import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.numerics.evaluate import evaluate

FIVE_ROWS = [[0.1, 0.2], [0.35, 0.3], [0.5, 0.7], [0.8, 0.6], [0.9, 0.95]]


def frank_cdf(u, v, d):
    # Multiplied out, so that a few hundred digits serve any δ.
    top = mp.exp(-d * u) + mp.exp(-d * v) - mp.exp(-d * (u + v)) - mp.exp(-d)
    return -mp.log(top / -mp.expm1(-d)) / d


def clayton_cdf(u, v, d):
    return (u**-d + v**-d - 1) ** (-1 / d)


def gumbel_cdf(u, v, d):
    return mp.exp(-(((-mp.log(u)) ** d + (-mp.log(v)) ** d) ** (1 / d)))


def joe_cdf(u, v, d):
    p, q = (1 - u) ** d, (1 - v) ** d
    return 1 - (p + q - p * q) ** (1 / d)


CDFS = {"Frank": frank_cdf, "Clayton": clayton_cdf, "Gumbel": gumbel_cdf, "Joe": joe_cdf}


def normal_quantile(u):
    return -normal_quantile(1 - u) if u > 0.5 else _lower_quantile(u)


@cache
def _lower_quantile(u):
    z = -mp.sqrt(-2 * mp.log(2 * u))
    for _ in range(14):
        z -= (mp.log(mp.ncdf(z)) - mp.log(u)) * mp.ncdf(z) / mp.npdf(z)
    return z


def gaussian_log_pdf(u, v, r):
    x, y = normal_quantile(u), normal_quantile(v)
    return -mp.log(1 - r * r) / 2 - (r * r * (x * x + y * y) - 2 * r * x * y) / (2 * (1 - r * r))


def frank_log_pdf(u, v, d):
    bottom = mp.exp(-d * u) + mp.exp(-d * v) - mp.exp(-d * (u + v)) - mp.exp(-d)
    return mp.log(-d * mp.expm1(-d)) - d * (u + v) - mp.log(bottom**2)


def clayton_log_pdf(u, v, d):
    return mp.log(1 + d) - (1 + d) * mp.log(u * v) - (2 + 1 / d) * mp.log(u**-d + v**-d - 1)


def gumbel_log_pdf(u, v, d):
    x, y = -mp.log(u), -mp.log(v)
    s = x**d + y**d
    a = s ** (1 / d)
    return x + y - a + (d - 1) * mp.log(x * y) + (1 / d - 2) * mp.log(s) + mp.log(a + d - 1)


def joe_log_pdf(u, v, d):
    p, q = (1 - u) ** d, (1 - v) ** d
    s = p + q - p * q
    return (1 / d - 2) * mp.log(s) + (d - 1) * mp.log((1 - u) * (1 - v)) + mp.log(d - 1 + s)


LOG_PDFS = {
    "Gaussian": gaussian_log_pdf,
    "Frank": frank_log_pdf,
    "Clayton": clayton_log_pdf,
    "Gumbel": gumbel_log_pdf,
    "Joe": joe_log_pdf,
}


def frank_kl(d):
    d = abs(d)
    debye = mp.pi**2 / 6 + d * mp.log(-mp.expm1(-d)) - mp.polylog(2, mp.exp(-d)).real
    return mp.log(d / -mp.expm1(-d)) - 2 * (1 - debye / d)


def gumbel_kl(d):
    return -1 + 1 / d + mp.euler + mp.log(d - 1) + mp.exp(d - 1) * mp.e1(d - 1) / d


KLS = {
    "Gaussian": lambda r: -mp.log(1 - r * r) / 2,
    "Frank": frank_kl,
    "Clayton": lambda d: mp.log(1 + d) - d / (1 + d),
    "Gumbel": gumbel_kl,
}


def slope(function, x, scale=1):
    """A central difference, at the working precision."""
    step = scale * mp.mpf(10) ** (-mp.mp.dps // 4)
    return (function(x + step) - function(x - step)) / (2 * step)


def pc_log_pdf(kl, value, theta=None, theta0=None, sides=2):
    def distance(x):
        return mp.sqrt(2 * kl(x))

    s = distance(value)
    if theta is None:
        x = theta0 * s
        density = theta0 * ((1 + x) * mp.exp(x) * mp.e1(x) - 1)
    else:
        density = theta * mp.exp(-theta * s)
    return mp.log(density * abs(slope(distance, value, max(1, abs(value)))) / sides)


def assert_close(got, want, tolerance=1e-9):
    """Absolute up to 1 and relative beyond."""
    got, want = np.broadcast_arrays(np.asarray(got, dtype=float), np.asarray(want, dtype=float))
    error = abs(got - want) / np.maximum(1, abs(want))
    worst = np.unravel_index(np.argmax(np.where(np.isnan(error), np.inf, error)), error.shape)
    assert error[worst] <= tolerance, f"{got[worst]!r} is not {want[worst]!r} at {worst}"


def tensor(x):
    return pt.as_tensor(np.asarray(x, dtype=float))


def point(u):
    return Point.from_uniform(tensor(u))


def sample(dist, seed=0):
    """Seeded draws, without compiling."""
    dist.owner.inputs[0].set_value(np.random.default_rng(seed))
    return evaluate(dist)
