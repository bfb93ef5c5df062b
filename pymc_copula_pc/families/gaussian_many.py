"""The Gaussian copula of three or more variables, from a matrix, its factor or one correlation."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.families.base import Check
from pymc_copula_pc.families.elliptical import Elliptical, Given
from pymc_copula_pc.families.gaussian import Gaussian
from pymc_copula_pc.families.regression import Block, Regression
from pymc_copula_pc.families.rows import Take
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.numerics import lattice, normal_box
from pymc_copula_pc.numerics.logspace import log1pmx
from pymc_copula_pc.numerics.matrices import apply, diagonal, outer
from pymc_copula_pc.numerics.tensors import Tensor

# How far a diagonal may be from 1, or a matrix from symmetry: float32 input passes.
TOLERANCE = 1e-6

Mean = Callable[[Tensor], Tensor]
# A function of a pair's correlation, and of how to align other parameters with that.
Measure = Callable[[Tensor, Callable[[Tensor], Tensor]], Tensor]


@dataclass(frozen=True, eq=False)
class ManyGaussian(Elliptical):
    """What does not depend on how the correlation matrix R is given."""

    name = "Gaussian"
    size: int

    @property
    def n(self) -> int:
        return self.size

    @abstractmethod
    def form(self, x: Tensor) -> Tensor:
        """xᵀ R⁻¹ x."""

    @abstractmethod
    def over_pairs(self, measure: Measure, own: float) -> Tensor:
        """A measure of each pair: one value, or a matrix with ``own`` on its diagonal."""

    def log_density(self, points: Point) -> Tensor:
        z = points.score
        return self.kl() - (self.form(z) - (z * z).sum(axis=-1)) / 2

    def draw(self, stream: Stream) -> Point:
        return Point.from_score(self.correlate(stream))

    def condition(self, scores: Tensor, known: Tensor, on: Regression) -> tuple[Tensor, Given]:
        white = on.whiten(scores)
        excess = (white * white - scores * scores).sum(axis=-1)
        return -(on.log_det() + excess) / 2, _GivenNormal(on.predict(white))

    def kendall_tau(self) -> Tensor:
        return self.over_pairs(lambda rho, _: Gaussian(rho).kendall_tau(), 1.0)

    def spearman_rho(self) -> Tensor:
        return self.over_pairs(lambda rho, _: Gaussian(rho).spearman_rho(), 1.0)

    def tail_dependence(self, first_upper: bool, second_upper: bool) -> Tensor:
        return self.over_pairs(lambda rho, _: 0 * rho, float(first_upper == second_upper))

    def log_power_integral(self, alpha: Tensor) -> Tensor:
        weight, identity = alpha[..., None, None], np.eye(self.n)
        blend = weight * identity + (1 - weight) * self.matrix()
        exists = (diagonal(pt.linalg.cholesky(blend)) > 0).all(axis=-1)
        chol = pt.linalg.cholesky(pt.switch(exists[..., None, None], blend, identity))
        value = (alpha - 1) * self.kl() - pt.log(diagonal(chol)).sum(axis=-1)
        return pt.switch(exists, value, np.inf)


@dataclass(frozen=True, eq=False)
class EqualGaussian(ManyGaussian):
    """Every pair has the correlation ``rho``. Complete rows need no matrix."""

    rho: Tensor

    def checks(self) -> list[Check]:
        return [Gaussian.range_check(self.rho, self.n)]

    def matrix(self) -> Tensor:
        return pt.switch(np.eye(self.n, dtype=bool), 1.0, self.rho[..., None, None])

    def _squares(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Along the diagonal of the cube, and across it."""
        centre = x.sum(axis=-1) / self.n
        return self.n * centre**2, ((x - centre[..., None]) ** 2).sum(axis=-1)

    def _form(self, along: Tensor, across: Tensor) -> Tensor:
        return along / (1 + (self.n - 1) * self.rho) + across / (1 - self.rho)

    def form(self, x: Tensor) -> Tensor:
        return self._form(*self._squares(x))

    def mean_log_density(self, points: Point, mean: Mean) -> Tensor:
        along, across = map(mean, self._squares(points.score))
        return self.kl() - (self._form(along, across) - (along + across)) / 2

    def correlate(self, stream: Stream) -> Tensor:
        noise, rho = stream.normal(self.n), self.rho[..., None]
        centre = noise.sum(axis=-1, keepdims=True) / self.n
        return pt.sqrt(1 + (self.n - 1) * rho) * centre + pt.sqrt(1 - rho) * (noise - centre)

    def over_pairs(self, measure: Measure, own: float) -> Tensor:
        return measure(self.rho, lambda x: x)

    def kl(self) -> Tensor:
        # The first-order terms of the two logarithms cancel.
        others = self.n - 1
        return -(others * log1pmx(-self.rho) + log1pmx(others * self.rho)) / 2


