"""A measure of dependence as a tabulated function of a family's coordinate z."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.data import Array
from pymc_copula_pc.families.domains import Domain
from pymc_copula_pc.numerics.evaluate import Program, evaluate
from pymc_copula_pc.numerics.logspace import exprel
from pymc_copula_pc.numerics.spline import Spline
from pymc_copula_pc.numerics.tensors import Tensor, as_float

_TINY = 1e-100


@dataclass(frozen=True, eq=False)
class Warp:
    """An increasing function w(z) that is 0 at 0 and straight far out, and its inverse.

    On a one-sided domain w may have a logarithmic singularity at 0. The table is then ``in_logs``:
    of log sinh w against log sinh z, which is smooth.
    """

    spline: Spline
    in_logs: bool
    from_zero: bool

    @classmethod
    def fit(cls, measure: Callable[[Tensor], Tensor], domain: Domain, reach: float) -> "Warp":
        """Tabulate ``measure(parameter)`` as far as ``reach``."""
        x = pt.dvector()
        near_zero = domain.value(as_float([1e-8, 1e-7]))
        slopes = evaluate(measure(near_zero) / domain.coordinate(near_zero))
        from_zero = domain.one_sided and bool(abs(slopes[1] - slopes[0]) < 1e-6 * slopes[0])
        in_logs = domain.one_sided and not from_zero
        value = domain.value(_leave(x, in_logs))
        rounded = _enter(domain.coordinate(value), in_logs)
        program = Program([x], [rounded, _enter(measure(value), in_logs)])

        def sample(nodes: Array) -> tuple[Array, Array]:
            chunks = [program(rows.ravel()) for rows in np.array_split(nodes, min(len(nodes), 16))]
            at, values = (
                np.concatenate(part).reshape(nodes.shape) for part in zip(*chunks, strict=True)
            )
            if not (np.diff(values.ravel()) > 0).all():
                raise ValueError(
                    "This needs a family whose dependence grows steadily from independence to "
                    "perfect dependence as its parameter crosses its domain."
                )
            return at, values

        return cls(Spline.fit(sample, reach, 0.25, 14, not in_logs, from_zero), in_logs, from_zero)

    def __call__(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """w, and log dw/dz."""
        x = pt.maximum(z, _TINY) if self.from_zero else _enter(z, self.in_logs)
        w = _leave(self.spline(x), self.in_logs)
        log_slope = pt.log(self.spline.slope(x))
        if self.in_logs:
            log_slope += pt.log(pt.tanh(w)) - pt.log(pt.tanh(pt.maximum(z, _TINY)))
        return w, log_slope

    def inverse(self, w: Tensor) -> Tensor:
        return _leave(self._inverse(_enter(w, self.in_logs)), self.in_logs)

    @cached_property
    def _inverse(self) -> Spline:
        x = pt.dvector()
        program = Program([x], [self.spline(x), self.spline.slope(x)])
        grid = np.linspace(0 if self.from_zero else -self.spline.reach, self.spline.reach, 1001)
        heights = program(grid)[0]

        def sample(nodes: Array) -> tuple[Array, Array]:
            root = np.interp(nodes.ravel(), heights, grid)
            for _ in range(5):
                height, slope = program(root)
                root = root - (height - nodes.ravel()) / slope
            return nodes, root.reshape(nodes.shape)

        reach = abs(heights).max() + 0.5
        return Spline.fit(sample, reach, 0.125, 14, not self.in_logs, self.from_zero)


def _enter(z: Tensor, in_logs: bool) -> Tensor:
    if not in_logs:
        return z
    z = pt.maximum(z, _TINY)
    return z + pt.log(z * exprel(-2 * z))


def _leave(x: Tensor, in_logs: bool) -> Tensor:
    if not in_logs:
        return x
    return pt.switch(x > 20, x + np.log(2), pt.arcsinh(pt.exp(pt.clip(x, -700.0, 20.0))))
