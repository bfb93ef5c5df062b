"""The heaviest t-cherry tree: exactly at order 2, and above that greedily and by local moves.

A tree is a list of sorted clusters of one size, each of which shares all but one of its
members with another.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, combinations

import numpy as np

from pymc_copula_pc.structure.junction_tree import maximum_spanning_tree
from pymc_copula_pc.structure.scores import Scores, Set

# A move regrows at most this many variables.
_REGROWN = 6
# The number of restarts is this over the square of the number of columns.
_RESTART_EFFORT = 1200
# Scores carry rounding errors, and a move must gain more than those.
_MIN_GAIN = 1e-5


def find_clusters(scores: Scores) -> list[Set]:
    """The clusters of the best tree found, as positions among the columns first given."""
    if scores.order == 2:
        clusters: list[Set] = list(maximum_spanning_tree(scores.pairs)[1:])
    else:
        trees = [improve(scores, start) for start in (greedy(scores), *_restarts(scores))]
        clusters = max(trees, key=lambda tree: round(weight(scores, tree), 8))
    return [tuple(sorted(scores.permutation[list(cluster)].tolist())) for cluster in clusters]


def greedy(scores: Scores) -> list[Set]:
    """Start from the best cluster, and keep adding the variable and separator that gain most."""
    clusters = [scores.best_cluster()]
    for cluster in _grow(scores, clusters[:1]):
        clusters.append(cluster)
        scores.advance(0.3 / len(scores.columns))
    return clusters


def improve(scores: Scores, clusters: list[Set]) -> list[Set]:
    """Make local moves for as long as one raises the weight."""
    best, share = weight(scores, clusters), 0.6
    while True:
        before, share = best, share / 2
        for candidate in chain(_rewirings(scores, clusters), _exchanges(clusters)):
            if (value := weight(scores, candidate)) > best + _MIN_GAIN:
                clusters, best = candidate, value
        tried: set[frozenset[Set]] = set()
        # Each move starts from the tree that the moves before it have left.
        for index in range(len(clusters)):
            for kept in _cuts(clusters, index) - tried:
                tried.add(kept)
                candidate = [*sorted(kept), *_grow(scores, sorted(kept))]
                if (value := weight(scores, candidate)) > best + _MIN_GAIN:
                    clusters, best = candidate, value
            scores.advance(share / len(clusters))
        if best == before:
            return clusters


def _restarts(scores: Scores) -> Iterator[list[Set]]:
    """Greedy trees from other first clusters, which are cheap to try when columns are few."""
    d = len(scores.columns)
    rng = np.random.default_rng(0)
    draws = (rng.choice(d, scores.order, replace=False) for _ in range(_RESTART_EFFORT // d**2))
    for first in dict.fromkeys(tuple(sorted(draw.tolist())) for draw in draws):
        yield [first, *_grow(scores, [first])]


def weight(scores: Scores, clusters: Sequence[Set]) -> float:
    """W = Σ I(K) − Σ (ν_S − 1) I(S)."""
    joined = Counter(face for cluster in clusters for face in _faces(cluster))
    shared = sum((count - 1) * scores.of(face) for face, count in joined.items() if count > 1)
    return sum(map(scores.of, clusters)) - shared


def _faces(cluster: Set) -> Iterator[Set]:
    return combinations(cluster, len(cluster) - 1)


def _grow(scores: Scores, clusters: Sequence[Set]) -> Iterator[Set]:
    """The clusters that the greedy rule adds to a tree, until it holds every variable."""
    d = len(scores.columns)
    outside = np.setdiff1d(np.arange(d), clusters)
    gain, via = np.full(len(outside), -np.inf), np.zeros(len(outside), dtype=int)
    waiting = np.ones(len(outside), dtype=bool)
    faces: list[Set] = []
    fresh = sorted({face for cluster in clusters for face in _faces(cluster)})
    while waiting.any():
        gains = np.array([scores.gains(face) for face in fresh])[:, outside]
        better = waiting & (gains.max(axis=0) > gain)
        gain[better], via[better] = gains.max(axis=0)[better], len(faces) + gains.argmax(0)[better]
        faces += fresh
        best = gain.argmax()
        variable = int(outside[best])
        cluster = tuple(sorted((*faces[via[best]], variable)))
        waiting[best], gain[best] = False, -np.inf
        fresh = [face for face in _faces(cluster) if variable in face]
        yield cluster


def _cuts(clusters: Sequence[Set], index: int) -> set[frozenset[Set]]:
    """What is left when a small branch that starts at one cluster is cut off."""
    holders = defaultdict(list)
    for cluster in clusters:
        for face in _faces(cluster):
            holders[face].append(cluster)
    root = clusters[index]
    left = set()
    for stem in _faces(root):
        branch, seen = [root], {stem}
        for cluster in branch:
            for face in set(_faces(cluster)) - seen:
                seen.add(face)
                branch += [other for other in holders[face] if other != cluster]
            if len(branch) > _REGROWN:
                break
        if len(branch) <= _REGROWN and len(holders[stem]) > 1:
            left.add(frozenset(clusters) - set(branch))
    return left


def _exchanges(clusters: list[Set]) -> Iterator[list[Set]]:
    """The tree with two neighbouring variables in each other's place."""
    for a, b in sorted({edge for cluster in clusters for edge in combinations(cluster, 2)}):
        other = {a: b, b: a}
        yield [
            tuple(sorted(other.get(j, j) for j in cluster))
            if a in cluster or b in cluster
            else cluster
            for cluster in clusters
        ]


def _rewirings(scores: Scores, clusters: list[Set]) -> Iterator[list[Set]]:
    """For each core of all but two members of a cluster, the best tree among its neighbours.

    The clusters around a core are the edges of a tree, so Chow and Liu's rule applies given the
    core. An edge must stay if a branch hangs from it.
    """
    joined = Counter(face for cluster in clusters for face in _faces(cluster))
    around = defaultdict(list)
    for cluster in clusters:
        for core in combinations(cluster, scores.order - 2):
            around[core].append(cluster)
    for core, old in around.items():
        if len(old) < 2:
            continue
        nodes = sorted({j for cluster in old for j in cluster} - set(core))
        faces = [tuple(sorted((*core, j))) for j in nodes]
        weights = np.array([scores.gains(face)[nodes] for face in faces])
        weights -= [scores.of(face) for face in faces]
        for cluster in old:
            if any(joined[face] > 1 and face not in faces for face in _faces(cluster)):
                a, b = (nodes.index(j) for j in cluster if j not in core)
                weights[a, b] = weights[b, a] = np.inf
        edges = maximum_spanning_tree(weights)[1:]
        new = [tuple(sorted((*core, nodes[a], nodes[b]))) for a, b in edges]
        if set(new) != set(old):
            yield [cluster for cluster in clusters if cluster not in old] + new
