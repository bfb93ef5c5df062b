"""Bayesian copula modelling in PyMC, with penalised-complexity priors."""

from pymc_copula_pc.data import pseudo_observations
from pymc_copula_pc.distributions.elliptical import GaussianCopula, StudentTCopula
from pymc_copula_pc.distributions.joint import Joint
from pymc_copula_pc.distributions.matrix_prior import PCCorrelationMatrix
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
from pymc_copula_pc.distributions.pair_priors import pc_pair_copulas
from pymc_copula_pc.distributions.priors import PCCorrelation, PCPrior, null_model_prior
from pymc_copula_pc.distributions.reference_priors import (
    ArcsineCorrelation,
    IntrinsicTheta,
    JeffreysCorrelation,
)
from pymc_copula_pc.distributions.registry import FAMILIES
from pymc_copula_pc.distributions.sample_derived import SampleDerivedCopula
from pymc_copula_pc.distributions.vine import JunctionTreeCopula, VineCopula
from pymc_copula_pc.families.domains import Bounded, Positive, Unbounded
from pymc_copula_pc.families.family import Family
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.inference.comparison import compare_copulas
from pymc_copula_pc.inference.evidence import bayes_factor, log_evidence
from pymc_copula_pc.inference.exact import ExactPosterior, exact_posterior, independence_test
from pymc_copula_pc.inference.prediction import exceedance, predict, return_period
from pymc_copula_pc.inference.results import BayesFactor, Evidence
from pymc_copula_pc.plots.choices import plot_families, plot_structure
from pymc_copula_pc.plots.contours import plot_copula
from pymc_copula_pc.plots.predictive import plot_predictive
from pymc_copula_pc.plots.priors import plot_posterior, plot_prior, plot_sensitivity
from pymc_copula_pc.plots.return_periods import plot_return_periods
from pymc_copula_pc.structure.information import information_content
from pymc_copula_pc.structure.junction_tree import JunctionTree
from pymc_copula_pc.structure.learn import LearntJunctionTree, learn_junction_tree
from pymc_copula_pc.structure.vine import VineStructure

__all__ = [
    "FAMILIES",
    "ArcsineCorrelation",
    "BayesFactor",
    "Bounded",
    "ClaytonCopula",
    "Evidence",
    "ExactPosterior",
    "Family",
    "FamilyCopula",
    "FrankCopula",
    "GaussianCopula",
    "GumbelCopula",
    "IndependenceCopula",
    "IntrinsicTheta",
    "JeffreysCorrelation",
    "JoeCopula",
    "Joint",
    "JunctionTree",
    "JunctionTreeCopula",
    "LearntJunctionTree",
    "PCCorrelation",
    "PCCorrelationMatrix",
    "PCPrior",
    "Point",
    "Positive",
    "SampleDerivedCopula",
    "StudentTCopula",
    "Unbounded",
    "VineCopula",
    "VineStructure",
    "alpha_divergence",
    "bayes_factor",
    "compare_copulas",
    "exact_posterior",
    "exceedance",
    "independence_test",
    "information_content",
    "kendall_tau",
    "kl_divergence",
    "learn_junction_tree",
    "log_evidence",
    "null_model_prior",
    "pc_pair_copulas",
    "plot_copula",
    "plot_families",
    "plot_posterior",
    "plot_predictive",
    "plot_prior",
    "plot_return_periods",
    "plot_sensitivity",
    "plot_structure",
    "predict",
    "pseudo_observations",
    "return_period",
    "spearman_rho",
    "tail_dependence",
]
