"""Every distribution gives the same answers on Numba, C and JAX, and samples with every NUTS.

Compilation is costly, so only a few cases run by default, and a few more as slow tests. Set
``ALL_BACKEND_CASES=1`` to run every case on every back end and sampler, which takes many minutes.
"""

import os
import warnings
from functools import cache

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pymc.pytensorf import compile as compile_pymc
from pymc.pytensorf import join_nonshared_inputs
from scipy import special

import pymc_copula_pc as cp
from pymc_copula_pc.numerics.evaluate import Program

EVERYTHING = os.environ.get("ALL_BACKEND_CASES") == "1"
_WALK = np.random.default_rng(0).normal(size=(30, 3)).cumsum(axis=1)
U3 = special.ndtr(_WALK / np.sqrt([1, 2, 3]))
U = U3[:, :2]
AMOUNTS, COUNTS = -np.log1p(-U), np.floor(5 * U)
TREE = cp.JunctionTree([(0, 1), (1, 2)])


def rho():
    return pm.Uniform("rho", 0, 1)


def positive(name="scale"):
    return pm.LogNormal(name, 0.5, 0.5)


def frank():
    return cp.FrankCopula.dist(delta=pm.Normal("delta", 2, 3))


def vine():
    trees = [[frank(), cp.ClaytonCopula.dist(positive())], [cp.GaussianCopula.dist(rho())]]
    cp.VineCopula("u", cp.VineStructure.d_vine([0, 1, 2]), trees, observed=U3)


def joint_gamma():
    margins = [pm.Gamma.dist(positive("alpha"), 1), pm.LogNormal.dist(0, positive())]
    cp.Joint("y", cp.GaussianCopula.dist(rho()), margins, observed=AMOUNTS)


def joint_censored():
    first = pm.Censored.dist(pm.LogNormal.dist(0, positive()), lower=None, upper=1)
    copula = cp.GumbelCopula.dist(1 + positive("excess"))
    y = np.minimum(AMOUNTS, [1, np.inf])
    cp.Joint("y", copula, [first, pm.Exponential.dist(1)], observed=y)


def joint_counts():
    margins = [pm.Poisson.dist(positive()), pm.NegativeBinomial.dist(2, positive("alpha"))]
    cp.Joint("y", cp.GaussianCopula.dist(rho()), margins, observed=COUNTS)


def joint_gaps():
    y = np.where(np.arange(U.size).reshape(U.shape) % 7, AMOUNTS, np.nan)
    cp.Joint("y", frank(), [pm.Weibull.dist(positive(), 1), pm.Exponential.dist(1)], observed=y)


MODELS = {
    "intrinsic_theta": lambda: cp.IntrinsicTheta("theta"),
    "pc_correlation": lambda: cp.PCCorrelation("rho"),
    "pc_frank": lambda: cp.PCPrior("delta", cp.FrankCopula, theta=positive()),
    "pc_clayton": lambda: cp.PCPrior("delta", cp.ClaytonCopula, theta=2.0),
    "pc_gumbel": lambda: cp.PCPrior("delta", cp.GumbelCopula, tau=0.5, alpha=0.1),
    "pc_joe": lambda: cp.PCPrior("delta", cp.JoeCopula, theta=2.0),
    "pc_matrix": lambda: cp.GaussianCopula("u", corr=cp.PCCorrelationMatrix("r", 3), observed=U3),
    "pc_graph": lambda: cp.PCCorrelationMatrix("r", 3, theta=2.0, graph=TREE),
    "arcsine": lambda: cp.ArcsineCorrelation("rho"),
    "jeffreys": lambda: cp.GaussianCopula("u", cp.JeffreysCorrelation("rho"), observed=U),
    "independence": lambda: cp.IndependenceCopula("u"),
    "gaussian": lambda: cp.GaussianCopula("u", rho(), observed=U),
    "gaussian_data": lambda: cp.GaussianCopula("u", rho(), observed=pm.Data("data", U)),
    "gaussian_latent": lambda: cp.GaussianCopula("u", rho(), n=3),
    "student": lambda: cp.StudentTCopula("u", 2 + positive(), rho(), observed=U),
    "student_three": lambda: cp.StudentTCopula("u", 2 + positive(), rho(), n=3, observed=U3),
    "frank": lambda: cp.FrankCopula("u", pm.Normal("delta", 2, 3), observed=U),
    "clayton": lambda: cp.ClaytonCopula("u", positive(), rotation=180, observed=U),
    "gumbel": lambda: cp.GumbelCopula("u", 1 + positive(), observed=U),
    "gumbel_three": lambda: cp.GumbelCopula("u", 1 + positive(), n=3, observed=U3),
    "joe": lambda: cp.JoeCopula("u", 1 + positive(), observed=U),
    "sample_derived": lambda: cp.SampleDerivedCopula("u", U3, bins=2),
    "vine": vine,
    "junction_tree": lambda: cp.JunctionTreeCopula(
        "u", TREE, [frank(), cp.GaussianCopula.dist(rho())], observed=U3
    ),
    "joint_gamma": joint_gamma,
    "joint_censored": joint_censored,
    "joint_counts": joint_counts,
    "joint_gaps": joint_gaps,
}


