"""The paper's Figures 1 to 3, and a fourth for its hyperpriors."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm

import pymc_copula_pc as cp
from benchmarks.paper_study.hyperpriors import fisher_information
from benchmarks.paper_study.simulation import ARCSINE, HIERARCHICAL, JEFFREYS, Design


def save_figures(design: Design, results: pd.DataFrame, folder: Path) -> None:
    """``design`` and ``results`` are those of the Gaussian copula."""

    def priors(*names: str) -> plt.Figure:
        ax = cp.plot_prior({name: design.priors[name] for name in names}, scale="parameter")
        return ax.figure

    figures = [
        priors("θ = 0.1", "θ = 1", "θ = 5", JEFFREYS),
        priors(HIERARCHICAL, ARCSINE, JEFFREYS),
        box_plots(design, results),
        hyperpriors(),
    ]
    folder.mkdir(parents=True, exist_ok=True)
    for number, figure in enumerate(figures, 1):
        figure.savefig(folder / f"figure-{number}.png", dpi=90)
        plt.close(figure)


def box_plots(design: Design, results: pd.DataFrame) -> plt.Figure:
    shape = len(design.sizes), len(design.truths)
    figure, axes = plt.subplots(*shape, figsize=(11, 7.5), layout="constrained", sharex=True)
    for ax, ((n, truth), cell) in zip(axes.flat, results.groupby(["n", "truth"]), strict=True):
        means = [cell.loc[cell["prior"] == name, "mean"] for name in (HIERARCHICAL, JEFFREYS)]
        ax.boxplot(means, widths=0.6, flierprops={"ms": 1.5}, medianprops={"color": "#0072B2"})
        ax.axhline(truth, color="#D55E00", linestyle="--", linewidth=1)
        ax.set_title(f"n = {n}, ρ = {truth:g}", size="small")
        ax.set_xticks([1, 2], ["PC", JEFFREYS])
        ax.tick_params(labelsize="small")
        ax.locator_params("y", nbins=4)
    figure.supylabel("posterior mean (dashed: the true value)")
    return figure


def hyperpriors() -> plt.Figure:
    thetas = np.geomspace(0.01, 30, 60)
    intrinsic = np.exp(pm.logp(cp.IntrinsicTheta.dist(), thetas).eval())
    figure, ax = plt.subplots(figsize=(4.6, 3.6), layout="constrained")
    ax.loglog(thetas, intrinsic, color="#0072B2", label="intrinsic")
    jeffreys = np.sqrt(fisher_information(thetas))
    ax.loglog(thetas, jeffreys, "--", color="#D55E00", label="Jeffreys θ (improper)")
    ax.loglog(thetas, 1 / thetas, ":", color="black", label="1/θ (improper)")
    ax.set(xlabel="θ", ylabel="hyperprior density")
    ax.legend(frameon=False, loc="lower left")
    return figure
