"""Time and peak memory of every public function and family that takes rows, at n and 10 n.

Run as ``python -m benchmarks.scaling [word ...]``, to keep the cases whose names hold a word.
A first call on few rows pays for compilation and tables. Memory is what `tracemalloc` sees, which
includes the arrays of NumPy and Numba, in a call of its own because tracing slows Python.
"""

import logging
import sys
import tracemalloc
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from pymc.pytensorf import compile as compile_pymc
from scipy import special

import pymc_copula_pc as cp
from benchmarks.timing import print_header, print_row, timed, use_one_core

DRAWS = 200
TREE = cp.JunctionTree([(0, 1), (1, 2)])

Case = tuple[str, int, Callable[[int], Any]]


@cache
def uniforms(rows: int, n: int = 2) -> np.ndarray:
    walk = np.random.default_rng(rows).normal(size=(rows, n)).cumsum(axis=1)
    return special.ndtr(walk / np.sqrt(np.arange(1, n + 1)))


def mixed(rows: int) -> np.ndarray:
    """A positive amount and a count."""
    return np.column_stack([-np.log1p(-uniforms(rows)[:, 0]), np.floor(5 * uniforms(rows)[:, 1])])


def joint(rows: int) -> pm.Model:
    with pm.Model() as model:
        copula = cp.FrankCopula.dist(delta=pm.Normal("delta", 0, 10))
        margins = [pm.Gamma.dist(1.2, 1.0), pm.Poisson.dist(2.0)]
        cp.Joint("y", copula, margins, observed=mixed(rows))
    return model


