"""Second differences without cancellation, for the probability of a box far out in a tail."""

import pytensor.tensor as pt

from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.numerics.logspace import (
    exprel,
    log_add,
    log_exprel,
    log_one_minus_exp,
    log_plus,
    log_softplus,
)
from pymc_copula_pc.numerics.tensors import Tensor

# The logs of t and of a step from it.
Span = tuple[Tensor, Tensor]


def log_box_share(log_a: Tensor, log_b: Tensor, factor: Tensor, log_rest: Tensor) -> Tensor:
    """log(1 − e^−A − e^−B + e^(D − A − B)), the share of C at a box's top corner that is inside.

    log C falls by A along one side, by B along the other, and by A + B − D across the box, with
    D = factor · exp(log_rest) ≥ 0. The share is (1 − e^−A)(1 − e^−B) + e^(−A − B)(e^D − 1).
    """
    a, b = Point.from_loglog(log_a), Point.from_loglog(log_b)
    product = a.log_sf + b.log_sf
    excess = a.log_cdf + b.log_cdf + log_rest + log_exprel(factor * pt.exp(log_rest)) - product
    shift = pt.switch(excess > 0, excess, 0.0)
    return product + shift + log_plus(-shift, factor * pt.exp(pt.switch(excess > 0, 0.0, excess)))


def log_rise(delta: Tensor, log_t: Tensor, log_step: Tensor) -> Tensor:
    """log((t + step)^(1/δ) − t^(1/δ))."""
    share = log_one_minus_exp(log_softplus(log_step - log_t) - pt.log(delta))
    return log_add(log_t, log_step) / delta + share


def log_secant_ratio(delta: Tensor, first: Span, second: Span) -> Tensor:
    """The log ratio of the slopes of t^(1/δ) over two spans, accurate as δ nears 1 or grows."""
    tops = log_add(*first) - log_add(*second)
    return _log_bend(delta, *first) - _log_bend(delta, *second) - (delta - 1) / delta * tops


def _log_bend(delta: Tensor, log_t: Tensor, log_step: Tensor) -> Tensor:
    """The log of the slope over a span, less that of the slope from 0 to the span's top."""
    deficit = (delta - 1) / delta
    growth = pt.softplus(log_step - log_t)
    loss = deficit * pt.exp(-growth / delta) * exprel(-deficit * growth) / exprel(-growth)
    # 1 − loss is (1 − e^(−growth/δ)) / (1 − e^−growth), the better form at strong dependence.
    direct = pt.log(exprel(-growth / delta) / exprel(-growth)) - pt.log(delta)
    weak = delta < 2
    return pt.switch(weak, pt.log1p(-pt.switch(weak, loss, 0.0)), direct)
