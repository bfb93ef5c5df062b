"""Simulate each cell of the grid, fit it under each prior, and tabulate the results."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

import pymc_copula_pc as cp
from benchmarks.paper_study.hyperpriors import marginal_jeffreys_prior

SIZES = (5, 30, 100, 1000)
HIERARCHICAL, JEFFREYS, ARCSINE, MARGINAL = "hierarchical", "Jeffreys", "arc-sine", "Jeffreys θ"
IMPROPER = (JEFFREYS, MARGINAL)


@dataclass(frozen=True)
class Design:
    """A family, its true values, and the priors to compare."""

    family: type
    truths: tuple[float, ...]
    priors: dict
    sizes: tuple[int, ...] = SIZES


def pc_priors(family: type) -> dict:
    fixed = {f"θ = {theta:g}": cp.PCPrior.dist(family, theta) for theta in (0.1, 1, 5)}
    return fixed | {HIERARCHICAL: cp.PCPrior.dist(family)}


def gaussian_design() -> Design:
    rivals = {
        JEFFREYS: cp.JeffreysCorrelation.dist(),
        ARCSINE: cp.ArcsineCorrelation.dist(),
        MARGINAL: marginal_jeffreys_prior(),
    }
    truths = (-0.95, -0.5, 0, 0.05, 0.5, 0.95, 0.999)
    return Design(cp.GaussianCopula, truths, pc_priors(cp.GaussianCopula) | rivals)


def frank_design() -> Design:
    return Design(cp.FrankCopula, (0.01, 1, 5, 10), pc_priors(cp.FrankCopula))


def simulate(design: Design, replicates: int, seed: int) -> Iterator[pd.DataFrame]:
    """For each cell and prior, a row a replicate. The priors of a cell see the same samples."""
    value, size = pt.dscalar(), pt.lscalar()
    copula = design.family.dist(value, size=(replicates, size))
    draw = pm.compile([value, size], copula, random_seed=seed)
    for n in design.sizes:
        for truth in design.truths:
            u = draw(float(truth), n)
            for name, prior in design.priors.items():
                posterior = cp.exact_posterior(u, design.family, prior)
                lower, upper = posterior.interval(0.95)
                result = {"n": n, "truth": truth, "prior": name, "mean": posterior.mean}
                result["squared_error"] = (posterior.mean - truth) ** 2
                result["covered"] = 1.0 * ((lower <= truth) & (truth <= upper))
                if name not in IMPROPER:
                    result["detected"] = 1.0 * (cp.bayes_factor(0.0, posterior).bf01 < 0.5)
                yield pd.DataFrame(result)


def summarise(results: pd.DataFrame, column: str) -> pd.DataFrame:
    """Each cell's mean and its Monte Carlo standard error."""
    cells = results.dropna(subset=column).groupby(["n", "truth", "prior"], sort=False)
    return cells[column].agg(["mean", "sem"])


def markdown(results: pd.DataFrame, column: str, symbol: str, show: Callable[..., str]) -> str:
    cells = summarise(results, column)
    priors = cells.index.unique("prior")
    lines = [["n", symbol, *priors], ["---:"] * (2 + len(priors))]
    for (n, truth), row in cells.groupby(["n", "truth"]):
        lines.append([str(n), f"{truth:g}", *(show(*cell) for cell in row.to_numpy())])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def mse(mean: float, se: float) -> str:
    """The standard error is in brackets, in units of the last digit."""
    digits = max(0, 2 - int(np.floor(np.log10(mean))))
    figure = f"{mean:.{digits}f}" if mean >= 1e-4 else f"{mean:.2e}"
    return f"{figure} ({se * 10**digits:.0f})"


def share(mean: float, se: float) -> str:
    return f"{mean:.3f} ({1000 * se:.0f})"


def tables(gaussian: pd.DataFrame, frank: pd.DataFrame) -> str:
    """The paper's Tables 1 to 5."""
    error, coverage = "mean squared error of the posterior mean", "coverage of the 95% interval"
    detection = "share of samples with B₀₁ < 0.5"
    parts = {
        f"1. Gaussian: {error}": markdown(gaussian, "squared_error", "ρ", mse),
        f"2. Frank: {error}": markdown(frank, "squared_error", "δ", mse),
        f"3. Gaussian: {coverage}": markdown(gaussian, "covered", "ρ", share),
        f"4a. Frank: {coverage}": markdown(frank, "covered", "δ", share),
        f"4b. Frank: {detection}": markdown(frank, "detected", "δ", share),
        f"5. Gaussian: {detection}": markdown(gaussian, "detected", "ρ", share),
    }
    return "\n\n".join(f"### Table {title}\n\n{table}" for title, table in parts.items())
