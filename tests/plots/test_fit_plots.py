from types import SimpleNamespace

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from scipy import stats

import pymc_copula_pc as cp


def posterior(**draws):
    return xr.Dataset({name: (("chain", "draw"), [values]) for name, values in draws.items()})


def normal_rows(rho, *shape, seed=0):
    return np.random.default_rng(seed).multivariate_normal([0, 0], [[1, rho], [rho, 1]], shape)


def gaussian_density(u, rho):
    z = stats.norm.ppf(u)
    return stats.multivariate_normal(cov=[[1, rho], [rho, 1]]).pdf(z) / stats.norm.pdf(z).prod(-1)


def assert_contours(ax, density):
    lines = ax.collections[-1]
    checked = 0
    for level, path in zip(lines.levels, lines.get_paths(), strict=True):
        inner = path.vertices[(abs(path.vertices - 0.5) < 0.49).all(axis=1)]
        if len(inner):
            np.testing.assert_allclose(density(inner), level, rtol=0.01)
            checked += 1
    assert checked >= 3


def test_contours_are_those_of_the_density():
    uniform, normal = cp.plot_copula(cp.GaussianCopula.dist(0.6))
    assert_contours(uniform, lambda u: gaussian_density(u, 0.6))
    for mass, path in zip((0.99, 0.9, 0.5), normal.collections[-1].get_paths(), strict=True):
        x, y = path.vertices.T
        radius = (x**2 - 1.2 * x * y + y**2) / 0.64
        np.testing.assert_allclose(radius, stats.chi2(2).ppf(mass), rtol=0.01)


def test_a_rotated_copula_has_its_first_variable_across():
    ax = cp.plot_copula(cp.ClaytonCopula.dist(1.0, rotation=90), scale="uniform")

    def density(u):
        a, b = 1 - u[:, 0], u[:, 1]
        return 2 * a * b / (a + b - a * b) ** 3

    assert_contours(ax, density)


def test_a_pair_is_chosen_by_label_and_gaps_are_counted():
    u = pd.DataFrame({"a": [0.1, 0.5, np.nan], "b": [0.3, np.nan, 0.2], "c": [0.7, 0.8, 0.9]})
    copula = cp.GaussianCopula.dist(corr=[[1, 0.1, -0.5], [0.1, 1, 0.3], [-0.5, 0.3, 1]])
    ax = cp.plot_copula(copula, u, variables=["c", "a"], scale="uniform")
    assert_contours(ax, lambda u: gaussian_density(u, -0.5))
    np.testing.assert_allclose(ax.collections[0].get_offsets(), [[0.7, 0.1], [0.8, 0.5]])
    assert (ax.get_xlabel()[0], ax.get_ylabel()[0], ax.get_title()[-1]) == ("c", "a", "1")
    with pytest.raises(ValueError, match="must name two"):
        cp.plot_copula(copula, u)


def test_an_exact_posterior_keeps_its_rotation():
    u = stats.norm.cdf(normal_rows(-0.6, 20_000))
    fit = cp.exact_posterior(u, rotation=90)
    assert_contours(cp.plot_copula(fit, scale="uniform"), lambda u: gaussian_density(u, -fit.mean))


def test_a_fit_is_averaged_over_draws_and_rows():
    with pm.Model():
        rho = pm.Uniform("rho") * np.array([1.0, 0.5])
        cp.GaussianCopula("u", rho, observed=[[0.2, 0.3], [0.6, 0.8]])
        ax = cp.plot_copula(posterior(rho=[0.8] * 4), "u", scale="uniform")
    assert_contours(ax, lambda u: (gaussian_density(u, 0.8) + gaussian_density(u, 0.4)) / 2)


@pytest.fixture(scope="module")
def model():
    rows = pd.DataFrame({"x": [0.3, 1.0, np.nan, -1.0], "y": [0.5, 2.0, 1.0, np.nan]})
    with pm.Model() as model:
        capped = pm.Censored.dist(pm.Normal.dist(pm.Normal("mu")), None, 1.0)
        copula = cp.GaussianCopula.dist(pm.Uniform("rho"))
        cp.Joint("y", copula, [capped, pm.Exponential.dist(1)], observed=rows)
    return model


def test_a_joint_is_made_uniform_by_its_margins(model):
    ax = cp.plot_copula(posterior(mu=[0.1, 0.1], rho=[0.3, 0.8]), "y", model, scale="uniform")
    assert_contours(ax, lambda u: (gaussian_density(u, 0.3) + gaussian_density(u, 0.8)) / 2)
    (point,), (censored,) = (dots.get_offsets() for dots in ax.collections[:2])
    np.testing.assert_allclose(point, [stats.norm.cdf(0.2), stats.expon.cdf(0.5)])
    assert stats.norm.cdf(0.9) < censored[0] < 1
    assert censored[1] == pytest.approx(stats.expon.cdf(2))


def test_a_fit_needs_its_own_model_and_variable(model):
    with pytest.raises(ValueError, match="has no 'rho'"):
        cp.plot_copula(posterior(mu=[0.1]), "y", model)
    with pytest.raises(ValueError, match=r"It has \['y'\]"):
        cp.plot_copula(posterior(mu=[0.1]), "mu", model)
    with pytest.raises(TypeError, match="needs the model"):
        cp.plot_copula(posterior(mu=[0.1]), "y")


