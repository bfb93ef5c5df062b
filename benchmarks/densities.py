"""Compiled densities and draws against pyvinecopulib's, on one thread.

Run as ``python -m benchmarks.densities [rows]``, by default a million. The data and parameters
are arguments of the compiled functions, so nothing is computed ahead of the clock.
"""

import sys

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pyvinecopulib as pv
from pymc.pytensorf import compile as compile_pymc

import pymc_copula_pc as cp
from benchmarks.timing import print_header, print_row, timed, use_one_core

# Each is near τ = 0.5.
CASES = {
    cp.GaussianCopula: (pv.BicopFamily.gaussian, {"rho": 0.7}),
    cp.StudentTCopula: (pv.BicopFamily.student, {"rho": 0.7, "nu": 4.5}),
    cp.FrankCopula: (pv.BicopFamily.frank, {"delta": 5.7}),
    cp.ClaytonCopula: (pv.BicopFamily.clayton, {"delta": 2.1}),
    cp.GumbelCopula: (pv.BicopFamily.gumbel, {"delta": 2.1}),
    cp.JoeCopula: (pv.BicopFamily.joe, {"delta": 2.9}),
}


def best_of_three(call, *args):
    """The least time leaves out the first call's compilation."""
    return min((timed(call, *args) for _ in range(3)), key=lambda run: run[0])


def compare(family, rows: int) -> list[float]:
    name, parameters = CASES[family]
    values = list(parameters.values())
    peer = pv.Bicop(family=name, parameters=np.array(values)[:, None])
    inputs, u = {key: pt.dscalar(key) for key in parameters}, pt.dmatrix("u")
    density = compile_pymc([u, *inputs.values()], pm.logp(family.dist(**inputs), u))
    draw = compile_pymc(list(inputs.values()), family.dist(**inputs, size=rows), random_seed=1)

    our_draws, sample = best_of_three(draw, *values)
    their_draws, _ = best_of_three(peer.sample, rows)
    ours, found = best_of_three(density, sample, *values)
    theirs, expected = best_of_three(peer.pdf, np.asfortranarray(sample))
    np.testing.assert_allclose(np.exp(found), expected, rtol=1e-6)

    scale = 1e9 / rows
    pairs = [(ours, theirs), (our_draws, their_draws)]
    return [x for a, b in pairs for x in (scale * a, scale * b, b / a)]


def main(rows: int) -> None:
    use_one_core()
    print_header(
        f"Nanoseconds a row on {rows:,} rows, the best of three. Ours is the log density, and "
        "pyvinecopulib's the density.",
        *["Family", "Density", "pyvinecopulib", "Speed-up", "Draws", "pyvinecopulib", "Speed-up"],
    )
    for family in cp.FAMILIES:
        print_row(family.__name__, *compare(family, rows))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10**6)
