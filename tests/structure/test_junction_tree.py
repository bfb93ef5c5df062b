import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

from pymc_copula_pc.structure.junction_tree import JunctionTree
from pymc_copula_pc.structure.learn import learn_junction_tree
from tests.structure.oracles import as_sets, tied_sample


def test_clusters_in_any_order_are_kept_and_joined():
    tree = JunctionTree([("a", "b", "c"), ("e", "d"), ("b", "c", "d"), ("f",)])
    assert tree.clusters == (("a", "b", "c"), ("e", "d"), ("b", "c", "d"), ("f",))
    assert tree.separators == (("b", "c"), ("d",))
    assert tree.variables == ("a", "b", "c", "e", "d", "f")
    assert tree.order == 3
    assert tree.to_networkx().edges[("e", "d"), ("b", "c", "d")]["separator"] == ("d",)
    assert "joined by b, c" in repr(tree)
    assert pickle.loads(pickle.dumps(tree)) == JunctionTree(tree.clusters[::-1])


def test_positions_are_sorted_whatever_holds_them():
    assert JunctionTree(np.array([[2, 0], [0, 1]])).variables == (0, 1, 2)
    assert JunctionTree([{10, 2}, {2, 1}]).clusters == ((2, 10), (1, 2))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sets(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=14))
def test_the_cliques_of_a_graph_are_accepted_exactly_when_it_is_chordal(edges):
    graph = nx.empty_graph(7)
    graph.add_edges_from((a, b) for a, b in edges if a != b)
    cliques = list(nx.find_cliques(graph))
    if nx.is_chordal(graph):
        tree = JunctionTree(cliques)
        assert as_sets(tree.to_networkx("variables").edges) == as_sets(graph.edges)
        assert nx.is_forest(tree.to_networkx())
    else:
        with pytest.raises(ValueError, match="no junction tree: variable"):
            JunctionTree(cliques)


@pytest.mark.parametrize(
    ("clusters", "message"),
    [
        ([("a", "b", "x"), ("b", "x", "c"), ("c", "a")], "variable '[ac]' is in"),
        ([(0, 1, 2), (1, 2)], r"\(1, 2\) lies inside \(0, 1, 2\)"),
        ([(0, 1), (1, 0)], "lies inside"),
        ([(0, 0)], "once each"),
        ([], "1 to 5,000 clusters"),
        (["ab", "bc"], "not 'ab'"),
    ],
)
def test_bad_clusters_are_named(clusters, message):
    with pytest.raises((ValueError, TypeError), match=message):
        JunctionTree(clusters)


def test_columns_match_by_label_or_else_by_position():
    tree = JunctionTree([("a", "b"), ("b", "c")])
    assert tree.over(["c", "a", "b"]).positions == ((1, 2), (2, 0))
    assert tree.over(range(3)).clusters == ((0, 1), (1, 2))
    with pytest.raises(ValueError, match="variable 'c' is not among"):
        tree.over(["a", "b", "z"])
    with pytest.raises(ValueError, match="Column 'z' is in no cluster"):
        tree.over(["a", "b", "c", "z"])


@pytest.mark.parametrize("order", [2, 3])
def test_the_plot_shows_each_cluster_with_its_information(order):
    x = pd.DataFrame(tied_sample(200, 5), columns=["$a$", r"$\b{$", "c", "d", "e"])
    tree = learn_junction_tree(x, order, 3)
    figure = Figure()
    ax = figure.subplots()
    assert tree.plot(ax) is ax
    figure.draw_without_rendering()
    text = " ".join(item.get_text() for item in ax.texts)
    assert all(f"{value:.3f}" in text for value in tree.information)
    assert all(label in text for label in x.columns)