def predictive(rows, replicates):
    return SimpleNamespace(
        observed_data=xr.Dataset({"y": (("row", "column"), rows)}, {"column": ["a", "b"]}),
        posterior_predictive=xr.Dataset({"y": (("chain", "draw", "row", "column"), [replicates])}),
    )


@pytest.mark.parametrize("rho", [0.6, -0.6])
def test_the_predictive_band_is_centred_on_the_models_tails(rho):
    rows = normal_rows(rho, 1000)
    left, right = cp.plot_predictive(predictive(rows, normal_rows(rho, 100, 1000, seed=1)), "y")
    assert left.lines[0].get_xdata()[0] == pytest.approx(stats.kendalltau(*rows.T).statistic)
    assert left.get_xlabel() == "Kendall's τ of a and b"
    x, median = right.lines[0].get_data()
    q = np.minimum(x, 1 - x)
    both = stats.multivariate_normal(cov=[[1, 0.6], [0.6, 1]]).cdf(stats.norm.ppf([q, q]).T)
    np.testing.assert_allclose(median[q > 0.04], (both / q)[q > 0.04], atol=0.025)


def test_the_predictive_check_tells_the_tails_apart():
    rows = normal_rows(0.0, 1000)
    high = rows[:, 0] > 1
    rows[high, 1] = 10 + rows[high, 0]
    _, right = cp.plot_predictive(predictive(rows, normal_rows(0.0, 20, 1000)), "y")
    seen = right.lines[1].get_ydata()
    assert seen[0] < 0.3 < 0.9 < seen[-1]


def test_replicates_get_the_gaps_of_the_data():
    rows = np.minimum(normal_rows(0.5, 200), 1.0)
    replicates = np.stack([rows] * 10)
    replicates[:, :80] *= [1, -1]
    rows[:80, 0] = np.nan
    left, _ = cp.plot_predictive(predictive(rows, replicates), "y")
    (bar,) = (bar for bar in left.patches if bar.get_height())
    assert bar.get_center()[0] == pytest.approx(stats.kendalltau(*rows[80:].T).statistic)


def test_the_predictive_check_asks_for_replicates():
    with pytest.raises(ValueError, match="sample_posterior_predictive"):
        cp.plot_predictive(SimpleNamespace(), "y")


@pytest.mark.parametrize("how", ["all", "any"])
def test_return_period_curves_and_bands_have_their_period(how):
    with pm.Model():
        margins = {"a": pm.Gumbel.dist(pm.Normal("mu"), 1), "b": pm.Gumbel.dist(5, 2)}
        cp.Joint("y", cp.GumbelCopula.dist(2.0), margins)
        ax = cp.plot_return_periods(
            posterior(mu=np.linspace(-0.5, 0.5, 41)), "y", [25], how, rate=2
        )

    def period(levels, mu):
        a, b = np.exp(mu - levels[:, 0]), np.exp((5 - levels[:, 1]) / 2)
        either = -np.expm1(-np.hypot(a, b))
        return 0.5 / (either if how == "any" else -np.expm1(-a) - np.expm1(-b) - either)

    curve = ax.lines[0].get_xydata()
    drawn = ~np.isnan(curve[:, 0])
    assert drawn.sum() > 20
    np.testing.assert_allclose(period(curve[drawn], 0), 25, rtol=0.02)
    outer, inner = np.split(ax.patches[0].get_xy()[: 2 * len(curve)], 2)
    middle = np.flatnonzero(drawn)[5:-5]
    np.testing.assert_allclose(period(outer[middle], 0.45), 25, rtol=0.02)
    np.testing.assert_allclose(period(inner[::-1][middle], -0.45), 25, rtol=0.02)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "b")


def test_return_periods_need_one_row_of_covariates():
    draws = posterior(mu=[0.0, 0.1])
    with pm.Model():
        margins = [pm.Normal.dist(pm.Normal("mu") + pm.Data("x", [0.0, 1.0])), pm.Normal.dist()]
        cp.Joint("y", cp.FrankCopula.dist(2.0), margins, observed=[[0.0, 1.0], [1.0, 2.0]])
        with pytest.raises(ValueError, match="one row of"):
            cp.plot_return_periods(draws, "y")
        with pytest.raises(ValueError, match="longer than the time"):
            cp.plot_return_periods(draws, "y", [1])
        pm.set_data({"x": [3.0]})
        curve = cp.plot_return_periods(draws, "y", [10]).lines[0].get_xdata()
    assert np.nanmax(curve) == pytest.approx(3.05 + stats.norm.isf(0.1), abs=0.02)


def test_contours_average_over_groups_that_alternate():
    ax = cp.plot_copula(cp.GaussianCopula.dist(np.tile([0.8, -0.8], 128)), scale="normal")
    outline = np.vstack([path.vertices for path in ax.collections[0].get_paths()])
    assert abs(np.corrcoef(outline.T)[0, 1]) < 0.02
