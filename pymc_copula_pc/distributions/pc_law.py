"""The penalised-complexity prior of one parameter: a law for its distance from the base model."""

from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from pymc_copula_pc.distributions.distance_laws import Law
from pymc_copula_pc.distributions.pc_transform import (
    PCTransform,
    capped_log_slope,
    exact_coordinate,
)
from pymc_copula_pc.distributions.scalar import ScalarPrior
from pymc_copula_pc.families.base import Check
from pymc_copula_pc.families.distance import CorrelationDistance, Distance, distance_of
from pymc_copula_pc.families.domains import Domain
from pymc_copula_pc.families.family import Family
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.numerics.tensors import Tensor, magnitude


@dataclass(frozen=True)
class PCSpec:
    """Makes a `PC` from its rate and, for a correlation, an optional base."""

    law: type[Law]
    family: type[Family]
    n: int

    def __call__(self, rate: Tensor, base: Tensor | None = None) -> "PC":
        distance = distance_of(self.family, self.n) if base is None else CorrelationDistance(base)
        return PC(self, self.law(rate), distance)

    def parts(self, *params: Tensor) -> tuple[Law, Domain]:
        prior = self(*params)
        return prior.law, prior.distance.domain


@dataclass(frozen=True, eq=False)
class PC(ScalarPrior):
    """Each side of the base model that the family has gets an equal share of the mass."""

    spec: PCSpec
    law: Law
    distance: Distance

    @property
    def bounds(self) -> tuple[float, float]:
        return self.distance.domain.bounds

    def checks(self) -> list[Check]:
        return self.law.checks()

    def log_pdf(self, value: Tensor) -> Tensor:
        domain = self.distance.domain
        if (z := exact_coordinate(value)) is not None:
            return self._log_pdf_of_z(z) - capped_log_slope(domain, z)
        inside = domain.contains(value)
        z = domain.coordinate(pt.switch(inside, value, domain.independence))
        return pt.switch(inside, self._log_pdf_of_z(z) - domain.log_slope(z), -np.inf)

    def _log_pdf_of_z(self, z: Tensor) -> Tensor:
        s, log_slope = self.distance(z)
        share = 0.0 if self.distance.domain.one_sided else -np.log(2)
        return share + self.law.log_pdf(magnitude(s)) + log_slope

    def tails(self, value: Tensor) -> Point:
        s, _ = self.distance(self.distance.domain.coordinate(value))
        within = self.law.tails(magnitude(s))
        if self.distance.domain.one_sided:
            return within
        beyond = within.log_sf - np.log(2)
        outer = Point(beyond, pt.log1mexp(beyond))
        return Point.where(s < 0, outer, outer.flip())

    def quantile(self, p: Point) -> Tensor:
        if self.distance.domain.one_sided:
            return self._at(self.law.quantile(p))
        side = pt.sign(p.u - 0.5)
        beyond = pt.switch(pt.eq(side, 0), 0.5, 2 * pt.minimum(p.u, p.complement))
        return self._at(side * self.law.quantile(Point.from_uniform(beyond).flip()))

    def draw(self, stream: Stream) -> Tensor:
        s = self.law.draw(stream)
        if not self.distance.domain.one_sided:
            s = pt.switch(stream.uniform().u < 0.5, -s, s)
        return self._at(s)

    def start(self) -> Tensor:
        # Beside the base model, at which the density may be infinite.
        domain = self.distance.domain
        return domain.value(1 / (10 + self.law.rate))

    def transform(self) -> Transform:
        return PCTransform(self.spec.parts)

    def _at(self, s: Tensor) -> Tensor:
        # Every domain has saturated by a distance of 100.
        return self.distance.domain.value(self.distance.locate(pt.clip(s, -100.0, 100.0)))
