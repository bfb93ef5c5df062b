"""The law of t = −Σ log(1 − pᵢ²) when each pᵢ has density ∝ (1 − p²)^(bᵢ − 1) on (−1, 1).

With partial correlations for the pᵢ, t is −log det R. The smallest b must be 1. The density g of
t, unnormalised, has the Laplace transform Π B(bᵢ + λ, ½), written here in u = λ + 1.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pytensor.tensor as pt
import scipy

from pymc_copula_pc.numerics.tensors import Tensor

# The most variates that one round of rejection sampling draws.
_ROUND = 2_000_000
# Once t is this far above the number of terms, a lone slowest term takes all that is added.
_SETTLED = 200.0


@dataclass(frozen=True)
class DeterminantLaw:
    """``shapes`` are the bᵢ."""

    shapes: tuple[float, ...]

    @cached_property
    def _groups(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct values of b − 1, and their counts."""
        return np.unique(np.array(self.shapes) - 1, return_counts=True)

    def _mean(self, u: Any) -> Any:
        """The mean of t under the law tilted by exp(−λt)."""
        x = np.asarray(u)[..., None] + self._groups[0]
        near = scipy.special.digamma(x + 0.5) - scipy.special.digamma(x)
        return np.where(x < 1e4, near, (0.5 + 0.125 / x) / x) @ self._groups[1]

    def _saddle(self, t: np.ndarray) -> np.ndarray:
        """The u at which that mean is t."""
        low, high = 0.25 / t, 2 * len(self.shapes) / t
        for _ in range(20):
            middle = np.sqrt(low) * np.sqrt(high)
            above = self._mean(middle) > t
            low, high = np.where(above, middle, low), np.where(above, high, middle)
        return low

    def _invert(self, t: np.ndarray) -> np.ndarray:
        """log g(t) + t, by the trapezoidal rule on a hyperbola through the saddle point."""
        saddle, step = self._saddle(t), 0.05
        curvature = (self._mean(0.999 * saddle) - self._mean(1.001 * saddle)) / (0.002 * saddle)
        width, y = curvature[:, None] ** -0.5, (np.arange(120) + 0.5) * step
        u = saddle[:, None] + width * (1j * np.sinh(y) - (np.cosh(y) - 1) / 2)
        terms = u * t[:, None] + np.log(width * (np.cosh(y) + 0.5j * np.sinh(y)) * step / np.pi)
        for offset, count in zip(*self._groups, strict=True):
            terms += count * _log_beta_half(u + offset)
        top = terms.real.max(axis=1)
        return top + np.log(np.exp(terms - top[:, None]).real.sum(axis=1))

    def _ends(self, s: Any, xp: Any) -> Any:
        """The powers of t that g(t) eᵗ follows at 0 and at ∞."""
        first, last = len(self.shapes) / 2 - 1, self._groups[1][0] - 1
        return 2 * first * xp.log(s) + (last - first) * xp.log1p((s / self._scale) ** 2)

    @cached_property
    def _scale(self) -> float:
        return float(np.sqrt(self._mean(1.0) + 6))

    @cached_property
    def _series(self) -> np.ndarray:
        """The rest is a cosine series in 2 arctan(s / scale)."""
        count = 128 + 5 * len(self._groups[0]) + int(self._groups[1][0])
        s = self._scale * np.tan(np.pi / 2 * (np.arange(count) + 0.5) / count)
        series = scipy.fft.dct(self._invert(s * s) - self._ends(s, np)) / count
        series[0] /= 2
        return series

    def log_scaled_density(self, s: Tensor) -> Tensor:
        """log g(t) + t at t = s²."""
        angle = 2 * pt.arctan(s / self._scale)
        waves = self._series * pt.cos(angle[..., None] * np.arange(len(self._series), dtype=float))
        return self._ends(s, pt) + waves.sum(axis=-1)

    def split(self, t: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Exact draws of the terms −log(1 − pᵢ²) given their sum, for a vector of sums.

        All but the two slowest terms are drawn from the tilted law, and those two share what is
        left by the arc-sine law. Rejection corrects for both.
        """
        size = len(self.shapes)
        if size == 1:
            return t[:, None]
        order = np.argsort(self.shapes, kind="stable")
        offsets = np.array(self.shapes)[order] - 1
        excess = np.maximum(t - _SETTLED - size, 0.0) if offsets[1] else np.zeros_like(t)
        t = np.where(excess > 0, _SETTLED + size, t)
        saddle = self._saddle(t)
        terms = np.empty((len(t), size))
        waiting = np.arange(len(t))
        while len(waiting):
            rows = waiting[: max(_ROUND // size, 1)]
            rows = np.repeat(rows, max(20_000 // (size * len(rows)), 1))
            proposal, accepted = _propose(t[rows], saddle[rows], offsets, rng)
            terms[rows[accepted, None], order] = proposal[accepted]
            waiting = np.setdiff1d(waiting, rows[accepted])
        terms[:, order[0]] += excess
        return terms


def _propose(
    t: np.ndarray, u: np.ndarray, offsets: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    shapes = offsets[2:] + u[:, None]
    log_gamma = np.log(rng.standard_gamma(shapes + 1))
    log_gamma -= rng.standard_exponential(shapes.shape) / shapes
    others = np.logaddexp(0, np.log(rng.standard_normal(shapes.shape) ** 2 / 2) - log_gamma)
    left = np.maximum(t - others.sum(axis=1), 0.0)
    angle = rng.uniform(0, np.pi / 2, len(t))
    pair = left[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]) ** 2
    log_weight = (
        -np.log(scipy.special.exprel(-pair)).sum(axis=1) / 2 - offsets[1] * pair[:, 1] - u * left
    )
    # The weight is at most (1 + x/k)^power exp(−u x), where x is what was left.
    k, power = (1.0, 0.5) if offsets[1] else (2.0, 1.0)
    peak = np.maximum(power / u - k, 0.0)
    log_bound = power * np.log1p(peak / k) - u * peak
    accepted = (left > 0) & (rng.standard_exponential(len(t)) > log_bound - log_weight)
    return np.column_stack([pair, others]), accepted


def _log_beta_half(x: np.ndarray) -> np.ndarray:
    """log B(x, ½) for complex x. The two log gammas cancel when x is large."""
    r = 1 / x
    series = r * np.polyval([31 / 18432, -17 / 14336, 1 / 640, -1 / 192, 1 / 8], r * r)
    direct = scipy.special.loggamma(x) - scipy.special.loggamma(x + 0.5)
    return np.where(abs(x) > 20, series - np.log(x) / 2, direct) + np.log(np.pi) / 2
