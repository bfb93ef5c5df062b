"""Elementwise loops for PyTensor's JAX back end, which has none."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from pytensor.link.jax.dispatch import jax_funcify
from pytensor.scalar.loop import ScalarLoop

from pymc_copula_pc.numerics.markers import Linearised

_BLOCK = 1024


@jax_funcify.register(ScalarLoop)
def _funcify_loop(op: ScalarLoop, **kwargs: Any) -> Callable[..., Any]:
    body = jax_funcify(op.fgraph)
    n_state = len(op.outputs) - op.is_while

    def run(arrays: Any) -> Any:
        max_steps, *values = arrays
        args = values[n_state:]

        def advance(carry: Any) -> Any:
            count, state, done = carry
            active = ~done & (count < max_steps)
            results = body(*state, *args)
            state = [jnp.where(active, new, old) for new, old in zip(results, state, strict=False)]
            return count + 1, state, done | (active & results[-1]) if op.is_while else done

        def goes_on(carry: Any) -> Any:
            return jnp.any(~carry[2] & (carry[0] < max_steps))

        # XLA hoists what it can out of a loop, even one that takes no step.
        start = (0, values[:n_state], jnp.zeros(max_steps.shape, dtype=bool))
        _, state, done = jax.lax.cond(
            goes_on(start), partial(jax.lax.while_loop, goes_on, advance), lambda x: x, start
        )
        return [*state, done] if op.is_while else state

    def loop(*inputs: Any) -> Any:
        outputs = _by_blocks(run, jnp.broadcast_arrays(*inputs))
        return outputs if len(outputs) > 1 else outputs[0]

    return loop


def _by_blocks(run: Callable[..., Any], arrays: Any) -> Any:
    """Elements step together until the last is done, so a slow one should hold back only a few."""
    shape, size = arrays[0].shape, arrays[0].size
    if size <= _BLOCK:
        return run(arrays)
    blocks = [jnp.pad(x.ravel(), (0, -size % _BLOCK)).reshape(-1, _BLOCK) for x in arrays]
    return [x.ravel()[:size].reshape(shape) for x in jax.lax.map(run, blocks)]


@jax.custom_jvp
def _linearised(value: Any, inputs: Any, partials: Any) -> Any:
    return value


@_linearised.defjvp
def _tangent(primals: Any, tangents: Any) -> Any:
    value, _, partials = primals
    terms = (slope * change for slope, change in zip(partials, tangents[1], strict=True))
    return _linearised(*primals), sum(terms, jnp.zeros_like(value))


@jax_funcify.register(Linearised)
def _jax_linearised(op: Linearised, **kwargs: Any) -> Callable[..., Any]:
    def linearised(value: Any, *rest: Any) -> Any:
        return _linearised(value, rest[: len(rest) // 2], rest[len(rest) // 2 :])

    return linearised
