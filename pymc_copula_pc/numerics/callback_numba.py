"""`Callback` on Numba, where leaving compiled code is intended and needs no warning."""

import warnings
from collections.abc import Callable
from typing import Any

from pytensor.graph.basic import Apply
from pytensor.link.numba.dispatch.basic import generate_fallback_impl, numba_funcify

from pymc_copula_pc.numerics.callback import Callback


@numba_funcify.register(Callback)
def _numba_callback(op: Callback, node: Apply, **kwargs: Any) -> Callable[..., Any]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Numba will use object mode")
        return generate_fallback_impl(op, node, **kwargs)
