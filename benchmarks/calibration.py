"""Simulation-based calibration of `Joint`.

Run ``python -m benchmarks.calibration [replicates]``; it needs nutpie. Each replicate draws
parameters from the prior and rows from the model, fits those rows, and ranks each true value
among the posterior draws. If likelihood, draws and sampler agree, the ranks are uniform.
"""

import sys
from collections.abc import Callable

import numpy as np
import nutpie
import pymc as pm
from scipy import stats

import pymc_copula_pc as cp

ROWS, KEPT, THIN, BINS = 40, 99, 5, 10

Parts = tuple[object, list[object]]


def continuous_pair() -> Parts:
    gamma = pm.Gamma.dist(pm.LogNormal("shape", 0.7, 0.4), pm.LogNormal("rate", 0, 0.5))
    lognormal = pm.LogNormal.dist(pm.Normal("mu"), pm.LogNormal("sigma", 0, 0.3))
    return cp.GaussianCopula.dist(rho=pm.Uniform("rho", -0.9, 0.9)), [gamma, lognormal]


def count_and_continuous() -> Parts:
    count = pm.NegativeBinomial.dist(pm.LogNormal("mean", 1, 0.5), pm.LogNormal("alpha", 1, 0.4))
    normal = pm.Normal.dist(pm.Normal("mu"), pm.LogNormal("sigma", 0, 0.3))
    return cp.FrankCopula.dist(delta=pm.Normal("delta", 0, 4)), [count, normal]


def censored_pair_with_gaps() -> Parts:
    weibull = pm.Weibull.dist(pm.LogNormal("shape", 0.3, 0.3), pm.LogNormal("scale", 0, 0.3))
    normal = pm.Normal.dist(pm.Normal("mu", 0, 0.5), pm.LogNormal("sigma", 0, 0.3))
    margins = [pm.Censored.dist(weibull, None, 1.2), pm.Censored.dist(normal, -0.5, None)]
    return cp.ClaytonCopula.dist(delta=pm.LogNormal("delta", 0.3, 0.6)), margins


def study(parts: Callable[[], Parts], gaps: float, replicates: int) -> str:
    """One line of the table. The model is compiled once, and each data set is swapped in."""
    with pm.Model():
        cp.Joint("y", *parts(), shape=(ROWS, 2))
        truth = pm.sample_prior_predictive(replicates, random_seed=1).prior
    data = truth["y"].values[0]
    with pm.Model() as model:
        cp.Joint("y", *parts(), observed=pm.Data("rows", data[0]))
    compiled = nutpie.compile_pymc_model(model)

    rng = np.random.default_rng(2)
    ranks: dict[str, list[int]] = {rv.name: [] for rv in model.free_RVs}
    divergences = 0
    for i, rows in enumerate(data):
        fit = nutpie.sample(
            compiled.with_data(rows=np.where(rng.random(rows.shape) < gaps, np.nan, rows)),
            draws=KEPT * THIN,
            tune=300,
            chains=1,
            seed=i,
            progress_bar=False,
            save_warmup=False,
        )
        divergences += int(fit.sample_stats["diverging"].sum())
        for name, found in ranks.items():
            found.append((fit.posterior[name].values[0, ::THIN] < truth[name].values[0, i]).sum())

    counts = {
        name: np.bincount(np.array(found) * BINS // (KEPT + 1), minlength=BINS)
        for name, found in ranks.items()
    }
    tests = ", ".join(f"{name} {stats.chisquare(n).pvalue:.2f}" for name, n in counts.items())
    every = np.array(list(ranks.values()))
    covered = ((every >= 5) & (every < 95)).mean()
    title = parts.__name__.replace("_", " ").capitalize()
    return f"| {title} | {replicates} | {tests} | {covered:.3f} | {divergences} |"


def main(replicates: int = 50) -> None:
    print("| Model | Replicates | p-values of uniform ranks | Coverage of 90% | Divergences |")
    print("| --- | --- | --- | --- | --- |")
    for parts, gaps in [
        (continuous_pair, 0.0),
        (count_and_continuous, 0.0),
        (censored_pair_with_gaps, 0.2),
    ]:
        print(study(parts, gaps, replicates), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
