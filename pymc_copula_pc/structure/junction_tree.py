"""Clusters of variables that are joined in a tree."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import scipy

from pymc_copula_pc.data import Array

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes

Cluster = tuple[Hashable, ...]

MAX_CLUSTERS = 5000
_PRINTED_CLUSTERS = 60


class Step(NamedTuple):
    """One cluster in a walk from the root, with its variables as column positions.

    ``cluster`` and ``parent`` index the tree's clusters, and the root's parent is -1.
    ``separator`` holds the members that earlier steps have met, and ``new`` the others.
    """

    cluster: int
    parent: int
    separator: tuple[int, ...]
    new: tuple[int, ...]


class JunctionTree:
    """Clusters of variables, joined so that those which hold any one variable are connected.

    The variables on either side of a separator are independent given that separator.

    Parameters
    ----------
    clusters : iterable of iterables
        Column labels, or positions for an array. They may come in any order, which is kept.
        A cluster that shares nothing with the rest is independent of it.
    variables : sequence, optional
        The order of the columns. By default positions are sorted, and labels come in the
        order of their first appearance.

    Attributes
    ----------
    clusters : tuple of tuples
    separators : tuple of tuples
        What neighbouring clusters share, once for each pair of neighbours that share anything.
    variables : tuple
    steps : tuple of Step
        The clusters again, in an order that has the running intersection property.

    Examples
    --------
    >>> tree = cp.JunctionTree([("rain", "river", "soil"), ("river", "soil", "crop")])
    >>> tree.separators
    (('river', 'soil'),)
    """

    def __init__(
        self, clusters: Iterable[Iterable[Hashable]], variables: Sequence[Hashable] | None = None
    ) -> None:
        self.clusters = tuple(_read_cluster(cluster) for cluster in clusters)
        if not 0 < len(self.clusters) <= MAX_CLUSTERS:
            raise ValueError(
                f"A junction tree has 1 to {MAX_CLUSTERS:,} clusters, not {len(self.clusters):,}."
            )
        self.variables = read_variables(self.clusters, variables)
        self.steps = self._walk()
        self.separators = tuple(
            self._labels(step.separator) for step in self.steps if step.separator
        )

    @property
    def order(self) -> int:
        """The size of the largest cluster. It is 1 if all variables are independent."""
        return max(map(len, self.clusters))

    @property
    def edges(self) -> tuple[Cluster, ...]:
        """The pairs of variables that share a cluster."""
        pairs = {pair for members in self.positions for pair in combinations(sorted(members), 2)}
        return tuple(self._labels(pair) for pair in sorted(pairs))

    @cached_property
    def positions(self) -> tuple[tuple[int, ...], ...]:
        """The clusters, with each member replaced by its position in ``variables``."""
        position = {variable: j for j, variable in enumerate(self.variables)}
        return tuple(tuple(position[member] for member in cluster) for cluster in self.clusters)

    def locate(self, columns: Sequence[Hashable]) -> list[int]:
        """The position in ``variables`` of each column of a table.

        Columns match by label, or by position if either they or the variables have no labels.
        """
        n = len(self.variables)
        unlabelled = tuple(range(n)) in (self.variables, tuple(columns))
        if unlabelled and len(columns) == n and set(columns) != set(self.variables):
            return list(range(n))
        position = {variable: j for j, variable in enumerate(self.variables)}
        return [position[column] for column in read_variables(self.clusters, columns)]

    def over(self, columns: Sequence[Hashable]) -> "JunctionTree":
        """The same clusters, with the columns of a table as their variables."""
        label = dict(zip(self.locate(columns), columns, strict=True))
        return JunctionTree([[label[j] for j in members] for members in self.positions], columns)

    def to_networkx(self, nodes: Literal["clusters", "variables"] = "clusters") -> "nx.Graph":
        """The tree of clusters, or the chordal graph of the variables.

        An edge between two clusters has their ``separator`` as an attribute.
        """
        import networkx as nx

        graph = nx.Graph()
        if nodes == "variables":
            graph.add_nodes_from(self.variables)
            graph.add_edges_from(self.edges)
        elif nodes == "clusters":
            graph.add_nodes_from(self.clusters)
            for step in self.steps:
                if step.separator:
                    ends = self.clusters[step.parent], self.clusters[step.cluster]
                    graph.add_edge(*ends, separator=self._labels(step.separator))
        else:
            raise ValueError(f"nodes is 'clusters' or 'variables', not {nodes!r}.")
        return graph

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the tree, with each cluster's information if it was learnt from data.

        At order 2 the nodes are variables and each line is a cluster. Above that the nodes are
        clusters and each line is a separator.
        """
        from pymc_copula_pc.structure.drawing import draw_forest

        notes = dict(zip(self.clusters, self._notes(), strict=True))
        if self.order <= 2:
            graph = self.to_networkx("variables")
            boxes = {variable: str(variable) for variable in graph}
            lines = {cluster: note for cluster, note in notes.items() if len(cluster) == 2}
        else:
            graph = self.to_networkx()
            boxes = {
                cluster: f"{_join(cluster)}\n{note}".strip() for cluster, note in notes.items()
            }
            lines = {(a, b): _join(shared) for a, b, shared in graph.edges(data="separator")}
        return draw_forest(graph, boxes, lines, self._title(), ax)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, JunctionTree) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        notes = self._notes()
        shown = self.steps[:_PRINTED_CLUSTERS]
        width = max(len(_join(self.clusters[step.cluster])) for step in shown)
        lines = [self._title()]
        for step in shown:
            joint = f"joined by {_join(self._labels(step.separator))}" if step.separator else ""
            cells = [_join(self.clusters[step.cluster]).ljust(width), notes[step.cluster], joint]
            lines.append("  " + "   ".join(filter(None, cells)).rstrip())
        if len(shown) < len(self.steps):
            lines.append(f"  and {len(self.steps) - len(shown)} more clusters")
        return "\n".join(lines)

    def _key(self) -> frozenset[frozenset[Hashable]]:
        return frozenset(map(frozenset, self.clusters))

    def _title(self) -> str:
        title = f"Junction tree of order {self.order} on {len(self.variables)} variables"
        return title if self.order > 1 else f"{title}: no structure"

    def _notes(self) -> list[str]:
        """What to show beside each cluster."""
        return [""] * len(self.clusters)

    def _labels(self, positions: Iterable[int]) -> Cluster:
        return tuple(self.variables[j] for j in positions)

    def _walk(self) -> tuple[Step, ...]:
        """If any tree on the clusters is a junction tree, the one with most overlap is."""
        positions = self.positions
        starts = np.cumsum([0, *map(len, positions)])
        incidence = scipy.sparse.csr_array(
            (np.ones(starts[-1], dtype=np.float32), np.concatenate(positions), starts)
        )
        holder: dict[int, int] = {}
        steps = []
        for index, parent in maximum_spanning_tree((incidence @ incidence.T).toarray()):
            members = positions[index]
            separator = tuple(j for j in members if j in holder)
            for j in separator:
                if j not in positions[parent]:
                    raise ValueError(
                        f"The clusters form no junction tree: variable {self.variables[j]!r} is "
                        f"in {self.clusters[holder[j]]} and {self.clusters[index]}, but not in "
                        f"every cluster between them. Add it to those, or merge the clusters "
                        "that form the cycle."
                    )
            if separator and len(separator) in (len(members), len(positions[parent])):
                inner, outer = sorted((self.clusters[index], self.clusters[parent]), key=len)
                raise ValueError(f"The cluster {inner} lies inside {outer}. Leave it out.")
            steps.append(
                Step(index, parent, separator, tuple(j for j in members if j not in holder))
            )
            holder.update(dict.fromkeys(members, index))
        return tuple(steps)


