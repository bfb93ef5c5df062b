"""The error of the lattice rule for rows with three to ten discrete or censored entries.

Run as ``python -m benchmarks.box_error [boxes]``. The reference is a quadrature for one-factor
correlations, with loadings up to 0.9 in size. Half of the boxes are those of counts and binary
values drawn from the model, and half are moved 3 to 8 normal deviations into the tails.
"""

import sys

import numpy as np
import pytensor.tensor as pt
from scipy import stats

from pymc_copula_pc.numerics import lattice
from pymc_copula_pc.numerics.evaluate import Program
from tests.families.elliptical_oracles import log_factor_box, one_factor


def errors(k: int, nu: float | None, boxes: int) -> np.ndarray:
    """The errors in the log probability of random boxes of k dimensions."""
    rng = np.random.default_rng(k)
    loadings = rng.uniform(-0.9, 0.9, (boxes, k))
    z = loadings * rng.normal(size=(boxes, 1))
    z += np.sqrt(1 - loadings**2) * rng.normal(size=(boxes, k))
    z[::2, :2] += rng.uniform(3, 8, z[::2, :2].shape) * rng.choice([-1, 1], z[::2, :2].shape)
    reach = rng.choice([0.1, 0.5, 1e50], (2, boxes, k), p=[0.2, 0.4, 0.4])
    ends = z + reach * np.array([-1, 1])[:, None, None]
    if nu is not None:
        ends = np.sign(ends) * np.minimum(stats.t.isf(stats.norm.sf(abs(ends)), nu), 1e50)
        ends = np.where(
            reach > 1, np.sign(z + reach * np.array([-1, 1])[:, None, None]) * 1e50, ends
        )
    low, high, corr = pt.dmatrix(), pt.dmatrix(), pt.dtensor3()
    graph = lattice.log_box(low, high, corr, k, None if nu is None else pt.constant(np.float64(nu)))
    matrices = np.array([one_factor(row) for row in loadings])
    (found,) = Program([low, high, corr], [graph])(*ends / np.sqrt(nu or 1), matrices)
    return abs(found - [log_factor_box(*ends[:, i], loadings[i], nu) for i in range(boxes)])


def main(boxes: int = 100) -> None:
    print("| Entries | Gaussian, median | largest | Student (ν = 4), median | largest |")
    print("| --- | --- | --- | --- | --- |")
    for k in (3, 4, 5, 7, 10):
        found = [errors(k, nu, boxes) for nu in (None, 4.0)]
        cells = [f"{statistic(error):.0e}" for error in found for statistic in (np.median, np.max)]
        print(f"| {k} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
