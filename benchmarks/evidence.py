"""The three routes to an evidence: their agreement over seeds, and their times.

Run as ``python -m benchmarks.evidence [seeds]``.
"""

import logging
import sys

import numpy as np
import pymc as pm

import pymc_copula_pc as cp
from benchmarks.timing import print_header, print_row, seconds_a_call, timed, use_one_core

OPTIONS = {"chains": 4, "cores": 1, "progressbar": False, "compute_convergence_checks": False}


def on_ranks(family: type, rows: int) -> tuple[pm.Model, np.ndarray]:
    u = pm.draw(family.dist(tau=0.3, size=rows), random_seed=rows)
    with pm.Model() as model:
        family("u", cp.PCPrior("value", family), observed=u)
    return model, u


def smc(model: pm.Model, seed: int) -> cp.Evidence:
    return cp.log_evidence(pm.sample_smc(model=model, random_seed=seed, **OPTIONS))


def bridged(model: pm.Model, seed: int) -> cp.Evidence:
    idata = pm.sample(model=model, random_seed=seed, **OPTIONS)
    return cp.log_evidence(idata, model, random_seed=seed)


def times() -> None:
    print_header(
        "Processor time at 1,000 rows. SMC has 4 chains and a warm compilation cache.",
        *["Family", "First test, ms", "Later tests, ms", "sample_smc, ms", "Ratio"],
    )
    for family in (cp.GaussianCopula, cp.FrankCopula):
        u = np.random.default_rng(0).uniform(size=(1000, 2))
        first, _ = timed(cp.independence_test, u, family)
        model, u = on_ranks(family, 1000)
        later = seconds_a_call(lambda u=u, family=family: cp.independence_test(u, family))
        sampling = min(timed(smc, model, seed)[0] for seed in range(2))
        print_row(family.__name__, 1e3 * first, 1e3 * later, 1e3 * sampling, sampling / later)


def agreement(seeds: int) -> None:
    print_header(
        f"Errors of the log evidence against quadrature, at 30 rows, over {seeds} seeds.",
        *["Family", "Route", "Mean", "Largest", "Spread", "Mean se", "Largest, in se"],
    )
    for family in (cp.GaussianCopula, cp.FrankCopula):
        model, u = on_ranks(family, 30)
        exact = cp.exact_posterior(u, family).log_evidence
        for route in (smc, bridged):
            found = [route(model, seed) for seed in range(seeds)]
            error, se = np.array([(x.value - exact, x.se) for x in found]).T
            figures = error.mean(), abs(error).max(), error.std(ddof=1), se.mean()
            print_row(family.__name__, found[0].method, *figures, abs(error / se).max())


def joint() -> None:
    print_header("A Joint model of 60 rows, and its margins alone.", "Copula", "SMC", "Bridged")
    margins = [pm.LogNormal.dist(0.5, 1), pm.Poisson.dist(3)]
    y = pm.draw(cp.Joint.dist(cp.FrankCopula.dist(3.0), margins, size=60), random_seed=1)
    for name in ("Frank", "Independence"):
        with pm.Model() as model:
            copula = cp.IndependenceCopula.dist()
            if name == "Frank":
                copula = cp.FrankCopula.dist(cp.PCPrior("delta", cp.FrankCopula))
            margins = [pm.LogNormal.dist(pm.Normal("mu"), 1), pm.Poisson.dist(pm.Gamma("m", 3, 1))]
            cp.Joint("y", copula, margins, observed=y)
        print_row(
            name, *(f"{x.value:.3f} ± {x.se:.3f}" for x in (smc(model, 1), bridged(model, 1)))
        )


if __name__ == "__main__":
    use_one_core()
    logging.getLogger("pymc").setLevel(logging.ERROR)
    times()
    agreement(int(sys.argv[1]) if sys.argv[1:] else 20)
    joint()
