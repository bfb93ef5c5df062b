"""The error of the posterior mean of a 10 × 10 correlation matrix, under three priors.

Run as ``python -m benchmarks.matrix_prior [replicates]``. It needs nutpie, so that each model is
compiled once. All priors see the same data sets.
"""

import sys
from typing import Any

import numpy as np
import nutpie
import pymc as pm
from scipy import special

import pymc_copula_pc as cp
from pymc_copula_pc.distributions.copula import copula_of

N = 10
PAIRS = np.triu_indices(N, 1)
LAGS = abs(np.subtract.outer(np.arange(N), np.arange(N)))
TRUTHS = {
    "Independent": np.eye(N),
    "Weak: all 0.1": np.where(LAGS, 0.1, 1.0),
    "Sparse: three pairs at 0.5": np.eye(N)
    + np.kron(np.diag([1, 1, 1, 0, 0]), [[0, 0.5], [0.5, 0]]),
    "Strong: 0.8 to the lag": 0.8**LAGS,
}
PRIORS = {
    "PC": lambda: cp.PCCorrelationMatrix("corr", N),
    "LKJ(1)": lambda: pm.LKJCorr("corr", n=N, eta=1),
    "LKJ(2)": lambda: pm.LKJCorr("corr", n=N, eta=2),
}


def compile_model(prior: str) -> Any:
    """A sampler whose data can be swapped."""
    with pm.Model() as model:
        data = pm.Data("data", np.random.default_rng(0).random((30, N)))
        u = cp.GaussianCopula("u", corr=PRIORS[prior](), observed=data)
        pm.Deterministic("pairs", copula_of(u).matrix()[PAIRS])
    return nutpie.compile_pymc_model(model, var_names=["pairs"])


def squared_error(sampler: Any, u: np.ndarray, truth: np.ndarray) -> float:
    """The mean over pairs."""
    options = {"tune": 250, "draws": 500, "chains": 1, "seed": 1, "progress_bar": False}
    draws = nutpie.sample(sampler.with_data(data=u), **options).posterior["pairs"].values[0]
    return float(np.mean((draws.mean(axis=0) - truth[PAIRS]) ** 2))


def main(replicates: int = 2) -> None:
    samplers, rng = [compile_model(prior) for prior in PRIORS], np.random.default_rng(0)
    print(f"| Truth | Rows | {' | '.join(PRIORS)} | PC better than LKJ(1) |")
    print("| --- " * (len(PRIORS) + 3) + "|")
    for name, truth in TRUTHS.items():
        for rows in (30, 100, 200):
            sets = special.ndtr(rng.multivariate_normal(np.zeros(N), truth, (replicates, rows)))
            errors = np.array([[squared_error(s, u, truth) for s in samplers] for u in sets])
            cells = " | ".join(f"{x:.3f}" for x in np.sqrt(errors.mean(axis=0)))
            wins = (errors[:, 0] < errors[:, 1]).sum()
            print(f"| {name} | {rows} | {cells} | {wins} of {replicates} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
