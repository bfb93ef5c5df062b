"""Mixed differences of a completely monotone function, which give an Archimedean box's mass."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.raise_op import Assert

from pymc_copula_pc.families.entries import can_hold
from pymc_copula_pc.families.unit import LOG_ZERO
from pymc_copula_pc.numerics.evaluate import evaluate, is_constant
from pymc_copula_pc.numerics.folding import is_data
from pymc_copula_pc.numerics.logspace import log_add, log_sum
from pymc_copula_pc.numerics.tensors import Tensor

# The work doubles with each one.
MAX_STEPS = 10
_LOG_GAUSS_NODES = np.log(0.5 + np.array([-0.5, 0.5]) / np.sqrt(3))


class Steps(NamedTuple):
    """Each row's steps, moved to the front of a last axis of length ``count``."""

    log_size: Tensor
    active: Tensor
    count: int  # type: ignore[assignment]

    @classmethod
    def gather(cls, log_sizes: Sequence[Tensor], masks: Sequence[Tensor]) -> "Steps":
        """From one size and one mask a column."""
        mask = pt.stack(pt.broadcast_arrays(*masks), axis=-1)
        in_row = mask.sum(axis=-1)
        count = sum(map(can_hold, masks))
        if is_constant(mask) or (count > MAX_STEPS and is_data(mask)):
            count = int(evaluate(in_row).max())
        message = (
            f"An Archimedean copula takes at most {MAX_STEPS} discrete or censored entries a row. "
            "Leave some variables out, or give some a continuous margin."
        )
        if count > MAX_STEPS:
            raise ValueError(message)
        places = pt.cumsum(mask.astype("int64"), axis=-1) - 1
        places = Assert("The data changed after this function was compiled. " + message)(
            places, (in_row <= count).all()
        )
        chosen = mask[..., None, :] & pt.eq(places[..., None, :], np.arange(count)[:, None])
        sizes = pt.stack(pt.broadcast_arrays(*log_sizes), axis=-1)[..., None, :]
        return cls(pt.switch(chosen, sizes, 0.0).sum(axis=-1), chosen.any(axis=-1), count)


def log_difference(
    log_derivative: Callable[[Tensor, Tensor, int], Tensor],
    log_t: Tensor,
    order: Tensor,
    steps: Steps,
    top: int,
) -> Tensor:
    """log of f(t) − f(t + step), taken for each step in turn, where f = |ψ⁽ᵏ⁾|.

    ``log_derivative(log t, k, top)`` is called with one more axis than ``log_t`` has. Along a
    step that is short for f, the subtraction would cancel, so it gives way to two-point Gauss
    quadrature of the next derivative.
    """
    log_t, order = log_t[..., None], pt.as_tensor(order)[..., None]
    log_size, active, count = steps
    if count == 0:
        return log_derivative(log_t, order, top)[..., 0]

    last = pt.maximum(order + active.sum(axis=-1, keepdims=True) - 1, 0)
    fall = log_derivative(log_t, last, top) - log_derivative(log_add(log_t, log_size), last, top)
    # This balances quadrature's error, of fourth order, against that of `count` subtractions.
    short = active & (fall < 2.5 * 1e-13 ** (1 / (count + 4)))
    order += short.sum(axis=-1, keepdims=True)
    log_scale = pt.switch(short, log_size - np.log(2), 0.0).sum(axis=-1)

    far = np.array(list(product([False, True], repeat=count)))
    log_size, active, short = (x[..., None, :] for x in (log_size, active, short))
    offsets = pt.switch(active & far, log_size, LOG_ZERO)
    offsets = pt.switch(short, log_size + _LOG_GAUSS_NODES[far.astype(int)], offsets)
    signs = pt.switch(far & ~short, pt.switch(active, -1.0, 0.0), 1.0).prod(axis=-1)
    values = log_derivative(log_add(log_t, log_sum(offsets)), order, top)
    # Relative to the first and largest term, so that what all of them share cancels exactly.
    total = (signs * pt.expm1(values - values[..., :1])).sum(axis=-1)
    total += signs.sum(axis=-1)
    return log_scale + values[..., 0] + pt.log(pt.maximum(total, 0.0))
