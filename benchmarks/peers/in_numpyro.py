"""Runs a job with NumPyro's sampler, in double precision as the others are."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro.infer import MCMC, NUTS, init_to_value
from numpyro.infer.util import potential_energy, unconstrain_fn
from pymc.initial_point import make_initial_point_fn
from pymc.sampling.jax import get_jaxified_graph, get_jaxified_logp

from benchmarks.peers import by_numpyro, ours
from benchmarks.peers.in_pymc import build
from benchmarks.peers.jobs import Data, Effort, Job
from benchmarks.timing import seconds_a_call, timed

numpyro.enable_x64()


class NumPyro:
    """The hand-written NumPyro model."""

    def __init__(self, job: Job, data: Data) -> None:
        self.job, self.chains = job, {}
        self.compile_seconds, _ = timed(self._prepare, data)

    def _prepare(self, data: Data) -> None:
        model = partial(getattr(by_numpyro, self.job.name), data)
        truth = {name: jnp.asarray(x) for name, x in self.job.truth.items()}
        self.potential = partial(potential_energy, model, (), {})
        self.start = jax.jit(partial(unconstrain_fn, model, (), {}))(truth)
        self.kernel = partial(NUTS, model, init_strategy=init_to_value(values=truth))
        self.constrain = lambda draw: draw

    def _compile_chain(self, effort: Effort):
        """One program for warm-up and draws, which `MCMC.run` would trace again at each call."""

        def chain(key):
            mcmc = MCMC(
                self.kernel(), num_warmup=effort.tune, num_samples=effort.draws, progress_bar=False
            )
            mcmc.run(key, init_params=self.start)
            return jax.vmap(self.constrain)(mcmc.get_samples())

        return jax.jit(chain).lower(jax.random.key(0)).compile()

    def sample(self, effort: Effort, seed: int) -> tuple[float, Data]:
        if effort not in self.chains:
            seconds, self.chains[effort] = timed(self._compile_chain, effort)
            self.compile_seconds += seconds
        keys = list(jax.random.split(jax.random.key(seed), effort.chains))
        seconds, chains = timed(lambda: [jax.device_get(self.chains[effort](k)) for k in keys])
        return seconds, {name: np.stack([c[name] for c in chains]) for name in self.job.truth}

    def gradient_seconds(self) -> float:
        gradient = jax.jit(jax.value_and_grad(self.potential))
        return seconds_a_call(lambda: jax.block_until_ready(gradient(self.start)))


class OursInNumPyro(NumPyro):
    """This package's model, as ``pm.sample(nuts_sampler="numpyro")`` hands it over."""

    def _prepare(self, data: Data) -> None:
        model, names = build(ours, self.job, data), list(self.job.truth)
        point = make_initial_point_fn(model=model, overrides=self.job.truth, jitter_rvs=set())(0)
        values = model.replace_rvs_by_values([model[name] for name in names])
        backward = get_jaxified_graph(model.value_vars, values)
        self.potential = get_jaxified_logp(model, negative_logp=False)
        self.start = [jnp.asarray(point[x.name]) for x in model.value_vars]
        self.kernel = partial(NUTS, potential_fn=self.potential)
        self.constrain = lambda draw: dict(zip(names, backward(*draw), strict=True))
