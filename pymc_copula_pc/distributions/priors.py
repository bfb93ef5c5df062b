"""Penalised-complexity priors for the parameter of a copula."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
import scipy

from pymc_copula_pc.distributions.distance_laws import THETA0, choose_law, positive
from pymc_copula_pc.distributions.one_parameter import check_size
from pymc_copula_pc.distributions.pc_law import PCSpec
from pymc_copula_pc.distributions.scalar import PriorDistribution
from pymc_copula_pc.distributions.variable import as_parameter, require
from pymc_copula_pc.families.base import Check
from pymc_copula_pc.families.distance import CorrelationDistance, Distance, distance_of
from pymc_copula_pc.families.family import Family
from pymc_copula_pc.families.frank import Frank
from pymc_copula_pc.families.gaussian import Gaussian
from pymc_copula_pc.numerics.evaluate import evaluate, is_constant
from pymc_copula_pc.numerics.folding import is_data
from pymc_copula_pc.numerics.logspace import log_add
from pymc_copula_pc.numerics.roots import find_root
from pymc_copula_pc.numerics.tensors import Tensor, as_float

_FRANK_THETA0 = 0.549829


class PCCorrelation(PriorDistribution):
    r"""The PC prior for the correlation of a Gaussian copula.

    The distance from the base model, :math:`s = \sqrt{-\log(1 - \rho^2)}` when that is
    independence, is exponential with rate :math:`\theta`, and each side has half the mass.

    Parameters
    ----------
    theta : tensor_like, optional
        The rate: a number, or a variable such as `IntrinsicTheta`. Larger values shrink more.
    u, alpha : float, optional
        In place of ``theta``, the statement :math:`P(|\rho| > u) = \alpha`.
    theta0 : float, default 0.491525
        With neither of those, θ has the intrinsic prior with this median and is integrated out.
    base : tensor_like, default 0
        The correlation to shrink toward.

    Examples
    --------
    >>> with pm.Model():
    ...     default = cp.PCCorrelation("default")
    ...     stated = cp.PCCorrelation("stated", u=0.5, alpha=0.1)
    ...     groups = cp.PCCorrelation("groups", theta=cp.IntrinsicTheta("theta"), shape=4)
    """

    @classmethod
    def dist(
        cls,
        theta: Any = None,
        *,
        u: Any = None,
        alpha: Any = None,
        theta0: Any = None,
        base: Any = 0.0,
        **kwargs: Any,
    ) -> Tensor:
        base = as_parameter(base, "base")
        require([Check(abs(base) < 1, base, "base must be in (-1, 1)")])
        at_zero = is_constant(base) and base.ndim == 0 and evaluate(base) == 0
        bases = [] if at_zero else [base]
        if (u := _tail_limit(theta, u, alpha, "u", "P(|rho| > u) = alpha")) is not None:
            require([Check(u > abs(base), u, "u must be larger than |base|")])
            theta = _rate(CorrelationDistance(*bases), -u, u, alpha)
        law = choose_law(theta, theta0)
        return cls._from_prior(PCSpec(type(law), Gaussian, 2), law.rate, *bases, **kwargs)


class PCPrior(PriorDistribution):
    r"""The PC prior for the ``rho`` or ``delta`` of a copula class.

    The distance from independence, :math:`s = \sqrt{2\,\mathrm{KL}}`, is exponential with rate
    :math:`\theta`. It is the same for every rotation and for any margins.

    Parameters
    ----------
    family : copula class
        Such as `GumbelCopula`. For `StudentTCopula` this is the Gaussian's prior for ρ.
    theta : tensor_like, optional
        The rate: a number, or a variable such as `IntrinsicTheta`. Larger values shrink more.
    tau, alpha : float, optional
        In place of ``theta``, the statement that Kendall's :math:`|\tau|` exceeds ``tau`` with
        probability ``alpha``.
    theta0 : float, optional
        With neither of those, θ has the intrinsic prior with this median and is integrated out.
        The default is 0.549829 for Frank's family and 0.491525 for the others.
    n : int, default 2
        The number of variables that the copula joins.

    Examples
    --------
    >>> with pm.Model():
    ...     delta = cp.PCPrior("delta", cp.GumbelCopula, tau=0.5, alpha=0.1)
    """

    @classmethod
    def dist(
        cls,
        family: Any,
        theta: Any = None,
        *,
        tau: Any = None,
        alpha: Any = None,
        theta0: Any = None,
        n: int = 2,
        **kwargs: Any,
    ) -> Tensor:
        family, n = getattr(family, "prior_family", None) or family_of(family), check_size(n)
        if (tau := _tail_limit(theta, tau, alpha, "tau", "P(|τ| > tau) = alpha")) is not None:
            distance = distance_of(family, n)
            lower = None if distance.domain.one_sided else family.from_tau(-tau)
            theta = _rate(distance, lower, family.from_tau(tau), alpha)
        law = choose_law(theta, theta0, _FRANK_THETA0 if family is Frank else THETA0)
        return cls._from_prior(PCSpec(type(law), family, n), law.rate, **kwargs)


def family_of(copula_class: Any) -> type[Family]:
    """The one-parameter family behind a copula class."""
    family = getattr(copula_class, "family", None)
    if not (isinstance(family, type) and issubclass(family, Family)):
        raise TypeError(
            "family must be a copula class with one parameter, such as cp.GaussianCopula or "
            f"cp.FrankCopula, but got {getattr(copula_class, '__name__', copula_class)!r}."
        )
    return family


def _tail_limit(theta: Any, limit: Any, alpha: Any, name: str, statement: str) -> Tensor | None:
    """The checked limit of a tail statement, if there is one."""
    if limit is None and alpha is None:
        return None
    if theta is not None:
        raise ValueError(f"Give theta, or {name} and alpha, but not both: {statement} sets theta.")
    if limit is None or alpha is None:
        raise ValueError(f"The statement {statement} needs both {name} and alpha.")
    limit, alpha = as_parameter(limit, name), as_parameter(alpha, "alpha")
    for value, label in ((limit, name), (alpha, "alpha")):
        message = f"For {statement} to hold, {label} must be strictly between 0 and 1"
        require([Check((value > 0) & (value < 1), value, message)])
    return limit


def _rate(distance: Distance, lower: Tensor | None, upper: Tensor, alpha: Any) -> Tensor:
    """The θ that leaves probability ``alpha`` outside the limits."""
    domain, alpha = distance.domain, as_float(alpha)
    above = distance(domain.coordinate(upper))[0]
    theta = -pt.log(alpha) / above
    if lower is not None:
        reached = domain.contains(lower)
        message = (
            "This many variables cannot be so negatively dependent, so alpha must be under 0.5"
        )
        require([Check(reached | (alpha < 0.5), alpha, message)])
        below = -distance(domain.coordinate(pt.switch(reached, lower, domain.independence)))[0]
        limits = above, pt.switch(reached, below, as_float(1e100))
        theta = pt.exp(find_root(_tail_equation, pt.log(theta), *limits, alpha))
    return as_float(evaluate(theta)) if is_constant(theta) else theta


def _tail_equation(
    log_theta: Tensor, above: Tensor, below: Tensor, alpha: Tensor
) -> tuple[Tensor, Tensor]:
    a, b = pt.exp(log_theta) * above, pt.exp(log_theta) * below
    log_outside = log_add(-a, -b)
    slope = a * pt.exp(-a - log_outside) + b * pt.exp(-b - log_outside)
    return pt.log(2 * alpha) - log_outside, slope


def null_model_prior(theta: Any) -> Any:
    """The prior probability of independence that goes with a fixed rate θ: 1 / (1 + exp(1/θ²)).

    It weighs the two models by the information that would be lost without the larger one. Pass
    it to `BayesFactor.prob_null`. There is none for a random θ, whose expected loss is infinite.

    Examples
    --------
    >>> round(cp.null_model_prior(1.0), 4)
    0.2689
    """
    rate = as_parameter(theta, "theta")
    if not is_data(rate):
        raise TypeError("null_model_prior needs a fixed theta: for a random one, E[1/θ²] = ∞.")
    require([positive(rate, "theta")])
    probability = scipy.special.expit(-np.square(1 / evaluate(rate)))
    return probability if probability.ndim else float(probability)