def posterior(rows: int) -> xr.DataTree:
    """A normal stand-in for the posterior of `joint`."""
    delta = np.random.default_rng(0).normal(5.6, 7 / np.sqrt(rows), (2, DRAWS // 2))
    coords = {"chain": range(2), "draw": range(DRAWS // 2)}
    draws = xr.Dataset({"delta": (("chain", "draw"), delta)}, coords)
    return xr.DataTree.from_dict({"posterior": draws})


def copulas() -> Iterator[tuple[str, int, Any]]:
    yield "IndependenceCopula", 2, cp.IndependenceCopula.dist
    for family in cp.FAMILIES:
        extra = {"nu": 4.5} if family is cp.StudentTCopula else {}
        yield family.__name__, 2, partial(family.dist, tau=0.4, **extra)
    yield "GaussianCopula of 10", 10, partial(cp.GaussianCopula.dist, corr=0.5 + np.eye(10) / 2)
    pairs = [cp.FrankCopula.dist(3.0), cp.ClaytonCopula.dist(1.5)]
    vine = cp.VineStructure.d_vine([0, 1, 2])
    yield "VineCopula", 3, partial(cp.VineCopula.dist, vine, [pairs, [cp.FrankCopula.dist(1.0)]])
    yield "JunctionTreeCopula", 3, partial(cp.JunctionTreeCopula.dist, TREE, pairs)
    yield "SampleDerivedCopula", 3, partial(cp.SampleDerivedCopula.dist, uniforms(500, 3))


def copula_cases(name: str, n: int, dist: Any) -> Iterator[Case]:
    u, size = pt.dmatrix("u"), pt.lscalar("size")
    density = cache(lambda: compile_pymc([u], pm.logp(dist(), u)))
    draw = cache(lambda: compile_pymc([size], dist(size=(size,)), random_seed=1))
    yield f"{name}, compiled logp", 10_000, lambda rows: density()(uniforms(rows, n))
    yield f"{name}, compiled draws", 10_000, lambda rows: draw()(rows)


def on_fit(function: Callable, *args: Any, **kwargs: Any) -> Callable[[int], Any]:
    return lambda rows: function(posterior(rows), *args, model=joint(rows), **kwargs)


def at_levels(function: Callable, scale: list[float]) -> Callable[[int], Any]:
    return lambda rows: function(posterior(50), "y", mixed(rows) * scale, model=joint(50))


def on_uniforms(function: Callable, *args: Any, n: int = 2, **kw: Any) -> Callable[[int], Any]:
    return lambda rows: function(uniforms(rows, n), *args, **kw)


def on_parameters(measure: Callable, *args: Any) -> Callable[[int], Any]:
    delta = pt.dvector("delta")
    function = cache(lambda: compile_pymc([delta], measure(cp.FrankCopula.dist(delta), *args)))
    return lambda rows: function()(np.linspace(0.1, 20, rows))


def cases() -> Iterator[Case]:
    for copula in copulas():
        yield from copula_cases(*copula)
    yield "pseudo_observations", 10_000, on_uniforms(cp.pseudo_observations)
    yield "information_content", 10_000, on_uniforms(cp.information_content, 5, n=4)
    learn = on_uniforms(cp.learn_junction_tree, n=8, progressbar=False)
    yield "learn_junction_tree", 2000, learn
    yield "SampleDerivedCopula, fitting", 10_000, on_uniforms(cp.SampleDerivedCopula.dist, n=3)
    for family in cp.FAMILIES:
        if family is not cp.StudentTCopula:
            exact = on_uniforms(cp.exact_posterior, family)
            yield f"exact_posterior, {family.__name__}", 1000, lambda rows, f=exact: f(rows).mean
    yield "independence_test", 1000, on_uniforms(cp.independence_test)
    yield "compare_copulas", 100, on_uniforms(cp.compare_copulas)
    for measure in (cp.kendall_tau, cp.spearman_rho, cp.kl_divergence):
        yield f"{measure.__name__}, a parameter a row", 100, on_parameters(measure)
    yield "alpha_divergence, a parameter a row", 100, on_parameters(cp.alpha_divergence, 0.5)

    yield "Joint, building the logp", 10_000, lambda rows: joint(rows).logp()
    predictive = on_fit(pm.sample_posterior_predictive, progressbar=False, random_seed=1)
    yield "Joint, pm.sample_posterior_predictive", 200, predictive
    likelihood = on_fit(pm.compute_log_likelihood, progressbar=False)
    yield "Joint, pm.compute_log_likelihood", 200, likelihood
    yield "log_evidence, bridge sampling", 200, on_fit(cp.log_evidence, random_seed=1)
    yield "predict", 200, at_levels(cp.predict, [np.nan, 1])
    yield "exceedance", 200, at_levels(cp.exceedance, [1, 1])
    yield "return_period", 200, at_levels(cp.return_period, [1, 1])
    frank = cp.FrankCopula.dist(5.6)
    yield "plot_copula", 1000, lambda rows: cp.plot_copula(frank, uniforms(rows))
    yield "plot_sensitivity", 1000, on_uniforms(cp.plot_sensitivity)


def cost(call: Callable[[int], Any], rows: int) -> tuple[float, float]:
    """Milliseconds and megabytes. The traced call comes first, and so fills any cache."""
    tracemalloc.start()
    call(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    plt.close("all")
    return 1e3 * timed(call, rows)[0], peak / 1e6


def main(words: list[str]) -> None:
    use_one_core()
    plt.switch_backend("agg")
    logging.getLogger("pymc").setLevel(logging.ERROR)
    print_header(
        f"Processor time and peak memory. Cases that take a posterior have {DRAWS} draws.",
        *["Case", "n", "ms at n", "ms at 10 n", "Ratio", "MB at n", "MB at 10 n", "Ratio"],
    )
    for name, rows, call in cases():
        if not words or any(word in name for word in words):
            call(50)
            (ms, mb), (more_ms, more_mb) = cost(call, rows), cost(call, 10 * rows)
            print_row(name, f"{rows:,}", ms, more_ms, more_ms / ms, mb, more_mb, more_mb / mb)


if __name__ == "__main__":
    main(sys.argv[1:])
