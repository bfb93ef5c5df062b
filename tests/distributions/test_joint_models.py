"""`Joint` inside a model: its data, its errors, and PyMC's tools."""

import arviz as az
import cloudpickle
import numpy as np
import pandas as pd
import polars as pl
import pymc as pm
import pytensor
import pytest
import xarray as xr
from pytensor.graph.traversal import io_toposort
from scipy import stats

import pymc_copula_pc as cp
from pymc_copula_pc.distributions.joint import Joint
from pymc_copula_pc.numerics.evaluate import Program, evaluate

FRAME = pd.DataFrame({"cost": [0.5, 2.0, np.nan, 1.25], "visits": [0, 3, 1, 2]}, index=list("abcd"))
GAMMA, POISSON = pm.Gamma.dist(2, 1), pm.Poisson.dist(2)


def build(observed=FRAME, margins=None, coords=None, **kwargs):
    with pm.Model(coords=coords) as model:
        copula = cp.FrankCopula.dist(delta=pm.Normal("delta", 0, 5))
        observed = observed() if callable(observed) else observed
        margins = margins() if callable(margins) else margins or [GAMMA, POISSON]
        Joint("y", copula, margins, observed=observed, **kwargs)
    return model


def rows_of(model):
    return Program(model.value_vars, model.logp(model["y"], sum=False))(np.float64(3))[0]


@pytest.mark.parametrize(
    "observed",
    [
        FRAME.to_numpy().tolist(),
        FRAME.astype("float32"),
        FRAME.convert_dtypes(),
        np.ma.masked_invalid(FRAME.to_numpy()),
        pl.DataFrame(FRAME.to_dict("list")),
        xr.DataArray(FRAME),
    ],
)
def test_any_container_gives_the_same_likelihood_and_nothing_is_imputed(observed):
    model = build(observed)
    assert [rv.name for rv in model.basic_RVs] == ["delta", "y"]
    np.testing.assert_array_equal(rows_of(model), rows_of(build()))
    assert rows_of(model)[2] == pytest.approx(stats.poisson.logpmf(1, 2))


def test_labelled_margins_select_their_columns():
    wide = FRAME[["visits", "cost"]].assign(town="Leeds")
    model = build(wide, {"cost": GAMMA, "visits": POISSON})
    np.testing.assert_array_equal(rows_of(model), rows_of(build()))


def test_shared_data_are_never_stale():
    model = build(lambda: pm.Data("rows", FRAME.dropna().to_numpy()))
    logp = model.compile_fn(model.logp(model["y"], sum=False), mode="FAST_COMPILE")
    model["rows"].set_value(FRAME.to_numpy())
    np.testing.assert_allclose(logp({"delta": 3.0})[0], rows_of(build()), rtol=1e-13)


@pytest.mark.parametrize("raw", [True, False])
def test_loo_takes_rows_that_no_parameter_reaches(raw):
    rows = np.vstack([FRAME.dropna(), [30, np.nan], [np.nan, np.nan]])
    model, deltas = build(rows), np.random.default_rng(0).normal(3, 0.3, 400)
    if not raw:
        with pm.Model() as model:
            cp.FrankCopula("y", pm.Normal("delta"), observed=cp.pseudo_observations(rows))
    program = Program(model.value_vars, model.logp(model["y"], sum=False))
    pointwise = np.array([[program(delta)[0] for delta in deltas]])
    assert np.abs(pointwise[..., -1]).max() < 3e-13
    groups = {"posterior": {"delta": deltas[None]}, "log_likelihood": {"y": pointwise}}
    idata = az.from_dict(**groups) if az.__version__ < "1" else az.from_dict(groups)
    loo = az.loo(idata, pointwise=True, reff=1.0)
    elpd = loo.loo_i if az.__version__ < "1" else loo.elpd_i
    np.testing.assert_allclose(elpd, -np.log(np.exp(-pointwise[0]).mean(axis=0)), atol=1e-3)
    assert (loo.pareto_k[-2:] < 0.5).all()


def test_the_rows_of_a_regression_with_gaps_compile_with_no_failed_rewrite():
    rng = np.random.default_rng(0)
    y = np.column_stack([rng.lognormal(size=20), rng.poisson(3, 20)])
    y[::10, 1] = np.nan
    age = np.linspace(-1, 1, 20)
    with pm.Model() as model:
        mu = pm.Normal("intercept") + pm.Normal("slope") * pm.Data("age", age)
        margins = [pm.LogNormal.dist(mu, pm.Flat("sigma")), pm.Poisson.dist(pm.Flat("rate"))]
        cp.Joint("y", cp.FrankCopula.dist(pm.Flat("delta")), margins, observed=y)
    with pytensor.config.change_flags(on_opt_error="raise"):
        rows = model.compile_logp(model["y"], sum=False)
    [found] = rows({"intercept": 0.0, "slope": 0.5, "sigma": 1.0, "rate": 3.0, "delta": 2.0})
    lone = stats.lognorm.logpdf(y[::10, 0], 1, scale=np.exp(age[::10] / 2))
    np.testing.assert_allclose(found[::10], lone, rtol=1e-11)


