"""Student's t copula of two variables.

Quantiles travel as the hyperbolic angles of `numerics.student`, because they overflow.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.families.base import Check
from pymc_copula_pc.families.gaussian import Gaussian
from pymc_copula_pc.families.pair import Pair
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Interval, Point
from pymc_copula_pc.numerics import student
from pymc_copula_pc.numerics.logspace import log_cosh
from pymc_copula_pc.numerics.markers import held
from pymc_copula_pc.numerics.stirling import log_peak_slope
from pymc_copula_pc.numerics.student_box import (
    LARGE,
    given_angle,
    log_interval,
    log_rectangle,
    scaled_sinh,
    standardise,
)
from pymc_copula_pc.numerics.student_scores import angle_at_score
from pymc_copula_pc.numerics.tensors import Tensor, as_float, magnitude


@dataclass(frozen=True, eq=False)
class Student(Pair):
    """The copula of a bivariate t with ``nu`` degrees of freedom and correlation ``rho``."""

    name = "Student"
    nu: Tensor
    rho: Tensor

    def checks(self) -> list[Check]:
        inside = Gaussian.domain.contains(self.rho)
        requirement = f"rho must be in {Gaussian.domain} for the Student copula"
        return [nu_check(self.nu), Check(inside, self.rho, requirement)]

    def _angles(self, *points: Point) -> list[Tensor]:
        return [angle_at_score(point.score, self.nu) for point in points]

    def log_pdf(self, u: Point, v: Point) -> Tensor:
        return self._log_pdf(u, v, lambda x: x)

    def mean_log_density(self, points: Point, mean: Callable[[Tensor], Tensor]) -> Tensor:
        return self._log_pdf(points.column(0), points.column(1), mean)

    def _log_pdf(self, u: Point, v: Point, mean: Callable[[Tensor], Tensor]) -> Tensor:
        nu, rho, w = self.nu, self.rho, self._angles(u, v)
        shift = held(pt.maximum(pt.maximum(abs(w[0]), abs(w[1])) - LARGE, 0.0))
        x, y = (scaled_sinh(each, shift) for each in w)
        free = (nu + 1) * mean(log_cosh(w[0]) + log_cosh(w[1])) - (nu + 2) * mean(shift)
        # In the squares along and across the diagonal, which do not cancel as ρ nears ±1.
        form = (x + y) ** 2 * (0.5 / (1 + rho)) + (x - y) ** 2 * (0.5 / (1 - rho))
        free += log_normaliser(nu, 2)
        return free - (nu / 2 + 1) * mean(pt.log1p(form)) + Gaussian(rho).kl()

    def conditional(self, v: Point, given: Point) -> Point:
        w = self._angles(v, given)
        return point_at(given_angle(w[0], w[1], self.rho), self.nu + 1)

    def conditional_interval(self, b: Interval, given: Point) -> Interval:
        w = self._angles(b.lower, b.upper, given)
        low, high = (given_angle(w[i], w[2], self.rho) for i in range(2))
        nu = self.nu + 1
        return Interval(point_at(low, nu), point_at(high, nu), log_interval(low, high, nu))

    def inverse_conditional(self, w: Point, given: Point) -> Point:
        x = angle_at_score(given.score, self.nu)
        noise = angle_at_score(w.score, self.nu + 1)
        # sinh y = cosh x (ρ tanh x + √(1 − ρ²) sinh noise), with the large factors kept apart.
        log_sd = -Gaussian(self.rho).kl()
        inner = standardise(noise, -self.rho * pt.tanh(x) / pt.exp(log_sd), as_float(0), -log_sd)
        return point_at(stretch(inner, log_cosh(x)), self.nu)

    def log_box(self, a: Interval, b: Interval) -> Tensor:
        w = self._angles(a.lower, a.upper, b.lower, b.upper)
        return log_rectangle(w[:2], w[2:], self.rho, self.nu)

    def draw(self, stream: Stream) -> Point:
        return mix(Gaussian(self.rho).draw(stream).score, self.nu, stream)

    def kendall_tau(self) -> Tensor:
        return Gaussian(self.rho).kendall_tau() + 0 * self.nu

    def tail_dependence(self, first_upper: bool, second_upper: bool) -> Tensor:
        rho = self.rho if first_upper == second_upper else -self.rho
        angle = -pt.arcsinh(pt.sqrt((1 - rho) / (1 + rho)))
        return 2 * point_at(angle, self.nu + 1).u

    def kl(self) -> Tensor:
        return Gaussian(self.rho).kl() + uncorrelated_kl(self.nu, 2)


def nu_check(nu: Tensor) -> Check:
    requirement = "nu must be in (0, inf) for the Student copula, whose limit is GaussianCopula"
    return Check((nu > 0) & (nu < np.inf), nu, requirement)


def point_at(angle: Tensor, nu: Tensor) -> Point:
    """Student's distribution function at an angle."""
    return Point(*student.log_tails_at_angle(angle, nu))


def stretch(angle: Tensor, log_factor: Tensor) -> Tensor:
    """The angle of sinh(angle) exp(log_factor)."""
    growth = magnitude(angle) + log_factor
    excess = pt.maximum(growth - 3 * LARGE, 0.0)
    inner = pt.arcsinh(scaled_sinh(angle, excess - log_factor))
    return inner + pt.sign(angle) * excess


def mix(scores: Tensor, nu: Tensor, stream: Stream) -> Point:
    """Student rows from normal ones, each divided by its own χ variable."""
    log_chi = (stream.log_gamma(nu / 2) + np.log(2)) / 2
    return point_at(stretch(pt.arcsinh(scores), -log_chi[..., None]), nu[..., None])


def log_normaliser(nu: Tensor, n: int) -> Tensor:
    """The log density of n uncorrelated variables at their medians."""
    if n == 2:
        return student.log_constant(nu + 1) - student.log_constant(nu)
    return log_normalisers(nu, n).sum(axis=-1)


def log_normalisers(nu: Tensor, n: int) -> Tensor:
    """What each of n variables in turn adds to `log_normaliser`."""
    constants = student.log_constant(nu[..., None] + np.arange(n))
    return constants - constants[..., :1]


def uncorrelated_kl(nu: Tensor, n: int) -> Tensor:
    """The divergence from independence of n uncorrelated variables, which share a scale."""

    def mean_log_form(k: int) -> Tensor:
        """(ν + k) / 2 times E log(1 + Q) for k variables, which is ψ((ν + k)/2) − ψ(ν/2)."""
        rise = pt.log1p(k / nu) + log_peak_slope(nu / 2) - log_peak_slope((nu + k) / 2)
        return (nu + k) / 2 * rise

    return log_normaliser(nu, n) - mean_log_form(n) + n * mean_log_form(1)
