"""Measures of dependence, as tensors that can be differentiated or stored in a trace."""

from typing import Any

import pytensor.tensor as pt

from pymc_copula_pc.distributions.copula import copula_of
from pymc_copula_pc.distributions.variable import as_parameter
from pymc_copula_pc.families.entries import can_hold
from pymc_copula_pc.numerics.tensors import Tensor


def kendall_tau(copula: Any) -> Tensor:
    """Kendall's τ of a copula's ``.dist()``: a matrix where the pairs of variables differ.

    Examples
    --------
    >>> with pm.Model():
    ...     copula = cp.ClaytonCopula.dist(delta=cp.PCPrior("delta", cp.ClaytonCopula))
    ...     tau = pm.Deterministic("tau", cp.kendall_tau(copula))
    """
    return copula_of(copula).kendall_tau()


def spearman_rho(copula: Any) -> Tensor:
    """Spearman's rank correlation of a copula's ``.dist()``, shaped as `kendall_tau` is."""
    return copula_of(copula).spearman_rho()


def tail_dependence(copula: Any, *, opposite: bool = False) -> Tensor:
    """The lower and upper coefficients of tail dependence, along a new first axis.

    The upper one is the limit of P(V > q | U > q) as q nears 1.

    Parameters
    ----------
    copula : a copula's ``.dist()``
    opposite : bool, default False
        Use the other two corners, where rotations by 90° and 270° have their tails: first U low
        with V high, then U high with V low.

    Examples
    --------
    >>> lower, upper = cp.tail_dependence(cp.GumbelCopula.dist(delta=2.0))
    """
    inner = copula_of(copula)
    corners = [inner.tail_dependence(upper, upper != opposite) for upper in (False, True)]
    return pt.stack(pt.broadcast_arrays(*corners))


def kl_divergence(copula: Any) -> Tensor:
    """The Kullback-Leibler divergence of a copula's ``.dist()`` from independence, in nats.

    It is the mutual information of the variables, whatever their margins.
    """
    return copula_of(copula).kl()


def alpha_divergence(copula: Any, alpha: Any) -> Tensor:
    r"""The α-divergence from independence, :math:`(1 - \int c^\alpha) / (\alpha (1 - \alpha))`.

    It is `kl_divergence` at α = 1, the reverse divergence at α = 0, and infinite where the
    integral diverges, as it does from α = 2 in any family with tail dependence.
    """
    inner, alpha = copula_of(copula), as_parameter(alpha, "alpha")
    at_zero, at_one = pt.eq(alpha, 0), pt.eq(alpha, 1)
    other = pt.switch(at_zero | at_one, 0.5, alpha)
    divergence = -pt.expm1(inner.log_power_integral(other)) / (other * (1 - other))
    if can_hold(at_one):
        divergence = pt.switch(at_one, inner.kl(), divergence)
    if can_hold(at_zero):
        zero = pt.zeros_like(divergence)
        reverse = -pt.grad(inner.log_power_integral(zero).sum(), zero)
        divergence = pt.switch(at_zero, reverse, divergence)
    return divergence
