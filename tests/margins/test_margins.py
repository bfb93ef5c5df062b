"""Every margin against mpmath in both far tails, and against its own quantiles."""

import mpmath as mp
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pymc_extras.distributions import GenExtreme
from scipy import stats

from pymc_copula_pc.families.unit import LOG_ZERO, Point
from pymc_copula_pc.margins.reading import read_margin
from pymc_copula_pc.numerics.evaluate import Program, evaluate
from pymc_copula_pc.numerics.tensors import as_float


def gamma_cdf(a, x):
    return mp.gammainc(a, 0, x, regularized=True)


def beta_cdf(a, b, x):
    return mp.betainc(a, b, 0, x, regularized=True)


def student_cdf(x, nu):
    tail = beta_cdf(nu / 2, 0.5, nu / (nu + x * x)) / 2
    return tail if x < 0 else 1 - tail


def expit(x):
    return 1 / (1 + mp.exp(-x))


def poisson_cdf(k, mu):
    return sum(mp.exp(-mu) * mu**i / mp.factorial(i) for i in range(int(k) + 1))


def nb_cdf(k, mu, alpha):
    return beta_cdf(alpha, k + 1, alpha / (mu + alpha)) if k >= 0 else 0


def binomial_cdf(k, n, p):
    if k >= n:
        return 1
    return sum(mp.binomial(n, i) * p**i * (1 - p) ** (n - i) for i in range(int(k) + 1))


def inflated(cdf):
    return lambda k, psi, *args: 0 if k < 0 else 1 - psi + psi * cdf(k, *args)


def cut(cdf, lower, upper=None):
    def truncated(x, *args):
        first, last = cdf(lower, *args), 1 if upper is None else cdf(upper, *args)
        return (cdf(max(x, lower), *args) - first) / (last - first)

    return truncated


def lomax(scale):
    return pm.CustomDist.dist(
        scale,
        logp=lambda x, s: pt.switch(x < 0, -np.inf, pt.log(2 / s) - 3 * pt.log1p(x / s)),
        logcdf=lambda x, s: pt.switch(x < 0, -np.inf, pt.log1mexp(-2 * pt.log1p(x / s))),
    )


def two_logistics(gap):
    """A user's own mixture, whose functions are not elementwise."""

    def mixed(function):
        def log_mean(x, gap):
            parts = [function(pm.Logistic.dist(mu, 1), x) for mu in (0 * gap, gap)]
            return pt.logsumexp(pt.stack(parts, axis=-1), axis=-1) - np.log(2)

        return log_mean

    return pm.CustomDist.dist(gap, logp=mixed(pm.logp), logcdf=mixed(pm.logcdf))


