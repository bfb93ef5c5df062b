"""Student's t copula of three or more variables."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.families.base import Check
from pymc_copula_pc.families.elliptical import Elliptical, Given
from pymc_copula_pc.families.gaussian_many import ManyGaussian
from pymc_copula_pc.families.regression import Block, Regression
from pymc_copula_pc.families.rows import Take
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.student import (
    Student,
    log_normaliser,
    log_normalisers,
    mix,
    nu_check,
    point_at,
    stretch,
    uncorrelated_kl,
)
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.numerics import lattice, student_box
from pymc_copula_pc.numerics.logspace import log_cosh
from pymc_copula_pc.numerics.student_scores import angle_at_score
from pymc_copula_pc.numerics.tensors import Tensor

# The lattice rule works with squares of the quantiles, which overflow a little beyond this angle.
_LATTICE_REACH = 300.0


@dataclass(frozen=True, eq=False)
class ManyStudent(Elliptical):
    """The rows of ``gaussian``, each divided by a χ variable with ``nu`` degrees of freedom."""

    name = "Student"
    nu: Tensor
    gaussian: ManyGaussian

    @property
    def n(self) -> int:
        return self.gaussian.n

    def checks(self) -> list[Check]:
        return [nu_check(self.nu), *self.gaussian.checks()]

    def matrix(self) -> Tensor:
        return self.gaussian.matrix()

    def correlate(self, stream: Stream) -> Tensor:
        return self.gaussian.correlate(stream)

    def _coordinates(self, scores: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The quantiles over √ν exp(shift), the shift, and the margins' share of the density."""
        w = angle_at_score(scores, self.nu[..., None])
        shift = pt.maximum(abs(w).max(axis=-1) - student_box.LARGE, 0.0)
        margins = (self.nu + 1) * log_cosh(w).sum(axis=-1)
        return student_box.scaled_sinh(w, shift[..., None]), shift, margins

    def log_density(self, points: Point) -> Tensor:
        x, shift, margins = self._coordinates(points.score)
        log_unit = shift + pt.log1p(self.gaussian.form(x)) / 2
        constant = log_normaliser(self.nu, self.n) + self.gaussian.kl()
        return constant + margins - (self.nu + self.n) * log_unit

    def condition(self, scores: Tensor, known: Tensor, on: Regression) -> tuple[Tensor, Given]:
        x, shift, margins = self._coordinates(scores)
        white, count = on.whiten(x), known.sum(axis=-1)
        log_root = pt.log1p((white * white).sum(axis=-1)) / 2
        counted = np.arange(self.n) < count[..., None]
        constant = (log_normalisers(self.nu, self.n) * counted).sum(axis=-1) - on.log_det() / 2
        centre = on.predict(white) * pt.exp(-log_root)[..., None]
        given = _GivenStudent(self.nu, self.nu + count, shift + log_root, centre)
        return constant + margins - given.freedom * given.log_unit, given

    def draw(self, stream: Stream) -> Point:
        return mix(self.correlate(stream), self.nu, stream)

    def _over_pairs(self, measure: Callable[[Student], Tensor], own: float) -> Tensor:
        return self.gaussian.over_pairs(
            lambda rho, align: measure(Student(align(self.nu), rho)), own
        )

    def kendall_tau(self) -> Tensor:
        return self._over_pairs(Student.kendall_tau, 1.0)

    def spearman_rho(self) -> Tensor:
        return self._over_pairs(Student.spearman_rho, 1.0)

    def tail_dependence(self, first_upper: bool, second_upper: bool) -> Tensor:
        own = float(first_upper == second_upper)
        return self._over_pairs(lambda pair: pair.tail_dependence(first_upper, second_upper), own)

    def kl(self) -> Tensor:
        return self.gaussian.kl() + uncorrelated_kl(self.nu, self.n)


@dataclass(frozen=True, eq=False)
class _GivenStudent(Given):
    """A quantile over √ν is exp(log_unit) (centre + sd sinh w), with w a Student angle.

    The margins have ``nu`` degrees of freedom, and w has ``freedom``: one more for each point.
    """

    nu: Tensor
    freedom: Tensor
    log_unit: Tensor
    centre: Tensor

    def map(self, take: Take) -> Given:
        nu, freedom, log_unit = map(take, (self.nu, self.freedom, self.log_unit))
        return _GivenStudent(nu, freedom, log_unit, take(self.centre, 1))

    def standardise(self, scores: Tensor, block: Block) -> Tensor:
        w = angle_at_score(scores, self.nu[..., None])
        unit = self.log_unit[..., None]
        return student_box.standardise(w, block.pick(self.centre), unit, block.log_sd)

    def scores(self, values: Tensor, block: Block) -> Tensor:
        return self._point(block.pick(self.centre) + values * pt.exp(block.log_sd)).score

    def _point(self, x: Tensor) -> Point:
        return point_at(stretch(pt.arcsinh(x), self.log_unit[..., None]), self.nu[..., None])

    def log_box(self, ends: Tensor, corr: Tensor, k: int) -> Tensor:
        if k == 1:
            return student_box.log_interval(ends[0, ..., 0], ends[1, ..., 0], self.freedom)
        if k == 2:
            x, y = ends[..., 0], ends[..., 1]
            return student_box.log_rectangle(x, y, corr[..., 0, 1], self.freedom)
        return lattice.log_box(*_sines(ends), corr, k, self.freedom)

    def scatter(
        self, ends: Tensor, corr: Tensor, k: int, uniforms: list[Tensor]
    ) -> lattice.Particles:
        return lattice.scatter(*_sines(ends), corr, k, self.freedom, uniforms)

    def complete(self, residual: Tensor, stream: Stream) -> Point:
        log_chi = (stream.log_gamma(self.freedom / 2) + np.log(2)) / 2
        # With no points and a tiny ν, dividing by χ would overflow.
        excess = pt.maximum(-log_chi - student_box.LARGE, 0.0)
        x = self.centre + residual * pt.exp(-log_chi - excess)[..., None]
        return replace(self, log_unit=self.log_unit + excess)._point(x)


def _sines(ends: Tensor) -> tuple[Tensor, Tensor]:
    x = pt.sinh(pt.clip(ends, -_LATTICE_REACH, _LATTICE_REACH))
    return x[0], x[1]
