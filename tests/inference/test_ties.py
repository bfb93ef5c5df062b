"""Ranks with wide ties."""

import numpy as np
import pymc as pm
import pytest
from scipy import integrate, special, stats

import pymc_copula_pc as cp
from pymc_copula_pc.numerics.evaluate import evaluate
from tests.reference import assert_close

COUNTS = np.random.default_rng(0).poisson(0.3, (1000, 3))
ONE_PARAMETER = [cp.GaussianCopula, cp.FrankCopula, cp.ClaytonCopula, cp.GumbelCopula, cp.JoeCopula]


def test_independent_counts_show_no_dependence():
    table = cp.compare_copulas(cp.pseudo_observations(COUNTS[:, :2]), ONE_PARAMETER)
    assert table["family"][0] == "IndependenceCopula"
    assert table["log_evidence"][1:].between(-5, 0).all()


def test_a_two_by_two_table_has_the_evidence_of_its_cells():
    counts = np.array([30, 10, 15, 25])
    u = cp.pseudo_observations(np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], counts, axis=0))
    a, b = 40 / 80, 45 / 80

    def likelihood(delta):
        corner = (a**-delta + b**-delta - 1) ** (-1 / delta)
        cells = np.array([corner, a - corner, b - corner, 1 - a - b + corner])
        return np.prod((cells / np.outer([a, 1 - a], [b, 1 - b]).ravel()) ** counts)

    expected = np.log(integrate.quad(likelihood, 0.1, 6)[0] / 5.9)
    found = cp.exact_posterior(u, cp.ClaytonCopula, pm.Uniform.dist(0.1, 6))
    assert_close(found.log_evidence, expected, 1e-6)


def test_rounding_does_not_bias_the_posterior():
    z = stats.multivariate_normal(cov=[[1, 0.6], [0.6, 1]], seed=0).rvs((2, 3000))
    z[0], z[1, :, 0] = np.round(z[0] / 2), np.maximum(z[1, :, 0], 1)
    posterior = cp.exact_posterior(cp.pseudo_observations(z))
    assert (abs(posterior.mean - 0.6) < 3 * posterior.sd).all()


def test_an_empty_cell_has_an_ordinary_evidence():
    u = cp.pseudo_observations(np.repeat([[0, 0], [0, 1], [1, 1]], [10, 3, 7], axis=0))
    prior = cp.PCCorrelation.dist()
    share = (np.arange(4000) + 0.5) / 4000
    rho = evaluate(pm.icdf(prior, share)).clip(-1 + 1e-12, 1 - 1e-12)
    # The margins are 13 to 7 and 10 to 10. With one cut at 0, the corner is Owen's T.
    cut = stats.norm.ppf(0.65)
    corner = 0.65 / 2 - special.owens_t(cut, -rho / np.sqrt(1 - rho**2))
    ratio = (corner / 0.325) ** 10 * ((0.65 - corner) / 0.325) ** 3 * ((corner - 0.15) / 0.175) ** 7
    assert cp.exact_posterior(u).log_evidence == pytest.approx(np.log(ratio.mean()), abs=1e-3)


def test_rows_that_say_nothing_have_an_evidence_of_one():
    assert abs(cp.exact_posterior([[0.3, np.nan], [np.nan, 0.4]]).log_evidence) < 1e-7


def test_rows_dropped_after_ranking_leave_ties_in_their_place():
    z = stats.multivariate_normal(cov=[[1, 0.7], [0.7, 1]], seed=0).rvs(2000).round(1)
    posterior = cp.exact_posterior(cp.pseudo_observations(z)[z[:, 0] > 0])
    assert abs(posterior.mean - 0.7) < 3 * posterior.sd


@pytest.mark.parametrize("family", ONE_PARAMETER[1:])
@pytest.mark.parametrize(("p", "cells"), [(0.3, [0.5, 0, 0.2, 0.3]), (0.5, [0.5, 0, 0, 0.5])])
def test_flags_are_nested_at_any_extreme_dependence(family, p, cells):
    copula = family.dist(10.0 ** np.arange(9, 101)[:, None])
    dist = cp.Joint.dist(copula, [pm.Bernoulli.dist(0.5), pm.Bernoulli.dist(p)])
    found = np.exp(evaluate(pm.logp(dist, [[0, 0], [0, 1], [1, 0], [1, 1]])))
    np.testing.assert_allclose(found, np.broadcast_to(cells, found.shape), atol=1e-8)


@pytest.mark.parametrize(("rows", "columns"), [(800, 20), (1000, 3)])
def test_moderate_ties_are_refused_where_they_add_up(rows, columns):
    x = np.maximum(np.random.default_rng(0).random((rows, columns)), 0.27)
    with pytest.raises(ValueError, match="Fit the raw values with Joint"):
        cp.independence_test(cp.pseudo_observations(x), cp.ClaytonCopula, n=columns)
    mild = cp.pseudo_observations(np.random.default_rng(0).integers(12, size=(200, 3)))
    assert cp.independence_test(mild, n=3).log_bf01 > -3


def test_a_density_refuses_wide_ties():
    u = cp.pseudo_observations(COUNTS)
    with pytest.raises(ValueError, match="Fit the raw values with Joint"):
        cp.exact_posterior(u, n=3)
    with pm.Model(), pytest.raises(ValueError, match="of a column ties"):
        cp.FrankCopula("u", 1.0, observed=u[:, :2])


@pytest.mark.parametrize("family", ONE_PARAMETER[1:])
def test_a_count_beside_a_value_has_a_likelihood_at_the_priors_last_draw(family):
    dist = cp.Joint.dist(family.dist(1e100), [pm.Bernoulli.dist(0.96), pm.Normal.dist()])
    assert not np.isnan(evaluate(pm.logp(dist, [[0, 3.0], [0, -3], [1, 3], [1, -3]]))).any()
