"""A measure of dependence as a tabulated function of a family's coordinate z."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.data import Array
from pymc_copula_pc.families.domains import Domain
from pymc_copula_pc.numerics.evaluate import Program
from pymc_copula_pc.numerics.logspace import exprel
from pymc_copula_pc.numerics.spline import Spline
from pymc_copula_pc.numerics.tensors import Tensor

_TINY = 1e-100


@dataclass(frozen=True, eq=False)
class Warp:
    """An increasing function w(z) that is 0 at 0 and straight far out, and its inverse.

    On a one-sided domain the table is of log sinh w against log sinh z, which is smooth even
    where w itself has a logarithmic singularity at 0.
    """

    spline: Spline
    one_sided: bool

    @classmethod
    def fit(cls, measure: Callable[[Tensor], Tensor], domain: Domain, reach: float) -> "Warp":
        """Tabulate ``measure(parameter)`` as far as ``reach``."""
        x = pt.dvector()
        value = domain.value(_leave(x, domain.one_sided))
        rounded = _enter(domain.coordinate(value), domain.one_sided)
        program = Program([x], [rounded, _enter(measure(value), domain.one_sided)])

        def sample(nodes: Array) -> tuple[Array, Array]:
            chunks = [program(rows.ravel()) for rows in np.array_split(nodes, 16)]
            at, values = (
                np.concatenate(part).reshape(nodes.shape) for part in zip(*chunks, strict=True)
            )
            if not (np.diff(values.ravel()) > 0).all():
                raise ValueError(
                    "This needs a family whose dependence grows steadily from independence to "
                    "perfect dependence as its parameter crosses its domain."
                )
            return at, values

        return cls(Spline.fit(sample, reach, 0.25, 14, not domain.one_sided), domain.one_sided)

    def __call__(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """w, and log dw/dz."""
        x = _enter(z, self.one_sided)
        w = _leave(self.spline(x), self.one_sided)
        log_slope = pt.log(self.spline.slope(x))
        if self.one_sided:
            log_slope += pt.log(pt.tanh(w)) - pt.log(pt.tanh(pt.maximum(z, _TINY)))
        return w, log_slope

    def inverse(self, w: Tensor) -> Tensor:
        return _leave(self._inverse(_enter(w, self.one_sided)), self.one_sided)

    @cached_property
    def _inverse(self) -> Spline:
        x = pt.dvector()
        program = Program([x], [self.spline(x), self.spline.slope(x)])
        grid = np.linspace(-self.spline.reach, self.spline.reach, 1001)
        heights = program(grid)[0]

        def sample(nodes: Array) -> tuple[Array, Array]:
            root = np.interp(nodes.ravel(), heights, grid)
            for _ in range(5):
                height, slope = program(root)
                root = root - (height - nodes.ravel()) / slope
            return nodes, root.reshape(nodes.shape)

        return Spline.fit(sample, abs(heights).max() + 0.5, 0.125, 14, not self.one_sided)


def _enter(z: Tensor, one_sided: bool) -> Tensor:
    if not one_sided:
        return z
    z = pt.maximum(z, _TINY)
    return z + pt.log(z * exprel(-2 * z))


def _leave(x: Tensor, one_sided: bool) -> Tensor:
    if not one_sided:
        return x
    return pt.switch(x > 20, x + np.log(2), pt.arcsinh(pt.exp(pt.clip(x, -700.0, 20.0))))
