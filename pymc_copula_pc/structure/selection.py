"""Junction trees of any shape, judged and thinned by marginal likelihood."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain, combinations

import scipy

from pymc_copula_pc.structure.binning import Column
from pymc_copula_pc.structure.information import Evidence
from pymc_copula_pc.structure.junction_tree import JunctionTree
from pymc_copula_pc.structure.scores import Set


class Judge:
    """Weighs trees on one binned sample.

    A priori each edge has odds of 1 to the number of pairs. That makes up for the search having
    picked the best of them, so that independent columns get no edge however many there are.
    """

    def __init__(self, columns: Sequence[Column]) -> None:
        self._evidence = cache(lambda cluster: Evidence([columns[j] for j in cluster]))
        self._support = cache(self._log_odds)
        self._edge_cost = math.log(math.comb(len(columns), 2))

    def log_evidence(self, clusters: Sequence[Set]) -> float:
        """The log posterior odds of a tree against independence."""
        tree = JunctionTree(clusters)
        total = -self._edge_cost * len(tree.edges)
        for step in tree.steps:
            cluster = clusters[step.cluster]
            evidence = self._evidence(cluster)
            total += evidence(range(len(cluster)))
            total -= evidence([cluster.index(j) for j in step.separator])
        return total

    def thin(self, clusters: Sequence[Set]) -> list[Set]:
        """Remove the edge with least support, for as long as that raises the odds.

        The graph stays chordal when the edge lies in one cluster only.
        """
        clusters = list(clusters)
        holders = Counter(edge for cluster in clusters for edge in combinations(cluster, 2))
        while True:
            removable = [
                (self._support(cluster, edge), cluster, edge)
                for cluster in clusters
                for edge in combinations(cluster, 2)
                if holders[edge] == 1
            ]
            if not removable or min(removable)[0] >= 0:
                return clusters
            _, cluster, edge = min(removable)
            clusters.remove(cluster)
            holders.subtract(combinations(cluster, 2))
            for end in edge:
                part = tuple(j for j in cluster if j != end)
                if not any(map(set(part).issubset, clusters)):
                    clusters.append(part)
                    holders.update(combinations(part, 2))

    def rejoin(self, clusters: Sequence[Set], edges: Sequence[Set]) -> list[Set]:
        """Add those of the edges that have support and join two parts of the graph.

        Thinning may cut an edge because another one, which it cuts later, stood in for it.
        """
        clusters = list(clusters)
        parts = scipy.cluster.hierarchy.DisjointSet(chain(*clusters))
        for cluster in clusters:
            for j in cluster:
                parts.merge(cluster[0], j)
        apart = [edge for edge in edges if not parts.connected(*edge)]
        for edge in sorted(apart, key=lambda edge: -self._support(edge, edge)):
            if self._support(edge, edge) > 0 and parts.merge(*edge):
                clusters = [*(x for x in clusters if not set(x) < set(edge)), edge]
        return clusters

    def _log_odds(self, cluster: Set, edge: Set) -> float:
        """For the dependence of an edge's ends, given the rest of its cluster."""

        def without(*ends: int) -> float:
            return self._evidence(cluster)([i for i, j in enumerate(cluster) if j not in ends])

        return without() - without(edge[0]) - without(edge[1]) + without(*edge) - self._edge_cost
