"""A parameter's distance from its base model, s = √(2 KL), signed by the side that it is on."""

from dataclasses import dataclass
from functools import cache

import pytensor.tensor as pt

from pymc_copula_pc.families.domains import Bounded, Domain
from pymc_copula_pc.families.family import Family
from pymc_copula_pc.families.gaussian import Gaussian
from pymc_copula_pc.families.warp import Warp
from pymc_copula_pc.numerics.logspace import exprel, log1pmx_ratio, log_cosh
from pymc_copula_pc.numerics.roots import find_root
from pymc_copula_pc.numerics.tensors import Tensor, magnitude, polynomial


@dataclass(frozen=True, eq=False)
class CorrelationDistance:
    """Of a Gaussian copula from the one with correlation ``base``, at z = atanh ρ − atanh base."""

    base: Tensor | None = None

    @property
    def domain(self) -> Domain:
        return Gaussian.domain if self.base is None else Bounded(independence=self.base)

    def __call__(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """s, and log ds/dz."""
        # 2 KL / z² and KL′ / z, which are smooth through 0 although s is a square root.
        small = abs(z) < 1e-3
        near, far = pt.switch(small, z, 0.0) ** 2, pt.switch(small, 1.0, z)
        square = pt.switch(small, polynomial(near, [1, -1 / 6, 2 / 45]), 2 * log_cosh(far) / far**2)
        pull = pt.switch(small, polynomial(near, [1, -1 / 3, 2 / 15]), pt.tanh(far) / far)
        if self.base is not None:
            # The KL gains log(1 + x) − x / (1 + x).
            x = self.base * pt.tanh(z)
            square += 2 * (self.base * pull) ** 2 * (1 / (1 + x) + log1pmx_ratio(x))
            pull *= 1 + (self.base**2 - x**2) / (1 + x) ** 2
        return z * pt.sqrt(square), pt.log(pull) - pt.log(square) / 2

    def locate(self, s: Tensor) -> Tensor:
        """The z at a distance."""
        size = magnitude(s)
        size = size**2 / 2 + pt.log1p(size * pt.sqrt(exprel(-(size**2))))
        z = pt.switch(s < 0, -size, size)
        return z if self.base is None else find_root(_distance_equation, z, s, self.base)


def _distance_equation(z: Tensor, s: Tensor, base: Tensor) -> tuple[Tensor, Tensor]:
    value, log_slope = CorrelationDistance(base)(z)
    return value - s, pt.exp(log_slope)


@dataclass(frozen=True, eq=False)
class FamilyDistance:
    """Of any one-parameter family from independence.

    Its KL is tabulated once, as the z of the Gaussian copula that has the same KL. That is
    nearly a straight line, and gives every family the same small graph.
    """

    domain: Domain
    warp: Warp

    def __call__(self, z: Tensor) -> tuple[Tensor, Tensor]:
        w, inner = self.warp(z)
        s, outer = CorrelationDistance()(w)
        return s, inner + outer

    def locate(self, s: Tensor) -> Tensor:
        return self.warp.inverse(CorrelationDistance().locate(s))


Distance = CorrelationDistance | FamilyDistance


@cache
def distance_of(family: type[Family], n: int) -> Distance:
    """The distance of a family's members of n variables from independence."""
    if family is Gaussian and n == 2:
        return CorrelationDistance()
    domain = family.domain_for(n)

    def gaussian_z(value: Tensor) -> Tensor:
        size = CorrelationDistance().locate(pt.sqrt(2 * family.at(value, n).kl()))
        return pt.switch(value < domain.independence, -size, size)

    precise = family.has_own("kl") if n == 2 else family is Gaussian
    reach = min(29.0 if precise else 7.0, domain.limit - 5)
    return FamilyDistance(domain, Warp.fit(gaussian_z, domain, reach))