@dataclass(frozen=True, eq=False)
class FactorGaussian(ManyGaussian):
    """R = L Lᵀ, where ``given`` is the lower triangular L."""

    core_ndim = {"given": 2}  # noqa: RUF012
    given: Tensor

    def chol(self) -> Tensor:
        return self.given

    def matrix(self) -> Tensor:
        return self.given @ self.given.mT

    def checks(self) -> list[Check]:
        identity = np.eye(self.n, dtype=bool)
        holds = pt.switch(
            identity, self.given > 0, np.tri(self.n, dtype=bool) | pt.eq(self.given, 0)
        )
        return [Check(holds, self.given, "chol must be lower triangular with a positive diagonal")]

    def _whitener(self) -> Tensor:
        return pt.linalg.solve_triangular(self.chol(), np.eye(self.n), lower=True)

    def form(self, x: Tensor) -> Tensor:
        return (apply(self._whitener(), x) ** 2).sum(axis=-1)

    def mean_log_density(self, points: Point, mean: Mean) -> Tensor:
        z, whitener = points.score, self._whitener()
        if all(mean(z).broadcastable[:-1]):
            flat = z.reshape((-1, self.n))
            scatter = pt.dot(flat.T, flat) / flat.shape[0]
        else:
            scatter = mean(outer(z))
        excess = (whitener.mT @ whitener - np.eye(self.n)) * scatter
        return self.kl() - excess.sum(axis=(-2, -1)) / 2

    def correlate(self, stream: Stream) -> Tensor:
        return apply(self.chol(), stream.normal(self.n))

    def over_pairs(self, measure: Measure, own: float) -> Tensor:
        is_own = np.eye(self.n, dtype=bool)
        values = measure(pt.switch(is_own, 0.0, self.matrix()), lambda x: x[..., None, None])
        return pt.switch(is_own, own, values)

    def kl(self) -> Tensor:
        return -pt.log(diagonal(self.chol())).sum(axis=-1)


@dataclass(frozen=True, eq=False)
class MatrixGaussian(FactorGaussian):
    """``given`` is R itself."""

    def chol(self) -> Tensor:
        return pt.linalg.cholesky(self.given)

    def matrix(self) -> Tensor:
        return self.given

    def checks(self) -> list[Check]:
        return correlation_checks(self.given, "corr")


def correlation_checks(matrix: Tensor, name: str) -> list[Check]:
    """What a correlation matrix satisfies."""
    is_own = pt.eye(matrix.shape[-1], dtype="bool")
    unit = ~is_own | (abs(matrix - 1) <= TOLERANCE)
    pivots = diagonal(pt.linalg.cholesky(matrix))
    return [
        Check(unit, matrix, f"{name} must have 1 on its diagonal"),
        Check(abs(matrix - matrix.mT) <= TOLERANCE, matrix, f"{name} must be symmetric"),
        Check(pivots > 0, pivots, f"{name} must be positive definite"),
    ]


@dataclass(frozen=True, eq=False)
class _GivenNormal(Given):
    mean: Tensor

    def map(self, take: Take) -> Given:
        return _GivenNormal(take(self.mean, 1))

    def standardise(self, scores: Tensor, block: Block) -> Tensor:
        return (scores - block.pick(self.mean)) * pt.exp(-block.log_sd)

    def scores(self, values: Tensor, block: Block) -> Tensor:
        return block.pick(self.mean) + values * pt.exp(block.log_sd)

    def log_box(self, ends: Tensor, corr: Tensor, k: int) -> Tensor:
        if k > 2:
            return lattice.log_box(ends[0], ends[1], corr, k)
        apart = normal_box.log_interval(ends[0], ends[1]).sum(axis=-1)
        if k == 1:
            return apart
        return normal_box.log_rectangle(ends[..., 0], ends[..., 1], corr[..., 0, 1], apart)

    def scatter(
        self, ends: Tensor, corr: Tensor, k: int, uniforms: list[Tensor]
    ) -> lattice.Particles:
        return lattice.scatter(ends[0], ends[1], corr, k, None, uniforms)

    def complete(self, residual: Tensor, stream: Stream) -> Point:
        return Point.from_score(self.mean + residual)
