"""Compile time and gradient time of vines with a PC prior on every pair.

Run ``python -m benchmarks.vines``. For times with a cold cache, first set
``PYTENSOR_FLAGS=base_compiledir=$(mktemp -d)``. Arguments such as ``15 3 gumbel,frank``
give the variables, trees and families of one case to time.
"""

import sys
import time
import timeit

import numpy as np
import pymc as pm
import pyvinecopulib as pv

from pymc_copula_pc.distributions.pair_priors import pc_pair_copulas
from pymc_copula_pc.distributions.vine import VineCopula

ROWS = 1000
PAIRS = {"gaussian": 0.3, "gumbel": 1.3, "frank": 2.0, "clayton": 0.5}
CASES = [(5, 4, "gaussian"), (15, 14, "gaussian"), (15, 3, "gumbel"), (50, 3, "gumbel")]


def make_vinecop(n: int, trees: int, families: list[str]) -> pv.Vinecop:
    def pair(family: str) -> pv.Bicop:
        return pv.Bicop(getattr(pv.BicopFamily, family), parameters=np.array([[PAIRS[family]]]))

    structure = pv.RVineStructure.sample(n, seeds=[1])
    structure.truncate(trees)
    pairs = [[pair(families[e % len(families)]) for e in range(n - 1 - t)] for t in range(trees)]
    return pv.Vinecop.from_structure(structure, pair_copulas=pairs)


def measure(n: int, trees: int, families: str) -> str:
    vinecop = make_vinecop(n, trees, families.split(","))
    u = vinecop.sample(ROWS, seeds=[1])
    start = time.process_time()
    with pm.Model() as model:
        VineCopula("u", vinecop, pc_pair_copulas("pair", vinecop), observed=u)
    built = time.process_time()
    function = model.logp_dlogp_function(ravel_inputs=True)
    function.set_extra_values({})
    pairs = sum(map(len, vinecop.pair_copulas))
    point = np.full(pairs + 1, -0.5)
    function(point)
    compiled = time.process_time()
    ours, theirs = (
        min(timeit.repeat(call, number=1, repeat=5)) * 1e3
        for call in (lambda: function(point), lambda: vinecop.gradient(u, step_wise=False))
    )
    times = f"{built - start:.1f} | {compiled - built:.1f} | {ours:.2f} | {theirs:.2f}"
    return f"| {n} | {trees} | {pairs} | {families} | {times} |"


def main(arguments: list[str]) -> None:
    print(
        "| Variables | Trees | Pairs | Families | Build (s) | Compile (s) "
        "| Value and gradient (ms) | pyvinecopulib's gradient (ms) |"
    )
    print("| --- " * 8 + "|")
    for case in [(int(arguments[0]), int(arguments[1]), arguments[2])] if arguments else CASES:
        print(measure(*case), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
