"""Time to learn a junction tree, ranking included, beside pgmpy's Chow-Liu search.

Run ``python -m benchmarks.junction_trees``. It needs pgmpy.
"""

import resource
import sys
import timeit
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from pymc_copula_pc.structure.learn import learn_junction_tree

BINS = 5


def simulate(rows: int, columns: int) -> np.ndarray:
    """Each column depends on one of those before it."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(columns, rows))
    for j in range(1, columns):
        x[j] = 0.7 * (x[rng.integers(j)] + x[j])
    return x.T


def seconds(call: Callable[[], object], repeat: int) -> float:
    return min(timeit.repeat(call, number=1, repeat=repeat))


def ours(x: np.ndarray, order: int | None, bins: int | None = BINS) -> set[frozenset]:
    return set(map(frozenset, learn_junction_tree(x, order, bins, progressbar=False).clusters))


def theirs(x: np.ndarray, bins: int) -> set[frozenset]:
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        from pgmpy.estimators import TreeSearch

        binned = ((pd.DataFrame(x).rank() - 1) * bins // len(x)).astype(int)
        tree = TreeSearch(binned, root_node=0, n_jobs=1).estimate(show_progress=False)
    return set(map(frozenset, tree.edges))


def main() -> None:
    print("| Rows | Columns | Order 2 (s) | Order 3 (s) |\n| --- | --- | --- | --- |")
    for rows, columns in [(1000, 50), (10_000, 50), (100_000, 50), (10_000, 100), (10_000, 200)]:
        x = simulate(rows, columns)
        times = (seconds(partial(ours, x, order), repeat) for order, repeat in [(2, 3), (3, 1)])
        print(f"| {rows:,} | {columns} |", *(f"{t:.3f} |" for t in times), flush=True)
    time = seconds(partial(ours, simulate(100_000, 500), 2), 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak /= 2**30 if sys.platform == "darwin" else 2**20
    print(f"| 100,000 | 500 | {time:.1f}, with the process at {peak:.2f} GiB | |\n")

    print("| Bins | pgmpy, order 2 (s) | Order 2 (s) | Order 3 (s) | Same tree |")
    print("| --- " * 5 + "|")
    x = simulate(10_000, 50)
    for bins in (5, 10):
        same = ours(x, 2, bins) == theirs(x, bins)
        peer = seconds(partial(theirs, x, bins), 2)
        times = (seconds(partial(ours, x, order, bins), 3) for order in (2, 3))
        cells = " | ".join(f"{t:.3f} ({peer / t:.1f}×)" for t in times)
        print(f"| {bins} | {peer:.2f} | {cells} | {same} |", flush=True)


if __name__ == "__main__":
    main()
