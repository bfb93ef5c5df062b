"""The Gaussian and Student copula classes."""

from typing import Any

from pymc_copula_pc.distributions.copula import CopulaDistribution
from pymc_copula_pc.distributions.one_parameter import check_size, parameter_or_tau
from pymc_copula_pc.families.gaussian import Gaussian
from pymc_copula_pc.numerics.tensors import Tensor


class GaussianCopula(CopulaDistribution):
    """The copula of a multivariate normal distribution."""

    family = Gaussian

    @classmethod
    def dist(cls, rho: Any = None, *, tau: Any = None, n: int = 2, **kwargs: Any) -> Tensor:
        copula = Gaussian.at(parameter_or_tau(Gaussian, rho, tau), check_size(n))
        return cls._from_copula(copula, **kwargs)
