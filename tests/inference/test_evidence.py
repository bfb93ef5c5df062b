"""NUTS, SMC and bridge sampling against quadrature and closed forms."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
import xarray as xr
from scipy import stats

import pymc_copula_pc as cp
from tests.reference import FIVE_ROWS, sample

QUIET = {"chains": 4, "cores": 1, "random_seed": 3, "progressbar": False}


def as_fit(**draws):
    """Given draws, held as a sampler's result holds them."""
    variables = {name: (("chain", "draw", *"ab"[: x.ndim - 2]), x) for name, x in draws.items()}
    return xr.DataTree.from_dict({"posterior": xr.Dataset(variables)})


def copula_model(family, u, explicit=False):
    with pm.Model() as model:
        theta = cp.IntrinsicTheta("theta") if explicit else None
        family("u", cp.PCPrior("x", family, theta), observed=u)
    return model


@pytest.mark.parametrize(
    ("family", "tau", "explicit"),
    [
        (cp.GaussianCopula, 0.0, False),
        (cp.GaussianCopula, 0.03, True),
        pytest.param(cp.FrankCopula, 0.45, False, marks=pytest.mark.slow),
        pytest.param(cp.GumbelCopula, 0.0, False, marks=pytest.mark.slow),
    ],
)
def test_nuts_and_bridge_sampling_agree_with_quadrature(family, tau, explicit):
    u = sample(family.dist(tau=tau, size=100))
    exact = cp.exact_posterior(u, family)
    with copula_model(family, u, explicit):
        idata = pm.sample(**QUIET)
        evidence = cp.log_evidence(idata, random_seed=1)
    draws = idata.posterior["x"].values
    assert idata.sample_stats["diverging"].sum() <= 4
    assert abs(draws.mean() - exact.mean) < 4 * pm.stats.mcse(draws)
    squares = (draws - exact.mean) ** 2
    assert abs(squares.mean() - exact.sd**2) < 4 * pm.stats.mcse(squares, method="mean")
    assert abs(evidence.value - exact.log_evidence) < 3 * evidence.se < 0.1


@pytest.mark.parametrize(
    "family", [cp.GaussianCopula, pytest.param(cp.FrankCopula, marks=pytest.mark.slow)]
)
def test_smc_counts_the_mass_that_rounds_to_a_bound(family):
    with copula_model(family, FIVE_ROWS):
        idata = pm.sample_smc(**QUIET)
    exact = cp.independence_test(FIVE_ROWS, family).log_bf01
    assert cp.bayes_factor(0.0, idata).log_bf01 == pytest.approx(exact, abs=0.06)
    assert cp.bayes_factor(idata, cp.log_evidence(idata)).log_bf01 == 0
    other = idata.copy()
    other.observed_data["u"] = other.observed_data["u"] / 2
    with pytest.raises(ValueError, match="different data"):
        cp.bayes_factor(idata, other)


def test_a_fit_that_was_checked_saved_and_reopened_keeps_its_answers(tmp_path):
    y = np.array([[0.4, 1.1], [np.nan, -0.3], [-1.2, -0.8], [0.9, 0.2], [0.1, np.nan]])
    with pm.Model() as model:
        margins = [pm.Normal.dist(pm.Normal("mu"), 1), pm.Normal.dist(0, 1)]
        cp.Joint("y", cp.GaussianCopula.dist(0.6), margins, observed=y)
        fit = pm.sample(500, tune=300, **QUIET)
        pm.sample_posterior_predictive(fit, extend_inferencedata=True, progressbar=False)
    fit.to_netcdf(tmp_path / "fit.nc")
    reopened = az.from_netcdf(tmp_path / "fit.nc")

    covariance = np.kron(np.eye(5), [[1, 0.6], [0.6, 1]]) + np.kron(
        np.ones((5, 5)), np.diag([1, 0])
    )
    known = ~np.isnan(y.ravel())
    truth = stats.multivariate_normal(cov=covariance[known][:, known]).logpdf(y.ravel()[known])
    assert cp.log_evidence(reopened, model, random_seed=1).value == pytest.approx(truth, abs=0.02)
    before, after = (cp.exceedance(x, "y", [1.0, 1.0], model=model) for x in (fit, reopened))
    xr.testing.assert_identical(before, after)


def test_ragged_smc_statistics_are_pooled():
    stages = np.empty(2, dtype=object)
    stages[:] = [[np.nan, np.log(1.0)], [np.nan, np.nan, np.log(3.0)]]
    fit = as_fit(x=np.zeros((2, 5)))
    fit["sample_stats"] = xr.Dataset({"log_marginal_likelihood": ("chain", stages)})
    assert cp.log_evidence(fit).value == pytest.approx(np.log(2))


