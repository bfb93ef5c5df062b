"""The PC prior for a correlation matrix."""

import mpmath
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from pymc_copula_pc.distributions.matrix_prior import PCCorrelationMatrix
from pymc_copula_pc.distributions.priors import PCCorrelation
from pymc_copula_pc.numerics.evaluate import Program, evaluate
from pymc_copula_pc.numerics.tensors import as_float
from pymc_copula_pc.structure.junction_tree import JunctionTree
from pymc_copula_pc.structure.partial_correlations import Layout

CHAIN = JunctionTree([(0, 2), (2, 1), (1, 3)])
MIXED = JunctionTree([(3, 1, 4), (1, 4, 0), (0, 2), (5,)])


def logp(value, *args, **kwargs):
    return evaluate(pm.logp(PCCorrelationMatrix.dist(*args, **kwargs), value))


def draw(count, *args, **kwargs):
    return pm.draw(PCCorrelationMatrix.dist(*args, size=count, **kwargs), random_seed=1, mode=PLAIN)


def distance(matrices):
    return np.sqrt(np.maximum(-np.linalg.slogdet(matrices)[1], 0))


PLAIN = "FAST_COMPILE"


@pytest.mark.parametrize("layout", [Layout.complete(3), Layout.complete(6), Layout.of(CHAIN)])
@pytest.mark.parametrize("t", [1e-3, 0.7, 9.0, 60.0])
def test_the_law_of_the_determinant_matches_mpmath(layout, t):
    def transform(u):
        return mpmath.fprod(mpmath.beta(b - 1 + u, 0.5) for b in layout.law.shapes)

    with mpmath.workdps(25):
        expected = float(mpmath.log(mpmath.invertlaplace(transform, t)))
    found = evaluate(layout.law.log_scaled_density(as_float(np.sqrt(t))))
    assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("n", [2, 12, 50, 200])
@pytest.mark.parametrize("tilt", [-0.9, 0.0, 30.0, 1e4])
def test_the_law_of_the_determinant_has_the_lkj_normalisers(n, tilt):
    law, step = Layout.complete(n).law, 0.002
    s = np.exp(np.arange(-36, 4, step if n > 2 else 0.05))
    terms = evaluate(law.log_scaled_density(as_float(s))) - (1 + tilt) * s**2 + np.log(2 * s**2)
    expected = special.betaln(np.array(law.shapes) + tilt, 0.5).sum()
    found = special.logsumexp(terms, b=np.log(s[1] / s[0]))
    assert found == pytest.approx(expected, abs=1e-8, rel=1e-11)


@settings(max_examples=6, derandomize=True, deadline=None)
@given(n=st.integers(3, 20), seed=st.integers(0, 1000))
def test_permuting_the_variables_changes_nothing(n, seed):
    rng = np.random.default_rng(seed)
    corr, order = np.corrcoef(rng.normal(size=(n, 3 * n))), rng.permutation(n)
    first, second = logp(np.stack([corr, corr[np.ix_(order, order)]]), n)
    assert np.isfinite(first)
    assert first == pytest.approx(second, abs=1e-9)


@pytest.mark.parametrize("theta", [None, 2.0])
def test_two_variables_have_the_pc_correlation_prior(theta):
    rho = np.array([-0.999999, -0.4, 1e-9, 0.01, 0.8])
    matrices = np.where(np.eye(2), 1.0, rho[:, None, None])
    expected = evaluate(pm.logp(PCCorrelation.dist(theta), rho))
    np.testing.assert_allclose(logp(matrices, 2, theta), expected, atol=1e-9)


@pytest.mark.parametrize(("n", "graph"), [(2, None), (3, None), (12, None), (4, CHAIN), (6, MIXED)])
def test_the_distance_of_draws_is_exponential(n, graph):
    s = distance(draw(1500, n, 2.0, graph=graph))
    assert stats.kstest(s, stats.expon(scale=0.5).cdf).pvalue > 1e-3


@pytest.mark.parametrize(("n", "graph"), [(2, None), (5, None), (50, None), (6, MIXED)])
def test_every_draw_is_positive_definite_with_a_finite_density(n, graph):
    matrices = draw(60 if n == 50 else 1000, n, graph=graph)
    assert (distance(matrices) > 5).mean() > 0.1
    assert (np.linalg.eigvalsh(matrices) > 0).all()
    assert (matrices == matrices.swapaxes(1, 2)).all()
    assert np.isfinite(logp(matrices, n, graph=graph)).all()


@pytest.mark.parametrize("t", [0.3, 4.0, 12.0])
@pytest.mark.parametrize("layout", [Layout.complete(4), Layout.of(CHAIN)])
def test_the_split_is_that_of_lkj_draws_with_the_same_determinant(layout, t):
    rng, shapes = np.random.default_rng(0), np.array(layout.law.shapes)
    tilted = -np.log(rng.beta(shapes - 1 + 1 / t, 0.5, (400_000, len(shapes))))
    kept = tilted[abs(tilted.sum(axis=1) / t - 1) < 0.02]
    found = layout.law.split(np.full(4000, t), rng)
    np.testing.assert_allclose(found.sum(axis=1), t)
    assert len(kept) > 200
    for ours, theirs in zip(found.T, (t * kept.T / kept.sum(axis=1)), strict=True):
        assert stats.ks_2samp(ours, theirs).pvalue > 1e-3


def test_draws_treat_all_pairs_alike():
    matrices = draw(4000, 5, 0.7)
    assert stats.ks_2samp(matrices[:2000, 0, 1], matrices[2000:, 3, 4]).pvalue > 1e-3


