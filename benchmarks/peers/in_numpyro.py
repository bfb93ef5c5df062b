"""Runs the NumPyro model of a job, in double precision as the others are."""

from functools import partial

import jax
import numpy as np
import numpyro
from numpyro.infer import MCMC, NUTS, init_to_value
from numpyro.infer.util import potential_energy, unconstrain_fn

from benchmarks.peers import by_numpyro
from benchmarks.peers.jobs import Data, Effort, Job
from benchmarks.timing import seconds_a_call, timed

numpyro.enable_x64()


class NumPyro:
    def __init__(self, job: Job, data: Data) -> None:
        self.job, self.model = job, partial(getattr(by_numpyro, job.name), data)
        self.chains = {}

    def _compile_chain(self, effort: Effort):
        """One program for warm-up and draws, which `MCMC.run` would trace again at each call."""

        def chain(key):
            kernel = NUTS(self.model, init_strategy=init_to_value(values=self.job.truth))
            mcmc = MCMC(
                kernel, num_warmup=effort.tune, num_samples=effort.draws, progress_bar=False
            )
            mcmc.run(key)
            return mcmc.get_samples()

        return jax.jit(chain).lower(jax.random.key(0)).compile()

    def sample(self, effort: Effort, seed: int) -> tuple[float, Data]:
        if effort not in self.chains:
            self.compile_seconds, self.chains[effort] = timed(self._compile_chain, effort)
        keys = list(jax.random.split(jax.random.key(seed), effort.chains))
        seconds, chains = timed(lambda: [jax.device_get(self.chains[effort](k)) for k in keys])
        return seconds, {name: np.stack([c[name] for c in chains]) for name in self.job.truth}

    def gradient_seconds(self) -> float:
        point = jax.jit(partial(unconstrain_fn, self.model, (), {}))(self.job.truth)
        gradient = jax.jit(jax.value_and_grad(partial(potential_energy, self.model, (), {})))
        return seconds_a_call(lambda: jax.block_until_ready(gradient(point)))
