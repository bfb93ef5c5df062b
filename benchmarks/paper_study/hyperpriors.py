"""The Jeffreys hyperprior for θ in the marginal model of one row, from section 3.1."""

import numpy as np
import pymc as pm
from scipy.special import roots_legendre

import pymc_copula_pc as cp

# Beyond this distance a row lies so near a diagonal that it reveals the distance.
_FAR = 8.0
_STEP = 0.25


def fisher_information(thetas: np.ndarray) -> np.ndarray:
    """The information on θ in one row of a Gaussian copula whose ρ has the PC prior.

    The sum and difference of the two normal scores are independent, with variances in proportion
    to 1 + ρ and 1 − ρ. The integral runs over the logarithms of their sizes, since for small θ
    most rows lie closer to a diagonal than a float could show.
    """
    nodes, weights = roots_legendre(300)
    s, weights = _FAR * (1 + nodes) / 2, _FAR * weights / 2
    log_wide = np.log1p(np.sqrt(-np.expm1(-(s**2))))
    log_sizes = np.arange(-50, 3, _STEP)

    def masses(log_variance: np.ndarray) -> np.ndarray:
        z = np.exp(log_sizes - log_variance[:, None] / 2)
        return _STEP * np.sqrt(2 / np.pi) * z * np.exp(-(z**2) / 2)

    wide, narrow = masses(log_wide), masses(-(s**2) - log_wide)

    def mix(weight: np.ndarray) -> np.ndarray:
        positive = (wide.T * weight) @ narrow
        return (positive + positive.T) / 2

    def at(theta: float) -> float:
        prior = weights * theta * np.exp(-theta * s)
        mass, slope = mix(prior), mix(prior * (1 / theta - s))
        near = np.sum(slope[mass > 0] ** 2 / mass[mass > 0])
        return near + np.exp(-theta * _FAR) * (_FAR**2 + theta**-2)

    return np.array([at(theta) for theta in thetas])


def marginal_jeffreys_prior():
    """The prior of ρ under that hyperprior, as a mixture over θ.

    The hyperprior grows like 1/θ toward 0, so it is improper. Where the mixture is cut off hardly
    moves a posterior, but it sets the evidence, which therefore means nothing.
    """
    thetas = np.geomspace(1e-3, 100, 24)
    weights = thetas * np.sqrt(fisher_information(thetas))
    return pm.Mixture.dist(weights / weights.sum(), cp.PCCorrelation.dist(theta=thetas))
