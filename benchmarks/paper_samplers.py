"""A sample from each of a few cells of the paper's study, by quadrature, NUTS and SMC.

Run as ``python -m benchmarks.paper_samplers``. Monte Carlo standard errors follow the ±.
"""

import logging

import arviz as az
import numpy as np
import pymc as pm

import pymc_copula_pc as cp

CELLS = (
    (cp.GaussianCopula, 5, 0.0),
    (cp.GaussianCopula, 30, 0.5),
    (cp.GaussianCopula, 1000, 0.999),
    (cp.FrankCopula, 30, 5.0),
)


def compare(family: type, n: int, truth: float) -> list[str]:
    u = pm.draw(family.dist(truth, size=n), random_seed=n)
    exact = cp.exact_posterior(u, family)
    options = {"chains": 4, "cores": 1, "random_seed": n, "progressbar": False}
    with pm.Model():
        family("u", cp.PCPrior("value", family), observed=u)
        nuts = pm.sample(**options)
        smc = pm.sample_smc(1000, compute_convergence_checks=False, **options)
        evidences = cp.log_evidence(nuts, random_seed=n), cp.log_evidence(smc)
    draws, chains = nuts.posterior["value"].values, smc.posterior["value"].values.mean(axis=1)
    se = az.mcse(nuts, var_names=["value"])["value"].item()
    digits = 2 - int(np.floor(np.log10(exact.sd)))
    return [
        f"{family.__name__.removesuffix('Copula')}, {n}, {truth:g}",
        f"{exact.mean:.{digits}f}",
        f"{draws.mean():.{digits}f} ± {se:.{digits}f}",
        f"{chains.mean():.{digits}f} ± {chains.std(ddof=1) / np.sqrt(len(chains)):.{digits}f}",
        f"{-exact.log_evidence:.3f}",
        *(f"{-evidence.value:.3f} ± {evidence.se:.3f}" for evidence in evidences),
    ]


if __name__ == "__main__":
    logging.getLogger("pymc").setLevel(logging.ERROR)
    print("| Family, n, truth | Exact mean | NUTS | SMC | Exact log B₀₁ | NUTS, bridged | SMC |")
    print("| --- |" + " ---: |" * 6)
    for cell in CELLS:
        print(f"| {' | '.join(compare(*cell))} |", flush=True)
