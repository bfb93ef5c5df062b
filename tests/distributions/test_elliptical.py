"""The Gaussian and Student classes: their matrices, their errors, and the back ends."""

import importlib.util

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import stats

import pymc_copula_pc as cp
from pymc_copula_pc.distributions.copula import copula_of
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.numerics.evaluate import Program, evaluate

CORR = np.array([[1, 0.5, -0.2], [0.5, 1, 0.3], [-0.2, 0.3, 1]])
U = np.random.default_rng(0).random((6, 3))
BACK_ENDS = [None, *(["JAX"] if importlib.util.find_spec("jax") else [])]


def scipy_logp(u, corr):
    z = stats.norm.ppf(u)
    return stats.multivariate_normal(cov=corr).logpdf(z) - stats.norm.logpdf(z).sum(axis=-1)


def changed(matrix, value, *places):
    matrix = matrix.copy()
    for place in places:
        matrix[place] = value
    return matrix


@pytest.mark.parametrize("convert", [np.ndarray.tolist, pd.DataFrame, np.float32, pytensor.shared])
def test_any_kind_of_matrix_gives_the_same_density(convert):
    for given in ({"corr": convert(CORR)}, {"chol": convert(np.linalg.cholesky(CORR))}):
        found = evaluate(pm.logp(cp.GaussianCopula.dist(**given), U))
        np.testing.assert_allclose(found, scipy_logp(U, CORR), atol=1e-6)


def test_a_two_by_two_matrix_is_its_correlation():
    matrix, pair = (
        cp.StudentTCopula.dist(4, **kw) for kw in ({"corr": CORR[:2, :2]}, {"rho": 0.5})
    )
    assert (evaluate(pm.logp(matrix, U[:, :2])) == evaluate(pm.logp(pair, U[:, :2]))).all()


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_quarter_turn_negates_rho(rotation):
    turned = cp.StudentTCopula.dist(3, 0.6, rotation=rotation)
    plain = cp.StudentTCopula.dist(3, 0.6 if rotation == 180 else -0.6)
    np.testing.assert_allclose(*(evaluate(pm.logp(d, U[:, :2])) for d in (turned, plain)))


def test_matrices_may_differ_between_rows():
    matrices = np.stack([CORR, np.eye(3)] * 3)
    dist = cp.GaussianCopula.dist(corr=matrices)
    expected = np.where([True, False] * 3, scipy_logp(U, CORR), 0)
    np.testing.assert_allclose(evaluate(pm.logp(dist, U)), expected, atol=1e-12)
    assert evaluate(cp.StudentTCopula.dist(4, corr=matrices, shape=(2, 6, 3))).shape == (2, 6, 3)


def test_a_gap_leaves_the_density_of_the_other_variables():
    with pm.Model() as model:
        cp.GaussianCopula("u", corr=CORR, observed=changed(U, np.nan, (0, 1)))
    expected = [scipy_logp(U[0, ::2], CORR[::2, ::2]), *scipy_logp(U[1:], CORR)]
    np.testing.assert_allclose(evaluate(model.logp(sum=False)[0]), expected)


@pytest.mark.parametrize("route", ["corr", "chol", "covariance chol", "covariance corr"])
def test_pymcs_lkj_priors_serve(route):
    with pm.Model() as model:
        if route.startswith("covariance"):
            chol, corr, _ = pm.LKJCholeskyCov("L", n=3, eta=2, sd_dist=pm.Exponential.dist(1))
            given = {"chol": chol} if route.endswith("chol") else {"corr": corr}
        else:
            prior = pm.LKJCorr("L", n=3, eta=2)
            rows = [[1, prior[0], prior[1]], [prior[0], 1, prior[2]], [prior[1], prior[2], 1]]
            corr = prior @ prior.T if prior.ndim == 2 else pt.stack([pt.stack(r) for r in rows])
            given = {route: prior}
        u = cp.GaussianCopula("u", **given, observed=U)
    (x,) = model.value_vars
    outputs = [model.logp([u], sum=False)[0], *model.replace_rvs_by_values([corr])]
    found, matrix = Program([x], outputs)(np.linspace(-0.5, 0.8, 6 if " " in route else 3))
    np.testing.assert_allclose(found, scipy_logp(U, matrix))


def test_an_impossible_matrix_at_run_time_has_no_density():
    corr = pt.dmatrix()
    logp = pm.logp(cp.StudentTCopula.dist(4, corr=corr, n=3), U)
    function = pm.compile([corr], logp, mode="FAST_COMPILE")
    assert np.isfinite(function(CORR)).all()
    assert (function(changed(CORR, -0.9, (0, 2), (2, 0))) == -np.inf).all()


def test_the_pc_prior_of_equal_correlations_has_an_exponential_distance():
    rho = evaluate(cp.PCPrior.dist(cp.GaussianCopula, 2.0, n=5, size=2000, rng=seeded()))
    s = np.sqrt(-4 * np.log1p(-rho) - np.log1p(4 * rho))
    assert stats.kstest(s, stats.expon(scale=0.5).cdf).pvalue > 1e-3


