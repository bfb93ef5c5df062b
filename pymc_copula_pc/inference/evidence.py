"""Marginal likelihoods from samplers' results, and Bayes factors from them."""

import warnings
from numbers import Real
from typing import Any

import numpy as np
import pymc as pm
import scipy

from pymc_copula_pc.inference.bridge import bridge_sample
from pymc_copula_pc.inference.exact import ExactPosterior
from pymc_copula_pc.inference.results import BayesFactor, Evidence


def log_evidence(idata: Any, model: pm.Model | None = None, *, random_seed: Any = None) -> Evidence:
    """The log marginal likelihood of a fitted model, with its standard error.

    Parameters
    ----------
    idata : the result of ``pm.sample_smc`` or ``pm.sample``
        SMC's own estimates are pooled over its chains. Other draws are bridge sampled, which
        needs continuous variables, proper priors, and chains that have converged.
    model : pm.Model, optional
        For bridge sampling outside the model's context. Its data must be those of the fit.
    random_seed : optional
        For bridge sampling's own draws.

    Returns
    -------
    Evidence
        With ``value`` and ``se``.
    """
    if not hasattr(idata, "posterior"):
        raise TypeError(
            f"Expected the result of pm.sample or pm.sample_smc, but got {type(idata).__name__}."
        )
    if _is_smc(idata):
        return _pool_chains(idata.sample_stats["log_marginal_likelihood"].values)
    model = model or pm.Model.get_context(error_if_none=False)
    if model is None:
        raise TypeError("Bridge sampling needs the model: call log_evidence(idata, model).")
    return bridge_sample(idata, model, np.random.default_rng(random_seed))


def _is_smc(idata: Any) -> bool:
    return "log_marginal_likelihood" in getattr(idata, "sample_stats", ())


def _pool_chains(stages: np.ndarray) -> Evidence:
    # Chains differ in their number of stages, and each has a number at its last stage only.
    values = np.hstack([np.asarray(cell, dtype=float).ravel() for cell in stages.flat])
    values = values[~np.isnan(values)]
    if not (values.size and np.isfinite(values).all()):
        raise ValueError("SMC did not reach the posterior, so its result holds no evidence.")
    # Each chain is unbiased for the evidence itself, not for its logarithm.
    value = scipy.special.logsumexp(values) - np.log(values.size)
    if values.size == 1:
        warnings.warn("One SMC chain gives no standard error. Run 4 or more.", stacklevel=3)
        return Evidence(float(value), np.nan, "SMC")
    return Evidence(float(value), float(values.std(ddof=1) / np.sqrt(values.size)), "SMC")


def bayes_factor(null: Any, alternative: Any) -> BayesFactor:
    """The Bayes factor of one model against another, on the same data.

    Parameters
    ----------
    null, alternative
        Each is an SMC result, an `Evidence` from `log_evidence`, an `ExactPosterior`, or a log
        evidence that is known exactly. That of `IndependenceCopula` on uniform data is 0.

    Examples
    --------
    >>> u = [[0.1, 0.2], [0.35, 0.3], [0.5, 0.7], [0.8, 0.6], [0.9, 0.95]]
    >>> round(cp.bayes_factor(0.0, cp.exact_posterior(u)).log_bf01, 2)
    -1.04
    """
    if all(hasattr(fit, "observed_data") for fit in (null, alternative)):
        first, second = _observed(null), _observed(alternative)
        if first.shape != second.shape or not np.allclose(first, second, rtol=1e-6, atol=0):
            raise ValueError(
                "The two models were fitted to different data, so their evidences cannot be "
                "compared. Give both the same rows, on the same scale."
            )
    (value0, se0), (value1, se1) = _read(null), _read(alternative)
    return BayesFactor(value0 - value1, float(np.hypot(se0, se1)))


def _observed(idata: Any) -> np.ndarray:
    values = np.concatenate([x.values.ravel() for x in idata.observed_data.data_vars.values()])
    return np.sort(values[~np.isnan(values)])


def _read(fit: Any) -> tuple[Any, float]:
    if isinstance(fit, Real):
        return float(fit), 0.0
    if isinstance(fit, ExactPosterior):
        return fit.log_evidence, 0.0
    if _is_smc(fit):
        fit = log_evidence(fit)
    if not isinstance(fit, Evidence):
        raise TypeError(
            f"Expected an SMC result or an evidence, but got {type(fit).__name__}. For draws "
            "from pm.sample, pass log_evidence(idata, model)."
        )
    return fit.value, fit.se
