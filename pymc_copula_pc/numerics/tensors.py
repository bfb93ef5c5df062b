"""Small conveniences for building float64 graphs."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Variable

Tensor: TypeAlias = pt.TensorVariable


def as_float(x: Any) -> Tensor:
    """Make a float64 tensor. PyTensor alone may read 0.5 as float32, and 2 as int8."""
    if isinstance(x, Variable) or (isinstance(x, list | tuple) and _holds_variable(x)):
        return pt.as_tensor(x).astype("float64")
    return pt.constant(np.array(x, dtype=np.float64))


def _holds_variable(items: Sequence[Any]) -> bool:
    return any(
        _holds_variable(item) if isinstance(item, list | tuple) else isinstance(item, Variable)
        for item in items
    )


def ordered(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """The smaller and the larger. At a tie each keeps one argument's gradient."""
    swap = a > b
    return pt.switch(swap, b, a), pt.switch(swap, a, b)


def magnitude(x: Tensor) -> Tensor:
    """|x| with slope 1 at zero, to pair with a test of ``x < 0``. ``abs`` has slope 0 there."""
    return pt.switch(x < 0, -x, x)


def polynomial(x: Tensor, coefficients: Sequence[float | Tensor]) -> Tensor:
    """Horner's rule, constant term first."""
    *lower, total = (c if isinstance(c, Variable) else float(c) for c in coefficients)
    for coefficient in reversed(lower):
        total = total * x + coefficient
    return total
