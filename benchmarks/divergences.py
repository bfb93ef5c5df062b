"""Divergences in 4 × 1,000 draws under the PC priors, with each sampler's default settings.

Run as ``python -m benchmarks.divergences [nutpie | pymc]``. Each model is compiled once, and its
data are replaced for each cell.
"""

import logging
import sys
from collections.abc import Callable

import numpy as np
import pymc as pm
import pytensor.tensor as pt

import pymc_copula_pc as cp
from benchmarks.timing import print_header, print_row

PAPER_SIZES = (5, 30, 100, 1000)
RHOS, DELTAS = (-0.95, -0.5, 0, 0.05, 0.5, 0.95, 0.999), (0.01, 1, 5, 10)
# A family, how its truth is given, the truths, the sizes, and whether θ is sampled.
GRIDS = [
    *(
        grid
        for sampled in (False, True)
        for grid in (
            (cp.GaussianCopula, "rho", RHOS, PAPER_SIZES, sampled),
            (cp.GaussianCopula, "rho", (0, 0.2, 0.95), (100_000,), sampled),
            (cp.FrankCopula, "delta", DELTAS, PAPER_SIZES, sampled),
        )
    ),
    (cp.FrankCopula, "delta", (0,), (100_000,), False),
    *((family, "tau", (0, 0.5, 0.9), (30, 300), False) for family in cp.FAMILIES),
]


def fitter(family: type, sampled: bool, sampler: str) -> Callable[[np.ndarray, int], int]:
    with pm.Model() as model:
        value = cp.PCPrior("value", family, cp.IntrinsicTheta("theta") if sampled else None)
        nu = [2 + pm.Gamma("excess", 2, 0.1)] if family is cp.StudentTCopula else []
        family("u", *nu, value, observed=pm.Data("rows", [[0.2, 0.3], [0.6, 0.8]]))
    if sampler == "nutpie":
        import nutpie

        compiled = nutpie.compile_pymc_model(model, freeze_model=False)

        def fit(u: np.ndarray, seed: int):
            return nutpie.sample(
                compiled.with_data(rows=u), chains=4, seed=seed, progress_bar=False
            )
    else:
        step = pm.NUTS(model=model)

        def fit(u: np.ndarray, seed: int):
            pm.set_data({"rows": u}, model=model)
            options = {"progressbar": False, "compute_convergence_checks": False, "cores": 1}
            return pm.sample(step=step, chains=4, model=model, random_seed=seed, **options)

    return lambda u, seed: int(fit(u, seed).sample_stats["diverging"].sum())


def main(sampler: str) -> None:
    logging.getLogger("pymc").setLevel(logging.CRITICAL)
    print_header(f"With {sampler}.", "Family", "θ", "Truths", "Rows", "Divergences in each cell")
    for family, name, truths, sizes, sampled in GRIDS:
        fit = fitter(family, sampled, sampler)
        truth, size = pt.dscalar(), pt.lscalar()
        nu = [5.0] if family is cp.StudentTCopula else []
        rows = family.dist(*nu, **{name: truth}, size=(size,))
        draw = pm.compile([truth, size], rows, random_seed=1)
        counts = [[fit(draw(float(x), n), n + i) for i, x in enumerate(truths)] for n in sizes]
        theta = "sampled" if sampled else "integrated out"
        print_row(family.__name__, theta, f"{name} = {truths}", sizes, counts)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "nutpie")
