"""The standard normal distribution, in both far tails and on every back end."""

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.numerics.kernels import fuse, special
from pymc_copula_pc.numerics.markers import with_derivatives
from pymc_copula_pc.numerics.tensors import Tensor, polynomial

LOG_ROOT_2PI = 0.5 * np.log(2 * np.pi)
# erfc underflows soon after this many standard deviations.
_FAR = 35.0


def log_pdf(z: Tensor) -> Tensor:
    """log φ(z)."""
    return -0.5 * z**2 - LOG_ROOT_2PI


def _mills_series(z: Tensor) -> Tensor:
    """|z| Φ(−|z|) / φ(z), for |z| ≥ _FAR."""
    return polynomial(1 / z**2, [1, -1, 3, -15, 105, -945, 10395])


@special(lambda value, z, log_p: [-z * value, -value])
def _hazard(z: Tensor, log_p: Tensor) -> Tensor:
    """φ(z) / Φ(z), given log Φ(z). Far out the two logarithms would cancel."""
    size = abs(z)
    return pt.switch(z < -_FAR, size / _mills_series(size), pt.exp(log_pdf(size) - log_p))


@special(lambda value, z: [pt.exp(log_pdf(z))])
def cdf(z: Tensor) -> Tensor:
    """Φ(z)."""
    return 0.5 * pt.erfc(-np.sqrt(0.5) * z)


@special(lambda value, z: [_hazard(z, value)])
def log_cdf(z: Tensor) -> Tensor:
    """log Φ(z)."""
    # In |z|, so that the two tails of a point share their work.
    size = abs(z)
    tail, far = cdf(-size), size > _FAR
    lower = pt.log(pt.switch(far, _mills_series(size) / size, tail))
    lower += pt.switch(far, log_pdf(size), 0.0)
    return pt.switch(z < 0, lower, pt.log1p(-tail))


# Numerators and denominators of Wichura (1988), Applied Statistics 37, 477-484, algorithm AS 241.
# fmt: off
_CENTRE = (
    (3.387132872796366608, 133.14166789178437745, 1971.5909503065514427, 13731.693765509461125,
     45921.953931549871457, 67265.770927008700853, 33430.575583588128105, 2509.0809287301226727),
    (1.0, 42.313330701600911252, 687.1870074920579083, 5394.1960214247511077,
     21213.794301586595867, 39307.89580009271061, 28729.085735721942674, 5226.495278852545925),
)
_SHOULDER = (
    (1.42343711074968357734, 4.6303378461565452959, 5.7694972214606914055, 3.64784832476320460504,
     1.27045825245236838258, 0.24178072517745061177, 0.0227238449892691845833,
     7.7454501427834140764e-4),
    (1.0, 2.05319162663775882187, 1.6763848301838038494, 0.68976733498510000455,
     0.14810397642748007459, 0.0151986665636164571966, 5.475938084995344946e-4,
     1.05075007164441684324e-9),
)
_TAIL = (
    (6.6579046435011037772, 5.4637849111641143699, 1.7848265399172913358, 0.29656057182850489123,
     0.026532189526576123093, 0.0012426609473880784386, 2.71155556874348757815e-5,
     2.01033439929228813265e-7),
    (1.0, 0.59983220655588793769, 0.13692988092273580531, 0.0148753612908506148525,
     7.868691311456132591e-4, 1.8463183175100546818e-5, 1.4215117583164458887e-7,
     2.04426310338993978564e-15),
)
# fmt: on


def _rational(x: Tensor, coefficients: tuple[tuple[float, ...], ...]) -> Tensor:
    return polynomial(x, coefficients[0]) / polynomial(x, coefficients[1])


def _representable_quantile(log_p: Tensor, p: Tensor) -> Tensor:
    q = p - 0.5
    r = pt.sqrt(-log_p)
    tail = pt.switch(r <= 5, _rational(r - 1.6, _SHOULDER), _rational(r - 5, _TAIL))
    return pt.switch(q >= -0.425, q * _rational(0.180625 - q * q, _CENTRE), -tail)


def _any_quantile(log_p: Tensor, p: Tensor) -> Tensor:
    # Past AS 241's range, z² = a − log z² + 2 log(Mills series), expanded in 1/a.
    a = -2 * (log_p + LOG_ROOT_2PI)
    g = pt.log(a)
    terms = [
        g - 2,
        polynomial(g, [7, -3, 1 / 2]),
        polynomial(g, [-107 / 3, 17, -7 / 2, 1 / 3]),
        polynomial(g, [1489 / 6, -124, 55 / 2, -23 / 6, 1 / 4]),
    ]
    square = a - g + (terms[0] + (terms[1] + (terms[2] + terms[3] / a) / a) / a) / a
    return pt.switch(log_p < -700, -pt.sqrt(square), _representable_quantile(log_p, p))


def _quantile_rule(z: Tensor, log_p: Tensor) -> list[Tensor]:
    return [1 / _hazard(z, log_p)]


def lower_quantile(log_p: Tensor, p: Tensor | None = None) -> Tensor:
    """Φ⁻¹(p) for p ≤ ½. Passing p itself, where it is a positive float, saves work."""
    if p is None:
        z = fuse(_any_quantile, log_p, pt.exp(log_p))
    else:
        z = fuse(_representable_quantile, log_p, p)
    return with_derivatives(z, [log_p], _quantile_rule)
