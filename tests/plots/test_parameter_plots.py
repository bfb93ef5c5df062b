import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
import pytest
import xarray as xr
from scipy import integrate, stats

import pymc_copula_pc as cp

U = np.array([[0.1, 0.2], [0.35, 0.3], [0.5, 0.7], [0.8, 0.6], [0.9, 0.95]])


def pc_density(rho, theta):
    s = np.sqrt(-np.log1p(-(rho**2)))
    return theta / 2 * np.exp(-theta * s) * abs(rho) / ((1 - rho**2) * s)


def likelihood(rho):
    z = stats.norm.ppf(U)
    return np.prod(
        stats.norm.pdf(z[:, 1], rho * z[:, 0], np.sqrt(1 - rho**2)) / stats.norm.pdf(z[:, 1])
    )


def evidence(theta):
    return integrate.quad(lambda r: likelihood(r) * pc_density(r, theta), -1, 1, points=[0])[0]


def test_priors_are_drawn_on_both_scales():
    priors = {"PC": cp.PCCorrelation.dist(2.0), "arc-sine": cp.ArcsineCorrelation.dist()}
    parameter, tau = cp.plot_prior(priors)
    x, y = parameter.lines[0].get_data()
    np.testing.assert_allclose(y, pc_density(x, 2.0), rtol=1e-6)
    np.testing.assert_allclose(tau.lines[1].get_ydata(), 0.5, rtol=1e-5)


@pytest.mark.parametrize(
    "family", [cp.GaussianCopula, cp.FrankCopula, cp.ClaytonCopula, cp.JoeCopula]
)
def test_the_tau_scale_shows_the_stated_tail(family):
    x, y = (
        cp.plot_prior(cp.PCPrior.dist(family, tau=0.5, alpha=0.1), scale="tau").lines[0].get_data()
    )
    assert y[abs(x) > 0.5].sum() * (x[1] - x[0]) == pytest.approx(0.1, abs=1e-3)


def test_any_prior_is_drawn_for_a_named_family():
    x, y = cp.plot_prior(pm.Gamma.dist(2, 1), cp.ClaytonCopula, scale="tau").lines[0].get_data()
    np.testing.assert_allclose(y, stats.gamma(2).pdf(2 * x / (1 - x)) * 2 / (1 - x) ** 2, atol=1e-5)


def test_an_improper_prior_is_marked_and_does_not_flatten_the_others():
    priors = {"J": cp.JeffreysCorrelation.dist(), "PC": cp.PCCorrelation.dist()}
    ax = cp.plot_prior(priors, scale="parameter")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["J (improper)", "PC"]
    assert 1 < ax.get_ylim()[1] < 5


def test_the_exact_posterior_is_prior_times_likelihood():
    _, own = plt.subplots()
    ax = cp.plot_posterior(cp.exact_posterior(U, prior=cp.PCCorrelation.dist(1.0)), ax=own)
    assert ax is own
    x, y = ax.collections[0].get_paths()[0].vertices.T
    expected = [likelihood(r) * pc_density(r, 1.0) for r in x[y > 1e-6]]
    np.testing.assert_allclose(y[y > 1e-6], np.divide(expected, evidence(1.0)), rtol=1e-4)
    assert ax.get_title().startswith("Positive evidence for Gaussian dependence")
    assert ax.get_title().endswith(f"= −{np.log(evidence(1.0)):.2f}")


def test_an_improper_prior_states_no_bayes_factor():
    posterior = cp.exact_posterior(U, prior=cp.JeffreysCorrelation.dist())
    assert cp.plot_posterior(posterior).get_title() == ""


def test_draws_give_a_density_and_an_interval():
    draws = xr.DataArray(np.random.default_rng(0).normal(3, 0.5, (2, 2000)), dims=["chain", "draw"])
    prior, factor = cp.PCPrior.dist(cp.FrankCopula), cp.BayesFactor(-4.0, 0.05)
    ax = cp.plot_posterior(draws, prior, bayes_factor=factor, prob=0.5)
    density, edges, _ = ax.patches[0].get_data()
    assert density @ np.diff(edges) == pytest.approx(1, abs=0.003)
    np.testing.assert_allclose(ax.lines[1].get_xdata(), np.quantile(draws, [0.25, 0.5, 0.75]))
    assert ax.get_title().endswith("−4.00 ± 0.05")


def test_sensitivity_is_the_bayes_factor_at_each_rate():
    x, y = cp.plot_sensitivity(U, thetas=[5, 0.5]).lines[0].get_data()
    assert list(x) == [0.5, 5]
    np.testing.assert_allclose(y, [-np.log(evidence(theta)) for theta in x], atol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cp.plot_prior(cp.PCCorrelation.dist(), scale="rho"), "scale must be"),
        (lambda: cp.plot_prior(cp.PCCorrelation.dist(), ax=plt.gca()), "needs 2"),
        (lambda: cp.plot_prior(pm.Normal.dist(0, 5)), "mass in"),
        (lambda: cp.plot_prior({}), "no prior"),
        (lambda: cp.plot_posterior(cp.exact_posterior([U, U])), "one data set"),
        (lambda: cp.plot_posterior(cp.exact_posterior(U), prob=95), "prob must"),
        (lambda: cp.plot_posterior(np.arange(20), cp.PCCorrelation.dist()), "draws include 1"),
        (lambda: cp.plot_sensitivity([U, U]), "one data set"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()