# The distribution and its CDF as functions of the parameters, the parameters, and the values.
CONTINUOUS = {
    "Normal": (pm.Normal.dist, mp.ncdf, (1, 2), (-70, 0.3, 70)),
    "LogNormal": (
        pm.LogNormal.dist,
        lambda x, m, s: mp.ncdf(mp.log(x), m, s),
        (1, 2),
        (1e-30, 2, 1e30),
    ),
    "StudentT": (
        lambda nu, m, s: pm.StudentT.dist(nu, mu=m, sigma=s),
        lambda x, nu, m, s: student_cdf((x - m) / s, nu),
        (5, 1, 2),
        (-1e9, 0.3, 1e30),
    ),
    "Cauchy": (
        pm.Cauchy.dist,
        lambda x, m, s: 0.5 + mp.atan((x - m) / s) / mp.pi,
        (1, 2),
        (-1e20, 1e20),
    ),
    "Exponential": (pm.Exponential.dist, lambda x, r: 1 - mp.exp(-r * x), (3,), (1e-200, 0.3, 260)),
    "Gamma": (pm.Gamma.dist, lambda x, a, b: gamma_cdf(a, b * x), (2.5, 3), (1e-100, 0.7, 260)),
    "InverseGamma": (
        pm.InverseGamma.dist,
        lambda x, a, b: 1 - gamma_cdf(a, b / x),
        (2.5, 3),
        (0.01, 1e50),
    ),
    "Weibull": (
        pm.Weibull.dist,
        lambda x, a, b: 1 - mp.exp(-((x / b) ** a)),
        (1.5, 2),
        (1e-100, 1, 170),
    ),
    "Beta": (
        pm.Beta.dist,
        lambda x, a, b: beta_cdf(a, b, x),
        (2.5, 7),
        (1e-100, 0.3, 1 - 2.0**-40),
    ),
    "Pareto": (pm.Pareto.dist, lambda x, a, m: 1 - (m / x) ** a, (3, 2), (2 + 1e-12, 3, 1e100)),
    "Gumbel": (
        pm.Gumbel.dist,
        lambda x, m, s: mp.exp(-mp.exp((m - x) / s)),
        (1, 2),
        (-13, 1, 1600),
    ),
    "Logistic": (pm.Logistic.dist, lambda x, m, s: expit((x - m) / s), (1, 2), (-1600, 2, 1600)),
    "HalfNormal": (pm.HalfNormal.dist, lambda x, s: 2 * mp.ncdf(x / s) - 1, (2,), (1e-100, 1, 75)),
    "HalfCauchy": (
        pm.HalfCauchy.dist,
        lambda x, s: 2 * mp.atan(x / s) / mp.pi,
        (2,),
        (1e-50, 1e50),
    ),
    **{
        f"GenExtreme({xi})": (
            GenExtreme.dist,
            lambda x, m, s, xi: mp.exp(-((1 + xi * (x - m) / s) ** (-1 / xi))),
            (1, 2, xi),
            values,
        )
        for xi, values in [(0.2, (-6.5, 2, 1e40)), (-0.25, (-30, 2, 8.999)), (1e-12, (-9, 2, 500))]
    },
    "NormalMixture": (
        lambda m, s: pm.NormalMixture.dist([0.25, 0.75], pt.stack([-m, m]), s),
        lambda x, m, s: (mp.ncdf(x, -m, s) + 3 * mp.ncdf(x, m, s)) / 4,
        (3, 1),
        (-42, 0.5, 42),
    ),
    "Mixture": (
        lambda w, a: pm.Mixture.dist([w, 1 - w], [pm.Gamma.dist(a, 1), pm.Normal.dist()]),
        lambda x, w, a: w * gamma_cdf(a, max(x, 0)) + (1 - w) * mp.ncdf(x),
        (0.3, 2),
        (-39, 1, 700),
    ),
    "TruncatedNormal": (
        lambda m, s: pm.Truncated.dist(pm.Normal.dist(m, s), 20, None),
        cut(mp.ncdf, 20),
        (1, 2),
        (20 + 1e-11, 20.2, 70),
    ),
    "Truncated": (
        lambda a: pm.Truncated.dist(pm.Gamma.dist(a, 1), 1, 5),
        cut(lambda x, a: gamma_cdf(a, x), 1, 5),
        (2.5,),
        (1 + 1e-12, 2, 5 - 1e-12),
    ),
    "HurdleGamma": (
        pm.HurdleGamma.dist,
        inflated(lambda x, a, b: gamma_cdf(a, b * x)),
        (0.7, 2, 3),
        (0.5, 250),
    ),
    "HurdleLogNormal": (
        pm.HurdleLogNormal.dist,
        inflated(lambda x, m, s: mp.ncdf(mp.log(x), m, s)),
        (0.7, 1, 2),
        (0.5, 1e30),
    ),
    "Laplace": (
        pm.Laplace.dist,
        lambda x, m, b: mp.exp((x - m) / b) / 2 if x < m else 1 - mp.exp((m - x) / b) / 2,
        (1, 2),
        (-900, 2, 900),
    ),
    "CustomDist": (lomax, lambda x, s: 1 - (1 + x / s) ** -2, (3,), (1e-3, 2, 1e40)),
    "CustomDist(dist=)": (
        lambda m: pm.CustomDist.dist(
            m, dist=lambda m, size: pt.exp(pm.Logistic.dist(m, 1, size=size))
        ),
        lambda x, m: expit(mp.log(x) - m),
        (1,),
        (1e-30, 2, 1e30),
    ),
    "CustomDist(stacked)": (
        two_logistics,
        lambda x, g: (expit(x) + expit(x - g)) / 2,
        (3,),
        (-300, 1, 9),
    ),
}
DISCRETE = {
    "Bernoulli": (
        lambda s: pm.Bernoulli.dist(logit_p=s),
        lambda k, s: [0, expit(-s), 1][int(k) + 1],
        (50,),
        (0, 1),
    ),
    "Binomial": (
        lambda p: pm.Binomial.dist(400, p),
        lambda k, p: binomial_cdf(k, 400, p),
        (0.3,),
        (0, 1, 120, 399, 400),
    ),
    "Poisson": (pm.Poisson.dist, poisson_cdf, (1,), (0, 1, 20, 170)),
    "Poisson(800)": (pm.Poisson.dist, poisson_cdf, (800,), (0, 3, 799, 1500)),
    "Poisson(1e-30)": (pm.Poisson.dist, poisson_cdf, (1e-30,), (0, 1, 3)),
    "NegativeBinomial": (pm.NegativeBinomial.dist, nb_cdf, (4, 1.5), (0, 3, 4, 2000)),
    "NegativeBinomial(1e4)": (pm.NegativeBinomial.dist, nb_cdf, (40, 1e4), (0, 30, 300)),
    **{
        f"OrderedLogistic({eta})": (
            lambda eta, c: pm.OrderedLogistic.dist(eta, pt.stack([-c, 0.5, 2 * c])),
            lambda k, eta, c: [0, *(expit(x - eta) for x in (-c, 0.5, 2 * c)), 1][int(k) + 1],
            (eta, 1),
            (0, 1, 2, 3),
        )
        for eta in (-60, 0.2, 800)
    },
    "Categorical": (
        lambda p: pm.Categorical.dist(pt.stack([p, 0.5 - p, 0.5])),
        lambda k, p: [0, p, 0.5, 1][int(k) + 1],
        (0.1,),
        (0, 1, 2),
    ),
    "ZeroInflatedPoisson": (
        pm.ZeroInflatedPoisson.dist,
        inflated(poisson_cdf),
        (0.7, 50),
        (0, 1, 50, 400),
    ),
    "ZeroInflatedBinomial": (
        lambda psi, p: pm.ZeroInflatedBinomial.dist(psi, 60, p),
        inflated(lambda k, p: binomial_cdf(k, 60, p)),
        (0.7, 0.2),
        (0, 9, 60),
    ),
    "ZeroInflatedNegativeBinomial": (
        pm.ZeroInflatedNegativeBinomial.dist,
        inflated(nb_cdf),
        (0.7, 4, 1.5),
        (0, 2, 900),
    ),
    "HurdlePoisson": (
        pm.HurdlePoisson.dist,
        inflated(cut(poisson_cdf, 0)),
        (0.7, 2),
        (0, 1, 2, 150),
    ),
    "HurdleNegativeBinomial": (
        pm.HurdleNegativeBinomial.dist,
        inflated(cut(nb_cdf, 0)),
        (0.7, 4, 1.5),
        (0, 1, 900),
    ),
    "TruncatedPoisson": (
        lambda mu: pm.Truncated.dist(pm.Poisson.dist(mu), 30, 33),
        cut(poisson_cdf, 29, 33),
        (2,),
        (30, 31, 33),
    ),
    "CensoredPoisson": (
        lambda mu: pm.Censored.dist(pm.Poisson.dist(mu), 1, 40),
        lambda k, mu: 0 if k < 1 else 1 if k >= 40 else poisson_cdf(k, mu),
        (2,),
        (1, 2, 40),
    ),
    "PoissonMixture": (
        lambda mu: pm.Mixture.dist([0.5, 0.5], pm.Poisson.dist(pt.stack([1, mu]))),
        lambda k, mu: (poisson_cdf(k, mp.mpf(1)) + poisson_cdf(k, mu)) / 2,
        (90,),
        (0, 25, 300),
    ),
    "BetaBinomial": (
        lambda a, b: pm.BetaBinomial.dist(n=8, alpha=a, beta=b),
        lambda k, a, b: sum(
            mp.binomial(8, i) * mp.beta(i + a, 8 - i + b) / mp.beta(a, b) for i in range(int(k) + 1)
        ),
        (2, 3),
        (0, 3, 7),
    ),
    "Geometric": (pm.Geometric.dist, lambda k, p: 1 - (1 - p) ** k, (0.3,), (2, 900)),
}
CASES = CONTINUOUS | DISCRETE
# Enough for 1 − F to keep its digits at e⁻⁸⁰⁰.
DIGITS = 420