def cases(quick, slow):
    if EVERYTHING:
        return list(MODELS)
    return [*quick, *(pytest.param(name, marks=pytest.mark.slow) for name in slow)]


def build(name):
    with pm.Model() as model:
        MODELS[name]()
    return model


@cache
def density_and_gradient(name):
    """The graph on one flat vector, a point, and the answers that NumPy gives there."""
    model = build(name)
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        start = model.initial_point()
    [logp], flat = join_nonshared_inputs(start, [model.logp()], model.value_vars)
    point = np.linspace(0.3, 0.7, sum(x.size for x in start.values()))
    value = Program([flat], [logp])
    steps = 1e-5 * np.eye(len(point))
    slopes = [(value(point + step)[0] - value(point - step)[0]) / 2e-5 for step in steps]
    return flat, logp, point, value(point)[0], slopes


@pytest.mark.parametrize("mode", ["NUMBA", "C", "JAX"])
@pytest.mark.parametrize("name", cases(["frank", "pc_correlation"], ["joint_gamma"]))
def test_compiled_density_and_gradient_match_numpy(name, mode):
    if mode == "C":
        if not pytensor.config.cxx:
            pytest.skip("There is no C++ compiler.")
        mode = pytensor.compile.mode.Mode("cvm", "fast_run")
    else:
        pytest.importorskip(mode.lower())
    flat, logp, point, expected, slopes = density_and_gradient(name)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", message=".*object mode")
        value, gradient = compile_pymc([flat], [logp, pt.grad(logp, flat)], mode=mode)(point)

    assert np.isfinite(expected)
    np.testing.assert_allclose(value, expected, rtol=1e-10, atol=1e-11)
    np.testing.assert_allclose(gradient, slopes, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(
    "name",
    cases(["frank", "pc_correlation", "gumbel_three", "joint_gaps"], ["joint_gamma", "student"]),
)
def test_jax_differentiates_the_density_itself(name):
    jax = pytest.importorskip("jax")
    from pymc.sampling.jax import get_jaxified_graph

    flat, logp, point, _, slopes = density_and_gradient(name)
    function = get_jaxified_graph([flat], [logp])
    gradient = jax.jit(jax.grad(lambda x: function(x)[0]))(point)
    np.testing.assert_allclose(gradient, slopes, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("name", cases(["gumbel_three", "joint_gaps"], []))
def test_the_gradient_survives_the_rewrites_that_nutpie_runs_first(name):
    flat, logp, point, _, slopes = density_and_gradient(name)
    gradient = pt.grad(pm.pytensorf.rewrite_pregrad(logp), flat)
    found = pytensor.function([flat], gradient, mode="FAST_COMPILE")(point)
    np.testing.assert_allclose(found, slopes, rtol=1e-6, atol=1e-7)


def sample(model, sampler, draws):
    pytest.importorskip(sampler)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", message=".*object mode")
        return pm.sample(
            draws,
            tune=200,
            chains=1,
            cores=1,
            model=model,
            nuts_sampler=sampler,
            random_seed=1,
            progressbar=False,
            compute_convergence_checks=False,
        ).posterior


@pytest.mark.slow
@pytest.mark.parametrize("sampler", ["pymc", "nutpie", "numpyro"])
def test_each_sampler_finds_the_posterior_that_quadrature_does(sampler):
    with pm.Model() as model:
        cp.GaussianCopula("u", cp.PCCorrelation("rho"), observed=U)
    draws, exact = sample(model, sampler, 1000)["rho"].values, cp.exact_posterior(U)
    # About four standard errors, at 300 effective draws.
    assert draws.mean() == pytest.approx(exact.mean, abs=0.25 * exact.sd)
    assert draws.std() == pytest.approx(exact.sd, rel=0.25)


@pytest.mark.skipif(not EVERYTHING, reason="Set ALL_BACKEND_CASES=1.")
@pytest.mark.parametrize("sampler", ["pymc", "nutpie", "numpyro"])
@pytest.mark.parametrize("name", MODELS)
def test_each_sampler_moves_every_distribution(name, sampler):
    model = build(name)
    posterior = sample(model, sampler, 50)
    for variable in model.free_RVs:
        draws = posterior[variable.name].values[0]
        assert np.isfinite(draws).all()
        assert len(np.unique(draws, axis=0)) > 10
