"""Bridge sampling (Meng and Wong, 1996) on a model's unconstrained space."""

from typing import Any

import numpy as np
import pymc as pm
import scipy
from pymc.distributions.transforms import _default_transform
from pymc.pytensorf import join_nonshared_inputs

from pymc_copula_pc.data import Array
from pymc_copula_pc.inference.lkj import log_excess_mass
from pymc_copula_pc.inference.prior_table import is_improper
from pymc_copula_pc.inference.results import Evidence
from pymc_copula_pc.numerics.evaluate import Program, evaluate
from pymc_copula_pc.numerics.folding import is_data

_LEAST_ESS = 100
_WORST_RHAT = 1.05
_LEAST_OVERLAP = 20


def bridge_sample(idata: Any, model: pm.Model, rng: np.random.Generator) -> Evidence:
    """Bridge the posterior to a normal. Half of each chain fits it, and half is bridged."""
    _check_priors(model)
    _check_data(idata, model)
    draws = _unconstrained(idata.posterior, model)
    _check_draws(draws)
    half, size = draws.shape[1] // 2, draws.shape[2]
    training, held = draws[:, :half].reshape(-1, size), draws[:, half:]
    scale = np.linalg.cholesky(np.atleast_2d(np.cov(training, rowvar=False)))
    normal = scipy.stats.multivariate_normal(
        training.mean(axis=0), scipy.stats.Covariance.from_cholesky(scale)
    )
    log_posterior = _compile(model)

    def log_ratio(points: Array) -> Array:
        values = np.array([log_posterior(point) for point in points])
        if np.isnan(values).any():
            raise ValueError("The model's log density is NaN at some values of its variables.")
        return values - normal.logpdf(points)

    at_draws = log_ratio(held.reshape(-1, size)).reshape(held.shape[:2])
    at_proposals = log_ratio(normal.mean + rng.standard_normal((at_draws.size, size)) @ scale.T)
    value, se = _solve(at_draws, at_proposals)
    return Evidence(value - sum(map(log_excess_mass, model.free_RVs)), se, "bridge sampling")


def _solve(at_draws: Array, at_proposals: Array) -> tuple[float, float]:
    """The optimal bridge, and the standard error of Frühwirth-Schnatter (2004)."""
    offset = np.log(min(_ess(at_draws) / at_proposals.size, 1.0))

    def terms(value: float) -> tuple[Array, Array]:
        return scipy.special.expit(at_proposals - value + offset), scipy.special.expit(
            value - at_draws - offset
        )

    def imbalance(value: float) -> float:
        from_proposals, from_draws = terms(value)
        return from_proposals.mean() - np.exp(offset) * from_draws.mean()

    value = scipy.optimize.brentq(imbalance, at_draws.min() - 1000, at_draws.max() + 1000)
    from_proposals, from_draws = terms(value)
    if from_proposals.sum() < _LEAST_OVERLAP:
        raise ValueError(
            "Too few effective draws lie where the posterior and its normal approximation "
            "overlap. Sample for longer, or use pm.sample_smc."
        )
    variance = from_proposals.var() / from_proposals.mean() ** 2 / from_proposals.size
    variance += from_draws.var() / from_draws.mean() ** 2 / _ess(from_draws)
    return float(value), float(np.sqrt(variance))


def _arviz() -> Any:
    """It is slow to import."""
    import arviz

    return arviz


def _ess(values: Array) -> float:
    return float(_arviz().ess(values, method="mean"))


