"""The wait for the first draw against hand-written PyMC, and the cost of importing the package.

Run as ``python -m benchmarks.startup [job ...]``, with the jobs of `benchmarks.peers`. Each figure
comes from a fresh process. The clock runs from building the model until ``pm.sample`` returns one
draw, first with an empty compilation cache and then with the cache that this leaves.
"""

import os
import subprocess
import sys
import tempfile

from benchmarks.timing import print_header, print_row, use_one_core

FIRST_DRAW = """
import os
import nutpie, pymc as pm
from benchmarks.peers import {models} as models
from benchmarks.peers.in_pymc import build
from benchmarks.peers.jobs import JOBS

job = JOBS["{job}"]
data = job.data(1000)
start = sum(os.times()[:4])
pm.sample(
    draws=1, tune=5, chains=1, cores=1, model=build(models, job, data), nuts_sampler="nutpie",
    random_seed=1, progressbar=False, compute_convergence_checks=False,
)
print(sum(os.times()[:4]) - start)
"""

IMPORT = """
import time
start = time.process_time()
import pymc
middle = time.process_time()
import pymc_copula_pc
print(middle - start, time.process_time() - middle)
"""


def run(code: str, **variables: str) -> list[float]:
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return [float(x) for x in done.stdout.splitlines()[-1].split()]


def cold_and_warm(models: str, job: str) -> list[float]:
    with tempfile.TemporaryDirectory() as cache:
        caches = {"PYTENSOR_FLAGS": f"base_compiledir={cache}", "NUMBA_CACHE_DIR": cache}
        return [run(FIRST_DRAW.format(models=models, job=job), **caches)[0] for _ in range(2)]


def main(jobs: list[str]) -> None:
    use_one_core()
    print_header("Processor seconds to import, the least of two runs.", "PyMC", "Then this package")
    print_row(*map(min, run(IMPORT), run(IMPORT)))

    print_header(
        "Processor seconds from building the model to the first draw, at 1,000 rows.",
        *["Job", "Cache", "Ours", "Hand-written PyMC", "Ours / hand-written"],
    )
    for job in jobs:
        times = cold_and_warm("ours", job), cold_and_warm("by_pymc", job)
        for cache, ours, theirs in zip(["cold", "warm"], *times, strict=True):
            print_row(job, cache, ours, theirs, ours / theirs)


if __name__ == "__main__":
    main(sys.argv[1:] or ["gaussian", "frank", "margins"])