def seeded():
    return pytensor.shared(np.random.default_rng(0))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"corr": changed(CORR, 2, (1, 1))}, r"1 on its diagonal, but got 2 at index \(1, 1\)"),
        ({"corr": changed(CORR, 0.1, (0, 2))}, r"symmetric, but got 0.1 at index \(0, 2\)"),
        ({"corr": changed(CORR, np.nan, (1, 2))}, r"finite, but got nan at index \(1, 2\)"),
        ({"corr": changed(CORR, 1.5, (0, 1), (1, 0))}, r"1.5 at index \(0, 1\).*\(-1, 1\)"),
        ({"corr": changed(CORR, 0.9, (1, 2), (2, 1))}, r"definite.*\(1, 2\).*-0.948528, 0.748528"),
        ({"corr": np.ones((3, 3))}, r"definite, but got 1 at index \(0, 1\)"),
        ({"corr": CORR[:2]}, "square matrix"),
        ({"corr": CORR, "n": 4}, "n is 4"),
        ({"corr": pt.dmatrix()}, "Give it as n"),
        ({"chol": CORR}, r"lower triangular.*index \(0, 1\)"),
        ({"chol": np.tril(CORR)}, "length 1.*index 1"),
        ({"rho": -0.5, "n": 4}, r"\(-0.333333, 1\)"),
        ({"rho": 0.5, "corr": CORR}, "exactly one"),
        ({"corr": CORR, "rotation": 90}, r"\(0, 180\)"),
        ({"rho": 0.5, "nu": 0}, r"nu must be in \(0, inf\)"),
    ],
)
def test_bad_parameters_get_an_error_that_names_the_entry(arguments, message):
    with pytest.raises(ValueError, match=message):
        cp.StudentTCopula.dist(**{"nu": 4, **arguments})


def test_the_gaussian_gradient_holds_no_array_as_long_as_the_data():
    with pm.Model() as model:
        corr = cp.PCCorrelationMatrix("corr", 3)
        cp.GaussianCopula("u", corr=corr, observed=np.random.default_rng(0).random((777, 3)))
    mode = pytensor.compile.Mode(linker="py", optimizer="fast_run")
    graph = model.logp_dlogp_function(ravel_inputs=True, mode=mode)._pytensor_function.maker.fgraph
    assert all(777 not in getattr(x.type, "shape", ()) for x in graph.variables)


@pytest.mark.slow
@pytest.mark.parametrize("mode", BACK_ENDS)
@pytest.mark.parametrize("case", ["normal box", "student box", "student", "lattice", "graph"])
def test_compiled_values_and_gradients_are_those_of_numpy(mode, case):
    x = pt.vector(shape=(2,))
    corr = np.eye(3) + x[0] * (CORR - np.eye(3))
    corners = np.array([[0.3, 0.6], [1e-200, 1e-3], [1e-9, 1e-12], [0.5, 0.999]])
    chain = cp.JunctionTree([(0, 1), (1, 2)])
    if case == "graph":
        with pm.Model() as model:
            matrix = cp.PCCorrelationMatrix("corr", 3, graph=chain)
            cp.GaussianCopula("u", corr=matrix, observed=changed(U, np.nan, (0, 1), (3, 0)))
        x, total = model.value_vars[0], model.logp()
    else:
        total = {
            "normal box": lambda: pm.logcdf(cp.GaussianCopula.dist(x[0]), corners),
            "student box": lambda: pm.logcdf(cp.StudentTCopula.dist(x[1], x[0]), corners),
            "student": lambda: pm.logp(cp.StudentTCopula.dist(x[1], x[0]), corners),
            "lattice": lambda: pm.logcdf(cp.GaussianCopula.dist(corr=corr, n=3), U),
        }[case]().sum()
    point, outputs = np.array([-0.8, 1.5]), [total, pt.grad(total, x)]
    plain = pytensor.function([x], outputs, mode="FAST_COMPILE") if case == "graph" else None
    expected = (plain or Program([x], outputs))(point)
    for found, value in zip(pm.compile([x], outputs, mode=mode)(point), expected, strict=True):
        np.testing.assert_allclose(found, value, rtol=1e-8)


@pytest.mark.parametrize("keyword", ["corr", "chol"])
def test_each_group_may_have_its_own_lkj_matrix(keyword):
    with pm.Model():
        prior = pm.LKJCorr("R", n=3, eta=2, size=2)
        copula = cp.GaussianCopula.dist(**{keyword: pm.Deterministic("S", prior)[[0, 1] * 3]})
    matrices = np.array([CORR, np.eye(3)])
    value = np.linalg.cholesky(matrices) if prior.ndim == 3 else matrices[:, [0, 0, 1], [1, 2, 2]]
    (found,) = Program([prior], [copula_of(copula).log_density(Point.from_uniform(U))])(value)
    np.testing.assert_allclose(found, scipy_logp(U, CORR) * np.tile([1, 0], 3), atol=1e-12)


def test_columns_in_another_order_than_the_graph_are_refused():
    frame = pd.DataFrame(U, columns=list("abc"))
    with pm.Model():
        corr = cp.PCCorrelationMatrix("R", 3, graph=cp.JunctionTree([("b", "c"), ("a", "b")]))
        cp.GaussianCopula("ordered", corr=corr, observed=frame[["b", "c", "a"]])
        with pytest.raises(ValueError, match="Reorder the columns"):
            cp.StudentTCopula("u", 4, corr=corr, observed=frame)
        with pytest.raises(ValueError, match="Reorder the columns"):
            cp.Joint("y", cp.GaussianCopula.dist(corr=corr), [pm.Normal.dist()] * 3, observed=frame)