def _check_priors(model: pm.Model) -> None:
    for rv in model.free_RVs:
        if not rv.dtype.startswith("float"):
            raise ValueError(
                f"{rv.name!r} is discrete, and bridge sampling needs continuous variables. "
                "Sum it out, or use pm.sample_smc."
            )
        if is_improper(rv):
            raise ValueError(
                f"{rv.name!r} has an improper prior, so the model has no evidence. "
                "Give it a proper one."
            )
        transform = model.rvs_to_transforms[rv]
        if transform is not None and type(transform) is not type(
            _default_transform(rv.owner.op, rv)
        ):
            raise ValueError(
                f"The {transform.name} transform of {rv.name!r} may cut away part of its prior, "
                "which then does not integrate to 1. State the constraint with a distribution "
                "that has it, such as pm.Truncated or a cumulative sum of positive steps."
            )


def _check_data(idata: Any, model: pm.Model) -> None:
    stored = {
        name: values.values
        for group in ("observed_data", "constant_data")
        if hasattr(idata, group)
        for name, values in getattr(idata, group).data_vars.items()
    }
    current = {rv.name: model.rvs_to_values[rv] for rv in model.observed_RVs}
    for name, value in (current | {x.name: x for x in model.data_vars}).items():
        if name in stored and is_data(value):
            now, then = evaluate(value).ravel(), stored[name].ravel()
            if not np.array_equal(now, then, equal_nan=True):
                raise ValueError(
                    f"The model's data {name!r} are not those that these draws were fitted to. "
                    "Pass the model of the fit, and undo any set_data."
                )


def _unconstrained(posterior: Any, model: pm.Model) -> Array:
    """The draws as samplers see them, with axes for chains, draws and coordinates."""
    rvs = model.free_RVs
    if missing := [rv.name for rv in rvs if rv.name not in posterior]:
        raise ValueError(f"The draws lack the model's variables {missing}.")
    for name, x in posterior.data_vars.items():
        if name in model.named_vars and is_data(model[name]) and (x != x.isel(draw=0)).any():
            raise ValueError(
                f"{name!r} is fixed in this model but varies in the draws, so they come from "
                "another model. Sample this one."
            )
    transforms = [model.rvs_to_transforms[rv] for rv in rvs]
    values = [
        rv if transform is None else transform.forward(rv, *rv.owner.inputs)
        for rv, transform in zip(rvs, transforms, strict=True)
    ]
    forward = Program(rvs, values)
    arrays = [posterior[rv.name].transpose("chain", "draw", ...).values for rv in rvs]
    shape = arrays[0].shape[:2]
    rows = [
        np.concatenate([np.ravel(x) for x in forward(*(x[index] for x in arrays))])
        for index in np.ndindex(shape)
    ]
    return np.reshape(rows, (*shape, -1))


def _check_draws(draws: Array) -> None:
    coordinates = np.moveaxis(draws, 2, 0)
    at_ends = max((x == end).sum() for x in coordinates for end in (x.min(), x.max()))
    ess = np.min([_arviz().ess(x) for x in coordinates])
    needed = max(_LEAST_ESS, 4 * len(coordinates))
    if not ess >= needed:
        raise ValueError(
            f"Too few effective draws for bridge sampling: {ess:.0f}, where {needed} are needed. "
            "Sample for longer."
        )
    if at_ends > max(20, 0.02 * coordinates[0].size):
        raise ValueError(
            f"{at_ends} draws of a variable have rounded to the end of its range, as ρ does when "
            "the data allow perfect dependence. Bridge sampling would miss that mass. Use a prior "
            "with a tail statement, or pm.sample_smc."
        )
    if len(draws) > 1 and (rhat := np.max([_arviz().rhat(x) for x in coordinates])) > _WORST_RHAT:
        raise ValueError(f"The chains have not converged: R-hat is {rhat:.2f}. Sample for longer.")


def _compile(model: pm.Model) -> Any:
    # After posterior predictive sampling, PyMC 5.28 lists each observed variable twice.
    terms = list(dict.fromkeys(model.basic_RVs + model.potentials))
    values = [model.rvs_to_values[rv] for rv in model.free_RVs]
    [log_density], point = join_nonshared_inputs(model.initial_point(), [model.logp(terms)], values)
    return pm.compile([point], log_density)