def no_cdf():
    return pm.CustomDist.dist(1.0, logp=lambda x, a: -a * x**2)


@pytest.mark.parametrize(
    ("observed", "margins", "message"),
    [
        (FRAME.assign(age=1), None, "column 'age' has no margin"),
        (FRAME[["cost"]], None, "the margin for column 1 has no data"),
        (FRAME.assign(age=1), [GAMMA] * 3, "copula has 2 variables.*'age'"),
        (FRAME, {"cost": GAMMA, "calls": POISSON}, "margin for column 'calls'"),
        (FRAME.assign(cost=-1.0), None, "-1 in row 'a', column 'cost' lies outside"),
        (FRAME.assign(cost=0.0), None, "column 'cost' lies on the very edge.*hurdle"),
        (FRAME.assign(cost=np.inf), None, "column 'cost' is infinite"),
        (FRAME.assign(visits=1.5), None, "1.5 in row 'a', column 'visits' is not a whole"),
        (FRAME, [GAMMA, pm.Binomial.dist(2, 0.5)], "3 in row 'b', column 'visits' lies outside"),
        (FRAME, [GAMMA, pm.Geometric.dist(0.5)], "0 in row 'a', column 'visits' lies outside"),
        (FRAME, [pm.Uniform.dist(0, 1), POISSON], "2 in row 'b', column 'cost' lies outside"),
        (FRAME, [pm.Censored.dist(GAMMA, None, 1), POISSON], "row 'b'.*recorded as its limit"),
        (
            FRAME,
            lambda: [GAMMA, pm.Censored.dist(POISSON, None, pm.Data("cap", [2] * 4))],
            "3 in row 'b'",
        ),
        (
            FRAME,
            lambda: [GAMMA, pm.Poisson.dist(pm.Data("mu", [2] * 3))],
            "'visits' has a parameter",
        ),
        (FRAME, [no_cdf(), POISSON], "column 'cost'.*has no CDF"),
        (FRAME, [pm.VonMises.dist(0, 1), POISSON], "column 'cost'.*has no CDF"),
        (FRAME, [GAMMA, pm.Dirichlet.dist([1, 1])], "column 'visits' is a multivariate"),
        (FRAME, lambda: [GAMMA, pm.Poisson("k", 2)], "column 'visits' is the named model variable"),
        (FRAME, [GAMMA, pm.Poisson], "column 'visits' must be a .dist"),
        (FRAME, [pm.Normal.dist(0, -1), POISSON], "column 'cost', the scale must be positive"),
        (
            FRAME,
            [pm.Normal.dist(np.zeros(3)), POISSON],
            r"column 'cost' has a parameter of shape \(3,\)",
        ),
        (FRAME.iloc[:0], None, "no rows"),
    ],
)
def test_errors_name_the_column(observed, margins, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build(observed, margins)


def test_coordinates_name_the_columns_of_an_array():
    coords = {"row": range(4), "kind": ["cost", "visits"]}
    with pytest.raises(ValueError, match="row 0, column 'visits'"):
        build(FRAME.to_numpy() + 0.5, coords=coords, dims=("row", "kind"))


def regression(**kwargs):
    def margins():
        x = pm.Data("x", np.linspace(0, 1, 4), dims="row" if "dims" in kwargs else None)
        return [pm.LogNormal.dist(pm.Normal("slope") * x), pm.Poisson.dist(np.exp(x))]

    return build(margins=margins, **kwargs)


@pytest.mark.parametrize(
    "kwargs", [{}, {"dims": ("row", "kind"), "coords": {"row": range(4), "kind": "ab"}}]
)
def test_draws_follow_new_covariates(kwargs):
    model = regression(**kwargs)
    model.set_data("x", np.zeros(7), coords={"row": range(7)} if kwargs else None)
    draws = Program([model["delta"], model["slope"]], [model["y"]])(np.float64(1), np.float64(1))
    assert draws[0].shape == (7, 2)


def test_a_model_can_be_pickled_cloned_and_drawn():
    model = build()
    for copy in (cloudpickle.loads(cloudpickle.dumps(model)), model.copy()):
        np.testing.assert_array_equal(rows_of(copy), rows_of(model))
    assert "Joint" in model.str_repr()
    source = pm.model_to_graphviz(regression()).source
    assert all(f"{parent} -> y" in source for parent in ("delta", "slope", "x"))


@pytest.mark.slow
def test_fit_loo_and_predictive_draws_with_gaps():
    model = regression()
    with model:
        idata = pm.sample(200, tune=200, chains=1, random_seed=1, progressbar=False)
        pm.compute_log_likelihood(idata, progressbar=False)
        assert idata.log_likelihood["y"].shape == (1, 200, 4)
        np.testing.assert_allclose(
            idata.log_likelihood["y"][0, :, 2], stats.poisson.logpmf(1, np.exp(2 / 3))
        )
        assert np.isfinite(az.loo(idata, pointwise=True).pareto_k[[0, 1, 3]]).all()
        pm.set_data({"x": np.full(50, 2.0)})
        drawn = pm.sample_posterior_predictive(
            idata, predictions=True, random_seed=1, progressbar=False
        )
    counts = drawn.predictions["y"].values[..., 1]
    assert counts.shape == (1, 200, 50)
    assert counts.mean() == pytest.approx(np.exp(2), rel=0.02)


def test_coordinates_in_another_order_than_the_columns_are_refused():
    with pytest.raises(ValueError, match="mislabelled"):
        build(coords={"row": range(4), "kind": ["visits", "cost"]}, dims=("row", "kind"))


def test_a_float32_value_is_at_its_censoring_limit():
    margins = [pm.Censored.dist(GAMMA, None, 2.3), POISSON]
    frame = FRAME.replace({"cost": {2.0: 2.3}})
    single, double = (rows_of(build(frame.astype(t), margins)) for t in ("float32", "float64"))
    np.testing.assert_array_equal(single, double)


def test_new_rows_take_the_codes_of_the_fitted_categories():
    grades = pd.Categorical(["lo", "hi", "mid", "hi"], ["lo", "mid", "hi"], ordered=True)
    model = build(FRAME.assign(visits=grades), [GAMMA, pm.Categorical.dist([0.2, 0.3, 0.5])])
    draws = xr.Dataset({"delta": (("chain", "draw"), [[1.0]])})
    for level in (["mid"], pd.Categorical(["mid"], ordered=True)):
        above = cp.exceedance(draws, "y", {"visits": level}, model=model)
        assert above.item() == pytest.approx(0.5)
    with pytest.raises(ValueError, match="'top', which is not in"):
        cp.exceedance(draws, "y", {"visits": "top"}, model=model)


def rows_and_total(copula, margins, y):
    with pm.Model() as model:
        Joint("y", copula(pm.Flat("x")), margins, observed=y)
    total = pm.pytensorf.rewrite_pregrad(model.logp())
    return model, Program(model.value_vars, [*model.logp(model["y"], sum=False), total])


def reads_every_row(model, count):
    """Whether the density that a sampler sees computes anything for each row."""
    nodes = io_toposort([], [pm.pytensorf.rewrite_pregrad(model.logp())])
    return any(x.type.shape == (count,) for node in nodes for x in node.outputs)


def test_repeated_counts_are_computed_once():
    y = np.random.default_rng(0).poisson(2, (1001, 2)).astype(float)
    y[::7, 0] = y[::11, 1] = np.nan
    model, program = rows_and_total(cp.FrankCopula.dist, [POISSON, POISSON], y)
    by_row, each = rows_and_total(cp.FrankCopula.dist, [pm.Poisson.dist([2] * 1001), POISSON], y)
    (rows, total), (expected, _) = program(3.0), each(3.0)
    np.testing.assert_allclose(rows, expected, rtol=1e-11, atol=1e-12)
    assert total == pytest.approx(expected.sum(), rel=1e-12)
    assert reads_every_row(by_row, 1001)
    assert not reads_every_row(model, 1001)


@pytest.mark.parametrize("law", [pm.Gamma, pm.Moyal])
def test_censored_rows_keep_their_places_and_their_own_parameters(law):
    rng = np.random.default_rng(0)
    y, scale = np.minimum(rng.gamma(2, size=(30, 2)), [2, 3]), rng.uniform(1, 2, 30)
    y[::9, 1] = np.nan

    def rows(i):
        first = pm.Censored.dist(law.dist(2, scale[i]), None, 2)
        margins = [first, pm.Censored.dist(GAMMA, None, 3)]
        copula = cp.GumbelCopula.dist(1 + scale[i])
        return evaluate(pm.logp(Joint.dist(copula, margins), y[i]))

    picked = [0, *(np.flatnonzero(np.all((y == [2, 3]) == k, axis=1))[0] for k in np.ndindex(2, 2))]
    np.testing.assert_allclose(rows(slice(None))[picked], [rows(i) for i in picked], rtol=1e-12)


def test_covariates_that_outgrow_censored_rows_are_refused():
    with pm.Model() as model:
        mu = pm.Flat("x") * pm.Data("age", [0.0, 1.0, 2.0])
        margins = [pm.Censored.dist(pm.Normal.dist(mu), None, 1), pm.Normal.dist(mu)]
        Joint("y", cp.FrankCopula.dist(2), margins, observed=[[0, 0.5], [1, 2], [0.3, 1]])
    model.set_data("age", np.arange(4.0))
    with pytest.raises((AssertionError, ValueError), match=r"(?i)shape"):
        model.compile_logp(mode="FAST_COMPILE")({"x": 0.5})