def build(name, symbolic=False):
    make, _, values, _ = CASES[name]
    params = [pt.dscalar() for _ in values] if symbolic else [as_float(v) for v in values]
    return read_margin(make(*params))[0], params


def log(x):
    return mp.log(x) if x > 0 else mp.mpf(LOG_ZERO)


@pytest.mark.parametrize("name", CASES)
def test_tails_likelihood_and_gradients(name):
    _, cdf, values, points = CASES[name]
    margin, params = build(name, symbolic=True)
    x = pt.dscalar()
    seen = margin.observe(x)
    logs = [seen.lower.log_cdf, seen.lower.log_sf, seen.upper.log_cdf, seen.upper.log_sf]
    logs = [*logs[0 if name in DISCRETE else 2 :], seen.log_likelihood]
    slopes = [pt.grad(y, params, disconnected_inputs="ignore") for y in logs]
    program = Program([x, *params], [*logs, *(slope for row in slopes for slope in row)])

    def exact(x, *args):
        upper = cdf(x, *args)
        if name in DISCRETE:
            lower = cdf(x - 1, *args)
            return [log(y) for y in (lower, 1 - lower, upper, 1 - upper, upper - lower)]
        h = abs(x) * mp.mpf("1e-40")
        return [log(upper), log(1 - upper), log((cdf(x + h, *args) - upper) / h)]

    for point in points:
        with mp.workdps(DIGITS):
            args = [mp.mpf(v) for v in (point, *values)]
            centre, columns = exact(*args), []
            for i in range(1, len(args)):
                h = args[i] * mp.mpf("1e-26")
                moved = exact(*args[:i], args[i] + h, *args[i + 1 :])
                columns.append([(b - a) / h for a, b in zip(centre, moved, strict=True)])
        actual = np.array(program(*map(np.float64, (point, *values))))
        found, expected = actual[: len(logs)], np.array(centre, dtype=float)
        np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-290, err_msg=f"at {point}")
        found, expected = actual[len(logs) :], np.array(columns, dtype=float).T.ravel()
        np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-12, err_msg=f"at {point}")


