"""Copulas as PyMC distributions: input, shapes, data containers and the usual workflow."""

import arviz as az
import cloudpickle
import numpy as np
import pandas as pd
import polars as pl
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
import xarray as xr
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import ancestors, graph_inputs

import pymc_copula_pc as cp
from pymc_copula_pc.numerics.evaluate import evaluate
from tests.reference import FIVE_ROWS, assert_close, sample

U = np.array(FIVE_ROWS)


def observed_logp(data, family=cp.FrankCopula, value=0.6):
    with pm.Model() as model:
        family("u", value, observed=data)
    return evaluate(model.logp(sum=False)[0])


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.float32,
        pd.DataFrame,
        lambda u: pd.DataFrame(u).astype("Float64"),
        lambda u: pl.DataFrame(u).fill_nan(None),
        xr.DataArray,
        np.ma.masked_invalid,
    ],
)
@pytest.mark.parametrize("family", [cp.GaussianCopula, cp.FrankCopula])
def test_any_container_gives_the_same_likelihood_and_gaps_are_integrated_out(family, convert):
    full = np.array([[0.25, 0.5], [0.125, 0.75], [0.875, 0.625]])
    u = np.vstack([full, [np.nan, 0.5]])
    expected = [*evaluate(pm.logp(family.dist(0.6), full)), 0]
    assert_close(observed_logp(convert(u), family), expected, 1e-15)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([[0.2, 3.7], [0.4, 0.5]], "3.7 in row 0, column 1.*Joint.*pseudo_observations"),
        (
            pd.DataFrame({"a": [0.5, 1], "b": [0.2, 0.3]}, index=["p", "q"]),
            "row 'q', column 'a'.*pseudo_obs",
        ),
        (np.full((4, 3), 0.5), "has 2 variables"),
        (np.empty((0, 2)), "no rows"),
        (pd.DataFrame({"a": ["0.1", "x"], "b": [0.2, 0.3]}), "Column 'a' holds text"),
        ([[0.5, 0.1], [0.5, 0.2], [0.5, 0.7]], "Column 0 has the same value"),
        ([[0.5, 0.1], [0.5]], "different lengths"),
    ],
)
def test_bad_data_fail_when_the_model_is_built(data, message):
    for call in (observed_logp, cp.exact_posterior, cp.compare_copulas):
        with pytest.raises((ValueError, TypeError), match=message):
            call(data)


