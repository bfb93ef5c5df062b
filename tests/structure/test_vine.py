import pytest
import pyvinecopulib as pv
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

from pymc_copula_pc.structure.vine import VineStructure


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(2, 9), st.integers(0, 8), st.integers(1, 999))
def test_every_structure_of_pyvinecopulib_is_read(n, trees, seed):
    theirs = pv.RVineStructure.sample(n, seeds=[seed])
    theirs.truncate(trees)
    vine = VineStructure(theirs)
    assert [len(tree) for tree in vine.trees] == list(range(n - 1, 0, -1))[:trees]
    assert vine.variables == tuple(range(n))
    assert VineStructure(theirs.matrix.tolist()).trees == VineStructure(vine).trees


def test_paths_and_stars():
    assert repr(VineStructure.d_vine("abcd", trees=2)).splitlines() == [
        "Vine on 4 variables, truncated after tree 2",
        "  tree 1: a, b; b, c; c, d",
        "  tree 2: a, c | b; b, d | c",
    ]
    star = VineStructure.c_vine([2, 0, 1])
    assert star.trees == (((2, 0, ()), (2, 1, ())), ((0, 1, (2,)),))
    assert star.variables == (0, 1, 2)


PATH = [(0, 1), (1, 2), (2, 3)]


@pytest.mark.parametrize(
    ("structure", "message"),
    [
        ([[(0, 1), (1, 2), (2, 0)]], r"edge \(2, 0\) in tree 1 closes a cycle"),
        ([[(0, 1), (2, 3)]], "tree 1 does not connect"),
        ([PATH, [(0, 2, [1])]], r"tree 2 does not connect \(2, 3\)"),
        ([PATH, [(0, 2, [1]), (0, 3, [2])]], r"\(0, 3 \| 2\) in tree 2 needs an edge .* joins 0"),
        ([PATH, [(0, 2), (1, 3)]], r"edge \(0, 2\) in tree 2 must join two variables given 1"),
        ([[2, 3, 3], [7, 2, 0], [1, 0, 0]], r"entry \[1, 0\] of the matrix is 7"),
        ([[2, 3, 3], [2, 2, 0], [1, 0, 0]], r"edge \(0, 1 \| 1\)"),
        (PATH, "put each tree in a list of its own"),
        ("d-vine", "list of trees"),
    ],
)
def test_a_structure_that_is_not_a_vine_has_its_entry_named(structure, message):
    with pytest.raises((ValueError, TypeError), match=message):
        VineStructure(structure)


def test_the_plot_labels_nodes_and_edges():
    figure = Figure()
    ax = VineStructure.d_vine(["$a", "b$", "c"]).plot(2, figure.subplots())
    figure.draw_without_rendering()
    assert {text.get_text() for text in ax.texts} == {"$a, b$", "b$, c", "$a, c | b$"}