@pytest.mark.parametrize("alpha", [-30, -1.5, 0, 0.01, 4])
def test_skew_normal_tails(alpha):
    x, a = pt.dscalars("x", "a")
    point = read_margin(pm.SkewNormal.dist(alpha=a))[0].tails(x)
    programs = [Program([x, a], [y, *pt.grad(y, [x, a])]) for y in (point.log_cdf, point.log_sf)]
    for z in (-25.0, -1.2, 0.0, 0.02, 3.0):
        sign = 1 if z > 0 else -1
        with mp.workdps(25):
            height = 2 * mp.npdf(z) * mp.ncdf(alpha * z)
            scale = 1 / mp.mpf(1 + abs(alpha) + abs(z) * (1 + alpha**2 * (alpha * z < 0)))

            def shape(u, z=z, sign=sign, height=height):
                return 2 * mp.npdf(z + sign * u) * mp.ncdf(alpha * (z + sign * u)) / height

            tail = height * mp.quad(shape, [0, 8 * scale, 60 * scale, 60], method="gauss-legendre")
            by_alpha = mp.exp(-(mp.mpf(z) ** 2) * (1 + alpha**2) / 2) / (mp.pi * (1 + alpha**2))
            expected = [mp.log(tail), -sign * height / tail, sign * by_alpha / tail]
        actual = programs[z > 0](np.float64(z), np.float64(alpha))
        np.testing.assert_allclose(actual, np.array(expected, dtype=float), rtol=1e-9, atol=1e-290)


