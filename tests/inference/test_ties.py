"""Ranks with wide ties."""

import numpy as np
import pymc as pm
import pytest
from scipy import integrate, stats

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


def test_nested_columns_need_a_bounded_prior():
    u = cp.pseudo_observations(np.arange(100)[:, None] > [50, 70])
    with pytest.raises(ValueError, match="no bound on their dependence"):
        cp.exact_posterior(u, cp.FrankCopula)
    assert cp.exact_posterior(u, cp.FrankCopula, pm.Uniform.dist(-20, 20)).mean > 10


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
