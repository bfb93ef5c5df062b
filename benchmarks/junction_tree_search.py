"""How close the t-cherry search comes to the best tree, found by exhaustive search.

Run ``python -m benchmarks.junction_tree_search [samples]``. Nothing here depends on the clock.
"""

import sys
from functools import cache
from itertools import combinations

import numpy as np

from pymc_copula_pc.structure import search
from pymc_copula_pc.structure.binning import cut_table, read_sample
from pymc_copula_pc.structure.information import information_content
from pymc_copula_pc.structure.learn import learn_junction_tree
from pymc_copula_pc.structure.scores import Scores

ROWS, BINS = 600, 3


@cache
def all_trees(n: int, order: int) -> list[tuple[frozenset, tuple]]:
    """The clusters and separators of every t-cherry tree on n variables."""
    trees = {frozenset([cluster]): () for cluster in combinations(range(n), order)}
    for _ in range(n - order):
        trees = {
            clusters | {tuple(sorted((*separator, j)))}: (*separators, separator)
            for clusters, separators in trees.items()
            for j in set(range(n)).difference(*clusters)
            for cluster in clusters
            for separator in combinations(cluster, order - 1)
        }
    return list(trees.items())


def best_weight(x: np.ndarray, order: int, bins: int) -> float:
    content = cache(lambda members: information_content(x[:, members], bins))
    return max(
        sum(map(content, clusters)) - sum(map(content, separators))
        for clusters, separators in all_trees(x.shape[1], order)
    )


def simulate(n: int, seed: int) -> np.ndarray:
    """In turn: a dense Gaussian, two common factors, and a sparse network that is not monotone."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(ROWS, n))
    if seed % 3 == 0:
        return x @ rng.normal(size=(n, n))
    if seed % 3 == 1:
        return x + rng.normal(size=(ROWS, 2)) @ rng.normal(size=(2, n))
    for j in range(1, n):
        x[:, j] = np.sin(x[:, :j] @ (2 * rng.normal(size=j) * (rng.random(j) < 0.6))) + x[:, j] / 3
    return x


def main(samples: int = 60) -> None:
    print("| Variables | Order | Trees | Greedy: optimal | worst | Full search: optimal | worst |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for n in (5, 6, 7):
        for order in (3, 4):
            shortfalls = []
            for seed in range(samples):
                x = simulate(n, seed)
                scores = Scores(cut_table(read_sample(x), [BINS] * n), order, lambda _: None)
                greedy = search.weight(scores, search.greedy(scores))
                found = np.array([greedy, learn_junction_tree(x, order, BINS).weight])
                shortfalls.append(1 - found / best_weight(x, order, BINS))
            cells = " | ".join(
                f"{(column < 1e-8).mean():.1%} | {max(column.max(), 0):.2%}"
                for column in np.transpose(shortfalls)
            )
            print(f"| {n} | {order} | {len(all_trees(n, order)):,} | {cells} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
