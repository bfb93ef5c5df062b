from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.junction_tree_search import best_weight
from pymc_copula_pc.structure import binning, progress, scores, search
from pymc_copula_pc.structure.binning import cut_table, read_sample
from pymc_copula_pc.structure.information import information_content
from pymc_copula_pc.structure.learn import learn_junction_tree
from tests.structure import oracles
from tests.structure.oracles import as_sets, planted, tied_sample


def scores_of(x, order, bins):
    columns = cut_table(read_sample(x), [bins] * x.shape[1])
    return scores.Scores(columns, order, lambda _: None)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(12, 60), st.integers(2, 4), st.integers(2, 7), st.integers(0, 99))
def test_information_is_that_of_the_dense_table(rows, columns, bins, seed):
    x = tied_sample(rows, columns, seed)
    x[:2] = [[0], [1]]
    assert information_content(x, bins) == pytest.approx(oracles.information(x, bins), abs=1e-12)


def test_information_of_identical_columns_is_the_log_of_the_bins():
    x = np.tile(np.arange(600.0)[:, None], 70)
    assert information_content(x, 60) == pytest.approx(69 * np.log(60))
    assert information_content(x[:, :2], [2, 6]) == pytest.approx(np.log(2))


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("order", [3, 4])
@pytest.mark.parametrize("exhaustive", [False, True])
def test_batched_scores_are_those_of_each_set(order, exhaustive, gaps):
    x = tied_sample(203, 6)
    x[np.random.default_rng(0).random(x.shape) < 0.1 * gaps] = np.nan
    batched, plain = scores_of(x, order, 3), scores_of(x, 6, 3)
    if exhaustive:
        assert batched.best_cluster() == max(combinations(range(6), order), key=plain.of)
    for members in combinations(range(6), order):
        assert batched.of(members) == pytest.approx(plain.of(members), abs=1e-9)


@pytest.mark.parametrize("rows", [301, 2501])
def test_order_two_is_the_maximum_spanning_tree(rows):
    x = tied_sample(rows, 7)
    graph = nx.Graph()
    for pair in combinations(range(7), 2):
        graph.add_edge(*pair, weight=information_content(x[:, pair], 4))
    best = nx.maximum_spanning_tree(graph)
    tree = learn_junction_tree(x, 2, 4)
    assert as_sets(tree.clusters) == as_sets(best.edges)
    assert tree.weight == pytest.approx(best.size("weight"))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_order_two_is_the_tree_of_pgmpy():
    estimators = pytest.importorskip("pgmpy.estimators")
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(500, 10)) @ rng.normal(size=(10, 10))).rename(columns=str)
    binned = ((x.rank() - 1) // 100).astype(int)
    theirs = estimators.TreeSearch(binned, root_node="0", n_jobs=1).estimate(show_progress=False)
    assert as_sets(learn_junction_tree(x, 2, 5).clusters) == as_sets(theirs.edges)


@pytest.mark.parametrize("order", [3, 4])
def test_moves_only_gain_and_restarts_close_the_gap_to_exhaustive_search(order):
    gaps = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(300, 6)) @ rng.normal(size=(6, 6))
        scored = scores_of(x, order, 3)
        greedy = search.greedy(scored)
        weights = [search.weight(scored, t) for t in (greedy, search.improve(scored, greedy))]
        tree = learn_junction_tree(x, order, 3)
        assert {len(separator) for separator in tree.separators} == {order - 1}
        gaps.append(best_weight(x, order, 3) - np.array([*weights, tree.weight]))
    assert np.min(gaps) > -1e-8
    assert (np.diff(gaps) < 1e-8).all()
    greedy, moved, restarted = np.sum(gaps, axis=0)
    assert moved < greedy - 0.01
    assert restarted < greedy / 20


@pytest.mark.parametrize(
    ("order", "link"),
    [
        (2, lambda x: x[:, 0]),
        (2, lambda x: np.cos(2 * x[:, 0])),
        (3, lambda x: x[:, 0] - x[:, 1]),
        (3, lambda x: np.sign(x[:, 0] * x[:, 1])),
    ],
    ids=["linear", "wave", "difference", "parity"],
)
def test_planted_trees_are_recovered(order, link):
    x, clusters = planted(8000, 8, order, link, noise=0.7)
    assert as_sets(learn_junction_tree(x, order, 6).clusters) == clusters
    assert as_sets(learn_junction_tree(x).clusters) == clusters


@pytest.mark.parametrize(("rows", "columns"), [(30, 3), (200, 6), (3000, 20)])
def test_independent_columns_have_no_structure(rows, columns):
    tree = learn_junction_tree(np.random.default_rng(1).normal(size=(rows, columns)))
    assert (tree.order, tree.weight, tree.edges) == (1, 0, ())
    assert "no structure" in repr(tree)


def test_one_dependent_pair_is_found_among_independent_columns():
    x = np.random.default_rng(2).normal(size=(500, 25))
    x[:, 7] += 0.6 * x[:, 3]
    tree = learn_junction_tree(x)
    assert tree.edges == ((3, 7),)
    assert tree.comparison["log_evidence"].is_monotonic_decreasing
    assert tree.comparison["bins"].iloc[0] == tree.bins


