"""`predict` and `exceedance` on posteriors that are written down, against closed forms."""

import mpmath as mp
import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from pymc_extras.distributions import GenExtreme
from scipy import stats

import pymc_copula_pc as cp
from pymc_copula_pc.distributions.joint import Joint
from pymc_copula_pc.inference.prediction import exceedance, predict, return_period


def posterior(**draws):
    arrays = np.broadcast_arrays(*(np.atleast_2d(x).astype(float) for x in draws.values()))
    return xr.Dataset({name: (("chain", "draw"), x) for name, x in zip(draws, arrays, strict=True)})


def normal_regression():
    with pm.Model() as model:
        x = pm.Data("x", [0.0, 1.0, 2.0])
        mu = pm.Deterministic("mu", x[:, None] @ pm.Normal("slope")[None])
        copula = cp.GaussianCopula.dist(rho=pm.Uniform("rho", -1, 1))
        Joint("y", copula, {"a": pm.Normal.dist(mu), "b": pm.LogNormal.dist(1, 2)})
    return model


def gumbel_pair(first=None):
    with pm.Model() as model:
        copula = cp.GumbelCopula.dist(delta=pm.Uniform("delta", 1, 9))
        first = pm.Gumbel.dist(0, 1) if first is None else first
        Joint("y", copula, {"sea": first, "storms": pm.Poisson.dist(2)})
    return model


def gumbel_cdf(u, v, delta):
    return mp.exp(-(((-mp.log(u)) ** delta + (-mp.log(v)) ** delta) ** (1 / mp.mpf(delta))))


def test_a_bare_copula_has_uniform_margins_and_the_labels_of_its_data():
    ranks = pd.DataFrame({"donau": [0.2, 0.5, 0.9], "inn": [0.3, 0.4, 0.7]})
    with pm.Model():
        cp.GumbelCopula("u", pm.Uniform("delta", 1, 9), observed=ranks)
        either = exceedance(posterior(delta=2), "u", {"inn": 0.9, "donau": 0.99}, "any")
        with pytest.raises(ValueError, match="levels lie between 0 and 1"):
            exceedance(posterior(delta=2), "u", {"inn": 90})
        filled = predict(posterior(delta=np.ones(2000)), "u", {"inn": 0.9}, random_seed=1)
    assert either.item() == pytest.approx(float(1 - gumbel_cdf(0.99, 0.9, 2)), rel=1e-12)
    assert stats.kstest(filled.sel(variable="donau").values.ravel(), "uniform").pvalue > 0.01


def test_predict_gives_the_conditional_normal_at_new_covariates():
    model = normal_regression()
    model.set_data("x", np.array([5.0, -1.0, 0.0, 0.0]))
    given = pd.DataFrame(
        {"b": [np.e**3, np.nan, 1, np.nan], "a": [np.nan, 28, 0.5, np.nan]}, list("wxyz")
    )
    draws = predict(
        posterior(slope=2, rho=np.full((2, 2000), 0.6)), "y", given, model, random_seed=1
    )
    assert draws.dims == ("chain", "draw", "row", "variable")
    for row, column, change, law in [
        ("w", "a", np.array, stats.norm(10.6, 0.8)),
        ("x", "b", np.log, stats.norm(1 + 2 * 0.6 * 30, 1.6)),
        ("z", "b", np.log, stats.norm(1, 2)),
    ]:
        sample = change(draws.sel(row=row, variable=column).values.ravel())
        assert stats.kstest(sample, law.cdf).pvalue > 1e-3
    np.testing.assert_array_equal(draws.sel(row="y"), np.broadcast_to([0.5, 1], (2, 2000, 2)))
    both = draws.sel(row="z").values.reshape(-1, 2)
    assert np.corrcoef(both[:, 0], np.log(both[:, 1]))[0, 1] == pytest.approx(0.6, abs=0.04)


def test_predict_conditions_on_the_whole_interval_of_a_count():
    idata, model = posterior(delta=np.full(40_000, 2.0)), gumbel_pair()
    sea = predict(idata, "y", {"storms": 3}, model, random_seed=1).sel(variable="sea").values
    u, (low, high) = stats.gumbel_r.cdf(1), stats.poisson.cdf([2, 3], 2)
    expected = float(gumbel_cdf(u, high, 2) - gumbel_cdf(u, low, 2)) / (high - low)
    assert (sea < 1).mean() == pytest.approx(expected, abs=0.01)
    assert np.unique(sea).size == sea.size
    again = predict(idata, "y", [np.nan, 3], model, random_seed=1)
    np.testing.assert_array_equal(again[..., 0], sea)


