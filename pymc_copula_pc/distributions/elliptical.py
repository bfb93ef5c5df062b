"""The Gaussian and Student copula classes."""

from typing import Any

from pymc_copula_pc.distributions.copula import CopulaDistribution
from pymc_copula_pc.distributions.one_parameter import check_size, parameter_or_tau
from pymc_copula_pc.distributions.variable import as_parameter
from pymc_copula_pc.families.gaussian import Gaussian
from pymc_copula_pc.families.rotation import rotate
from pymc_copula_pc.families.student import Student
from pymc_copula_pc.numerics.tensors import Tensor


class GaussianCopula(CopulaDistribution):
    """The copula of a multivariate normal distribution."""

    family = Gaussian

    @classmethod
    def dist(
        cls, rho: Any = None, *, tau: Any = None, n: int = 2, rotation: int = 0, **kwargs: Any
    ) -> Tensor:
        rho = parameter_or_tau(Gaussian, rho, tau, negated=rotation in (90, 270))
        return cls._from_copula(rotate(Gaussian.at(rho, check_size(n)), rotation), **kwargs)


class StudentTCopula(CopulaDistribution):
    """The copula of a multivariate t distribution."""

    prior_family = Gaussian

    @classmethod
    def dist(
        cls, nu: Any, rho: Any = None, *, tau: Any = None, rotation: int = 0, **kwargs: Any
    ) -> Tensor:
        rho = parameter_or_tau(Gaussian, rho, tau, negated=rotation in (90, 270))
        return cls._from_copula(rotate(Student(as_parameter(nu, "nu"), rho), rotation), **kwargs)
