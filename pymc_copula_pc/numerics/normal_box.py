"""Log probabilities of intervals and rectangles under the standard normal distribution.

An end beyond ±`polar.ENDLESS` stands for infinity.
"""

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.numerics import normal
from pymc_copula_pc.numerics.kernels import fuse, iterate, special
from pymc_copula_pc.numerics.markers import with_derivatives
from pymc_copula_pc.numerics.polar import Ends, Radial, edges_of
from pymc_copula_pc.numerics.tensors import Tensor, as_float

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)
# Over a panel of Plackett's integral x shrinks, and the exponent changes, by at most these.
_RATIO, _FALL = 1.75, 5.0
# A corner with a score beyond _REACH adds nothing to a probability above _SMALLEST.
_REACH, _SMALLEST = 16.0, 1e-44
# Plackett's terms may cancel to this share of their size and still leave ten digits.
_CANCELLATION = 3e-5


def _log_survival(log_q: Tensor, nu: Tensor) -> Tensor:
    return -pt.exp(log_q) / 2


_NORMAL = Radial(pt.log, _log_survival)


def log_interval_rule(value: Tensor, low: Tensor, high: Tensor) -> list[Tensor]:
    """The derivatives of `log_interval` in its ends, given its value."""
    return [-pt.exp(normal.log_pdf(low) - value), pt.exp(normal.log_pdf(high) - value)]


@special(log_interval_rule)
def log_interval(low: Tensor, high: Tensor) -> Tensor:
    """log(Φ(high) − Φ(low))."""
    flip = low + high > 0
    near = normal.log_cdf(pt.switch(flip, -low, high))
    return near + pt.log(-pt.expm1(normal.log_cdf(pt.switch(flip, -high, low)) - near))


def log_rectangle(x: Ends, y: Ends, rho: Tensor, log_product: Tensor) -> Tensor:
    """log P(x[0] < X < x[1], y[0] < Y < y[1]), to about 1e-10 at any correlation.

    ``log_product`` is its value at ρ = 0, to which Plackett's identity adds one integral for
    each corner. Where those cancel, the slower integral of `polar` takes over.
    """
    sign = pt.switch(rho < 0, as_float(-1), as_float(1))
    stop = pt.sqrt((1 - abs(rho)) / (1 + abs(rho)))

    def corner(h: Tensor, k: Tensor) -> Tensor:
        steps = pt.switch(pt.maximum(abs(h), abs(k)) < _REACH, as_float(200), 0.0)
        return iterate(_plackett_panel, [1, 0], [h, sign * k, stop], steps)[1]

    adding = corner(x[0], y[0]) + corner(x[1], y[1])
    taking = corner(x[0], y[1]) + corner(x[1], y[0])
    quick = pt.exp(log_product) + sign * (adding - taking)
    hard = ~(quick > _CANCELLATION * (adding + taking) + _SMALLEST)

    ends = [x[0], x[1], y[0], y[1]]
    careful, _ = _NORMAL.log_rectangle(ends, rho, np.inf, hard)
    value = pt.switch(hard, careful, pt.log(quick))
    return with_derivatives(value, [*ends, rho], _rectangle_rule)


def _plackett_panel(x: Tensor, total: Tensor, h: Tensor, k: Tensor, stop: Tensor) -> list[Tensor]:
    """One panel of ∫ φ₂(h, k; r) dr from r = 0 up, in x = √((1 − r) / (1 + r)) from 1 down."""
    a, b = (h + k) ** 2 / 8, (h - k) ** 2 / 8
    square = x * x
    least = pt.maximum(b * square / (b + _FALL * square), square - _FALL / (a + 1e-100))
    end = pt.maximum(pt.maximum(stop, x / _RATIO), pt.sqrt(least))
    half, panel = (x - end) / 2, 0.0
    for node, weight in zip(_NODES, _WEIGHTS, strict=True):
        t = (end + half * (1 + node)) ** 2
        inverse = 1 / (t * (1 + t))
        panel += weight * t * inverse * pt.exp(-(1 + t) * (a + b * (1 + t) * inverse))
    return [end, total + half * panel / np.pi, ~(end > stop) | (b > (a + b + 36) * end * end)]


def _rectangle_rule(value: Tensor, *args: Tensor) -> list[Tensor]:
    *ends, rho = args
    sd = pt.sqrt((1 - rho) * (1 + rho))
    along, corners = [], []
    for edge, given, low, high in edges_of(ends):
        low, high = (low - rho * given) / sd, (high - rho * given) / sd
        offset = normal.log_pdf(edge) - value
        along.append(pt.exp(offset + log_interval(low, high)))
        corners.append(fuse(_density_difference, offset, low, high))
    return [-along[0], along[1], -along[2], along[3], (corners[1] - corners[0]) / sd]


def _density_difference(offset: Tensor, low: Tensor, high: Tensor) -> Tensor:
    return pt.exp(offset + normal.log_pdf(high)) - pt.exp(offset + normal.log_pdf(low))
