"""Bayesian copula modelling in PyMC, with penalised-complexity priors."""

from pymc_copula_pc.data import pseudo_observations
from pymc_copula_pc.distributions.elliptical import GaussianCopula
from pymc_copula_pc.distributions.measures import (
    alpha_divergence,
    kendall_tau,
    kl_divergence,
    spearman_rho,
    tail_dependence,
)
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
from pymc_copula_pc.inference.evidence import bayes_factor, log_evidence
from pymc_copula_pc.inference.exact import ExactPosterior, exact_posterior, independence_test
from pymc_copula_pc.inference.results import BayesFactor, Evidence
