"""The bivariate families that `compare_copulas` weighs by default, and the contract tests check."""

from pymc_copula_pc.distributions.elliptical import GaussianCopula, StudentTCopula
from pymc_copula_pc.distributions.one_parameter import (
    ClaytonCopula,
    FrankCopula,
    GumbelCopula,
    JoeCopula,
)

FAMILIES = (
    GaussianCopula,
    StudentTCopula,
    FrankCopula,
    ClaytonCopula,
    GumbelCopula,
    JoeCopula,
)
