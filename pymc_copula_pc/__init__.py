"""Bayesian copula modelling in PyMC, with penalised-complexity priors."""

from pymc_copula_pc.data import pseudo_observations
from pymc_copula_pc.distributions.elliptical import GaussianCopula
from pymc_copula_pc.distributions.one_parameter import (
    ClaytonCopula,
    FamilyCopula,
    FrankCopula,
    GumbelCopula,
    IndependenceCopula,
    JoeCopula,
)
from pymc_copula_pc.distributions.priors import PCCorrelation, PCPrior, null_model_prior
from pymc_copula_pc.distributions.reference_priors import (
    ArcsineCorrelation,
    IntrinsicTheta,
    JeffreysCorrelation,
)
