import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import rel_entr
from scipy.stats import chisquare, kstest

from pymc_copula_pc.data import pseudo_observations
from pymc_copula_pc.distributions.copula import copula_of
from pymc_copula_pc.distributions.sample_derived import SampleDerivedCopula
from pymc_copula_pc.families.entries import Entry
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.numerics.evaluate import Program, evaluate
from pymc_copula_pc.structure.information import information_content
from pymc_copula_pc.structure.junction_tree import JunctionTree
from pymc_copula_pc.structure.learn import learn_junction_tree
from tests.structure.oracles import cell_probabilities, centres, tied_sample

TREES = [None, [(0, 1), (1, 2), (1, 3)], [(3, 1, 2), (2, 0, 1)], [(0, 2), (1,), (3,)]]


def probabilities(dist, bins, n=4):
    density = np.exp(evaluate(copula_of(dist).log_density(Point.from_uniform(centres(bins, n)))))
    return density.reshape([bins] * n) / bins**n


def margin(table, members):
    return np.einsum(table, list(range(table.ndim)), list(members))


def count(u, bins):
    return np.histogramdd(u, [np.linspace(0, 1, bins + 1)] * u.shape[1])[0]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(11, 70), st.integers(2, 5), st.sampled_from(TREES), st.sampled_from([0, 1, 7.5]))
def test_cluster_margins_are_the_samples(rows, bins, clusters, prior):
    x = tied_sample(rows, 4)
    table = probabilities(SampleDerivedCopula.dist(x, bins, clusters, prior), bins)
    sample = (rows * cell_probabilities(x, bins) + prior / bins**4) / (rows + prior)
    assert table.sum() == pytest.approx(1, abs=1e-12)
    assert (table > 0).all() or prior == 0
    for j in range(4):
        np.testing.assert_allclose(margin(table, [j]), 1 / bins, atol=1e-13)
    for cluster in clusters or [range(4)]:
        np.testing.assert_allclose(margin(table, cluster), margin(sample, cluster), atol=1e-13)


@pytest.mark.parametrize("order", [2, 3])
def test_the_divergence_is_the_information_that_the_tree_loses(order):
    x = tied_sample(157, 4)
    tree = learn_junction_tree(x, order, 3)
    table = probabilities(SampleDerivedCopula.dist(x, tree=tree, prior_count=0), 3)
    kl = rel_entr(cell_probabilities(x, 3), table).sum()
    assert kl == pytest.approx(information_content(x, 3) - tree.weight, abs=1e-12)
    assert kl == pytest.approx(tree.kl, abs=1e-12)


@pytest.mark.parametrize("clusters", TREES[:3])
@pytest.mark.parametrize("prior", [0, 1])
def test_gaps_keep_the_margins_uniform_and_the_dependence_undiluted(clusters, prior):
    x = tied_sample(3001, 4)
    whole = probabilities(SampleDerivedCopula.dist(x, 3, clusters, prior), 3)
    x[np.random.default_rng(0).random(x.shape) < 0.3] = np.nan
    table = probabilities(SampleDerivedCopula.dist(x, 3, clusters, prior), 3)
    for j in range(4):
        np.testing.assert_allclose(margin(table, [j]), 1 / 3, rtol=0, atol=1e-12)
    # Sharing the gaps evenly would be out by 0.05.
    np.testing.assert_allclose(margin(table, [0, 1]), margin(whole, [0, 1]), atol=0.015)


def test_a_gap_leaves_the_other_columns_of_its_row_in_use():
    x = tied_sample(90, 3)
    x[::2, 2] = np.nan
    table = probabilities(SampleDerivedCopula.dist(x, 4, prior_count=0), 4, n=3)
    np.testing.assert_allclose(table.sum(axis=2), cell_probabilities(x[:, :2], 4), atol=1e-13)


def test_gaps_in_identical_columns_keep_the_margins_uniform():
    rng = np.random.default_rng(0)
    x = np.where(rng.random((20_000, 2)) < 0.4, np.nan, rng.random((20_000, 1)))
    table = probabilities(SampleDerivedCopula.dist(x, 10), 10, n=2)
    np.testing.assert_allclose([table.sum(0), table.sum(1)], 0.1, rtol=0, atol=1e-12)


def test_more_cells_than_an_integer_can_number():
    x = np.random.default_rng(0).normal(size=(100, 400))
    u = np.vstack([pseudo_observations(x)[0], np.full(400, 0.5)])
    logp = evaluate(pm.logp(SampleDerivedCopula.dist(x, 10), u))
    np.testing.assert_allclose(logp, np.array([400 * np.log(10), 0]) - np.log(101), atol=1e-9)


