"""Normal and Student boxes of three or more dimensions, by a fixed lattice rule.

Each variable in turn is drawn inside its interval given the earlier ones (Genz 1992, J. Comput.
Graph. Statist. 1, 141-149), from a normal law that is shifted toward the box (Botev 2017,
JRSS B 79, 125-148). The shift keeps the relative error bounded in the tails. For Student's law
the χ variable is one more dimension. The result is a smooth function of all its inputs.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.numerics import normal
from pymc_copula_pc.numerics.kernels import iterate
from pymc_copula_pc.numerics.markers import with_derivatives
from pymc_copula_pc.numerics.matrices import apply, diagonal
from pymc_copula_pc.numerics.normal_box import log_interval, log_interval_rule
from pymc_copula_pc.numerics.stirling import fall, log_peak
from pymc_copula_pc.numerics.tensors import Tensor, as_float

_NEWTON_STEPS = 4


class Particles(NamedTuple):
    """Weighted points of a box. The weights' mean is its probability.

    ``steps`` are the whitened coordinates, which ``chol`` and ``1 / chi`` carry into the box.
    """

    log_weight: Tensor
    steps: list[Tensor]
    chol: Tensor
    chi: Tensor


def log_box(low: Tensor, high: Tensor, corr: Tensor, k: int, nu: Tensor | None = None) -> Tensor:
    """log P(low < X < high) in k dimensions. With ``nu``, X is Student's variable over √ν."""
    points, log_weights = _rule(k - (nu is None))
    # The last variable's place in its interval has no effect.
    uniforms = [*map(as_float, points.T), as_float(0.5)]
    particles = scatter(low, high, corr, k, nu, uniforms)
    return pt.logsumexp(particles.log_weight + log_weights, axis=-1)


def scatter(
    low: Tensor, high: Tensor, corr: Tensor, k: int, nu: Tensor | None, uniforms: list[Tensor]
) -> Particles:
    """Map uniforms, one for χ and one a variable, into the box. Their last axis is particles."""
    chol = pt.linalg.cholesky(corr)
    sd = diagonal(chol)
    pull = chol / sd[..., None] * np.tri(k, k=-1)
    low, high = low / sd, high / sd
    tilt, square, shape = _aim(low, high, sd, pull, k, nu)

    log_weight, chi = as_float(0), as_float(1)
    if nu is not None:
        u, *uniforms = uniforms
        # log(χ²/ν) is drawn from a logistic law, whose tails are the heavier.
        spread, nu = pt.sqrt(0.85 / shape + 4 / (nu * shape))[..., None], nu[..., None]
        log_ratio = pt.log(square[..., None] / nu) + spread * pt.log(u / (1 - u))
        log_weight = log_peak(nu / 2) - fall(nu / 2, log_ratio) + pt.log(spread / (u * (1 - u)))
        chi = pt.sqrt(nu) * pt.exp(log_ratio / 2)

    steps: list[Tensor] = []
    for i in range(k):
        mu = tilt[..., i, None]
        centre = mu + sum(pull[..., i, j, None] * step for j, step in enumerate(steps))
        ends = [chi * end[..., i, None] - centre for end in (low, high)]
        log_mass, x = iterate(_place, [0, 0], [*ends, uniforms[i]], 1)
        x = with_derivatives(x, ends, _place_rule, [uniforms[i]])
        log_weight += with_derivatives(log_mass, ends, log_interval_rule) - mu * (x + mu / 2)
        steps.append(mu + x)
    return Particles(log_weight, steps, chol, chi)


def _aim(
    low: Tensor, high: Tensor, sd: Tensor, pull: Tensor, k: int, nu: Tensor | None
) -> tuple[Tensor, Tensor, Tensor]:
    """Botev's shifts, the likeliest χ², and the degrees of freedom of χ² inside the box."""
    coupling = pull + pull.mT + pull @ pull.mT
    square = shape = as_float(1)
    if nu is not None:
        nearest = (pt.maximum(low, 0.0) + pt.minimum(high, 0.0)) * sd
        square = nu / (1 + (nearest**2).sum(axis=-1))
    shift = as_float(np.zeros(k))
    for _ in range(_NEWTON_STEPS):
        chi = pt.sqrt(square)[..., None]
        mean, pinned = _moments(chi * low - shift, chi * high - shift)
        jacobian = np.eye(k) + coupling * pinned[..., None, :]
        step = pt.linalg.solve(jacobian, apply(coupling, mean) - shift, b_ndim=1)
        shift, mean = shift + step, mean - pinned * step
        tilt = apply(pull.mT, mean)
        if nu is not None:
            shape = nu + pinned.sum(axis=-1)
            square = shape / (1 + ((tilt + mean) ** 2).sum(axis=-1) / square)
    return tilt, square, shape if nu is None else (nu + shape) / 2


def _moments(low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
    """The mean of a standard normal variable inside an interval, and 1 minus its variance."""
    by_low, by_high = log_interval_rule(log_interval(low, high), low, high)
    mean = -by_low - by_high
    return mean, pt.clip(mean**2 + low * by_low + high * by_high, 0.0, 1.0)


def _place(log_mass: Tensor, x: Tensor, low: Tensor, high: Tensor, u: Tensor) -> list[Tensor]:
    """An interval's log probability, and the score that lies a fraction u through it."""
    flip = low + high > 0
    near = normal.log_cdf(pt.switch(flip, -low, high))
    drop = normal.log_cdf(pt.switch(flip, -high, low)) - near
    share, rest = -pt.expm1(drop), pt.switch(flip, u, 1 - u)
    log_p = near + pt.log1p(-rest * share)
    is_low = log_p < -np.log(2)
    z = normal.lower_quantile(pt.switch(is_low, log_p, pt.log(-pt.expm1(log_p))))
    return [near + pt.log(share), pt.switch(is_low ^ flip, z, -z), u > 0]


def _place_rule(x: Tensor, low: Tensor, high: Tensor, u: Tensor) -> list[Tensor]:
    return [(1 - u) * pt.exp((x * x - low * low) / 2), u * pt.exp((x * x - high * high) / 2)]


@cache
def _rule(dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    """A rank-one lattice, built one component at a time, and the logarithms of its weights."""
    size = 127 if dimensions <= 2 else 251 if dimensions == 3 else 509
    index = np.arange(size)
    candidates = np.outer(index[1 : size // 2 + 1], index) % size / size
    kernel = 2 * np.pi**2 * (candidates**2 - candidates + 1 / 6)
    product, columns = np.ones(size), []
    for j in range(dimensions):
        # Rounded, so that a tie falls the same way on every machine.
        best = np.round(kernel @ product, 8).argmin()
        product = product * (1 + 0.3 * 0.8**j * kernel[best])
        columns.append(candidates[best])
    x = np.column_stack(columns) + 0.25 / size
    # The integrand is made periodic: smoothly in a few dimensions, and by folding in many.
    if dimensions > 4:
        return 1 - abs(2 * x - 1), np.full(size, -np.log(size))
    weights = np.prod(np.sin(np.pi * x) ** 2, axis=1)
    return x - np.sin(2 * np.pi * x) / (2 * np.pi), np.log(weights / weights.sum())
