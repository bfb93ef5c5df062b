"""Frank, Clayton, Gumbel and Joe copulas of many variables."""

from itertools import product

import mpmath as mp
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import stats

import pymc_copula_pc as cp
from pymc_copula_pc.distributions.copula import copula_of
from pymc_copula_pc.families.archimedean import Archimedean
from pymc_copula_pc.families.entries import Entry
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.numerics.evaluate import Program, evaluate
from tests.reference import assert_close, point, sample, slope, tensor

GENERATORS = {
    cp.FrankCopula: (
        lambda u, d: -mp.log(mp.expm1(-d * u) / mp.expm1(-d)),
        lambda t, d: -mp.log(1 + mp.expm1(-d) * mp.exp(-t)) / d,
    ),
    cp.ClaytonCopula: (lambda u, d: u**-d - 1, lambda t, d: (1 + t) ** (-1 / d)),
    cp.GumbelCopula: (lambda u, d: (-mp.log(u)) ** d, lambda t, d: mp.exp(-(t ** (1 / d)))),
    cp.JoeCopula: (
        lambda u, d: -mp.log1p(-((1 - u) ** d)),
        lambda t, d: 1 - (-mp.expm1(-t)) ** (1 / d),
    ),
}
families = pytest.mark.parametrize("family", GENERATORS, ids=lambda family: family.__name__)


def exact_log_measure(family, delta, points, intervals=()):
    phi, psi = GENERATORS[family]
    d, points = mp.mpf(delta), [mp.mpf(u) for u in points]
    total = 0
    for corner in product([0, 1], repeat=len(intervals)):
        ends = [mp.mpf(side[1 - far]) for side, far in zip(intervals, corner, strict=True)]
        if all(ends):
            t = sum(phi(u, d) for u in points + ends)
            size = mp.diff(lambda x: psi(x, d), t, len(points), h=t * mp.mpf(10) ** -20)
            total += (-1) ** sum(corner) * abs(size)
    return mp.log(total) + sum(mp.log(-slope(lambda x: phi(x, d), u, 1e-12)) for u in points)


@families
@pytest.mark.parametrize("n", [3, 7, 20])
def test_density_and_gradient_match_mpmath(family, n):
    rows = np.random.default_rng(n).random((3, n))
    rows[1, :2], rows[2] = (1e-12, 1 - 1e-12), 0.9 + rows[2] / 100
    delta = pt.dvector()
    logp = pm.logp(family.dist(delta, n=n), rows)
    program = Program([delta], [logp, pt.grad(logp.sum(), delta)])
    for value in family.family.domain.independence + np.array([1e-9, 0.7, 25]):
        with mp.workdps(80):
            exact, moved = (
                np.array([exact_log_measure(family, x, row) for row in rows])
                for x in (value, value + mp.mpf(10) ** -22)
            )
            assert_close(program(np.full(3, value)), [exact, (moved - exact) * 10**22], 1e-8)
    logp, gradient = program(np.full(3, family.family.domain.independence))
    assert_close(logp, 0)
    assert np.isfinite(gradient).all()


def interval(low, high):
    return Interval.between(
        Point.zero() if low == 0 else point(low), Point.one() if high == 1 else point(high)
    )


@families
@pytest.mark.parametrize(("count", "tolerance"), [(1, 1e-8), (3, 1e-7), (6, 1e-5), (10, 1e-3)])
def test_intervals_and_gaps_have_the_stated_error(family, count, tolerance):
    rng = np.random.default_rng(count)
    for tau, width in product([0.02, 0.5], [1e-4, 0.03, 0.3]):
        low = rng.uniform(0.3, 0.65, count)
        sides = [(0.8, 1.0), (0.0, 0.4), *zip(low, low + width, strict=True)][-count:]
        sides[0] = (0.8, 1.0) if width == 0.03 else (0.0, 0.4) if width == 0.3 else sides[0]
        copula = copula_of(family.dist(tau=tau, n=count + 2))
        entries = [Entry.of(point(0.45)), Entry.of(None), *(Entry.of(interval(*x)) for x in sides)]
        with mp.workdps(70):
            exact = exact_log_measure(family, float(evaluate(copula.pair.delta)), [0.45], sides)
        widths = np.log(np.diff(sides)).sum()
        assert_close(evaluate(copula.log_ratio(entries)), float(exact) - widths, tolerance)


def test_more_than_ten_intervals_are_refused():
    with pytest.raises(ValueError, match="at most 10 discrete or censored"):
        pm.logcdf(cp.ClaytonCopula.dist(1.0, n=11), np.full(11, 0.5))


@families
@pytest.mark.parametrize("tau", [0.0, 0.4, 0.98])
def test_draws_agree_with_the_density(family, tau):
    dist = family.dist(tau=tau, n=4, rotation=180)
    u = sample(family.dist(tau=tau, n=4, rotation=180, size=10_000))
    assert stats.kstest(u, "uniform").pvalue.min() > 1e-3
    assert stats.kendalltau(u[:, 0], u[:, 3]).statistic == pytest.approx(tau, abs=0.02)
    logp = evaluate(pm.logp(dist, u))
    assert abs(logp.mean() - evaluate(cp.kl_divergence(dist))) < 4 * stats.sem(logp) + 1e-9
    corner = [0.3, 0.5, 0.8, 0.6]
    assert (u < corner).all(axis=1).mean() == pytest.approx(
        np.exp(evaluate(pm.logcdf(dist, corner))), abs=0.015
    )


@families
def test_two_variables_give_the_bivariate_divergence(family):
    pair = family.family(family.family.from_tau(tensor([0.01, 0.5, 0.99])))
    assert_close(evaluate(Archimedean(pair, 2).kl()), evaluate(pair.kl()))


@families
def test_pc_prior_has_an_exponential_distance(family):
    delta = sample(cp.PCPrior.dist(family, theta=1.0, n=5, size=500))
    distance = np.sqrt(2 * evaluate(cp.kl_divergence(family.dist(delta, n=5))).clip(0))
    assert stats.kstest(distance, "expon").pvalue > 1e-3


def test_conditional_draws_follow_the_conditional_law():
    copula = copula_of(cp.GumbelCopula.dist(2.0, n=4))
    seen = [Entry.of(point(0.8)), Entry.of(interval(0.6, 1.0))]
    stream = Stream(pytensor.shared(np.random.default_rng(0)), (4000,))
    u = evaluate(copula.draw_missing([*seen, Entry.of(None), Entry.of(None)], stream).u)
    with mp.workdps(40):
        given = exact_log_measure(cp.GumbelCopula, 2, [0.8], [(0.6, 1)])
        both = exact_log_measure(cp.GumbelCopula, 2, [0.8], [(0.6, 1), (0, 0.7), (0, 0.85)])
    share = (u[:, 2:] < [0.7, 0.85]).all(axis=1).mean()
    assert share == pytest.approx(float(mp.exp(both - given)), abs=0.025)
