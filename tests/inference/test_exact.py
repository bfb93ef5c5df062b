"""Quadrature against mpmath, brute force and published figures."""

import pickle
from functools import cache

import mpmath as mp
import numpy as np
import pymc as pm
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp

import pymc_copula_pc as cp
from pymc_copula_pc.numerics.evaluate import evaluate
from tests.reference import FIVE_ROWS, KLS, LOG_PDFS, assert_close, pc_log_pdf, sample


@pytest.mark.parametrize(
    ("family", "theta", "expected"),
    [
        (cp.GaussianCopula, None, (-1.0425, 0.7212, 0.2693)),
        (cp.GaussianCopula, 1, (-1.6084, 0.7503, 0.2301)),
        (cp.FrankCopula, None, (-0.8186, 7.151, 4.775)),
        (cp.FrankCopula, 1, (-1.3620, 7.608, 4.495)),
    ],
)
def test_reference_posteriors(family, theta, expected):
    prior = cp.PCPrior.dist(family, theta)
    posterior, test = (
        f(FIVE_ROWS, family, prior) for f in (cp.exact_posterior, cp.independence_test)
    )
    assert_close([test.log_bf01, posterior.mean, posterior.sd], expected, 1e-4)


@pytest.mark.parametrize(
    ("name", "cuts"),
    [
        ("Gaussian", [-0.9999, -0.9, 0, 0.9, 0.99, 0.99999]),
        ("Frank", [-60, -8, 0, 8, 30, 120]),
        ("Clayton", [0, 1, 5, 20, 80]),
        ("Gumbel", [1, 2, 5, 15, 60]),
    ],
)
def test_default_posterior_matches_mpmath(name, cuts):
    family = getattr(cp, f"{name}Copula")
    theta0 = mp.mpf("0.549829" if name == "Frank" else "0.491525")
    sides, base = (1 if family.family.domain.one_sided else 2), family.family.domain.independence

    @cache
    def density(x):
        if abs(x - base) < 1e-14:
            return 0
        with mp.workdps(100):
            log_likelihood = sum(LOG_PDFS[name](*map(mp.mpf, row), x) for row in FIVE_ROWS)
            return mp.exp(log_likelihood + pc_log_pdf(KLS[name], x, None, theta0, sides))

    posterior = cp.exact_posterior(FIVE_ROWS, family)
    upper = posterior.interval(0.9)[1]
    with mp.workdps(12):
        total, first, second = (
            mp.quad(lambda x, k=k: x**k * density(x), cuts, maxdegree=4) for k in range(3)
        )
        tail = mp.quad(density, [upper, *(x for x in cuts if x > upper)], maxdegree=4)
    mean = first / total
    got = [posterior.log_evidence, posterior.mean, posterior.sd, 0.05]
    assert_close(got, [mp.log(total), mean, mp.sqrt(second / total - mean**2), tail / total], 1e-6)


def brute_force(u, family, prior, low, high, **kwargs):
    """Log evidence and mean, on a dense grid that crowds toward both ends."""
    t = np.linspace(-3, 3, 1500)
    x = low + (high - low) / (1 + np.exp(-3 * np.sinh(t)))
    log_dx = np.log((x - low) * (high - x) / (high - low) * 3 * np.cosh(t) * (t[1] - t[0]))
    rows = pm.logp(family.dist(x[:, None], **kwargs), u)
    terms = evaluate(rows.sum(axis=1) + pm.logp(prior, x)) + log_dx
    return logsumexp(terms), np.exp(terms - logsumexp(terms)) @ x


@pytest.mark.parametrize("rows", [3, 40, 1500])
@pytest.mark.parametrize("tau", [-0.5, 0.02, 0.9])
@pytest.mark.parametrize("family", [cp.ClaytonCopula, cp.GumbelCopula, cp.JoeCopula])
def test_one_sided_families_match_brute_force(family, tau, rows):
    u = sample(cp.GaussianCopula.dist(tau=tau, size=rows))
    posterior = cp.exact_posterior(u, family, rotation=180)
    low, high = family.family.domain.independence, posterior.mean + 40 * posterior.sd
    expected = brute_force(u, family, cp.PCPrior.dist(family), low, high, rotation=180)
    np.testing.assert_allclose(
        [posterior.log_evidence, posterior.mean], expected, rtol=0, atol=2e-6 * high + 1e-6
    )


@pytest.mark.parametrize(
    ("prior", "low", "high"),
    [
        (cp.ArcsineCorrelation.dist(), -1, 1),
        (pm.Uniform.dist(0.3, 0.31), 0.3, 0.31),
        (pm.Beta.dist(0.5, 2.0), 0, 1),
        (pm.TruncatedNormal.dist(-0.3, 1e-4, lower=-1, upper=1), -0.302, -0.298),
    ],
)
def test_any_prior_serves(prior, low, high):
    posterior = cp.exact_posterior(FIVE_ROWS, prior=prior)
    expected = brute_force(FIVE_ROWS, cp.GaussianCopula, prior, low, high)
    assert_close([posterior.log_evidence, posterior.mean], expected, 1e-6)


def test_both_modes_of_a_bimodal_likelihood_are_found():
    z = np.random.default_rng(0).normal(0, 0.3, (400, 2))
    u = stats.norm.cdf(np.vstack([z, z * [1, -1]]))
    posterior = cp.exact_posterior(u, prior=cp.ArcsineCorrelation.dist())
    expected = brute_force(u, cp.GaussianCopula, cp.ArcsineCorrelation.dist(), -1, 1)
    assert_close([posterior.log_evidence, posterior.mean], expected, 1e-6)
    assert posterior.sd > 0.8


