"""The structure of a regular vine: which pairs it joins, and given what."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import scipy

from pymc_copula_pc.structure.junction_tree import read_variables

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Edge(NamedTuple):
    """The copula of ``first`` and ``second``, in that order, given some other variables."""

    first: Any
    second: Any
    given: tuple[Any, ...] = ()

    def __str__(self) -> str:
        pair = f"{self.first}, {self.second}"
        return f"{pair} | {', '.join(map(str, self.given))}" if self.given else pair


class VineStructure:
    """A regular vine, or its first few trees.

    Parameters
    ----------
    structure
        A list of trees, each a list of edges: ``(a, b)`` in the first tree and
        ``(a, b, given)`` in the others, with column labels or positions. Or an R-vine matrix
        as pyvinecopulib writes it, with the variables numbered from 1. Or a pyvinecopulib
        structure or vine.
    variables : sequence, optional
        The column labels in order. By default positions are sorted, and labels come in the order
        of their first appearance. They also name the numbered variables of a matrix.

    Attributes
    ----------
    trees : tuple of tuples of Edge
    variables : tuple

    Examples
    --------
    >>> cp.VineStructure([[("a", "b"), ("b", "c")], [("a", "c", ["b"])]])
    Vine on 3 variables
      tree 1: a, b; b, c
      tree 2: a, c | b
    """

    trees: tuple[tuple[Edge, ...], ...]
    variables: tuple[Hashable, ...]

    def __init__(self, structure: Any, variables: Sequence[Hashable] | None = None) -> None:
        if isinstance(structure, VineStructure):
            variables = structure.variables if variables is None else variables
            structure = structure.trees
        elif not _is_nested(structure := getattr(structure, "matrix", structure)):
            raise TypeError(
                "A vine's structure is a list of trees of edges, as in [[(0, 1), (1, 2)], "
                f"[(0, 2, [1])]], or pyvinecopulib's structure or matrix, but got {structure!r}."
            )
        elif isinstance(structure[0][0], Real):
            variables = list(range(len(structure)) if variables is None else variables)
            structure = _read_matrix(structure, variables)
        self.trees = tuple(tuple(map(_read_edge, tree)) for tree in structure)
        pairs = [edge[:2] for edge in self.trees[0]] if self.trees else [tuple(variables or ())]
        self.variables = read_variables(pairs, variables)
        self._check()

    @classmethod
    def d_vine(cls, order: Sequence[Hashable], trees: int | None = None) -> Self:
        """The vine whose first tree is a path through ``order``, cut off after ``trees``."""
        x = tuple(order)
        return cls(
            [
                [(x[i], x[i + t + 1], x[i + 1 : i + t + 1]) for i in range(len(x) - t - 1)]
                for t in range(len(x) - 1)[:trees]
            ]
        )

    @classmethod
    def c_vine(cls, order: Sequence[Hashable], trees: int | None = None) -> Self:
        """The vine whose trees are stars around each of ``order`` in turn."""
        x = tuple(order)
        return cls([[(x[t], j, x[:t]) for j in x[t + 1 :]] for t in range(len(x) - 1)[:trees]])

    def match(self, items: Any, name: str) -> list[tuple[Edge, Any]]:
        """Each edge of the first few trees with its item, from one list of items a tree."""
        sizes = [len(tree) for tree in self.trees]
        found = items if isinstance(items, list | tuple) else [items]
        lengths = [len(tree) if isinstance(tree, list | tuple) else None for tree in found]
        if lengths != sizes[: len(lengths)]:
            got = "no list of lists" if None in lengths else f"lengths {lengths}"
            raise ValueError(
                f"{name} must hold one list for each tree, or for the first few, with one item "
                f"for each edge. That means lengths {sizes}, but got {got}."
            )
        trees = zip(self.trees, found, strict=False)
        return [pair for edges, tree in trees for pair in zip(edges, tree, strict=True)]

    def plot(self, tree: int = 1, ax: "Axes | None" = None) -> "Axes":
        """Draw one tree, counted from 1. Its nodes are the edges of the tree before."""
        import networkx as nx

        from pymc_copula_pc.structure.drawing import draw_forest

        if tree not in range(1, len(self.trees) + 1):
            raise ValueError(f"tree must be from 1 to {len(self.trees)}, but got {tree!r}.")
        nodes = self._nodes(tree - 1)
        lines = {
            tuple(nodes[side] for side in _sides(edge)): str(edge) if edge.given else ""
            for edge in self.trees[tree - 1]
        }
        boxes = {node: str(node) for node in nodes.values()}
        return draw_forest(nx.Graph(list(lines)), boxes, lines, f"Tree {tree}", ax)

    def __repr__(self) -> str:
        n = len(self.variables)
        cut = f", truncated after tree {len(self.trees)}" if len(self.trees) < n - 1 else ""
        trees = (f"  tree {t}: {'; '.join(map(str, tree))}" for t, tree in enumerate(self.trees, 1))
        return "\n".join([f"Vine on {n} variables{cut}", *trees])

    def _nodes(self, level: int) -> dict[tuple[Hashable, frozenset], Hashable]:
        """For each variable and what it may be given in one tree, the node that provides it."""
        if level == 0:
            return {(variable, frozenset()): variable for variable in self.variables}
        return {
            (a, frozenset((b, *edge.given))): edge
            for edge in self.trees[level - 1]
            for a, b in pairwise((edge.first, edge.second, edge.first))
        }

    def _check(self) -> None:
        for level, tree in enumerate(self.trees):
            nodes = self._nodes(level)
            parts = scipy.cluster.hierarchy.DisjointSet(nodes.values())
            for edge in tree:
                fault = f"The structure is not a vine: edge ({edge}) in tree {level + 1}"
                if len(edge.given) != level or len({*edge[:2], *edge.given}) != level + 2:
                    raise ValueError(f"{fault} must join two variables given {level} others.")
                for variable, given in _sides(edge):
                    if (variable, given) not in nodes:
                        raise ValueError(
                            f"{fault} needs an edge in tree {level} that joins {variable!r} to "
                            f"one of {edge.given}, given the rest of them, and there is none."
                        )
                if not parts.merge(*(nodes[side] for side in _sides(edge))):
                    raise ValueError(f"{fault} closes a cycle. Each tree must have none.")
            if parts.n_subsets > 1:
                apart = min(parts.subsets(), key=len)
                raise ValueError(
                    f"The structure is not a vine: tree {level + 1} does not connect "
                    f"({min(map(str, apart))}) with all the rest. It needs "
                    f"{len(self.variables) - level - 1} edges, and has {len(tree)}."
                )


def _sides(edge: Edge) -> list[tuple[Hashable, frozenset]]:
    return [(variable, frozenset(edge.given)) for variable in edge[:2]]


def _is_nested(structure: Any) -> bool:
    lists = list | tuple | np.ndarray
    if not isinstance(structure, lists) or not len(structure):
        return False
    return all(isinstance(row, lists) and len(row) for row in structure)


def _read_edge(edge: Any) -> Edge:
    if not isinstance(edge, list | tuple | np.ndarray) or len(edge) not in (2, 3):
        raise TypeError(f"An edge of a vine is (a, b) or (a, b, given), but got {edge!r}.")
    given = edge[2] if len(edge) == 3 else ()
    given = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    first, second, *rest = (
        x.item() if isinstance(x, np.generic) else x for x in (*edge[:2], *given)
    )
    return Edge(first, second, tuple(rest))


def _read_matrix(rows: Any, labels: Sequence[Hashable]) -> list[list[Edge]]:
    """Column e joins its antidiagonal entry to each entry above, given those above that."""
    n = len(labels)
    if len(rows) != n or n < 2 or any(len(row) != n for row in rows):
        raise ValueError(
            f"An R-vine matrix of {n} variables is {n} × {n}. For a list of edges, put each "
            "tree in a list of its own, as in [[(0, 1), (1, 2)]]."
        )
    matrix = np.asarray(rows)

    def label(row: int, column: int) -> Hashable:
        if matrix[row, column] not in range(1, n + 1):
            raise ValueError(
                f"The structure is not a vine: entry [{row}, {column}] of the matrix is "
                f"{matrix[row, column]}. As in pyvinecopulib, the upper left triangle must hold "
                f"variables numbered from 1 to {n}, or whole rows of 0 once it is truncated."
            )
        return labels[int(matrix[row, column]) - 1]

    depth = max((t + 1 for t in range(n - 1) if matrix[t, : n - 1 - t].any()), default=0)
    columns = [
        (label(n - 1 - e, e), [label(t, e) for t in range(min(depth, n - 1 - e))]) for e in range(n)
    ]
    return [
        [Edge(own, above[t], tuple(above[:t])) for own, above in columns[: n - 1 - t]]
        for t in range(depth)
    ]
