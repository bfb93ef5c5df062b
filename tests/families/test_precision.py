"""The one-parameter families against mpmath, over their whole range and into the corners."""

from functools import cache
from itertools import pairwise, product

import mpmath as mp
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest

import pymc_copula_pc as cp
from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.numerics.evaluate import Program, evaluate
from tests.reference import CDFS, KLS, LOG_PDFS, assert_close, slope, tensor

VALUES = {
    "Gaussian": [-1 + 1e-15, -0.999, -0.5, -1e-9, 0.0, 1e-3, 0.7, 1 - 1e-8],
    "Frank": [-1e6, -800, -10, -1e-3, -1e-12, 0.0, 1e-17, 9e-5, 2e-4, 0.5, 38, 1e4, 1e12],
    "Clayton": [0.0, 1e-17, 1e-8, 2e-4, 0.3, 2, 50, 1e4, 1e9],
    "Gumbel": [1.0, 1 + 1e-15, 1 + 1e-7, 1.01, 2, 63.3, 1e4, 1e9],
    "Joe": [1.0, 1 + 1e-15, 1 + 1e-7, 1.01, 2, 63.3, 1e4, 1e9],
}
LEVELS = [1e-300, 1e-12, 0.002, 0.3, 0.5, 0.81, 1 - 1e-9, 1 - 2**-53]
ROWS = np.array([*list(product(LEVELS, LEVELS))[::3], (0.3, 0.31), (0.5, 0.5), (0.002, 0.002)])


def copula_class(name):
    return getattr(cp, f"{name}Copula")


def nudged(name, value):
    """The textbook formulas divide by 0 at independence."""
    return mp.mpf(value) + (mp.mpf(10) ** -60 if value == 0 and name != "Gaussian" else 0)


def density_graph(name):
    value, rows = pt.dvector(), pt.dmatrix()
    logp = pm.logp(copula_class(name).dist(value), rows)
    return [value, rows], [logp, *pt.grad(logp.sum(), [value, rows])]


@cache
def exact_table(name):
    """The log density, and its slopes in the parameter and in logit u, at each value and row."""
    exact = LOG_PDFS[name]

    def at(u, v, x):
        by_value = slope(lambda t: exact(u, v, t), x, 1e-15)
        by_u = slope(lambda t: exact(t, v, x), u, u * (1 - u)) * u * (1 - u)
        return [exact(u, v, x), by_value, by_u]

    with mp.workdps(80 if name == "Gaussian" else 500):
        table = [[at(*map(mp.mpf, row), nudged(name, x)) for row in ROWS] for x in VALUES[name]]
    return np.array(table, dtype=float)


@pytest.mark.parametrize("compiled", [False, True], ids=["numpy", "compiled"])
@pytest.mark.parametrize("name", VALUES)
def test_log_density_and_gradients_match_mpmath(name, compiled):
    function = (pytensor.function if compiled else Program)(*density_graph(name))
    for value, exact in zip(VALUES[name], exact_table(name), strict=True):
        logp, by_value, by_rows = function(np.full(len(ROWS), float(value)), ROWS)
        assert_close(logp, exact[:, 0])
        # Only a slope beyond 1e130, at independence itself, is allowed to saturate.
        finite = abs(exact[:, 1]) < 1e130
        assert_close(by_value[finite], exact[finite, 1])
        # On the diagonal the slope in u is a difference of terms as large as the parameter.
        if abs(value) < 1e5:
            fits = abs(exact[:, 2]) < 1e306 * ROWS[:, 0]
            assert_close((by_rows[:, 0] * ROWS[:, 0] * (1 - ROWS[:, 0]))[fits], exact[fits, 2])


@pytest.mark.parametrize(
    ("copula", "row", "expected"),
    [
        (cp.GumbelCopula.dist(63.3), (0.002115107, 0.002104631), 7.1262716203),
        (cp.GumbelCopula.dist(63.3, rotation=180), (0.002115107, 0.002104631), 8.8943643325),
        (cp.FrankCopula.dist(800), (0.3, 0.31), -1.3160590851),
        (cp.FrankCopula.dist(-10), (0.2, 0.7), 0.7506777307),
        (cp.ClaytonCopula.dist(2, rotation=90), (0.1, 0.8), np.log(1.8565752130)),
    ],
)
def test_known_hard_densities(copula, row, expected):
    assert_close(evaluate(pm.logp(copula, row)), expected)


def test_known_hard_distribution_functions():
    assert_close(np.exp(evaluate(pm.logcdf(cp.FrankCopula.dist(80), [0.5, 0.5]))), 0.4913356602)
    assert_close(np.exp(evaluate(pm.logcdf(cp.ClaytonCopula.dist(1e-17), [0.5, 0.5]))), 0.25)


