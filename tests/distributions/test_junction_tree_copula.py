import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats

from pymc_copula_pc.distributions.copula import copula_of
from pymc_copula_pc.distributions.elliptical import GaussianCopula, StudentTCopula
from pymc_copula_pc.distributions.labels import require_column_order
from pymc_copula_pc.distributions.one_parameter import ClaytonCopula, FrankCopula, GumbelCopula
from pymc_copula_pc.distributions.pair_priors import pc_pair_copulas
from pymc_copula_pc.distributions.vine import JunctionTreeCopula
from pymc_copula_pc.numerics.evaluate import evaluate
from pymc_copula_pc.structure.junction_tree import JunctionTree
from pymc_copula_pc.structure.learn import learn_junction_tree
from tests.structure.gaussian import (
    conditional_draws,
    conditional_law,
    entries_of,
    gaussian_log_ratio,
    logp,
    seeded,
)

U = np.random.default_rng(0).random((6, 7))
TREE = JunctionTree([(2, 0, 1), (3, 4), (1, 2, 3), (5,), (6, 0, 2)])


def markov_matrix(tree):
    """A correlation matrix whose inverse is zero outside the clusters."""
    precision = np.eye(len(tree.variables))
    for a, b in tree.edges:
        precision[a, b] = precision[b, a] = 0.3 * (-1) ** a
    cov = np.linalg.inv(precision)
    return cov / np.sqrt(np.outer(np.diag(cov), np.diag(cov)))


def blocks(tree, corr, make=GaussianCopula.dist):
    return [make(corr=corr[np.ix_(k, k)]) if len(k) > 1 else None for k in tree.positions]


def clayton_tree(**kwargs):
    copulas = [ClaytonCopula.dist(1.5, n=3), ClaytonCopula.dist(1.5, n=3), FrankCopula.dist(-4)]
    return JunctionTreeCopula.dist([(0, 1, 2), (1, 2, 3), (3, 4)], copulas, **kwargs)


def test_a_forest_of_any_pairs_is_their_product():
    pairs = {(2, 0): GumbelCopula.dist(2, rotation=90), (0, 1): StudentTCopula.dist(4, 0.3)}
    pairs[5, 4] = ClaytonCopula.dist(1)
    tree = JunctionTree([*pairs, (3,)])
    expected = sum(logp(pair, U[:, cluster]) for cluster, pair in pairs.items())
    for copulas in (pairs, list(pairs.values()), [*pairs.values(), None]):
        dist = JunctionTreeCopula.dist(tree, copulas, size=3000)
        np.testing.assert_allclose(logp(dist, U[:, :6]), expected, atol=1e-12)
    u = seeded(dist)
    assert stats.kstest(u, "uniform").pvalue.min() > 1e-3
    taus = [stats.kendalltau(u[:, a], u[:, b]).statistic for a, b in [(2, 0), (5, 4), (0, 4)]]
    np.testing.assert_allclose(taus, [-1 / 2, 1 / 3, 0], atol=0.04)


def test_gaussian_clusters_make_the_gaussian_copula_with_that_graph():
    corr = markov_matrix(TREE)
    dist = JunctionTreeCopula.dist(TREE, blocks(TREE, corr), size=5000)
    z = stats.norm.ppf(U)
    expected = stats.multivariate_normal(cov=corr).logpdf(z) - stats.norm.logpdf(z).sum(axis=1)
    np.testing.assert_allclose(logp(dist, U), expected, atol=1e-12)
    np.testing.assert_allclose(np.cov(stats.norm.ppf(seeded(dist)).T), corr, atol=0.07)

    row = [None, None, None, (0.0, 1.0), 1.0, None, -2.0]
    value = evaluate(copula_of(dist).log_ratio(entries_of(row)))
    assert value == pytest.approx(gaussian_log_ratio(corr, row), abs=1e-10)
    row[3] = None
    mean, _ = conditional_law(corr, row)
    np.testing.assert_allclose(conditional_draws(dist, row, 5000).mean(axis=0), mean, atol=0.06)


def test_student_clusters_divide_by_the_margin_of_their_separator():
    tree, corr = JunctionTree([(0, 1, 2), (3, 2, 1)]), markov_matrix(TREE)
    dist = JunctionTreeCopula.dist(
        tree, blocks(tree, corr, lambda corr: StudentTCopula.dist(5, corr=corr))
    )
    x = stats.t.ppf(U[:, :4], 5)
    a, b, shared = (
        stats.multivariate_t(shape=corr[np.ix_(k, k)], df=5).logpdf(x[:, k])
        for k in (*tree.clusters, (1, 2))
    )
    expected = a + b - shared - stats.t.logpdf(x, 5).sum(axis=1)
    np.testing.assert_allclose(logp(dist, U[:, :4]), expected, atol=1e-10)