@pytest.mark.parametrize(
    "graph", [JunctionTree([(0, 1, 2)]), CHAIN, JunctionTree([(0, 1, 2), (1, 2, 3)])]
)
def test_the_density_gives_each_shell_its_exponential_mass(graph):
    n, count = len(graph.variables), 40_000
    rows, columns = np.array(graph.edges).T
    matrices = np.tile(np.eye(n), (count, 1, 1))
    entries = np.random.default_rng(0).uniform(-1, 1, (count, len(rows)))
    matrices[:, rows, columns] = matrices[:, columns, rows] = entries
    for step in graph.steps[1:]:
        # The entries outside the clusters follow from conditional independence.
        new, given = step.new[0], list(step.separator)
        slopes = np.linalg.solve(matrices[:, given][:, :, given], matrices[:, given, new, None])
        implied = (slopes * matrices[:, given]).sum(axis=1)
        implied[:, new] = 1.0
        later = [j for other in graph.steps[graph.steps.index(step) + 1 :] for j in other.new]
        implied[:, later] = matrices[:, new, later]
        matrices[:, new] = matrices[:, :, new] = implied
    matrices = matrices[np.linalg.eigvalsh(matrices)[:, 0] > 0]
    shell = matrices[abs(distance(matrices) - 1.1) < 0.5]
    mass = 2.0 ** len(rows) * np.exp(logp(shell, n, 1.0, graph=graph)).sum() / count
    assert mass == pytest.approx(np.exp(-0.6) - np.exp(-1.6), rel=0.06)


def test_the_inverse_is_zero_outside_the_clusters():
    inverses = np.linalg.inv(draw(50, 6, 3.0, graph=MIXED))
    outside = ~np.eye(6, dtype=bool)
    for i, j in MIXED.edges:
        outside[i, j] = outside[j, i] = False
    assert abs(inverses[:, outside]).max() < 1e-10
    assert (inverses[:, ~outside] != 0).all()


def test_the_density_on_a_graph_does_not_depend_on_how_it_is_listed():
    matrices, other = (
        draw(5, 6, 1.0, graph=MIXED),
        JunctionTree([(2, 0), (5,), (0, 4, 1), (4, 1, 3)]),
    )
    np.testing.assert_allclose(logp(matrices, 6, graph=MIXED), logp(matrices, 6, graph=other))


def test_other_matrices_have_no_density():
    equal = 0.5 + 0.5 * np.eye(4)
    assert (
        logp(np.stack([2 * equal, 2.6 * np.eye(4) - 1.6 * equal, np.tril(equal)]), 4) == -np.inf
    ).all()
    assert logp(equal, 4, graph=CHAIN) == -np.inf


@pytest.mark.parametrize(("n", "graph"), [(2, None), (4, None), (6, MIXED)])
def test_the_transform_inverts_and_has_the_right_jacobian(n, graph):
    with pm.Model() as model:
        corr = PCCorrelationMatrix("corr", n, graph=graph)
    transform, x = model.rvs_to_transforms[corr], model.rvs_to_values[corr]
    pairs = tuple(np.triu_indices(n, 1) if graph is None else np.array(graph.edges).T)
    matrix = transform.backward(x, *corr.owner.inputs)
    outputs = [matrix, transform.forward(matrix, *corr.owner.inputs), model.logp()]
    function = pm.compile([x], outputs, mode=PLAIN)
    point = np.random.default_rng(n).normal(0, 0.7, len(pairs[0]))
    found, back, density = function(point)
    np.testing.assert_allclose(back, point, atol=1e-9)
    steps = 1e-6 * np.eye(len(point))
    jacobian = [(function(point + h)[0] - function(point - h)[0])[pairs] / 2e-6 for h in steps]
    expected = logp(found, n, graph=graph) + np.linalg.slogdet(jacobian)[1]
    assert density == pytest.approx(expected, abs=1e-6)


def test_the_sampler_tells_apart_distances_at_which_the_matrix_has_rounded():
    with pm.Model() as model:
        corr = PCCorrelationMatrix("corr", 3, 0.1)
    x = model.rvs_to_values[corr]
    program = Program([x], [pt.grad(model.logp(), x), model.logp()])
    (slope, here), (_, next_to_it) = (program(np.array([1.0, 1.0, 9 + h])) for h in (0, 1e-5))
    assert slope[2] == pytest.approx((next_to_it - here) / 1e-5, rel=1e-4)
    assert slope[2] < -1


@pytest.mark.slow
def test_nuts_on_the_prior_agrees_with_exact_draws():
    with pm.Model():
        PCCorrelationMatrix("corr", 4, 1.0)
        trace = pm.sample(3000, tune=500, chains=1, random_seed=1, progressbar=False)
    sampled, exact = trace.posterior["corr"].values[0, ::10], draw(3000, 4, 1.0)
    assert stats.ks_2samp(distance(sampled), distance(exact)).pvalue > 1e-3
    assert stats.ks_2samp(sampled[:, 2, 3], exact[:, 0, 1]).pvalue > 1e-3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": 1}, "whole number from 2"),
        ({"n": 201}, "up to 200"),
        ({"n": 3, "theta": -1}, "theta must be positive"),
        ({"n": 3, "graph": CHAIN}, "graph has 4 variables"),
        ({"n": 2, "graph": JunctionTree([(0,), (1,)])}, "IndependenceCopula"),
    ],
)
def test_bad_arguments_get_a_clear_error(arguments, message):
    with pytest.raises(ValueError, match=message):
        PCCorrelationMatrix.dist(**arguments)
