from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pymc_copula_pc as cp
from benchmarks.paper_study import simulation
from benchmarks.paper_study.figures import save_figures
from benchmarks.paper_study.hyperpriors import fisher_information
from benchmarks.paper_study.simulation import ARCSINE, HIERARCHICAL, JEFFREYS
from pymc_copula_pc.numerics.evaluate import Program

# MSE, coverage and share with B₀₁ < 0.5, from a separate program with 2000 replicates.
REFERENCE = {
    (5, 0): ("0.060 0.98 0.03", "0.133 0.93", "0.103 0.95 0.06"),
    (30, 0.05): ("0.017 0.98 0.02", "0.031 0.95", "0.029 0.95 0.03"),
    (30, 0.5): ("0.027 0.93 0.67", "0.018 0.95", "0.019 0.95 0.74"),
    (100, 0): ("0.0059 0.98 0.01", "0.0100 0.94", "0.0097 0.95 0.01"),
}


@pytest.fixture(scope="module")
def design():
    return replace(simulation.gaussian_design(), truths=(0, 0.05, 0.5), sizes=(5, 30, 100))


@pytest.fixture(scope="module")
def results(design):
    priors = {name: design.priors[name] for name in (HIERARCHICAL, JEFFREYS, ARCSINE)}
    return pd.concat(simulation.simulate(replace(design, priors=priors), 2000, seed=3))


@pytest.mark.parametrize("cell", REFERENCE)
def test_cells_agree_with_an_independent_study(results, cell):
    for prior, figures in zip((HIERARCHICAL, JEFFREYS, ARCSINE), REFERENCE[cell], strict=True):
        columns = ("squared_error", "covered", "detected")
        for column, figure in zip(columns, figures.split(), strict=False):
            mean, se = simulation.summarise(results, column).loc[(*cell, prior)]
            rounding = 0.5 * 10.0 ** (2 - len(figure))
            assert abs(mean - float(figure)) < 3 * np.sqrt(2) * se + rounding, (prior, column)


def test_improper_priors_get_no_bayes_factor(results):
    table = simulation.markdown(results, "detected", "ρ", simulation.share).splitlines()
    assert table[0] == "| n | ρ | hierarchical | arc-sine |"
    assert len(table) == 2 + 9


def test_errors_are_in_units_of_the_last_digit():
    assert simulation.mse(0.05491, 0.0031) == "0.0549 (31)"
    assert simulation.mse(2.06e-6, 1.3e-7) == "2.06e-06 (13)"
    assert simulation.share(0.95, 0.0069) == "0.950 (7)"


@pytest.mark.slow
def test_every_figure_is_saved(design, results, tmp_path):
    save_figures(design, results, tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        f"figure-{i}.png" for i in (1, 2, 3, 4)
    ]


def test_information_is_the_variance_of_the_score_of_the_evidence():
    theta, step, rng = 4.0, 1e-3, np.random.default_rng(1)
    s = rng.exponential(1 / theta, 4000)
    rho = rng.choice([-1, 1], s.size) * np.sqrt(-np.expm1(-(s**2)))
    rows = cp.GaussianCopula.dist(rho[:, None])
    (u,) = Program([rows.owner.inputs[0]], [rows])(rng)
    priors = (cp.PCCorrelation.dist(theta + h) for h in (step, -step))
    above, below = (cp.exact_posterior(u, prior=prior).log_evidence for prior in priors)
    squares = ((above - below) / (2 * step)) ** 2
    assert abs(fisher_information([theta])[0] - squares.mean()) < 3 * squares.std() / s.size**0.5


def test_information_has_its_limits():
    # A row reveals a large distance. For a small one c ≈ 1 + E[ρ²] He₂(x) He₂(y) / 2.
    small, large = fisher_information([1e-3, 100])
    assert small == pytest.approx(1e6, rel=1e-4)
    assert large == pytest.approx(16 / 100**6, rel=0.03)