CUTS = [-np.inf, -200.0, -199.0, -30.0, -1.0, -0.99, 2.0, 40.0, 40.5, 150.0, np.inf]
SIDES = [*pairwise(CUTS), (-np.inf, 2.0), (-30.0, np.inf)]
MODERATE = {
    "Frank": [-30, -1e-9, 0.0, 2.5, 300],
    "Clayton": [0.0, 1e-9, 0.4, 3],
    "Gumbel": [1.0, 1 + 1e-12, 1.3, 3.5],
    "Joe": [1.0, 1 + 1e-12, 1.3, 3.5],
}


def from_logit(x):
    inner = Point.from_logit(pt.switch(pt.isinf(x), 0.0, x))
    return Point.where(pt.isinf(x), Point.where(x > 0, Point.one(), Point.zero()), inner)


def exact_cdf(name, x, y, value):
    u, v = (1 / (1 + mp.exp(-mp.mpf(t))) for t in (x, y))
    return u * v if np.isinf(x) or np.isinf(y) else CDFS[name](u, v, value)


def exact_boxes(name, boxes, value):
    cdf = cache(lambda x, y: exact_cdf(name, x, y, value))
    return np.array([mp.log(cdf(b, d) - cdf(a, d) - cdf(b, c) + cdf(a, c)) for a, b, c, d in boxes])


@pytest.mark.parametrize("compiled", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", MODERATE)
def test_boxes_keep_their_relative_accuracy_in_every_corner(name, compiled):
    boxes = np.array([(*a, *b) for a, b in product(SIDES, SIDES)])
    value, ends = pt.dvector(), pt.dmatrix()
    a, b = (Interval.between(from_logit(ends[:, i]), from_logit(ends[:, i + 1])) for i in (0, 2))
    log_box = copula_class(name).family(value).log_box(a, b)
    outputs = [log_box, pt.grad(log_box.sum(), value), pt.grad(log_box.sum(), ends)]
    function = (pytensor.function if compiled else Program)([value, ends], outputs)

    for x in MODERATE[name]:
        got, by_value, by_ends = function(np.full(len(boxes), float(x)), boxes)
        assert np.isfinite(by_ends).all()
        with mp.workdps(700):
            start, step = nudged(name, x), mp.mpf(10) ** -200
            exact, moved = (exact_boxes(name, boxes, t) for t in (start, start + step))
            assert_close(got, exact)
            assert_close(by_value, (moved - exact) / step, 1e-7)


@pytest.mark.parametrize("name", MODERATE)
def test_conditional_keeps_both_tails(name):
    levels = CUTS[1:-1]
    x, y = np.array([*product(levels, levels)]).T
    for value in MODERATE[name]:
        family = copula_class(name).family(tensor(value))
        w = family.conditional(Point.from_logit(tensor(y)), Point.from_logit(tensor(x)))
        with mp.workdps(1200):
            exact = [
                exact_conditional_logit(name, *pair, nudged(name, value))
                for pair in zip(x, y, strict=True)
            ]
        assert_close(evaluate(w.logit), exact)


def exact_conditional_logit(name, x, y, value):
    u, v = (1 / (1 + mp.exp(-mp.mpf(t))) for t in (x, y))
    step = u * (1 - u) * mp.mpf(10) ** -500
    w = (CDFS[name](u + step, v, value) - CDFS[name](u - step, v, value)) / (2 * step)
    return mp.log(w / (1 - w))


@pytest.mark.parametrize("name", KLS)
def test_kl_matches_mpmath(name):
    family = copula_class(name).family
    values = [x for x in VALUES[name] if x != family.domain.independence]
    with mp.workdps(120):
        exact = [float(KLS[name](mp.mpf(x))) for x in values]
    np.testing.assert_allclose(evaluate(family(tensor(values)).kl()), exact, rtol=1e-11)


@pytest.mark.parametrize("delta", [1 + 1e-9, 1.001, 1.5, 1.999, 2.0, 7.0, 1e6])
def test_joe_kl_and_tau_match_mpmath(delta):
    with mp.workdps(45):
        d = mp.mpf(delta)

        def integrand(x):
            r = 1 / (1 + mp.exp(-x))
            s = r**d
            density = -mp.log1p(-s) / s * (1 - (1 - s) / d)
            return r * (1 - r) * density * ((1 - 2 * d) * mp.log(r) + mp.log(d - 1 + s))

        kl = mp.quad(integrand, np.arange(-90, 91, 6)) - 2 * (d - 1)
        d += mp.mpf(10) ** -20
        tau = 1 + 2 / (2 - d) * (mp.digamma(2) - mp.digamma(2 / d + 1))
    copula = cp.JoeCopula.dist(delta)
    np.testing.assert_allclose(evaluate(cp.kl_divergence(copula)), float(kl), rtol=1e-9)
    np.testing.assert_allclose(evaluate(cp.kendall_tau(copula)), float(tau), rtol=1e-9)