def test_many_variables_and_gaps():
    u = sample(cp.ClaytonCopula.dist(1.5, n=4, size=30))
    u[::4, 1] = np.nan
    posterior = cp.exact_posterior(u, cp.ClaytonCopula, n=4)
    expected = brute_force(u, cp.ClaytonCopula, cp.PCPrior.dist(cp.ClaytonCopula, n=4), 0, 8, n=4)
    assert_close([posterior.log_evidence, posterior.mean], expected, 1e-6)


def test_leading_axes_are_separate_data_sets():
    u = sample(cp.FrankCopula.dist([[[-9.0]], [[2.0]]], size=(2, 3, 25)))
    u[1, 2, :4, 0] = np.nan
    together, alone = (
        cp.exact_posterior(u, cp.FrankCopula),
        cp.exact_posterior(u[1, 2, 4:], cp.FrankCopula),
    )
    assert together.draw(7).shape == (7, 2, 3)
    assert_close(
        [together.mean[1, 2], together.interval(0.5)[0][1, 2]],
        [alone.mean, alone.interval(0.5)[0]],
        1e-7,
    )
    assert_close(together.pdf([1.0, 3.0])[:, 1, 2], alone.pdf([1.0, 3.0]), 1e-6)


def test_draws_and_density_follow_the_posterior():
    posterior = cp.exact_posterior(FIVE_ROWS, prior=cp.PCCorrelation.dist(1))
    draws = posterior.draw(50_000, random_seed=1)
    assert_close([draws.mean(), draws.std()], [posterior.mean, posterior.sd], 0.004)
    rho = np.array([-0.2, 0.5, 0.93])
    joint = pm.logp(cp.GaussianCopula.dist(rho[:, None]), FIVE_ROWS).sum(axis=1)
    joint += pm.logp(posterior.prior, rho)
    assert_close(posterior.pdf(rho), np.exp(evaluate(joint) - posterior.log_evidence), 1e-6)


@given(
    st.floats(-0.999, 0.999),
    st.integers(3, 300),
    st.sampled_from([cp.GaussianCopula, cp.FrankCopula]),
)
def test_one_sided_evidences_average_to_the_two_sided(rho, rows, family):
    u = sample(cp.GaussianCopula.dist(rho, size=rows))
    both, greater, less = (
        -cp.independence_test(u, family, alternative=side).log_bf01
        for side in ("two-sided", "greater", "less")
    )
    assert_close(np.logaddexp(greater, less) - np.log(2), both, 1e-7)
    mirrored = cp.independence_test(u * [1, -1] + [0, 1], family, alternative="less")
    assert_close(-mirrored.log_bf01, greater, 1e-7)


@pytest.mark.parametrize("family", [cp.GaussianCopula, cp.FrankCopula])
@pytest.mark.parametrize("sign", [1, -1])
def test_identical_or_mirrored_ranks_have_infinite_evidence(family, sign):
    u = cp.pseudo_observations(np.arange(9)[:, None] * [1, sign])
    with pytest.raises(ValueError, match=r"evidence is infinite.*identical or mirrored ranks"):
        cp.independence_test(u, family)
    assert (
        cp.independence_test(u, family, alternative="less" if sign > 0 else "greater").log_bf01 > 0
    )


def test_an_improper_prior_has_a_posterior_but_no_evidence():
    prior = cp.JeffreysCorrelation.dist()
    posterior = cp.exact_posterior(FIVE_ROWS, prior=prior)
    assert_close(posterior.mean, brute_force(FIVE_ROWS, cp.GaussianCopula, prior, -1, 1)[1], 1e-6)
    with pytest.raises(ValueError, match="improper"):
        _ = posterior.log_evidence
    with pytest.raises(ValueError, match="improper"):
        cp.independence_test(FIVE_ROWS, prior=prior)


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"prior": pm.Normal.dist(0, 1)}, "0.68.* of its mass in"),
        ({"prior": cp.PCPrior.dist(cp.FrankCopula)}, "of its mass in"),
        ({"prior": cp.PCCorrelation.dist(cp.IntrinsicTheta.dist())}, "leave theta out"),
        ({"prior": cp.PCCorrelation.dist([1, 2])}, "one continuous number"),
        ({"prior": cp.PCCorrelation}, "unnamed distribution"),
        ({"family": cp.StudentTCopula}, "one parameter"),
        ({"alternative": "bigger"}, "must be one of"),
        ({"family": cp.GumbelCopula, "alternative": "less"}, "no negative dependence"),
    ],
)
def test_bad_arguments_name_the_cause(kwargs, message):
    with pytest.raises((ValueError, TypeError), match=message):
        cp.independence_test(FIVE_ROWS, **kwargs)


def test_a_bayes_factor_says_which_way_it_points():
    test = cp.BayesFactor(np.log(25), 0.0, "<independence>", "dependence")
    assert "strong evidence for <independence>, 25 to 1" in repr(test)
    assert "&lt;independence&gt;" in test._repr_html_()
    assert_close([test.bf01, test.prob_null(0.2)], [25, 5 / 5.8])
    assert "for dependence" in cp.BayesFactor(-2000.0, 0.0, "independence", "dependence").verdict


@pytest.mark.parametrize("family", [cp.GaussianCopula, cp.FrankCopula, cp.JoeCopula])
def test_a_posterior_survives_pickling(family):
    posterior = cp.exact_posterior(FIVE_ROWS, family)
    assert pickle.loads(pickle.dumps(posterior)).interval() == posterior.interval()
