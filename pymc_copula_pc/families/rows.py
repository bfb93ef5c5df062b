"""Evaluate a costly term on only the rows that need it."""

from collections.abc import Callable

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.numerics.evaluate import evaluate, is_constant
from pymc_copula_pc.numerics.folding import is_data
from pymc_copula_pc.numerics.tensors import Tensor

Take = Callable[..., Tensor]


def holds_everywhere(mask: Tensor) -> bool:
    """True if the mask is known, as the graph is built, to hold in every row."""
    return is_constant(mask) and bool(evaluate(mask).all())


def on_rows(mask: Tensor, term: Callable[[Take], Tensor]) -> Tensor:
    """``term`` where the mask holds, and 0 elsewhere.

    ``term`` passes each tensor that it uses through its argument, ``take(x, core_ndim=0)``. That
    picks out the rows if the mask depends only on data, and otherwise keeps them all.
    """
    if holds_everywhere(mask):
        return term(_keep)
    if not (mask.ndim == 1 and is_data(mask)) or mask.broadcastable[0]:
        return pt.switch(mask, term(_keep), 0.0)

    rows = pt.constant(np.flatnonzero(evaluate(mask))) if is_constant(mask) else mask.nonzero()[0]

    def take(x: Tensor, core_ndim: int = 0) -> Tensor:
        axis = x.ndim - core_ndim - 1
        if axis < 0 or x.broadcastable[axis]:
            return x
        # An index alone would pass over a parameter that has more rows than the data.
        shape = [mask.type.shape[0] if i == axis else None for i in range(x.ndim)]
        return pt.take(pt.specify_shape(x, shape), rows, axis=axis)

    values = pt.atleast_1d(term(take))
    return pt.zeros((*tuple(values.shape)[:-1], mask.shape[0]))[..., rows].set(values)


def _keep(x: Tensor, core_ndim: int = 0) -> Tensor:
    return x
