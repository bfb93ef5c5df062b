"""Log probabilities of intervals and rectangles under Student's t, in hyperbolic angles.

See `student` for the angles. An end beyond ±`polar.ENDLESS` stands for infinity.
"""

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.numerics import student
from pymc_copula_pc.numerics.kernels import special
from pymc_copula_pc.numerics.logspace import log_cosh, log_subtract
from pymc_copula_pc.numerics.markers import with_derivatives
from pymc_copula_pc.numerics.polar import Ends, Radial, edges_of
from pymc_copula_pc.numerics.tensors import Tensor, magnitude

# Angles are kept below this before they are exponentiated. Above it, sinh and cosh are e^w / 2.
LARGE = 100.0


def _scaled_sinh_rule(value: Tensor, w: Tensor, log_scale: Tensor) -> list[Tensor]:
    return [(1 + 0.5 * pt.expm1(-2 * abs(w))) * pt.exp(abs(w) - log_scale), -value]


@special(_scaled_sinh_rule)
def scaled_sinh(w: Tensor, log_scale: Tensor) -> Tensor:
    """sinh(w) / exp(log_scale), where the sine alone might overflow."""
    size = abs(w)
    return pt.switch(w < 0, 0.5, -0.5) * pt.expm1(-2 * size) * pt.exp(size - log_scale)


def standardise(w: Tensor, centre: Tensor, log_unit: Tensor, log_sd: Tensor) -> Tensor:
    """The angle of (sinh(w) / exp(log_unit) − centre) / exp(log_sd), for a centre of order 1."""
    excess = pt.maximum(magnitude(w) - log_unit - LARGE, 0.0)
    inner = scaled_sinh(pt.clip(w, -log_unit - LARGE, log_unit + LARGE), log_unit)
    ratio = (inner - centre) * pt.exp(-log_sd)
    return pt.arcsinh(ratio) + pt.switch(w < 0, -excess, excess)


def given_angle(w: Tensor, given: Tensor, rho: Tensor) -> Tensor:
    """The angle of Y given X, whose law is Student's with ν + 1 degrees of freedom."""
    log_sd = (pt.log1p(-rho) + pt.log1p(rho)) / 2
    return standardise(w, rho * pt.tanh(given), log_cosh(given), log_sd)


def log_interval(low: Tensor, high: Tensor, nu: Tensor) -> Tensor:
    """The log probability between two angles."""
    flip = low + high > 0
    ends = pt.switch(flip, -low, high), pt.switch(flip, -high, low)
    near, far = (student.log_tails_at_angle(end, nu)[0] for end in ends)
    return log_subtract(near, far)


def _log_sinh(w: Tensor) -> Tensor:
    return w + pt.log(-pt.expm1(-2 * w) / 2)


def _log_survival(log_q: Tensor, nu: Tensor) -> Tensor:
    return -nu / 2 * pt.softplus(log_q)


_STUDENT = Radial(_log_sinh, _log_survival)


def log_rectangle(x: Ends, y: Ends, rho: Tensor, nu: Tensor) -> Tensor:
    """log P(x[0] < X < x[1], y[0] < Y < y[1]) for angles X and Y, to about 1e-10."""
    ends = [x[0], x[1], y[0], y[1]]
    value, by_log_nu = _STUDENT.log_rectangle(ends, rho, nu, pt.constant(np.True_))
    return with_derivatives(value, [*ends, rho, nu], _rectangle_rule, [by_log_nu])


def _rectangle_rule(value: Tensor, *args: Tensor) -> list[Tensor]:
    *ends, rho, nu, by_log_nu = args
    along, corners = [], []
    for edge, given, low, high in edges_of(ends):
        low, high = given_angle(low, given, rho), given_angle(high, given, rho)
        offset = -nu * log_cosh(edge) - value
        along.append(pt.exp(offset + student.log_constant(nu) + log_interval(low, high, nu + 1)))
        # Plackett's identity: each corner adds (1 + Q)^(−ν/2) / 2π √(1 − ρ²).
        upper, lower = (pt.exp(offset - nu * log_cosh(end)) for end in (high, low))
        corners.append((upper - lower) / (2 * np.pi * pt.sqrt((1 - rho) * (1 + rho))))
    return [-along[0], along[1], -along[2], along[3], corners[1] - corners[0], by_log_nu / nu]