def test_standard_error_matches_the_spread_over_seeds():
    counts = np.array([0, 2, 1])
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 1.0, 1.0, shape=3), observed=counts)
    truth, scores = stats.nbinom.logpmf(counts, 1, 0.5).sum(), []
    for seed in range(12):
        # Each draw twice, as a sticky chain would give them.
        draws = np.random.default_rng(seed).gamma(1 + counts, 0.5, (2, 200, 3)).repeat(2, axis=1)
        evidence = cp.log_evidence(as_fit(rate=draws), model, random_seed=100 + seed)
        scores.append((evidence.value - truth) / evidence.se)
    assert 0.55 < np.sqrt(np.mean(np.square(scores))) < 1.6


def test_an_lkj_prior_alone_has_evidence_one():
    with pm.Model() as model:
        sd = pm.LogNormal.dist(0.0, 0.3, shape=3)
        packed = pm.LKJCholeskyCov("packed", eta=3.0, n=3, sd_dist=sd, compute_corr=False)
    rng = np.random.default_rng(0)
    # The partial correlations of an LKJ matrix are independent and Beta.
    a, b, c = (2 * rng.beta(k, k, (2, 1000)) - 1 for k in (3.5, 3.5, 3.0))
    s = rng.lognormal(0, 0.3, (3, 2, 1000))
    rows = [s[0], s[1] * a, s[1] * (1 - a**2) ** 0.5, s[2] * b]
    rows += [s[2] * c * (1 - b**2) ** 0.5, s[2] * ((1 - b**2) * (1 - c**2)) ** 0.5]
    evidence = cp.log_evidence(as_fit(**{packed.name: np.stack(rows, -1)}), model, random_seed=1)
    assert abs(evidence.value) < 4 * evidence.se < 0.15


@pytest.mark.parametrize(
    ("prior", "draws", "message"),
    [
        (lambda: pm.Flat("x"), (2, 500), "improper"),
        (lambda: cp.JeffreysCorrelation("x"), (2, 500), "improper"),
        (lambda: pm.Poisson("x", 1), (2, 500), "discrete"),
        (lambda: pm.Normal("x", transform=pm.distributions.transforms.log), (2, 500), "cut away"),
        (lambda: pm.Normal("x"), (2, 20), "Too few effective draws"),
        (lambda: pm.Normal("y"), (2, 500), "lack the model's variables"),
    ],
)
def test_no_number_is_given_where_none_is_right(prior, draws, message):
    with pm.Model() as model:
        prior()
    with pytest.raises(ValueError, match=message):
        cp.log_evidence(as_fit(x=np.random.default_rng(0).random(draws)), model)


def test_draws_from_other_data_are_refused():
    fit = as_fit(x=np.random.default_rng(0).random((2, 500)))
    fit["observed_data"] = xr.Dataset({"u": (("row", "variable"), FIVE_ROWS[:3])})
    with pytest.raises(ValueError, match="not those that these draws were fitted to"):
        cp.log_evidence(fit, copula_model(cp.GaussianCopula, FIVE_ROWS))
    with pytest.raises(TypeError, match="pass log_evidence"):
        cp.bayes_factor(0.0, fit)


def test_draws_of_the_full_model_are_refused_for_its_null():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("a") + pm.Normal("b"), observed=1.0)
    a, b = np.random.default_rng(0).normal(size=(2, 2, 500))
    with pytest.raises(ValueError, match="'b' is fixed in this model"):
        cp.log_evidence(as_fit(a=a, b=b), pm.do(model, {"b": 0.0}))


def test_draws_that_round_to_a_bound_are_refused():
    with pm.Model() as model:
        cp.PCCorrelation("rho")
    with pytest.raises(ValueError, match="rounded to the end of its range"):
        cp.log_evidence(as_fit(rho=sample(cp.PCCorrelation.dist(size=(2, 500)))), model)


@pytest.mark.slow
def test_advi_reaches_the_posterior_of_a_one_sided_parameter():
    u = sample(cp.GumbelCopula.dist(tau=0.5, size=200))
    with pm.Model():
        cp.GumbelCopula("u", cp.PCPrior("delta", cp.GumbelCopula), observed=u)
        draws = pm.fit(random_seed=1, progressbar=False).sample(1000, random_seed=1).posterior
    exact = cp.exact_posterior(u, cp.GumbelCopula)
    assert draws["delta"].mean().item() == pytest.approx(exact.mean, abs=exact.sd)
