"""This package against hand-written PyMC, Stan and NumPyro, on the same data, priors and core.

Run ``benchmarks/setup.sh`` once, and then ``python -m benchmarks.peers [job ...]``. Stan and its
programs are kept in ``build/``, or in the folder that ``BENCH_BUILD`` names.

Every chain starts at the true parameters. Times are processor seconds. The peers' likelihoods go
row by row, as LOO needs: a Gaussian peer reduced by hand to sufficient statistics would come
close to the empty model. A speed-up sets our better sampler against the best peer. The exit
status is 1 if any posteriors disagree.
"""

import argparse
import sys
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import arviz as az
import numpy as np

from benchmarks.peers import by_pymc, ours
from benchmarks.peers.in_pymc import Nutpie
from benchmarks.peers.jobs import JOBS, Data, Job
from benchmarks.timing import figure, print_header, print_row, use_one_core

# The first of ours and the hand-written PyMC model run under nutpie.
OURS = ["ours", "ours-NumPyro"]
TOOLS = [*OURS, "PyMC", "Stan", "NumPyro"]
# In Monte Carlo standard errors. A full run makes about a thousand comparisons.
TOLERANCE = 5.0


def runners(tools: list[str], job: Job, rows: int) -> Iterator[Any]:
    data = job.data(rows)
    for tool in tools:
        if tool == "Stan":
            from benchmarks.peers.in_stan import Stan

            yield Stan(job, data)
        elif tool.endswith("NumPyro"):
            from benchmarks.peers.in_numpyro import NumPyro, OursInNumPyro

            yield (OursInNumPyro if tool in OURS else NumPyro)(job, data)
        else:
            yield Nutpie(ours if tool == "ours" else by_pymc, job, data)


def moments(runs: list[Data]) -> np.ndarray:
    """The mean and variance of every parameter over all runs, and their standard errors."""
    found = []
    for name in runs[0]:
        draws = np.concatenate([run[name] for run in runs])
        for x in np.moveaxis(draws.reshape(*draws.shape[:2], -1), -1, 0):
            # A Cholesky factor has constant entries.
            if x.std() > 1e-12:
                found += [(y.mean(), az.mcse(y, method="mean")) for y in (x, (x - x.mean()) ** 2)]
    return np.array(found, dtype=float).T


def largest_gap(posteriors: list[np.ndarray]) -> float:
    pairs = combinations(posteriors, 2)
    return float(np.max([abs(a[0] - b[0]) / np.hypot(a[1], b[1]) for a, b in pairs]))


def speed_up(tools: list[str], rates: np.ndarray) -> float:
    mine = np.isin(tools, OURS)
    return float(rates[mine].max() / rates[~mine].max())


def compare_sampling(jobs: list[Job], tools: list[str], rows: int) -> bool:
    print_header(
        f"Effective draws a second of the dependence parameter at {rows:,} rows, warm-up counted: "
        "median (least to most) over seeds. The gap is the largest between two tools' posterior "
        "means or variances, in Monte Carlo standard errors.",
        *["Job", "Seeds × chains × (warm-up + draws)", *tools, "Speed-up", "Gap"],
    )
    agree, compilations = True, []
    for job in jobs:
        rates, posteriors, compiling = [], [], []
        for runner in runners(tools, job, rows):
            runs = [runner.sample(job.effort, seed + 1) for seed in range(job.effort.seeds)]
            rates.append([float(az.ess(job.dependence(draws))) / time for time, draws in runs])
            posteriors.append(moments([draws for _, draws in runs]))
            compiling.append(runner.compile_seconds)
        medians, gap = np.median(rates, axis=1), largest_gap(posteriors)
        agree &= gap < TOLERANCE
        print_row(
            job.title,
            "{} × {} × ({} + {})".format(*job.effort),
            *(f"{figure(np.median(r))} ({figure(min(r))} to {figure(max(r))})" for r in rates),
            speed_up(tools, medians) if gap < TOLERANCE else "posteriors disagree",
            f"{gap:.1f}",
        )
        compilations.append((job.title, *compiling))

    print_header(
        "Seconds to build and compile, not counted above. PyTensor uses its cache as it stands, "
        "and Stan's figure dates from when the program last changed.",
        *["Job", *tools],
    )
    for row in compilations:
        print_row(*row)
    return agree


def compare_gradients(jobs: list[Job], tools: list[str], rows: int) -> None:
    print_header(
        f"Microseconds for the log density and its gradient at {rows:,} rows, in place of a full "
        "run. All but Stan's include the cost of a call from Python.",
        *["Job", *tools, "Speed-up"],
    )
    for job in jobs:
        times = [1e6 * runner.gradient_seconds() for runner in runners(tools, job, rows)]
        print_row(job.title, *times, speed_up(tools, 1 / np.array(times)))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(JOBS)}; by default all")
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=TOOLS)
    parser.add_argument("--rows", type=int, default=1000, help="for sampling; 0 skips it")
    parser.add_argument("--gradient-rows", type=int, default=100_000, help="0 skips gradients")
    args = parser.parse_args()
    if unknown := set(args.jobs) - set(JOBS):
        parser.error(f"there is no job {', '.join(sorted(unknown))}; choose from {', '.join(JOBS)}")
    if len({tool in OURS for tool in args.tools}) < 2:
        parser.error("give at least one of ours and one peer")

    use_one_core()
    jobs = [JOBS[name] for name in args.jobs or JOBS]
    agree = compare_sampling(jobs, args.tools, args.rows) if args.rows else True
    if args.gradient_rows:
        with_rows = [job for job in jobs if job.name != "empty"]
        compare_gradients(with_rows, args.tools, args.gradient_rows)
    if not agree:
        sys.exit("Some posteriors disagree, so their times were not compared.")


if __name__ == "__main__":
    main()