def test_bad_data_in_a_container_fail_too():
    with pm.Model(), pytest.raises(ValueError, match="Joint"):
        cp.GaussianCopula("u", 0.3, observed=pm.Data("data", 10 * U))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cp.GaussianCopula.dist(1.0), r"rho must be in \(-1, 1\)"),
        (lambda: cp.GumbelCopula.dist(0.5), r"delta must be in \[1, inf\)"),
        (lambda: cp.ClaytonCopula.dist(-1), r"delta must be in \[0, inf\)"),
        (lambda: cp.FrankCopula.dist(-1, n=3), r"\[0, inf\) for the Frank copula of 3"),
        (lambda: cp.JoeCopula.dist(tau=-0.3), r"tau must be in \[0, 1\)"),
        (lambda: cp.JoeCopula.dist(tau=0.3, rotation=90), r"tau must be in \(-1, 0\]"),
        (lambda: cp.JoeCopula.dist(2, rotation=45), r"\(0, 90, 180, 270\)"),
        (lambda: cp.JoeCopula.dist(2, rotation=90, n=3), r"\(0, 180\)"),
        (lambda: cp.GumbelCopula.dist(2, tau=0.5), r"exactly one of delta, in \[1, inf\)"),
        (lambda: cp.GumbelCopula.dist(2, n=1), "number of variables"),
        (lambda: cp.GumbelCopula.dist(2, shape=(5, 3)), "must end in"),
        (lambda: observed_logp(U, value=[1, 2, 3]), "does not fit data"),
    ],
)
def test_bad_parameters_give_the_valid_range(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_parameters_broadcast_against_rows():
    delta = np.array([[-3.0], [0.0], [5.0]])
    assert sample(cp.FrankCopula.dist(delta)).shape == (3, 1, 2)
    assert sample(cp.FrankCopula.dist(delta, shape=(4, 3, 7, 2))).shape == (4, 3, 7, 2)
    assert sample(cp.IndependenceCopula.dist(n=3, size=6)).shape == (6, 3)
    rows = [evaluate(pm.logp(cp.FrankCopula.dist(x), U)) for x in delta[:, 0]]
    assert_close(evaluate(pm.logp(cp.FrankCopula.dist(delta), U)), rows, 1e-15)


def test_values_outside_the_square_have_no_density():
    logp = evaluate(pm.logp(cp.GaussianCopula.dist(0.3), [[0, 0.5], [0.5, 1.2], [0.5, 0.5]]))
    assert np.isneginf(logp).tolist() == [True, True, False]


def test_gaussian_gradient_holds_no_term_a_row():
    u = sample(cp.GaussianCopula.dist(0.5, size=(3, 500)))
    with pm.Model() as model:
        cp.GaussianCopula("u", pm.Uniform("rho", -1, 1, shape=(3, 1)), observed=u)
    graph = pm.pytensorf.rewrite_pregrad(model.logp())
    assert (
        max(
            x.data.size
            for x in graph_inputs([graph])
            if isinstance(x, Constant) and x.data is not None
        )
        < 500
    )
    rho, rows = model.value_vars[0], model.logp(sum=False)
    total, by_row = pytensor.function(
        [rho], [graph, sum(x.sum() for x in map(pt.neg, rows))], mode="FAST_COMPILE"
    )(np.full((3, 1), 0.7))
    assert_close(total, -by_row)


def sweeps_over_rows(family, observed):
    """Those that a gradient on Numba runs while the data are as they were."""
    with pm.Model() as model:
        family("u", pm.Flat("x"), observed=observed())
    inputs = model.value_vars
    logp = pm.pytensorf.rewrite_pregrad(model.logp())
    graph = pm.compile(inputs, [logp, *pt.grad(logp, inputs)], mode="NUMBA").maker.fgraph
    switches = [node for node in graph.apply_nodes if "IfElse" in type(node.op).__name__]
    roots = [*graph.outputs, *(node.inputs[0] for node in switches)]
    blockers = [x for node in switches for x in node.outputs]
    nodes = {x.owner for x in ancestors(roots, blockers) if x.owner and x not in blockers}
    return [node for node in nodes if str(node.op) == "Sweep" and any(map(has_rows, node.inputs))]


def has_rows(x):
    return x.type.shape[:1] in [(None,), (1001,)]


def test_the_gradient_passes_over_the_rows_no_more_than_it_must():
    u = np.random.default_rng(0).uniform(size=(1001, 2))
    assert len(sweeps_over_rows(cp.FrankCopula, lambda: u)) == 1
    assert not sweeps_over_rows(cp.GaussianCopula, lambda: u)
    (comparison,) = sweeps_over_rows(cp.GaussianCopula, lambda: pm.Data("data", u))
    assert "fmul" not in comparison.op.code


@pytest.mark.parametrize("family", [cp.GaussianCopula, cp.ClaytonCopula])
def test_compiled_functions_are_never_stale_after_set_data(family):
    with pm.Model() as model:
        data = pm.Data("data", U)
        family("u", pm.Flat("x"), observed=data)
    logp = model.compile_logp()
    changed = U.copy()
    changed[2, 1] = 0.01
    for u in (U, changed, U[:3], np.vstack([U, changed]), U):
        model.set_data("data", u)
        assert_close(logp({"x": 0.6}), observed_logp(u, family).sum())


def test_groups_under_one_theta_go_through_the_usual_workflow():
    group = np.repeat([0, 1, 2], 60)
    truth = np.array([-0.6, 0.0, 0.8])
    u = sample(cp.GaussianCopula.dist(truth[group]))
    with pm.Model(coords={"group": list("abc"), "variable": ["x", "y"]}) as model:
        index = pm.Data("index", group, dims="row")
        rho = cp.PCCorrelation("rho", theta=cp.IntrinsicTheta("theta"), dims="group")
        cp.GaussianCopula("u", rho=rho[index], observed=u, dims=("row", "variable"))
    assert "PCCorrelation" in pm.model_to_graphviz(model).source
    assert "GaussianCopula" in model.str_repr()

    with cloudpickle.loads(cloudpickle.dumps(model)):
        prior = pm.sample_prior_predictive(50, random_seed=1)
        idata = pm.sample(
            500, chains=2, cores=2, random_seed=1, progressbar=False, nuts_sampler="pymc"
        )
        pm.compute_log_likelihood(idata, progressbar=False)
        pm.set_data({"index": np.full(9, 2)})
        new = pm.sample_posterior_predictive(
            idata, predictions=True, progressbar=False, random_seed=1
        )

    assert prior.prior_predictive["u"].shape == (1, 50, 180, 2)
    assert_close(idata.posterior["rho"].mean(("chain", "draw")), truth, 0.25)
    assert az.loo(idata, pointwise=True).pareto_k.shape == (180,)
    draws = new.predictions["u"].values.reshape(-1, 2)
    assert len(draws) == 9000
    assert np.corrcoef(draws.T)[0, 1] > 0.65


@pytest.mark.parametrize(
    "family", [cp.FrankCopula, cp.ClaytonCopula, cp.GumbelCopula, cp.JoeCopula]
)
def test_spearman_rho_is_one_as_far_as_the_prior_reaches(family):
    rho = evaluate(cp.spearman_rho(family.dist(10.0 ** np.array([9, 11, 16, 17, 20, 26, 100]))))
    np.testing.assert_allclose(rho, 1, rtol=1e-7)
