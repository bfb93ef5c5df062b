"""Elementary functions in terms of exp and log, for where a back end has no vectorised form.

``xp`` is ``pytensor.tensor`` or NumPy.
"""

from typing import Any

import numpy as np
import pytensor.tensor as pt


def softplus(x: Any, xp: Any = pt) -> Any:
    return xp.maximum(x, 0) + xp.log1p(xp.exp(-abs(x)))


def log1mexp(x: Any) -> Any:
    return np.where(x < -np.log(2), np.log1p(-np.exp(x)), np.log(-np.expm1(x)))


def sigmoid(x: Any) -> Any:
    small = pt.exp(-abs(x))
    return pt.where(x < 0, small, 1.0) / (1 + small)


def _odd(x: Any, size: Any) -> Any:
    return pt.where(x < 0, -size, size)


def sinh(x: Any) -> Any:
    rise = pt.expm1(abs(x))
    return _odd(x, rise * (0.5 + 0.5 / (rise + 1)))


def cosh(x: Any) -> Any:
    rise = pt.expm1(abs(x))
    return 0.5 * (rise + 1) + 0.5 / (rise + 1)


def tanh(x: Any) -> Any:
    fall = pt.expm1(-2 * abs(x))
    return _odd(x, -fall / (2 + fall))


def arcsinh(x: Any) -> Any:
    size, far = abs(x), abs(x) > np.float64(1e100)
    excess = pt.where(far, 0.0, x * x / (1 + pt.sqrt(1 + x * x)))
    return _odd(x, pt.log1p(size + excess) + far * np.log(2))