def test_predict_warns_of_an_impossible_row():
    with pm.Model() as model:
        margins = [GenExtreme.dist(0, 1, pm.Uniform("xi", -1, 1)), pm.Normal.dist()]
        Joint("y", cp.GumbelCopula.dist(delta=2), margins)
    with pytest.warns(UserWarning, match="impossible at some posterior draws"):
        draws = predict(posterior(xi=[-0.5, 0.1]), "y", [3, np.nan], model)
    np.testing.assert_array_equal(np.isnan(draws[0, :, 1]), [True, False])


def test_exceedance_keeps_tiny_probabilities():
    levels, deltas = [[0.5, 2], [3, 0], [80, 40], [-1, 2.5]], [1.5, 4.0]
    model, idata = gumbel_pair(), posterior(delta=deltas)
    both, either = (exceedance(idata, "y", levels, how, model) for how in ("all", "any"))
    assert both.dims == ("chain", "draw", "level")
    with mp.workdps(120):
        for i, (x, k) in enumerate(levels):
            u, v = mp.exp(-mp.exp(-x)), mp.gammainc(int(k) + 1, 2, mp.inf, regularized=True)
            below = [gumbel_cdf(u, v, delta) for delta in deltas]
            np.testing.assert_allclose(either[0, :, i], [float(1 - c) for c in below], rtol=1e-9)
            np.testing.assert_allclose(
                both[0, :, i], [float(1 - u - v + c) for c in below], rtol=1e-9
            )
    np.testing.assert_allclose(
        return_period(idata, "y", levels, "any", model, rate=4), 0.25 / either
    )


@pytest.mark.parametrize("how", ["all", "any"])
def test_a_variable_without_a_level_takes_no_part(how):
    model, idata = gumbel_pair(), posterior(delta=2)
    assert exceedance(idata, "y", {"storms": 3}, how, model).item() == pytest.approx(
        stats.poisson.sf(3, 2)
    )
    found = exceedance(idata, "y", [[1, np.nan], [np.nan, 3]], how, model)
    np.testing.assert_allclose(found[0, 0], [stats.gumbel_r.sf(1), stats.poisson.sf(3, 2)])


def test_names_are_not_matched_to_columns_that_have_none():
    with pm.Model():
        Joint("y", cp.GumbelCopula.dist(pm.Uniform("delta", 1, 9)), [pm.Normal.dist()] * 2)
        with pytest.raises(ValueError, match="has a column 'b'"):
            exceedance(posterior(delta=2), "y", {"b": 1, "a": 2})


def test_levels_beyond_the_support():
    model, idata = gumbel_pair(pm.Beta.dist(2, 2)), posterior(delta=2)
    levels, storms = [[2, 3], [-1, 3], [-np.inf, -1]], stats.poisson.sf(3, 2)
    np.testing.assert_allclose(exceedance(idata, "y", levels, "all", model)[0, 0], [0, storms, 1])
    np.testing.assert_allclose(exceedance(idata, "y", levels, "any", model)[0, 0], [storms, 1, 1])


def test_exceedance_has_a_value_for_each_row_of_covariates():
    found = exceedance(
        posterior(slope=[1, 2], rho=0), "y", [[1, np.e], [0, np.e]], model=normal_regression()
    )
    assert found.dims == ("chain", "draw", "level", "row")
    np.testing.assert_allclose(found[0, 1, 0], stats.norm.sf(1, [0, 2, 4]) / 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda idata: predict(idata, "z", [1, np.nan]), r"no copula or Joint 'z'.*\['y'\]"),
        (lambda idata: predict(idata, "y", [[1, np.nan]] * 2), "set_data"),
        (lambda idata: predict(idata, "y", {"c": [1, 2, 3]}), "column 'c'"),
        (lambda idata: predict(idata, "y", {"b": [1, -2, 3]}), "-2 in row 1, column 'b'"),
        (lambda idata: predict(idata.drop_vars("rho"), "y", {"b": [1, 2, 3]}), "depends on 'rho'"),
        (lambda idata: exceedance(idata, "y", [1, 2, 3]), "3 columns"),
        (lambda idata: exceedance(idata, "y", [np.nan, np.nan]), "no level"),
        (lambda idata: exceedance(idata, "y", [1, 2], how="both"), "how must be"),
        (lambda idata: exceedance(idata, "y", np.ones((200_000, 2))), "the limit is"),
        (lambda idata: return_period(idata, "y", [1, 2], rate=0), "rate must be"),
    ],
)
def test_bad_requests(call, message):
    with normal_regression(), pytest.raises(ValueError, match=message):
        call(posterior(slope=np.ones(1000), rho=0))
