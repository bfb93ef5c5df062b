"""The integral of likelihood times prior over one parameter, for many data sets at once.

The likelihood is costly and smooth, so it is replaced with polynomials where the posterior is,
from a few dozen evaluations. The prior may have spikes and jumps, so the product of the two is
then integrated on cells that respect the prior's own panels.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev, legendre

from pymc_copula_pc.data import Array
from pymc_copula_pc.inference.prior_table import FLOOR, PriorTable
from pymc_copula_pc.numerics.panels import FRACTIONS, TERMS, Panels, join, spread

# Takes data set numbers and values of z, in pairs.
LogLikelihood = Callable[[Any, Array], Array]

# The posterior is left out where it is this far below its peak, in logs.
_DEPTH = 28.0
_FIRST_LOOK = (-8, -4, -2.2, -1.3, -0.7, -0.3, 0, 0.3, 0.7, 1.3, 2.2, 4, 8)
_FINE = np.linspace(0, 1, 49)
_ON_FINE = chebyshev.chebvander(2 * _FINE - 1, TERMS - 1).T
_CELLS = np.linspace(0, 1, 9)
_NODES, _WEIGHTS = legendre.leggauss(12)
_MAX_ROUNDS = 60
_SLIVER = 2.0**-20


class UnboundedError(ArithmeticError):
    """The posterior of data set ``args[0]`` runs off the end of the parameter's range."""


@dataclass(frozen=True)
class Cells:
    """Posterior densities of z, at Gauss-Legendre nodes, in order of data set and then of z."""

    owner: Any
    low: Array
    high: Array
    density: Array
    log_integral: Array

    @property
    def nodes(self) -> Array:
        return spread(self.low, self.high, (1 + _NODES) / 2)

    def masses(self, values: Array | float = 1.0) -> Array:
        return (self.density * values) @ _WEIGHTS * (self.high - self.low) / 2

    def expect(self, values: Array) -> Array:
        """The posterior mean, for each data set, of a function given at the nodes."""
        return np.bincount(self.owner, self.masses(values))

    def polynomials(self) -> Array:
        """Legendre coefficients of the density on each cell, a column a cell."""
        return np.linalg.solve(legendre.legvander(_NODES, len(_NODES) - 1), self.density.T)

    def quantile(self, owner: Any, p: Array) -> Array:
        """The z below which data set ``owner`` has probability ``p``."""
        mass = self.masses()
        ends = np.cumsum(mass)
        first = np.searchsorted(self.owner, owner)
        last = np.searchsorted(self.owner, owner, side="right") - 1
        target = p + (ends - mass)[first]
        cell = np.clip(np.searchsorted(ends, target), first, last)
        half = (self.high - self.low)[cell] / 2
        remaining = (target - (ends - mass)[cell]) / half
        polynomials = self.polynomials()
        density, area = polynomials[:, cell], legendre.legint(polynomials, lbnd=-1)[:, cell]

        x = np.zeros(np.shape(cell))
        for halving in range(1, 8):
            x -= np.sign(legendre.legval(x, area, tensor=False) - remaining) / 2**halving
        for _ in range(3):
            excess = legendre.legval(x, area, tensor=False) - remaining
            slope = np.maximum(legendre.legval(x, density, tensor=False), 1e-300)
            x = np.clip(x - np.clip(excess, -slope / 64, slope / 64) / slope, -1, 1)
        return self.low[cell] + half * (1 + x)


def integrate(
    log_likelihood: LogLikelihood,
    count: int,
    prior: PriorTable,
    side: int = 0,
    tolerance: float = 2e-7,
    first_look: Sequence[float] = _FIRST_LOOK,
) -> Cells:
    """Integrate over all z, or over those whose sign is ``side``, for ``count`` data sets.

    The search for the posterior starts from the ends of the range and from ``first_look``.
    """
    start, stop = prior.panels.low[0], prior.panels.high[-1]
    start, stop = max(start, 0) if side > 0 else start, min(stop, 0) if side < 0 else stop
    grid = np.array([start, *(z for z in first_look if start + 1e-9 < z < stop - 1e-9), stop])
    owner, likelihood, low, high = _interpolate(log_likelihood, count, prior, grid, tolerance)

    cuts = spread(low, high, _CELLS)
    panel = np.repeat(np.arange(len(low)), len(_CELLS) - 1)
    low, high = cuts[:, :-1].ravel(), cuts[:, 1:].ravel()
    # Cut each of those where it meets the prior's panels.
    first = np.searchsorted(prior.panels.high, low, side="right")
    pieces = np.maximum(np.searchsorted(prior.panels.low, high) - first, 0)
    cell = np.repeat(np.arange(len(low)), pieces)
    prior_panels = prior.panels.take(
        np.arange(len(cell)) + (first + pieces - np.cumsum(pieces))[cell]
    )
    low, high = np.maximum(low[cell], prior_panels.low), np.minimum(high[cell], prior_panels.high)
    owner = owner[panel[cell]]

    nodes = spread(low, high, (1 + _NODES) / 2)
    log_density = likelihood.take(panel[cell]).at(nodes) + prior_panels.at(nodes)
    for end, inward, mass in zip((start, stop), (1, -1), prior.beyond, strict=True):
        # The prior's mass past the end of the range goes into a sliver there.
        last = np.flatnonzero((low if inward > 0 else high) == end)
        if len(last) and 0 < mass < np.inf and end * inward < 0:
            ends = np.full(len(last), end)
            level = log_likelihood(owner[last], ends) + np.log(mass / _SLIVER)
            sliver = np.sort([ends, ends - inward * _SLIVER], axis=0)
            owner, (low, high) = np.append(owner, owner[last]), np.hstack([[low, high], sliver])
            log_density = np.vstack([log_density, np.tile(level[:, None], len(_NODES))])
            order = np.lexsort((low, owner))
            owner, low, high, log_density = (x[order] for x in (owner, low, high, log_density))
    peak = np.maximum.reduceat(log_density.max(axis=1), np.searchsorted(owner, np.arange(count)))
    density = np.exp(log_density - peak[owner, None])
    integral = np.bincount(owner, density @ _WEIGHTS * (high - low) / 2)
    return Cells(owner, low, high, density / integral[owner, None], peak + np.log(integral))


