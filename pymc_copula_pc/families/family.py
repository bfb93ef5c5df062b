"""Families of bivariate copulas with one parameter."""

from dataclasses import dataclass, fields
from functools import cache
from typing import ClassVar

import pytensor.tensor as pt

from pymc_copula_pc.families.base import Check, Copula
from pymc_copula_pc.families.domains import Domain
from pymc_copula_pc.families.pair import Pair
from pymc_copula_pc.families.warp import Warp
from pymc_copula_pc.numerics.tensors import Tensor


@dataclass(frozen=True, eq=False)
class Family(Pair):
    """A `Pair` whose one field is its parameter, with dependence that rises along ``domain``."""

    domain: ClassVar[Domain]

    @classmethod
    def symbol(cls) -> str:
        """The name of the parameter."""
        return fields(cls)[0].name

    @classmethod
    def at(cls, value: Tensor, n: int = 2) -> Copula:
        """The member with this parameter, of n variables."""
        cls.domain_for(n)
        return cls(value) if n == 2 else cls._extend(value, n)  # type: ignore[call-arg]

    @classmethod
    def domain_for(cls, n: int) -> Domain:
        """The parameter's range with n variables. Override it together with `_extend`."""
        if n != 2:
            raise ValueError(f"The {cls.name} copula has 2 variables, not n={n}.")
        return cls.domain

    @classmethod
    def _extend(cls, value: Tensor, n: int) -> Copula:
        raise NotImplementedError

    @classmethod
    def from_tau(cls, tau: Tensor) -> Tensor:
        """The parameter that gives this Kendall's τ."""
        return cls.domain.value(_tau_warp(cls).inverse(pt.arctanh(tau)))

    @classmethod
    def has_own(cls, method: str) -> bool:
        """Whether the family overrides a generic method of `Pair` with a precise one."""
        return getattr(cls, method) is not getattr(Pair, method)

    def checks(self) -> list[Check]:
        return [self.range_check(getattr(self, self.symbol()), 2)]

    @classmethod
    def range_check(cls, value: Tensor, n: int) -> Check:
        domain = cls.domain_for(n)
        size = "" if n == 2 else f" of {n} variables"
        requirement = f"{cls.symbol()} must be in {domain} for the {cls.name} copula{size}"
        return Check(domain.contains(value), value, requirement)


@cache
def _tau_warp(family: type[Family]) -> Warp:
    # Further out, 1 − τ has too few digits, and atanh τ is straight.
    reach = 14.0 if family.has_own("kendall_tau") else 5.0
    return Warp.fit(lambda value: pt.arctanh(family.at(value).kendall_tau()), family.domain, reach)
