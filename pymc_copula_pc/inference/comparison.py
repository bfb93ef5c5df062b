"""Posterior probabilities of copula families, from exact evidences."""

import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import scipy

from pymc_copula_pc.data import Array
from pymc_copula_pc.distributions.elliptical import StudentTCopula
from pymc_copula_pc.distributions.observed import uniform_table
from pymc_copula_pc.distributions.one_parameter import IndependenceCopula
from pymc_copula_pc.distributions.priors import family_of
from pymc_copula_pc.distributions.registry import FAMILIES
from pymc_copula_pc.distributions.ties import has_wide_ties
from pymc_copula_pc.families.domains import Unbounded
from pymc_copula_pc.families.family import Family
from pymc_copula_pc.families.rotation import FLIPS, rotate
from pymc_copula_pc.families.student import Student
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.inference.exact import default_prior, posterior_cells
from pymc_copula_pc.inference.prior_table import PriorTable, tabulate
from pymc_copula_pc.inference.quadrature import integrate
from pymc_copula_pc.numerics.evaluate import evaluate
from pymc_copula_pc.numerics.tensors import Tensor, as_float


def compare_copulas(u: Any, families: Sequence[Any] | None = None) -> pd.DataFrame:
    """Weigh families, their rotations and independence by their exact evidences.

    Independence and each family have equal prior weight, and a family's is shared among its
    distinct rotations. Each parameter has its default `PCPrior`. Student's ν is integrated out
    under Gamma(2, rate 0.1), restricted to 1 ≤ ν ≤ 1000.

    Parameters
    ----------
    u : array-like
        Two columns of uniform values, such as `pseudo_observations` gives, with NaN for gaps.
    families : sequence of copula classes, optional
        By default Gaussian, Student, Frank, Clayton, Gumbel and Joe. Independence always takes
        part.

    Returns
    -------
    DataFrame
        One row a model, best first, with ``family`` (the name of the class), ``rotation``,
        ``log_evidence``, ``prior`` and ``probability``.

    Examples
    --------
    >>> u = [[0.1, 0.2], [0.35, 0.3], [0.5, 0.7], [0.8, 0.6], [0.9, 0.95]]
    >>> table = cp.compare_copulas(u, [cp.GaussianCopula, cp.FrankCopula])
    >>> table["family"].tolist()
    ['GaussianCopula', 'FrankCopula', 'IndependenceCopula']
    """
    values = np.atleast_2d(uniform_table(u, 2).values)
    if values.ndim > 2:
        raise ValueError(f"compare_copulas takes one data set, but got shape {values.shape}.")
    complete = ~np.isnan(values).any(axis=1)
    if not complete.any():
        raise ValueError("No row has both values, so the data say nothing about dependence.")
    # A row with a gap has likelihood 1 in every family, and matters only to the place of a tie.
    values = (values if has_wide_ties(values) else values[complete])[None]
    if isinstance(families, type | str):
        raise TypeError(f"families is a list of copula classes, but got {families!r}.")

    classes = dict.fromkeys([IndependenceCopula, *(FAMILIES if families is None else families)])
    rows = []
    for copula_class in classes:
        evidences = _evidences(copula_class, values)
        weight = 1 / (len(classes) * len(evidences))
        rows += [(copula_class.__name__, *item, weight) for item in evidences.items()]
    table = pd.DataFrame(rows, columns=["family", "rotation", "log_evidence", "prior"])
    log_odds = table["log_evidence"].to_numpy() + np.log(table["prior"].to_numpy())
    table["probability"] = scipy.special.softmax(log_odds)
    return table.iloc[np.argsort(-log_odds, kind="stable")].reset_index(drop=True)


def _evidences(copula_class: Any, u: Array) -> dict[int, float]:
    """The log evidence of each distinct rotation."""
    if copula_class is IndependenceCopula:
        return {0: 0.0}
    if copula_class is StudentTCopula:
        return {0: _student_evidence(u)}
    family = family_of(copula_class)
    rotations = distinct_rotations(family)
    flips = [FLIPS[rotation] for rotation in rotations]
    cells = posterior_cells(family.at, default_prior(copula_class, 2)[1], u, flips)
    return dict(zip(rotations, cells.log_integral, strict=True))


@cache
def distinct_rotations(family: type[Family]) -> tuple[int, ...]:
    """The rotations that give different models. Frank's copula turned is a Frank copula."""
    points = Point.from_uniform([[0.1, 0.3], [0.8, 0.15], [0.6, 0.95]])
    z = as_float([[0.7]] if family.domain.one_sided else [[0.7], [-0.7]])
    seen: dict[int, Array] = {}
    for rotation in FLIPS:
        copula = rotate(family.at(family.domain.value(z)), rotation)
        densities = np.sort(evaluate(copula.log_density(points)), axis=0)
        if not any(np.allclose(densities, other, rtol=1e-9) for other in seen.values()):
            seen[rotation] = densities
    return tuple(seen)


def _student(rho: Tensor, n: int, nu: Tensor) -> Student:
    return Student(nu, rho)


@cache
def _tail_weight_prior() -> PriorTable:
    """The prior of 1/ν, in which the likelihood is smooth up to the Gaussian limit."""
    # PyMC 5.28 warns of its own graph for the quantiles, which are not used here.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        weight = pm.Truncated.dist(pm.InverseGamma.dist(2.0, 0.1), lower=1e-3, upper=1.0)
    return tabulate(weight, Unbounded(independence=0.0, one_sided=True, scale=0.1))


def _student_evidence(u: Array) -> float:
    weights, correlations = _tail_weight_prior(), default_prior(StudentTCopula, 2)[1]
    options: dict[str, Any] = {"tolerance": 1e-5}

    def given_nu(owner: Any, z: Array) -> Array:
        # Quantiles are slow below 1, where the prior's last node would round to.
        nu = np.maximum(1 / weights.chart.value(z), 1.0)
        cells = posterior_cells(_student, correlations, u, [FLIPS[0]], nu, **options)
        # The first values of ν span its range, so later ones have their ρ near these.
        low, high = cells.low.min(), cells.high.max()
        options.setdefault("first_look", low + (high - low) * np.array([-0.05, 0.5, 1.05]))
        return cells.log_integral

    return integrate(given_nu, 1, weights, tolerance=1e-4).log_integral.item()
