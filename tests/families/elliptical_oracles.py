"""Box probabilities by routes that share nothing with the package."""

import numpy as np
from scipy import special, stats

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(20)


def log_normal_interval(low, high):
    flip = low + high > 0
    near, far = (special.log_ndtr(np.where(flip, -a, b)) for a, b in ((low, high), (high, low)))
    return near + np.log(-np.expm1(far - near))


def log_normal_rectangle(x, y, rho):
    """The integral over x of the conditional probability, on panels graded toward each feature."""
    sd = np.sqrt((1 - rho) * (1 + rho))

    def integrand(t):
        return stats.norm.logpdf(t) + log_normal_interval(
            (y[0] - rho * t) / sd, (y[1] - rho * t) / sd
        )

    low, high = left, right = np.clip(x, -300, 300)
    for _ in range(12):
        grid = np.linspace(left, right, 41)
        peak = integrand(grid).argmax()
        left, right = grid[max(peak - 1, 0)], grid[min(peak + 1, 40)]
    offsets = np.outer([-1, 1], 2.0 ** np.arange(-45, 9, 0.5)).ravel()
    features = [left, *(np.clip(y, -300, 300) / rho if abs(rho) > 0.01 else [])]
    edges = np.unique(np.clip([low, high, *np.add.outer(features, offsets).ravel()], low, high))
    half = np.diff(edges)[:, None] / 2
    return special.logsumexp(integrand(edges[:-1, None] + half * (1 + _NODES)), b=half * _WEIGHTS)


def one_factor(loadings):
    corr = np.outer(loadings, loadings)
    np.fill_diagonal(corr, 1.0)
    return corr


def log_factor_box(low, high, loadings, nu=None):
    """A box under `one_factor` correlations, summed over the factor and Student's scale."""
    factor, sd = np.arange(-45, 45, 0.06)[:, None], np.sqrt(1 - loadings**2)

    def normal(scale):
        ends = [(scale * end - loadings * factor) / sd for end in (low, high)]
        terms = log_normal_interval(*ends).sum(axis=1) + stats.norm.logpdf(factor[:, 0])
        return special.logsumexp(terms, b=0.06)

    if nu is None:
        return normal(1.0)
    factor = factor[abs(factor[:, 0]) < 9]
    scales = np.exp(np.arange(-18, 2, 0.1))
    weights = stats.chi.logpdf(scales, nu, scale=nu**-0.5) + np.log(0.1 * scales)
    return special.logsumexp(weights + [normal(scale) for scale in scales])
