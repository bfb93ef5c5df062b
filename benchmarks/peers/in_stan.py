"""Runs the programs in ``stan/`` on the CmdStan that ``benchmarks/setup.sh`` installs."""

import filecmp
import logging
import os
import re
import resource
import shutil
from pathlib import Path
from typing import Any

import cmdstanpy
import numpy as np

from benchmarks.peers.jobs import BUILD, Data, Effort, Job


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compile_program(name: str) -> tuple[float, cmdstanpy.CmdStanModel]:
    """A program, and the seconds that it took to compile when it last changed."""
    prefix = BUILD / "cmdstan"
    compiler = next(prefix.glob("bin/*-conda-*-g++"), None) or prefix / "bin" / "clang++"
    if not compiler.exists():
        raise SystemExit(f"There is no CmdStan in {prefix}. Run benchmarks/setup.sh first.")
    cmdstanpy.set_cmdstan_path(str(prefix / "bin" / "cmdstan"))
    logging.getLogger("cmdstanpy").disabled = True

    source = Path(__file__).parent / "stan" / f"{name}.stan"
    copy = BUILD / "stan" / source.name
    record = copy.with_suffix(".seconds")
    if not (record.exists() and filecmp.cmp(source, copy, shallow=False)):
        copy.parent.mkdir(exist_ok=True)
        record.unlink(missing_ok=True)
        shutil.copy(source, copy)
        start = children_seconds()
        cmdstanpy.compile_stan_file(
            copy,
            force=True,
            stanc_options={"O1": True},
            cpp_options={"CXX": os.fspath(compiler), "PRECOMPILED_HEADERS": "true"},
        )
        record.write_text(str(children_seconds() - start))
    return float(record.read_text()), cmdstanpy.CmdStanModel(exe_file=copy.with_suffix(""))


class Stan:
    def __init__(self, job: Job, data: Data) -> None:
        self.job, self.data = job, data
        self.compile_seconds, self.program = compile_program(job.name)

    def _run(self, **options: Any) -> cmdstanpy.CmdStanMCMC:
        return self.program.sample(
            self.data, inits=self.job.truth, parallel_chains=1, show_progress=False, **options
        )

    def sample(self, effort: Effort, seed: int) -> tuple[float, Data]:
        """Only CmdStan's own processes are timed, not the Python that reads their files."""
        start = children_seconds()
        fit = self._run(
            chains=effort.chains, iter_warmup=effort.tune, iter_sampling=effort.draws, seed=seed
        )
        seconds = children_seconds() - start
        draws = {name: fit.stan_variable(name) for name in self.job.truth}
        return seconds, {k: x.reshape(effort.chains, -1, *x.shape[1:]) for k, x in draws.items()}

    def gradient_seconds(self) -> float:
        """From Stan's clock over a few tiny steps, since it has no call for a gradient alone."""
        fit = self._run(
            chains=1,
            iter_warmup=0,
            iter_sampling=max(1, 300_000 // self.data.get("n", 100)),
            adapt_engaged=False,
            step_size=1e-6,
            max_treedepth=3,
            seed=0,
        )
        text = Path(fit.csv_files[0]).read_text()
        seconds = float(re.findall(r"(\S+) seconds \(Sampling\)", text)[0])
        # Each draw takes one gradient before its first step.
        return seconds / np.sum(fit.method_variables()["n_leapfrog__"] + 1)
