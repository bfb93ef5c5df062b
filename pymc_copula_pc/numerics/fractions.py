"""Continued fractions for tail probabilities, with their derivatives carried forward."""

from collections.abc import Sequence

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.numerics.markers import with_derivatives
from pymc_copula_pc.numerics.tensors import Tensor

# Enough at the very centre of a distribution whose shape is 1e12.
MAX_STEPS = np.float64(1e7)
_TOLERANCE = 1e-15

# A value followed by its partial derivatives.
Dual = Sequence[Tensor]


def start(first: Dual) -> list[Tensor]:
    """A step count of 0, and the state that sums b₀ / (b₀ + a₁ / (b₁ + …)), given b₀."""
    inverse = 1 / first[0]
    # Inside another loop, the C back end cannot start a state from a literal.
    zero = pt.zeros_like(inverse)
    one = [pt.ones_like(inverse)] + [zero] * (len(first) - 1)
    return [zero, *one, *one, inverse, *(-inverse * (slope * inverse) for slope in first[1:])]


def advance(state: Dual, a: Dual, b: Dual) -> list[Tensor]:
    """One step of Steed's method: the new state, and whether it has converged.

    The state is the sum, its latest term and the ratio of successive denominators, each a `Dual`.
    """
    n = len(a)
    total, term, inverse = state[:n], state[n : 2 * n], state[2 * n :]
    carried = a[0] * inverse[0]
    new_inverse = [1 / (b[0] + carried)]
    factor = -carried * new_inverse[0]
    new_term = [factor * term[0]]
    change = abs(new_term[0])
    for i in range(1, n):
        d_carried = a[i] * inverse[0] + a[0] * inverse[i]
        d_log_inverse = -(b[i] + d_carried) * new_inverse[0]
        new_inverse.append(d_log_inverse * new_inverse[0])
        d_factor = factor * d_log_inverse - d_carried * new_inverse[0]
        new_term.append(d_factor * term[0] + factor * term[i])
        # At a whole shape the fraction ends, but its derivative goes on.
        change += 0.01 * abs(new_term[i])
    new_total = [old + new for old, new in zip(total, new_term, strict=True)]
    return [*new_total, *new_term, *new_inverse, ~(change > _TOLERANCE * new_total[0])]


def both_tails(
    is_lower: Tensor, log_tail: Tensor, inputs: Sequence[Tensor], partials: Sequence[Tensor]
) -> tuple[Tensor, Tensor]:
    """log F and log(1 − F) from whichever of them was computed, and its derivatives."""
    near = with_derivatives(log_tail, inputs, _known_partials, partials)
    far = with_derivatives(pt.log1mexp(near), [near], _complement_slope)
    return pt.switch(is_lower, near, far), pt.switch(is_lower, far, near)


def _known_partials(value: Tensor, *args: Tensor) -> Sequence[Tensor]:
    return args[len(args) // 2 :]


def _complement_slope(far: Tensor, near: Tensor) -> list[Tensor]:
    return [-pt.exp(near - far)]