@pytest.mark.parametrize("clusters", TREES)
def test_draws_follow_the_density(clusters):
    dist = SampleDerivedCopula.dist(tied_sample(41, 4), 3, clusters, 5, size=40_000)
    dist.owner.inputs[0].set_value(np.random.default_rng(0))
    u = evaluate(dist)
    assert chisquare(count(u, 3).ravel(), len(u) * probabilities(dist, 3).ravel()).pvalue > 1e-3
    assert kstest(u[:, 2], "uniform").pvalue > 1e-3


def mixed_row(upper):
    ends = [Point.from_uniform(value) for value in (0.25, upper, 0.5)]
    kinds = [Point.from_uniform(0.9), None, Interval.between(*ends[:2]), Interval.above(ends[2])]
    weights = [[0, 0, 3], [1, 1, 1], [0.5, 2, 0.5], [0, 1, 2]]
    return [Entry.of(kind) for kind in kinds], np.einsum("a,b,c,d->abcd", *weights)


@pytest.mark.parametrize("clusters", TREES)
def test_intervals_and_gaps_average_the_density(clusters):
    dist = SampleDerivedCopula.dist(tied_sample(41, 4), 3, clusters)
    upper = pt.dscalar()
    entries, weights = mixed_row(upper)
    ratio = copula_of(dist).log_ratio(entries)
    program = Program([upper], [ratio, pt.grad(ratio, upper)])
    value, slope = program(0.75)
    assert value == pytest.approx(np.log((probabilities(dist, 3) * weights).sum()), abs=1e-12)
    difference = (program(0.75 + 1e-6)[0] - program(0.75 - 1e-6)[0]) / 2e-6
    assert slope == pytest.approx(difference, abs=1e-7)


@pytest.mark.parametrize("clusters", TREES)
def test_missing_entries_are_drawn_given_the_rest(clusters):
    dist = SampleDerivedCopula.dist(tied_sample(41, 4), 3, clusters, 5)
    entries, weights = mixed_row(0.75)
    stream = Stream(pytensor.shared(np.random.default_rng(0)), (20_000,))
    u = evaluate(copula_of(dist).draw_missing(entries, stream).u)
    expected = margin(probabilities(dist, 3) * weights, [1])
    assert chisquare(count(u[:, [1]], 3), len(u) * expected / expected.sum()).pvalue > 1e-3


def test_a_learnt_tree_brings_its_bins_and_matches_columns_by_label():
    x = pd.DataFrame(tied_sample(300, 4), columns=list("abcd"))
    tree, u = learn_junction_tree(x, 2, [2, 3, 4, 5]), pseudo_observations(x)
    expected = pm.logp(SampleDerivedCopula.dist(x, [2, 3, 4, 5], JunctionTree(tree.clusters)), u)
    shuffled = pm.logp(SampleDerivedCopula.dist(x[list("dbac")], tree=tree), u[list("dbac")])
    np.testing.assert_allclose(evaluate(shuffled), evaluate(expected))


def test_default_bins_follow_the_dependence():
    x = np.random.default_rng(0).normal(size=(2000, 2))
    assert copula_of(SampleDerivedCopula.dist(x)).tables.bins.max() == 2
    x[:, 1] = x[:, 0] ** 2 + 0.1 * x[:, 1]
    assert copula_of(SampleDerivedCopula.dist(x)).tables.bins.min() >= 8


@pytest.mark.filterwarnings("error:Numba will use object mode")
@pytest.mark.parametrize("mode", [None, pytest.param("JAX", marks=pytest.mark.slow)])
def test_the_density_and_the_draws_compile(mode):
    if mode:
        pytest.importorskip("jax")
    dist = SampleDerivedCopula.dist(tied_sample(60, 4), 3, TREES[1], prior_count=0, size=5)
    value = pt.dmatrix()
    logp = pytensor.function([value], pm.logp(dist, value), mode=mode)
    np.testing.assert_allclose(np.exp(logp(centres(3, 4))), 81 * probabilities(dist, 3).ravel())
    draws = pm.draw(dist, 2, random_seed=1, mode=mode)
    assert np.isfinite(logp(draws[0])).all()
    assert (draws[0] != draws[1]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior_count": -1}, "prior_count must be"),
        ({"tree": [(0, 1), (1, 2)]}, "Column 3 is in no cluster"),
        ({"tree": 3}, "tree must be a JunctionTree"),
        ({"bins": 2000}, "The limit is 5,000,000 cells"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        SampleDerivedCopula.dist(tied_sample(50, 4), **options)
