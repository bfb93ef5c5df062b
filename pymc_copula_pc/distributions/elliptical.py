"""The Gaussian and Student copula classes."""

from typing import Any, cast

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.distributions.copula import CopulaDistribution
from pymc_copula_pc.distributions.correlation_input import read_matrix
from pymc_copula_pc.distributions.one_parameter import check_size, parameter_or_tau
from pymc_copula_pc.distributions.variable import as_parameter
from pymc_copula_pc.families.base import Copula
from pymc_copula_pc.families.gaussian import Gaussian
from pymc_copula_pc.families.gaussian_many import ManyGaussian
from pymc_copula_pc.families.rotation import rotate
from pymc_copula_pc.families.student import Student
from pymc_copula_pc.families.student_many import ManyStudent
from pymc_copula_pc.numerics.tensors import Tensor


class GaussianCopula(CopulaDistribution):
    r"""The copula of a multivariate normal distribution.

    .. math::

        c(u) = \det(R)^{-1/2} \exp\left(-\tfrac12 z^\top (R^{-1} - I) z\right),
        \qquad z_j = \Phi^{-1}(u_j)

    It cannot model extremes that occur together: for that see `StudentTCopula`. Give exactly one
    of ``rho``, ``tau``, ``corr`` and ``chol``. Leading axes broadcast against the rows.

    Parameters
    ----------
    rho : tensor_like, optional
        The correlation of every pair, between −1 / (n − 1) and 1.
    tau : tensor_like, optional
        Kendall's τ of the rotated copula, in place of ``rho``.
    corr : tensor_like, optional
        A correlation matrix, such as `PCCorrelationMatrix` or ``pm.LKJCorr``.
    chol : tensor_like, optional
        Its lower Cholesky factor. A variable may be the factor of a covariance, as from
        ``pm.LKJCholeskyCov``, whose scales then play no part.
    n : int, optional
        The number of variables: by default 2, or the size of the matrix.
    rotation : {0, 90, 180, 270}, default 0
        For two variables, a quarter turn changes the sign of ``rho``.

    Examples
    --------
    >>> with pm.Model():
    ...     corr = cp.PCCorrelationMatrix("corr", n=3)
    ...     u = cp.GaussianCopula("u", corr=corr, observed=[[0.2, 0.3, 0.1], [0.6, 0.8, 0.7]])
    """

    family = Gaussian

    @classmethod
    def dist(
        cls,
        rho: Any = None,
        *,
        tau: Any = None,
        corr: Any = None,
        chol: Any = None,
        n: int | None = None,
        rotation: int = 0,
        **kwargs: Any,
    ) -> Tensor:
        copula = _gaussian(rho, tau, corr, chol, n, rotation)
        return cls._from_copula(rotate(copula, rotation), **kwargs)


class StudentTCopula(CopulaDistribution):
    r"""The copula of a multivariate t distribution: extremes occur together in every corner.

    .. math::

        c(u) = \frac{t_{\nu, R}(x)}{\prod_j t_\nu(x_j)}, \qquad x_j = T_\nu^{-1}(u_j)

    It becomes `GaussianCopula` as ν grows. At finite ν the variables are dependent even when
    they are uncorrelated. It cannot make one tail stronger than the opposite one.

    Parameters
    ----------
    nu : tensor_like
        The degrees of freedom: any positive number, or a variable.
    rho, tau, corr, chol, n, rotation
        As for `GaussianCopula`.

    Examples
    --------
    >>> with pm.Model():
    ...     nu = 2 + pm.Gamma("excess", alpha=2, beta=0.1)
    ...     rho = cp.PCPrior("rho", cp.StudentTCopula)
    ...     u = cp.StudentTCopula("u", nu=nu, rho=rho, observed=[[0.2, 0.3], [0.6, 0.8]])
    """

    # The PC prior's base model is ρ = 0 in the Gaussian limit.
    prior_family = Gaussian

    @classmethod
    def dist(
        cls,
        nu: Any,
        rho: Any = None,
        *,
        tau: Any = None,
        corr: Any = None,
        chol: Any = None,
        n: int | None = None,
        rotation: int = 0,
        **kwargs: Any,
    ) -> Tensor:
        nu, base = as_parameter(nu, "nu"), _gaussian(rho, tau, corr, chol, n, rotation)
        copula: Copula
        if isinstance(base, ManyGaussian):
            copula = ManyStudent(nu, base)
        else:
            copula = Student(nu, cast(Gaussian, base).rho)
        return cls._from_copula(rotate(copula, rotation), **kwargs)


def _gaussian(rho: Any, tau: Any, corr: Any, chol: Any, n: int | None, rotation: int) -> Copula:
    n = None if n is None else check_size(n)
    if sum(value is not None for value in (rho, tau, corr, chol)) != 1:
        raise ValueError(
            f"Give exactly one of rho, in {Gaussian.domain_for(n or 2)}, tau, in (-1, 1), corr, a "
            "correlation matrix, and chol, its Cholesky factor."
        )
    if corr is None and chol is None:
        value = parameter_or_tau(Gaussian, rho, tau, negated=rotation in (90, 270))
        return Gaussian.at(value, n or 2)
    copula = read_matrix(corr, "corr", n) if chol is None else read_matrix(chol, "chol", n)
    if copula.n > 2:
        return copula
    valid = pt.all([check.holds.all() for check in copula.checks()])
    return Gaussian(pt.switch(valid, copula.matrix()[..., 1, 0], np.nan))