@pytest.mark.parametrize("name", CASES)
def test_quantiles_invert_the_tails(name):
    margin, _ = build(name)
    logit = np.linspace(-12, 12, 40)
    x = evaluate(margin.quantile(Point.from_logit(as_float(logit))))
    seen = margin.observe(as_float(x))
    lower, upper = evaluate(seen.lower.logit), evaluate(seen.upper.logit)
    assert np.all((lower < logit + 1e-7) & (logit - 1e-7 < upper))
    assert np.all(evaluate(seen.log_likelihood) > -1e3)


@pytest.mark.parametrize(
    ("dist", "exact"),
    [
        (pm.Gamma.dist(0.05, 2.0), stats.gamma(0.05, scale=0.5)),
        (pm.Gamma.dist(4e4, 1.0), stats.gamma(4e4)),
        (pm.Beta.dist(0.1, 300.0), stats.beta(0.1, 300)),
        (pm.SkewNormal.dist(alpha=3.0), stats.skewnorm(3)),
        (pm.Poisson.dist(1e6), stats.poisson(1e6)),
        (pm.NegativeBinomial.dist(500.0, 0.125), stats.nbinom(0.125, 0.125 / 500.125)),
        (pm.NegativeBinomial.dist(7.0, 1e15), stats.poisson(7)),
    ],
)
def test_quantiles_match_scipy_at_extreme_shapes(dist, exact):
    u = np.array([1e-6, 0.01, 0.4, 0.93, 1 - 1e-6])
    actual = evaluate(read_margin(dist)[0].quantile(Point.from_uniform(u)))
    np.testing.assert_allclose(actual, exact.ppf(u), rtol=1e-8)


@pytest.mark.parametrize("name", CASES)
def test_values_outside_the_support_keep_everything_finite(name):
    margin, params = build(name, symbolic=True)
    seen = margin.observe(as_float([-np.inf, -1e6, -0.5, 0, 1e6, np.inf]))
    logs = [seen.lower.log_cdf, seen.upper.log_sf, seen.log_likelihood]
    slopes = [] if "Custom" in name or name == "Geometric" else pt.grad(pt.add(*logs).sum(), params)
    log_cdf, log_sf, *rest = Program(params, [*logs, *slopes])(*map(np.float64, CASES[name][2]))
    assert all(np.isfinite(x).all() for x in (log_cdf, log_sf, *rest))
    np.testing.assert_allclose(np.exp([log_cdf[[0, -1]], log_sf[[0, -1]]]), [[0, 1], [1, 0]])


MU, K = pt.dscalars("mu", "k")
SEEN = read_margin(pm.Poisson.dist(MU))[0].observe(K)
POISSON = Program([MU, K], [SEEN.lower.log_cdf, SEEN.upper.log_sf, SEEN.log_likelihood])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.floats(-3, 6), st.floats(-4, 4))
def test_poisson_is_right_at_any_mean(digits, z):
    mu = 10**digits
    k = max(1.0, np.round(mu + z * np.sqrt(mu)))
    expected = [
        stats.poisson.logcdf(k - 1, mu),
        stats.poisson.logsf(k, mu),
        stats.poisson.logpmf(k, mu),
    ]
    np.testing.assert_allclose(POISSON(np.float64(mu), np.float64(k)), expected, rtol=1e-8)


def test_a_users_cdf_need_not_be_defined_outside_its_support():
    dist = pm.CustomDist.dist(
        np.array([0.01, 500.0]),
        logp=lambda x, m: pt.log(3 * m**3 / x**4),
        logcdf=lambda x, m: pt.log1p(-((m / x) ** 3)),
    )
    u = np.array([[1e-6], [0.3], [0.999]])
    found = evaluate(read_margin(dist)[0].quantile(Point.from_uniform(u)))
    np.testing.assert_allclose(found, stats.pareto.ppf(u, 3, scale=[0.01, 500]), rtol=1e-9)