@pytest.mark.parametrize(("rows", "order", "bins"), [(40, 2, 2), (303, 3, 4), (303, None, None)])
def test_only_the_ranks_and_the_labels_matter(rows, order, bins):
    rng = np.random.default_rng(3)
    x = pd.DataFrame(tied_sample(rows, 7), columns=list("abcdefg"))
    changed = x.assign(a=np.exp(x.a), b=-x.b).iloc[rng.permutation(rows), rng.permutation(7)]
    tree, other = learn_junction_tree(x, order, bins), learn_junction_tree(changed, order, bins)
    assert tree == other
    assert (tree.weight, tree.kl) == pytest.approx((other.weight, other.kl), abs=1e-12)


def test_counts_categories_and_booleans_are_ordinary_input():
    x = tied_sample(200, 3)
    levels = pd.Categorical(x[:, 1], ordered=True).rename_categories(lambda v: f"level {v}")
    frame = pd.DataFrame({"a": x[:, 0], "b": levels, "c": x[:, 2] > 0})
    polars = pl.DataFrame({"a": x[:, 0], "b": x[:, 1].astype(int), "c": x[:, 2] > 0})
    expected = learn_junction_tree(x.tolist(), 2, 4).weight
    for table in (frame, polars):
        assert learn_junction_tree(table, 2, {"a": 4, "b": 4, "c": 4}).weight == expected


def test_gaps_do_not_dilute_the_tree():
    x, clusters = planted(4000, 8, 2, lambda x: x[:, 0])
    whole = learn_junction_tree(x, 2, 4)
    x[np.arange(4000), np.arange(4000) % 8] = np.nan
    x[::2, 1] = np.nan
    tree = learn_junction_tree(x, 2, 4)
    assert as_sets(tree.clusters) == clusters
    assert tree.weight == pytest.approx(whole.weight, rel=0.03)
    with pytest.raises(ValueError, match="No row has all 8 columns"):
        tree.kl  # noqa: B018


def test_a_pair_does_not_win_by_having_few_rows():
    x, clusters = planted(1000, 3, 2, lambda x: x[:, 0], noise=1.5)
    (ends,) = as_sets(combinations(range(3), 2)) - clusters
    x[505:, min(ends)] = x[:495, max(ends)] = np.nan
    assert as_sets(learn_junction_tree(x, 2, 4).clusters) == clusters


def test_only_a_long_search_shows_progress(monkeypatch, capsys):
    x = tied_sample(100, 4)
    monkeypatch.setattr(progress, "PATIENCE", 1e9)
    learn_junction_tree(x, 3, 2)
    monkeypatch.setattr(progress, "PATIENCE", 0.0)
    learn_junction_tree(x, 3, 2, progressbar=False)
    assert capsys.readouterr().err == ""
    learn_junction_tree(x, 3, 2)
    assert "Order 3, 2 bins" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"b": "text"}, {}, "Column 'b' holds text"),
        ({"c": 1.0}, {}, "Column 'c' is constant"),
        ({"c": np.nan}, {}, "Column 'c' is constant or empty"),
        ({}, {"order": 5}, "number of columns, which is 4"),
        ({}, {"order": 2.5}, "whole number"),
        ({}, {"bins": 1}, "column 'a' has 1"),
        ({}, {"bins": [2, 3]}, "one for each of the 4 columns"),
        ({}, {"order": 4, "bins": 100}, "too many cells or too much work"),
    ],
)
def test_bad_input_is_named(change, options, message):
    x = pd.DataFrame(tied_sample(50, 4), columns=list("abcd")).assign(**change)
    with pytest.raises((ValueError, TypeError), match=message):
        learn_junction_tree(x, **options)


def test_ties_that_multiply_past_the_limit_are_refused_but_a_tree_is_not():
    x = np.random.default_rng(0).random((500, 40)) < 0.5
    with pytest.raises(ValueError, match="The limit is 5,000,000 cells"):
        information_content(x, 4)
    assert len(learn_junction_tree(x, 2, 4).clusters) == 39


def test_the_automatic_choice_stops_at_the_limit_on_cells(monkeypatch):
    monkeypatch.setattr(binning, "MAX_SHARES", 1500)
    tree = learn_junction_tree(np.random.default_rng(0).random((600, 4)) < 0.5)
    assert tree.comparison.query("order == 3")["bins"].max() < 6


@pytest.mark.parametrize("counts", [[1864, 24, 21, 91], [1975, 5, 5, 15]])
def test_rare_flags_that_go_together_get_an_edge(counts):
    flags = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], counts, axis=0)
    other = np.random.default_rng(0).random(2000) < 0.03
    assert learn_junction_tree(np.column_stack([flags, other])).clusters == ((0, 1), (2,))


def test_columns_that_never_meet_do_not_split_a_chain():
    z, i = np.random.default_rng(0).normal(size=(2000, 4)).cumsum(axis=1), np.arange(2000)
    columns = [z[:, 0], z[:, 1] > 0, np.digitize(z[:, 2], [-1, 1]), z[:, 3].round()]
    x = np.column_stack([*columns, z[:, 0] + z[:, 1], z[:, 3]])
    x[i % 5 == 0, 2] = x[i % 7 == 0, 3] = x[1000:, 4] = x[:1000, 5] = np.nan
    assert nx.is_connected(learn_junction_tree(x).to_networkx("variables"))
