"""The hyperprior for a PC prior's rate, and the two classical priors for a correlation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions import transforms
from pymc.distributions.distribution import Continuous
from pymc.logprob.transforms import Transform
from pytensor.tensor.random.op import RandomVariable

from pymc_copula_pc.distributions.distance_laws import THETA0, positive
from pymc_copula_pc.distributions.scalar import PriorDistribution, ScalarPrior
from pymc_copula_pc.distributions.variable import as_parameter
from pymc_copula_pc.families.base import Check
from pymc_copula_pc.families.gaussian import Gaussian
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.numerics.tensors import Tensor, as_float


@dataclass(frozen=True, eq=False)
class _LogLogistic(ScalarPrior):
    median: Tensor
    bounds = (0.0, np.inf)

    def checks(self) -> list[Check]:
        return [positive(self.median, "theta0")]

    def log_pdf(self, value: Tensor) -> Tensor:
        return pt.switch(value < 0, -np.inf, pt.log(self.median) - 2 * pt.log(value + self.median))

    def tails(self, value: Tensor) -> Point:
        return Point.from_logit(pt.log(value / self.median))

    def quantile(self, p: Point) -> Tensor:
        return self.median * p.u / p.complement

    def transform(self) -> Transform:
        return transforms.log


class IntrinsicTheta(PriorDistribution):
    r"""The intrinsic hyperprior for the rate of a PC prior: :math:`\theta_0/(\theta+\theta_0)^2`.

    It is log-logistic and has no mean. Use it to share one rate among several parameters. For a
    single parameter leave ``theta`` out, which integrates it out exactly and samples better.

    Parameters
    ----------
    theta0 : tensor_like, default 0.491525
        The median.

    Examples
    --------
    >>> with pm.Model():
    ...     theta = cp.IntrinsicTheta("theta")
    ...     rho = cp.PCCorrelation("rho", theta=theta, shape=3)
    """

    @classmethod
    def dist(cls, theta0: Any = THETA0, **kwargs: Any) -> Tensor:
        return cls._from_prior(_LogLogistic, as_parameter(theta0, "theta0"), **kwargs)


def _log_correlation_prior(value: Tensor, power: float, log_factor: Any) -> Tensor:
    """log(factor / (1 − ρ²)^power) inside (−1, 1)."""
    inside = Gaussian.domain.contains(value)
    log_density = log_factor + 2 * power * Gaussian(pt.switch(inside, value, 0.0)).kl()
    return pt.switch(inside, log_density, -np.inf)


class _Arcsine(ScalarPrior):
    bounds = (-1.0, 1.0)

    def log_pdf(self, value: Tensor) -> Tensor:
        return _log_correlation_prior(value, 0.5, -np.log(np.pi))

    def tails(self, value: Tensor) -> Point:
        return Point(pt.log(pt.arccos(-value) / np.pi), pt.log(pt.arccos(value) / np.pi))

    def quantile(self, p: Point) -> Tensor:
        return Gaussian.domain.value(pt.arcsinh(pt.tan(np.pi * (p.u - 0.5))))

    def transform(self) -> Transform:
        return transforms.Interval(as_float(-1), as_float(1))


class ArcsineCorrelation(PriorDistribution):
    r"""Jeffreys's proper prior for a correlation: :math:`1 / (\pi \sqrt{1 - \rho^2})`.

    Under it Kendall's τ of a Gaussian copula is uniform.

    Examples
    --------
    >>> with pm.Model():
    ...     rho = cp.ArcsineCorrelation("rho")
    """

    @classmethod
    def dist(cls, **kwargs: Any) -> Tensor:
        return cls._from_prior(_Arcsine, **kwargs)


class JeffreysRV(RandomVariable):
    name = "jeffreys_correlation"
    signature = "->()"
    dtype = "float64"
    _print_name = ("JeffreysCorrelation", "\\operatorname{JeffreysCorrelation}")

    @classmethod
    def rng_fn(cls, rng: Any, size: Any) -> None:
        raise NotImplementedError(
            "JeffreysCorrelation is improper, so it has no draws, prior predictive or SMC. "
            "ArcsineCorrelation is its proper counterpart."
        )


class JeffreysCorrelation(Continuous):
    r"""The Jeffreys prior for a correlation: :math:`\sqrt{1 + \rho^2} / (1 - \rho^2)`.

    It is improper, so it gives a posterior but no draws and no evidence.

    Examples
    --------
    >>> with pm.Model():
    ...     rho = cp.JeffreysCorrelation("rho")
    """

    rv_op = JeffreysRV()

    @classmethod
    def dist(cls, **kwargs: Any) -> Tensor:
        return super().dist([], **kwargs)

    def support_point(rv: Tensor, *size: Any) -> Tensor:
        return pt.zeros_like(rv)

    def logp(value: Tensor) -> Tensor:
        value = as_float(value)
        return _log_correlation_prior(value, 1.0, pt.log1p(value**2) / 2)


@transforms._default_transform.register(JeffreysRV)
def _jeffreys_transform(op: JeffreysRV, rv: Tensor) -> Transform:
    return transforms.Interval(as_float(-1), as_float(1))
