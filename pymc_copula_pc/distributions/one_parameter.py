"""The copula classes that have one parameter, or none."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.distributions.copula import CopulaDistribution
from pymc_copula_pc.distributions.variable import as_parameter, require
from pymc_copula_pc.families.base import Check
from pymc_copula_pc.families.clayton import Clayton
from pymc_copula_pc.families.family import Family
from pymc_copula_pc.families.frank import Frank
from pymc_copula_pc.families.gumbel import Gumbel
from pymc_copula_pc.families.independence import Independence, IndependentPair
from pymc_copula_pc.families.joe import Joe
from pymc_copula_pc.families.rotation import rotate
from pymc_copula_pc.numerics.tensors import Tensor


def check_size(n: Any) -> int:
    """The number of variables, which must be a whole number of at least 2."""
    if not isinstance(n, Integral) or n < 2:
        raise ValueError(f"n is the number of variables, a whole number from 2, but got {n!r}.")
    return int(n)


def parameter_or_tau(family: type[Family], value: Any, tau: Any, negated: bool = False) -> Tensor:
    """The family's parameter, from itself or from τ. ``negated`` is for a quarter turn."""
    symbol = family.symbol()
    if (value is None) == (tau is None):
        lowest = "[0" if family.domain.one_sided else "(-1"
        raise ValueError(
            f"Give exactly one of {symbol}, in {family.domain}, and tau, in {lowest}, 1)."
        )
    if tau is None:
        return as_parameter(value, symbol)
    tau = as_parameter(tau, "tau")
    unrotated = -tau if negated else tau
    holds, span, hint = abs(tau) < 1, "(-1, 1)", ""
    if family.domain.one_sided:
        holds, span = holds & (unrotated >= 0), "(-1, 0]" if negated else "[0, 1)"
        hint = " (rotation=90 or 270 gives negative dependence)"
    require([Check(holds, tau, f"tau must be in {span} for this {family.name} copula{hint}")])
    return pt.switch(holds, family.from_tau(pt.switch(holds, unrotated, 0.5)), np.nan)


class IndependenceCopula(CopulaDistribution):
    """Independent uniform variables: the base model of every PC prior and Bayes factor.

    Parameters
    ----------
    n : int, default 2
        The number of variables.

    Examples
    --------
    >>> with pm.Model():
    ...     u = cp.IndependenceCopula("u", observed=[[0.2, 0.7], [0.6, 0.4]])
    """

    @classmethod
    def dist(cls, n: int = 2, **kwargs: Any) -> Tensor:
        copula = IndependentPair() if check_size(n) == 2 else Independence(n)
        return cls._from_copula(copula, **kwargs)


class FamilyCopula(CopulaDistribution):
    """The PyMC class of a one-parameter `Family`. A subclass only sets ``family``.

    Parameters
    ----------
    delta : tensor_like, optional
        The family's usual parameter. It broadcasts against the rows.
    tau : tensor_like, optional
        Kendall's τ of the rotated copula, in place of ``delta``.
    n : int, default 2
        The number of variables.
    rotation : {0, 90, 180, 270}, default 0
        At 90° the density is c(1 − u, v), at 180° c(1 − u, 1 − v), and at 270° c(u, 1 − v).
    """

    family: ClassVar[type[Family]]

    @classmethod
    def dist(
        cls, delta: Any = None, *, tau: Any = None, n: int = 2, rotation: int = 0, **kwargs: Any
    ) -> Tensor:
        value = parameter_or_tau(cls.family, delta, tau, negated=rotation in (90, 270))
        return cls._from_copula(rotate(cls.family.at(value, check_size(n)), rotation), **kwargs)


class FrankCopula(FamilyCopula):
    r"""Frank's copula: either sign of dependence, and none in the tails.

    .. math::

        C(u, v) = -\frac{1}{\delta} \log\left(
            1 + \frac{(e^{-\delta u} - 1)(e^{-\delta v} - 1)}{e^{-\delta} - 1}\right)

    ``delta`` is any real number, and at least 0 with more than two variables. Independence is
    at 0. It cannot model extremes that occur together. See `FamilyCopula` for the parameters.

    Examples
    --------
    >>> with pm.Model():
    ...     delta = cp.PCPrior("delta", cp.FrankCopula)
    ...     u = cp.FrankCopula("u", delta=delta, observed=[[0.2, 0.3], [0.6, 0.8]])
    """

    family = Frank


class ClaytonCopula(FamilyCopula):
    r"""Clayton's copula: small values occur together.

    .. math::

        C(u, v) = (u^{-\delta} + v^{-\delta} - 1)^{-1/\delta}

    ``delta`` is at least 0, which is independence. The lower tail dependence is
    :math:`2^{-1/\delta}`. Negative dependence takes a rotation. See `FamilyCopula` for the
    parameters.

    Examples
    --------
    >>> survival = cp.ClaytonCopula.dist(tau=0.5, rotation=180)
    """

    family = Clayton


class GumbelCopula(FamilyCopula):
    r"""Gumbel's copula: large values occur together. It is the logistic extreme-value model.

    .. math::

        C(u, v) = \exp\left(-\left[(-\log u)^\delta + (-\log v)^\delta\right]^{1/\delta}\right)

    ``delta`` is at least 1, which is independence. The upper tail dependence is
    :math:`2 - 2^{1/\delta}`. Negative dependence takes a rotation. See `FamilyCopula` for the
    parameters.

    Examples
    --------
    >>> with pm.Model():
    ...     delta = cp.PCPrior("delta", cp.GumbelCopula, tau=0.5, alpha=0.1)
    ...     u = cp.GumbelCopula("u", delta=delta, observed=[[0.2, 0.3], [0.6, 0.8]])
    """

    family = Gumbel


class JoeCopula(FamilyCopula):
    r"""Joe's copula: as Gumbel's, but with still less dependence among small values.

    .. math::

        C(u, v) = 1 - \left[(1-u)^\delta + (1-v)^\delta - (1-u)^\delta (1-v)^\delta
            \right]^{1/\delta}

    ``delta`` is at least 1, which is independence. The upper tail dependence is
    :math:`2 - 2^{1/\delta}`. Negative dependence takes a rotation. See `FamilyCopula` for the
    parameters.

    Examples
    --------
    >>> opposed = cp.JoeCopula.dist(delta=2.0, rotation=90)
    """

    family = Joe
