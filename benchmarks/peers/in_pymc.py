"""Runs a PyMC model of a job, ours or hand-written, with nutpie."""

from types import ModuleType

import nutpie
import pymc as pm

from benchmarks.peers.jobs import Data, Effort, Job
from benchmarks.timing import seconds_a_call, timed


def build(models: ModuleType, job: Job, data: Data) -> pm.Model:
    with pm.Model() as model:
        getattr(models, job.name)(data)
    return model


class Nutpie:
    def __init__(self, models: ModuleType, job: Job, data: Data) -> None:
        self.job = job
        self.compile_seconds, self.compiled = timed(
            lambda: nutpie.compile_pymc_model(
                build(models, job, data), initial_points=job.truth, jitter_rvs=set()
            )
        )
        # nutpie leaves the function for the initial point to be compiled at its first call.
        seconds, self.start = timed(self.compiled.initial_point_func, 0)
        self.compile_seconds += seconds

    def sample(self, effort: Effort, seed: int) -> tuple[float, Data]:
        seconds, trace = timed(
            nutpie.sample,
            self.compiled,
            chains=effort.chains,
            tune=effort.tune,
            draws=effort.draws,
            cores=1,
            seed=seed,
            save_warmup=False,
            progress_bar=False,
        )
        return seconds, {name: trace.posterior[name].values for name in self.job.truth}

    def gradient_seconds(self) -> float:
        return seconds_a_call(lambda: self.compiled.logp_func(self.start))
