"""`compare_copulas` beside pyvinecopulib's choice by BIC: how often right, how sure, how fast.

Run as ``python -m benchmarks.selection [replicates]``. Both tools see the same uniform data, and
the same families and rotations.
"""

import sys
from collections.abc import Iterator
from functools import cache, partial

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pyvinecopulib as pv
from scipy import stats

import pymc_copula_pc as cp
from benchmarks.timing import print_header, print_row, seconds_a_call, use_one_core

PEERS = {
    "IndependenceCopula": pv.BicopFamily.indep,
    "GaussianCopula": pv.BicopFamily.gaussian,
    "StudentTCopula": pv.BicopFamily.student,
    "FrankCopula": pv.BicopFamily.frank,
    "ClaytonCopula": pv.BicopFamily.clayton,
    "GumbelCopula": pv.BicopFamily.gumbel,
    "JoeCopula": pv.BicopFamily.joe,
}
ONE_SIDED = ("ClaytonCopula", "GumbelCopula", "JoeCopula")
CONTROLS = pv.FitControlsBicop(family_set=list(PEERS.values()), selection_criterion="bic")
SIZES = (50, 200, 1000)
Truth = tuple[str, int, np.ndarray]


def by_bic(u: np.ndarray) -> tuple[pv.BicopFamily, int]:
    chosen = pv.Bicop.from_data(u, controls=CONTROLS)
    return chosen.family, chosen.rotation


@cache
def sampler(name: str, keyword: str):
    value, nu, size = pt.dscalar(), pt.dscalar(), pt.lscalar()
    family = getattr(cp, name)
    if name == "IndependenceCopula":
        rows = family.dist(size=(size,))
    else:
        first = [nu] if name == "StudentTCopula" else []
        given = {"tau": value} if keyword == "tau" else {}
        rows = family.dist(*first, *([] if given else [value]), **given, size=(size,))
    return pm.compile([value, nu, size], rows, random_seed=1, on_unused_input="ignore")


def turned(name: str, u: np.ndarray, rng: np.random.Generator) -> Truth:
    rotation = int(rng.choice([0, 90, 180, 270])) if name in ONE_SIDED else 0
    return name, rotation, np.where([rotation in (90, 180), rotation in (180, 270)], 1 - u, u)


def moderate(rows: int, count: int, rng: np.random.Generator) -> Iterator[Truth]:
    """Each family in turn, with τ uniform on (0.1, 0.7) and ν on (3, 10)."""
    for name in np.resize(list(PEERS), count):
        u = sampler(name, "tau")(rng.uniform(0.1, 0.7), rng.uniform(3, 10), rows)
        yield turned(name, u, rng)


def from_prior(rows: int, count: int, rng: np.random.Generator) -> Iterator[Truth]:
    """From `compare_copulas`'s own prior."""
    for name, family in [("IndependenceCopula", None), *((f.__name__, f) for f in cp.FAMILIES)]:
        size = count // len(PEERS)
        values = pm.draw(cp.PCPrior.dist(family, size=size), random_seed=rng) if family else [0]
        nus = rng.gamma(2, 10, 2 * size + 10)
        for value, nu in zip(np.resize(values, size), nus[nus >= 1], strict=False):
            yield turned(name, sampler(name, "value")(float(value), nu, rows), rng)


def choices(replicates: int, rng: np.random.Generator) -> None:
    print_header(
        f"Share of {replicates} samples in which the true family and rotation come first.",
        *["Rows", "compare_copulas", "BIC", "Difference ± se"],
    )
    for rows in SIZES:
        right = []
        for name, rotation, u in moderate(rows, replicates, rng):
            best = cp.compare_copulas(u).iloc[0]
            ours = (best["family"], best["rotation"]) == (name, rotation)
            right.append((ours, by_bic(u) == (PEERS[name], rotation)))
        ours, theirs = np.array(right, dtype=float).T
        gap = f"{np.mean(ours - theirs):+.3f} ± {np.std(ours - theirs) / replicates**0.5:.3f}"
        print_row(rows, ours.mean(), theirs.mean(), gap)


def calibration(replicates: int, rng: np.random.Generator) -> None:
    print_header(
        "With the truth drawn from the prior. Samples whose |τ| exceeds 0.95 are left out, which "
        "is a selection on the data alone and so keeps calibration.",
        *["Rows", "Samples", "Mean probability of the first", "Share right ± se", "BIC right"],
    )
    for rows in SIZES:
        found = []
        for name, rotation, u in from_prior(rows, replicates, rng):
            if abs(stats.kendalltau(*u.T).statistic) <= 0.95:
                best = cp.compare_copulas(u).iloc[0]
                right = (best["family"], best["rotation"]) == (name, rotation)
                found.append((best["probability"], right, by_bic(u) == (PEERS[name], rotation)))
        p, right, theirs = np.array(found, dtype=float).T
        se = np.sqrt((p * (1 - p)).sum()) / len(p)
        print_row(rows, len(p), p.mean(), f"{right.mean():.3f} ± {se:.3f}", theirs.mean())


def times() -> None:
    print_header(
        "Processor milliseconds at 1,000 rows and τ = 0.4, after the first call.",
        *["Truth", "compare_copulas", "pyvinecopulib", "Speed-up"],
    )
    for name in PEERS:
        u = sampler(name, "tau")(0.4, 5.0, 1000)
        ours, theirs = (seconds_a_call(partial(f, u), 5) for f in (cp.compare_copulas, by_bic))
        print_row(name, 1e3 * ours, 1e3 * theirs, theirs / ours)


if __name__ == "__main__":
    use_one_core()
    times()
    if replicates := int(sys.argv[1]) if sys.argv[1:] else 700:
        choices(replicates, np.random.default_rng(1))
        calibration(replicates, np.random.default_rng(2))