def as_tree(tree: JunctionTree | Iterable[Iterable[Hashable]]) -> JunctionTree:
    """A tree, or one made from a list of clusters."""
    if not isinstance(tree, JunctionTree | Iterable):
        raise TypeError(f"tree must be a JunctionTree or a list of clusters, but got {tree!r}.")
    return tree if isinstance(tree, JunctionTree) else JunctionTree(tree)


def maximum_spanning_tree(weights: Array) -> list[tuple[int, int]]:
    """Each node with its parent, in the order in which Prim's algorithm adds them to node 0."""
    best = np.full(len(weights), -np.inf)
    parent = np.full(len(weights), -1)
    outside = np.ones(len(weights), dtype=bool)
    order = []
    for _ in range(len(weights)):
        node = int(best.argmax())
        order.append((node, int(parent[node])))
        outside[node], best[node] = False, -np.inf
        closer = outside & (weights[node] > best)
        best[closer], parent[closer] = weights[node][closer], node
    return order


def _join(members: Iterable[Hashable]) -> str:
    return ", ".join(map(str, members))


def _read_cluster(cluster: Any) -> Cluster:
    if isinstance(cluster, str) or not isinstance(cluster, Iterable):
        raise TypeError(
            f"A cluster is a collection of variables, not {cluster!r}. "
            "Pass a list of them, such as [('a', 'b'), ('b', 'c')]."
        )
    members = [member.item() if isinstance(member, np.generic) else member for member in cluster]
    if not members or len(set(members)) < len(members):
        raise ValueError(
            f"The cluster {tuple(members)} must name one or more variables, once each."
        )
    if isinstance(cluster, set | frozenset):
        members.sort(
            key=lambda member: (0, member) if isinstance(member, int) else (1, str(member))
        )
    return tuple(members)


def read_variables(clusters: Sequence[Cluster], variables: Sequence[Hashable] | None) -> Cluster:
    members: dict[Any, None] = dict.fromkeys(member for cluster in clusters for member in cluster)
    if variables is None:
        numbered = all(isinstance(member, int) for member in members)
        return tuple(sorted(members) if numbered else members)
    columns = _read_cluster(list(variables))
    known = set(columns)
    for member in members:
        if member not in known:
            raise ValueError(f"The tree's variable {member!r} is not among the columns {columns}.")
    for column in columns:
        if column not in members:
            raise ValueError(
                f"Column {column!r} is in no cluster. Leave it out, or add the cluster "
                f"{(column,)} to make it independent of the rest."
            )
    return columns