def _interpolate(
    log_likelihood: LogLikelihood,
    count: int,
    prior: PriorTable,
    grid: Array,
    tolerance: float,
) -> tuple[Any, Panels, Array, Array]:
    """Panels of the log likelihood: their data sets, polynomials, and the parts that matter."""
    best = np.full(count, -np.inf)
    # Beyond this a sample is perfectly dependent, up to rounding.
    brink = min(prior.chart.domain.limit, 30.0) - 1

    def look(owner: Any, z: Array) -> tuple[Array, Array, Array]:
        values = log_likelihood(np.repeat(owner, z.shape[1]), z.ravel()).reshape(z.shape)
        if np.isnan(values).any():
            where = prior.chart.value(z[np.isnan(values)][0])
            raise ArithmeticError(f"The likelihood is NaN where the parameter is {where:.6g}.")
        values = np.maximum(values, FLOOR)
        posterior = values + prior.level(z)
        np.maximum.at(best, owner, posterior.max(axis=1))
        if (far := (abs(z) > brink) & (posterior > best[owner, None] - _DEPTH / 2)).any():
            # Intervals in place of points leave the likelihood level out there.
            owners = np.broadcast_to(owner[:, None], z.shape)[far]
            growth = values[far] - log_likelihood(owners, z[far] - np.sign(z[far]))
            if (lost := (growth > 0.01) | (prior.sides is None)).any():
                raise UnboundedError(owners[lost][0])
        # A peak between two nodes rises above them by no more than a few times their fall.
        rise = np.diff(posterior, axis=1)
        summit = (rise[:, :-1] >= 0) & (rise[:, 1:] <= 0)
        posterior[:, 1:-1] += np.where(summit, 3 * np.maximum(rise[:, :-1], -rise[:, 1:]), 0)
        return values, *_hull(z, posterior >= best[owner, None] - _DEPTH)

    owner = np.arange(count)
    _, low, high = look(owner, np.tile(grid, (count, 1)))

    found = []
    for _ in range(_MAX_ROUNDS):
        values, start_at, stop_at = look(owner, z := spread(low, high, FRACTIONS))
        panels = Panels.through(low, high, values)
        error, width = panels.error(), high - low
        fine = spread(low, high, _FINE)
        posterior = panels.coefficients @ _ON_FINE + prior.level(fine)
        peak = posterior.max(axis=1)
        floor = np.maximum(best[owner], peak - 10 * error) - _DEPTH - 10 * error
        low, high = _hull(fine, posterior >= floor[:, None])
        low, high = np.maximum(low, start_at), np.minimum(high, stop_at)

        # Two bounds on what one float's step in the parameter does to the likelihood.
        overall = prior.chart.resolution(low, high) * np.ptp(values, axis=1) / width
        local = prior.chart.resolution(z[:, :-1], z[:, 1:]) * abs(np.diff(values) / np.diff(z))
        noise = 1e-14 * abs(values).max(axis=1) + 10 * np.minimum(overall, local.max(axis=1))
        slack = np.exp(np.clip(best[owner] - peak, 0, 10) / 2)
        done = (error < tolerance * slack + noise) & (high - low > width / 6)
        found.append((owner[done], panels.take(done), low[done], high[done]))

        again = ~done & (high > low)
        if not again.any():
            break
        owner, low, high = owner[again], low[again], high[again]
        split = high - low > 0.7 * width[again]
        middle = (low + high) / 2
        owner = np.concatenate([owner, owner[split]])
        low = np.concatenate([low, middle[split]])
        high = np.concatenate([np.where(split, middle, high), high[split]])
    else:
        raise ArithmeticError("The likelihood is too rough to integrate.")

    owners, parts, lows, highs = zip(*found, strict=True)
    owner, low, high = map(np.concatenate, (owners, lows, highs))
    order = np.lexsort((low, owner))
    return owner[order], join(list(parts)).take(order), low[order], high[order]


def _hull(z: Array, keep: Any) -> tuple[Array, Array]:
    """For each row, the span of the kept points and their neighbours. It is empty if none is."""
    rows, last = np.arange(len(z)), z.shape[1] - 1
    low = z[rows, np.maximum(keep.argmax(axis=1) - 1, 0)]
    high = z[rows, np.minimum(last + 1 - keep[:, ::-1].argmax(axis=1), last)]
    return low, np.where(keep.any(axis=1), high, low)
