"""`Callback` on JAX."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from pytensor.link.jax.dispatch import jax_funcify

from pymc_copula_pc.numerics.callback import Callback


@jax_funcify.register(Callback)
def _jax_callback(op: Callback, **kwargs: Any) -> Callable[..., Any]:
    def run(*arrays: Any) -> np.ndarray:
        return op.run(*map(np.asarray, arrays))

    def call(noise: Any, *inputs: Any) -> Any:
        result = jax.ShapeDtypeStruct(noise.shape, noise.dtype)
        return jax.pure_callback(run, result, noise, *inputs, vmap_method="sequential")

    return call
