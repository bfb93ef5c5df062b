"""The probability of a rectangle under a bivariate normal or Student law, without cancellation.

The rectangle is cut at the axes, and each part is reflected into the first quadrant. There the
ray (R e⁻ˢ, R eˢ) enters it at one radius and leaves at another, and the mass between the two is
a difference of the radial survival function. That positive integrand is summed over s in
logarithms, by Gauss-Kronrod panels that adapt to it. They run upward from the point nearest the
origin, and the other half is the same with the two variables exchanged.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.numerics.kernels import iterate
from pymc_copula_pc.numerics.tensors import Tensor, as_float

# The lower and the upper end of one side, or a tensor that has them on its first axis.
Ends: TypeAlias = Sequence[Tensor] | Tensor

# An end beyond this stands for infinity.
ENDLESS = np.float64(1e40)
_NOTHING = np.float64(-1e300)
_MAX_PANELS = 5000
# For the 7-point rule. The 15-point sum that is kept is far closer.
_TOLERANCE = 1e-9

# fmt: off
_NODES = (0.0, 0.20778495500789847, 0.4058451513773972, 0.5860872354676911, 0.7415311855993945,
          0.8648644233597691, 0.9491079123427585, 0.9914553711208126)
_KRONROD = (0.20948214108472782, 0.20443294007529889, 0.19035057806478542, 0.1690047266392679,
            0.14065325971552592, 0.10479001032225019, 0.06309209262997856, 0.022935322010529224)
_GAUSS = (0.4179591836734694, 0.0, 0.3818300505051189, 0.0, 0.27970539148927664, 0.0,
          0.1294849661688697, 0.0)
# fmt: on


@dataclass(frozen=True)
class Radial:
    """An elliptical law.

    ``log_size`` maps a positive end to the logarithm of its coordinate, and
    ``log_survival(log q, ν)`` is the log probability that the quadratic form exceeds q.
    """

    log_size: Callable[[Tensor], Tensor]
    log_survival: Callable[[Tensor, Tensor], Tensor]

    def log_rectangle(
        self, ends: Sequence[Tensor], rho: Tensor, nu: Tensor | float, wanted: Tensor
    ) -> tuple[Tensor, Tensor]:
        """log P, and its derivative in log ν for a `log_survival` proportional to ν.

        ``ends`` are x₁, x₂, y₁, y₂. Elements that are not ``wanted`` cost nothing.
        """
        steps = 8 * as_float(wanted)
        _, top, total, by_nu = iterate(self._wing, [0, _NOTHING, 0, 0], [*ends, rho, nu], steps)
        return top + pt.log(total), by_nu / total

    def _wing(
        self, index: Tensor, top: Tensor, total: Tensor, by_nu: Tensor, *args: Tensor
    ) -> list[Tensor]:
        """Add half a quadrant. The sums are in units of exp(top), the largest integrand so far."""
        *ends, rho, nu = args
        swap, quadrant = index > 3.5, pt.switch(index > 3.5, 7 - index, index)
        ends = [pt.switch(swap, ends[i - 2], ends[i]) for i in range(4)]
        flips = quadrant > 1.5, abs(quadrant - 1.5) < 1
        sides = [
            (pt.switch(flip, -high, low), pt.switch(flip, -low, high))
            for flip, low, high in zip(flips, ends[::2], ends[1::2], strict=True)
        ]
        occupied = (sides[0][1] > 0) & (sides[1][1] > 0)
        a1, a2, b1, b2 = self._finite_logs(sides, nu)
        rho = pt.switch(flips[0] ^ flips[1], -rho, rho)
        gap, log_det = 1 - rho, pt.log1p(-rho) + pt.log1p(rho)

        # Starting at the point nearest the origin, no panel can step over a narrow peak.
        log_rho = pt.log(pt.maximum(rho, 1e-300))
        a, b = pt.clip(b1 + log_rho, a1, a2), pt.clip(a1 + log_rho, b1, b2)
        start = (b - a) / 2
        depth = -self.log_survival(a + b + _log_form(start, gap) - log_det, nu)
        step = pt.minimum(pt.sqrt(2 * gap + 4 * start**2), 1.0) / (1 + depth / 8)
        steps = pt.switch(occupied & (start < (b2 - a1) / 2), _MAX_PANELS, 0)
        shape = [a1, a2, b1, b2, gap, log_det, nu]
        _, _, *sums = iterate(self._panel, [start, step, top, total, by_nu], shape, steps)
        return [index + 1, *sums, index > 6.5]

    def _finite_logs(self, sides: list[tuple[Tensor, Tensor]], nu: Tensor) -> list[Tensor]:
        """The logarithms of the ends, with 0 and ∞ moved in to where no mass is lost."""
        logs = [
            pt.switch((end > 0) & (end < ENDLESS), self.log_size(end), 0.0)
            for side in sides
            for end in side
        ]
        far = reduce(pt.maximum, logs, 0.0) + 35 / pt.minimum(nu, 3.0)
        found = []
        for (low, high), log_low, log_high in zip(sides, logs[::2], logs[1::2], strict=True):
            found.append(pt.switch(low > 0, log_low, pt.minimum(log_high, 0.0) - 42))
            found.append(pt.switch(high < ENDLESS, log_high, far))
        return found

    def _panel(self, s: Tensor, step: Tensor, top: Tensor, *rest: Tensor) -> list[Tensor]:
        """Try one panel, which stops at the next corner, and choose the width of the next."""
        total, by_nu, *shape = rest
        a1, a2, b1, b2 = shape[:4]
        last = (b2 - a1) / 2
        stop = pt.minimum(s + pt.maximum(step, 1e-15 * abs(s)), last)
        for corner in ((b1 - a1) / 2, (b2 - a2) / 2):
            stop = pt.switch((corner > s) & (corner < stop), corner, stop)
        half, zero = (stop - s) / 2, pt.zeros_like(s)
        state = [zero - 7, top, zero, zero, zero, zero]
        _, new_top, *sums = iterate(self._node, state, [s + half, half, *shape], 15)
        mass, change, error, noise = (x * half for x in sums)
        shrink = pt.exp(top - new_top)
        total, by_nu = total * shrink, by_nu * shrink
        excess = abs(error) / (_TOLERANCE * (total + mass) + noise + 1e-300)
        good = ~(excess > 1) | (half <= 1e-15 * abs(s))
        return [
            pt.switch(good, stop, s),
            2 * half * pt.clip(0.8 * (excess + 1e-30) ** (-1 / 12), 0.3, 4.0),
            new_top,
            total + pt.switch(good, mass, 0.0),
            by_nu + pt.switch(good, change, 0.0),
            good & ~(stop < last),
        ]

    def _node(self, index: Tensor, top: Tensor, *rest: Tensor) -> list[Tensor]:
        *sums, centre, half, a1, a2, b1, b2, gap, log_det, nu = rest
        node, weight, coarse = (_pick(abs(index), table) for table in (_NODES, _KRONROD, _GAUSS))
        s = centre + half * pt.switch(index < 0, -node, node)
        log_form = _log_form(s, gap)
        inner = self.log_survival(2 * pt.maximum(a1 + s, b1 - s) + log_form - log_det, nu)
        outer = self.log_survival(2 * pt.minimum(a2 + s, b2 - s) + log_form - log_det, nu)
        drop = pt.maximum(inner - outer, 1e-250)
        share = -pt.expm1(-drop)
        log_value = inner + pt.log(share / np.pi) + log_det / 2 - log_form

        ratio = pt.exp(-abs(log_value - top))
        value, shrink = pt.switch(log_value > top, 1.0, ratio), pt.switch(log_value > top, ratio, 1)
        slope = inner + drop * (1 - share) / share
        rounding = -4e-15 * (4 + abs(log_form)) * inner / share
        terms = [weight, weight * slope, weight - coarse, weight * rounding]
        sums = [old * shrink + value * term for old, term in zip(sums, terms, strict=True)]
        return [index + 1, pt.maximum(top, log_value), *sums, index > 6.5]


def edges_of(ends: Sequence[Tensor]) -> list[tuple[Tensor, Tensor, Tensor, Tensor]]:
    """Each edge of a rectangle, a value to condition on there, and the ends of the other side.

    An infinite edge carries no mass, and conditioning on it would swamp the other side's ends.
    """
    x1, x2, y1, y2 = ends
    edges = [(x1, y1, y2), (x2, y1, y2), (y1, x1, x2), (y2, x1, x2)]
    return [(at, pt.switch(abs(at) < 1e30, at, 0.0), low, high) for at, low, high in edges]


def _log_form(s: Tensor, gap: Tensor) -> Tensor:
    """log(2 cosh 2s − 2ρ) from 1 − ρ, without overflow or cancellation."""
    bend = pt.expm1(-2 * abs(s))
    return 2 * abs(s) + pt.log(bend * bend + 2 * gap * (1 + bend))


def _pick(index: Tensor, table: Sequence[float]) -> Tensor:
    value = np.float64(table[0])
    for i, entry in enumerate(table[1:]):
        value = pt.switch(index > i + 0.5, np.float64(entry), value)
    return value