def test_gaps_leave_the_margin_of_the_rest():
    u = U[:3, :5].copy()
    u[0, [0, 4]] = u[1, [3, 4]] = u[2, 1] = np.nan
    triple = ClaytonCopula.dist(1.5, n=3)
    nodes, weights = np.polynomial.legendre.leggauss(300)
    line = np.tile(u[2], (300, 1))
    line[:, 1] = (nodes + 1) / 2
    integral = np.log(np.exp(logp(clayton_tree(), line)) @ weights / 2)
    expected = [logp(triple, u[0, 1:4]), logp(triple, u[1, :3]), integral]
    np.testing.assert_allclose(logp(clayton_tree(), u), expected, atol=1e-6)


def test_draws_have_the_dependence_of_each_cluster():
    u = seeded(clayton_tree(size=3000))
    assert stats.kstest(u, "uniform").pvalue.min() > 1e-3
    taus = [stats.kendalltau(u[:, a], u[:, b]).statistic for a, b in [(0, 1), (1, 3), (2, 3)]]
    np.testing.assert_allclose(taus, 1.5 / 3.5, atol=0.03)
    z = conditional_draws(clayton_tree(), [None, 0.3, 0.1, 1.5, None], 2000)
    assert z[:, 1].mean() < -0.6
    with pytest.raises(NotImplementedError, match="every variable of a separator"):
        conditional_draws(clayton_tree(), [0.0, None, 0.1, 1.5, None], 2)


def test_copulas_that_disagree_on_a_separator_are_refused():
    tree = JunctionTree([("a", "b", "c"), ("b", "c", "d")])
    shared, other = pm.Uniform.dist(0.5, 3), pm.Uniform.dist(0.5, 3)
    first = ClaytonCopula.dist(shared, n=3)
    JunctionTreeCopula.dist(tree, [first, ClaytonCopula.dist(shared, n=3)])
    for second in (ClaytonCopula.dist(other, n=3), FrankCopula.dist(shared, n=3)):
        with pytest.raises(ValueError, match=r"do not agree on their separator \('b', 'c'\)"):
            JunctionTreeCopula.dist(tree, [first, second])


def test_one_call_puts_priors_on_a_learnt_tree():
    walk = pd.DataFrame(
        np.random.default_rng(0).normal(size=(400, 3)).cumsum(axis=1), columns=list("abc")
    )
    tree = learn_junction_tree(walk, 2)
    with pm.Model() as model:
        families = [GumbelCopula.dist(1, rotation=180), GumbelCopula]
        dist = JunctionTreeCopula("u", tree, pc_pair_copulas("pair", tree, families, theta=2.0))
    assert [rv.name for rv in model.free_RVs] == ["pair_gumbel", "u"]
    assert model.coords["pair_gumbel_edge"] == ("a, b", "b, c")
    assert [link.flips for link in copula_of(dist).wiring.links] == [(True, True), (False, False)]
    require_column_order(copula_of(dist), ["a", "b", "c"])
    require_column_order(copula_of(dist), [0, 1, 2])
    with pytest.raises(ValueError, match="Reorder the columns"):
        require_column_order(copula_of(dist), ["b", "a", "c"])


def test_a_tree_with_no_structure_is_independence():
    dist = JunctionTreeCopula.dist([(0,), (1,), (2,)], [], size=4)
    u = seeded(dist)
    u[0, 0] = np.nan
    np.testing.assert_array_equal(logp(dist, u), np.zeros(4))


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ([2], "each of the 2 clusters"),
        ([2, 2], r"cluster \(0, 1, 2\) has 2 variables, and needs 3"),
    ],
)
def test_copulas_that_do_not_fit_the_tree_are_named(sizes, message):
    with pytest.raises(ValueError, match=message):
        JunctionTreeCopula.dist([(0, 1, 2), (2, 3)], [FrankCopula.dist(1, n=n) for n in sizes])


@pytest.mark.slow
def test_compiled_draws_of_archimedean_clusters_differ():
    first, second = pm.draw(clayton_tree(size=200), 2, random_seed=1)
    assert (first != second).all()
    assert stats.kendalltau(*first[:, 2:4].T).statistic == pytest.approx(1.5 / 3.5, abs=0.12)
