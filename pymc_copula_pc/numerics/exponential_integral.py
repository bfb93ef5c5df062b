"""The exponential integral E₁."""

import pytensor.tensor as pt
import scipy

from pymc_copula_pc.numerics.kernels import iterate
from pymc_copula_pc.numerics.markers import with_derivatives
from pymc_copula_pc.numerics.tensors import Tensor

_TERMS = 48
_SERIES_BELOW = 2.0


def remainder(x: Tensor) -> Tensor:
    """R in eˣ E₁(x) = 1 / (x + 1 − R), for x > 0.

    Differences such as (1 + x) eˣ E₁(x) − 1 follow from R without cancellation.
    """
    start = [_TERMS, scipy.special.digamma(_TERMS + 1), 0.0, 0.0]
    _, _, series, fraction = iterate(_step, start, [x, pt.log(x)], _TERMS)
    value = pt.switch(x < _SERIES_BELOW, x + 1 - 1 / series, fraction)
    return with_derivatives(value, [x], _rule)


def _step(
    k: Tensor, psi: Tensor, series: Tensor, fraction: Tensor, x: Tensor, log_x: Tensor
) -> list[Tensor]:
    # From the last term to the first: Σ xᵏ (ψ(k + 1) − log x) / k!, and the continued fraction.
    psi = psi - 1 / k
    series = psi - log_x + series * pt.minimum(x, _SERIES_BELOW) / k
    return [k - 1, psi, series, k * k / (x + 2 * k + 1 - fraction), k <= 1]


def _rule(value: Tensor, x: Tensor) -> list[Tensor]:
    far = pt.maximum(x, 1e5)
    return [pt.switch(x > 1e5, -1 / (far + 3) ** 2, value - (1 - value) ** 2 / x)]
