"""The laws that a PC prior gives to the distance s ≥ 0 from its base model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.distributions.variable import as_parameter
from pymc_copula_pc.families.base import Check
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.numerics.exponential_integral import remainder
from pymc_copula_pc.numerics.roots import find_root
from pymc_copula_pc.numerics.tensors import Tensor

THETA0 = 0.491525


@dataclass(frozen=True, eq=False)
class Exponential:
    """s ~ Exponential(θ)."""

    rate: Tensor

    def checks(self) -> list[Check]:
        return [positive(self.rate, "theta")]

    def log_pdf(self, s: Tensor) -> Tensor:
        return pt.log(self.rate) - self.rate * s

    def tails(self, s: Tensor) -> Point:
        return Point(pt.log1mexp(-self.rate * s), -self.rate * s)

    def quantile(self, p: Point) -> Tensor:
        return -p.log_sf / self.rate

    def draw(self, stream: Stream) -> Tensor:
        return stream.exponential() / self.rate


@dataclass(frozen=True, eq=False)
class Hierarchical:
    """The same with θ integrated out under its intrinsic prior. ``rate`` is θ₀.

    With x = θ₀ s, the density is θ₀ [(1 + x) eˣ E₁(x) − 1] and the CDF is x eˣ E₁(x).
    """

    rate: Tensor

    def checks(self) -> list[Check]:
        return [positive(self.rate, "theta0")]

    def log_pdf(self, s: Tensor) -> Tensor:
        x = self.rate * pt.switch(s > 0, s, 1.0)
        r = remainder(x)
        return pt.switch(s > 0, pt.log(self.rate) + pt.log(r) - pt.log(x + 1 - r), np.inf)

    def tails(self, s: Tensor) -> Point:
        x = self.rate * pt.switch(s > 0, s, 1.0)
        return Point.from_logit(pt.switch(s > 0, pt.log(x) - pt.log1p(-remainder(x)), -np.inf))

    def quantile(self, p: Point) -> Tensor:
        return pt.exp(find_root(_quantile_equation, p.logit, p.logit)) / self.rate

    def draw(self, stream: Stream) -> Tensor:
        return Exponential(self.rate * pt.exp(stream.uniform().logit)).draw(stream)


def _quantile_equation(log_x: Tensor, logit: Tensor) -> tuple[Tensor, Tensor]:
    x = pt.exp(log_x)
    r = remainder(x)
    return log_x - pt.log1p(-r) - logit, r * (x + 1 - r) / (1 - r)


Law = Exponential | Hierarchical


def positive(value: Tensor, name: str) -> Check:
    return Check((value > 0) & (value < np.inf), value, f"{name} must be positive and finite")


def choose_law(theta: Any, theta0: Any, default_theta0: float = THETA0) -> Law:
    """The law that a user's ``theta`` and ``theta0`` ask for."""
    if theta is None:
        return Hierarchical(as_parameter(default_theta0 if theta0 is None else theta0, "theta0"))
    if theta0 is not None:
        raise ValueError(
            "theta0 sets the hyperprior of a rate that is integrated out, so it cannot go with "
            "theta or a tail statement. Leave one out, or pass theta=IntrinsicTheta(..., theta0)."
        )
    return Exponential(as_parameter(theta, "theta"))
