"""A posterior predictive check of the strength of dependence, and of its tails."""

from typing import Any

import numpy as np
import pymc as pm
import scipy

from pymc_copula_pc.data import Array, pseudo_observations
from pymc_copula_pc.distributions.lookup import columns_in, find_variable
from pymc_copula_pc.plots import style
from pymc_copula_pc.plots.fitted import Labels, choose_pair, thin

_DRAWS = 400
# Ranks are computed for this many rows in all, or for 100 replicates if that is more.
_ROWS = 2_000_000


def plot_predictive(
    idata: Any,
    name: str,
    model: pm.Model | None = None,
    *,
    variables: Labels | None = None,
    prob: float = 0.9,
    ax: Any = None,
) -> Any:
    """Compare Kendall's τ and the tails of the data with those of replicates from the model.

    For each share q, the second panel shows how often both variables are among their lowest q, or
    both among their highest q, divided by q. Under negative dependence one of them is reversed.
    The replicates get the gaps of the data, and have ties and censoring of their own.

    Parameters
    ----------
    idata : result of ``pm.sample``
        After ``pm.sample_posterior_predictive(idata, extend_inferencedata=True)``.
    name : str
        The name of an observed copula or `Joint` variable.
    model : pm.Model, optional
        Supplies the labels of the columns, if the variable has no ``dims``. By default, that of
        the enclosing ``with`` block.
    variables : two labels, optional
        The pair to show, if there are more than two.
    prob : float, default 0.9
        The probability of the band.
    ax : two Axes, optional

    Returns
    -------
    array of two Axes
    """
    levels = style.check_prob(prob)
    observed, replicates, names = _read(idata, name, model, variables)
    tau, *taus = (scipy.stats.kendalltau(*rows.T).statistic for rows in (observed, *replicates))
    if np.isnan(tau):
        raise ValueError(f"{names[0]} or {names[1]} is constant, so the two have no Kendall's τ.")
    # A replicate with a constant column has no concordant or discordant pair.
    taus = np.nan_to_num(taus)
    shares = np.linspace(min(max(0.01, 3 / len(observed)), 0.25), 0.5, 25)
    signs = np.array([1, -1 if tau < 0 else 1])
    seen, expected = (_tails(x * signs, shares) for x in (observed, replicates))

    left, right = axes = style.panels(ax, 2, (4.6, 3.9))
    bars = left.hist(taus, 25, density=True, color=style.BLUE, alpha=0.35)[2]
    line = left.axvline(tau, color="black")
    title = f"{np.mean(np.greater_equal(taus, tau)):.0%} of replicates reach the observed {tau:.3f}"
    style.caption(left, f"Kendall's τ of {names[0]} and {names[1]}", "density", title)
    style.legend(left, [(line, "observed"), (bars, "replicates")])

    position = np.concatenate([shares, 1 - shares[::-1]])
    lower, median, upper = np.quantile(expected, levels, axis=0)
    band = right.fill_between(position, lower, upper, color=style.BLUE, alpha=0.25, lw=0)
    (middle,) = right.plot(position, median, "--", color=style.BLUE)
    (line,) = right.plot(position, seen, color="black")
    right.set(xlim=(0, 1), ylim=(0, max(1.02, seen.max(), upper.max())))
    title = f"Low {names[0]} with high {names[1]}, and the reverse" if tau < 0 else "Joint tails"
    style.caption(
        right,
        "← lower tail          quantile          upper tail →",
        "P(both beyond | one beyond)",
        title,
    )
    style.legend(
        right, [(line, "observed"), (middle, "median"), (band, f"{100 * prob:g}% of replicates")]
    )
    return style.handed_back(axes)


def _read(
    idata: Any, name: str, model: pm.Model | None, variables: Labels | None
) -> tuple[Array, Array, list[str]]:
    """The rows in which the data have both of the pair, the same rows of replicates, and names."""
    if name not in getattr(idata, "posterior_predictive", ()):
        raise ValueError(
            f"idata has no posterior predictive draws of {name!r}. In the model's with block, run "
            "pm.sample_posterior_predictive(idata, extend_inferencedata=True)."
        )
    data = idata.observed_data[name]
    model = model or pm.Model.get_context(error_if_none=False)
    labels = data[data.dims[-1]].values.tolist()
    if model is not None:
        labels = list(columns_in(model, find_variable(model, name)).labels)
    pair, names = choose_pair(labels, variables)
    observed = data.values[..., pair].astype(float)
    complete = ~np.isnan(observed).any(axis=-1)
    if complete.sum() < 4:
        raise ValueError(f"Only {complete.sum()} rows have both of {names}. A check needs 4.")
    count = int(np.clip(_ROWS // complete.sum(), 100, _DRAWS))
    replicates = thin(idata.posterior_predictive[name], count).values
    if replicates.shape[1:] != data.shape:
        raise ValueError(
            f"The replicates have shape {replicates.shape[1:]} and the data {data.shape}. Draw "
            "them with the data of the fit."
        )
    return observed[complete], replicates[..., pair][:, complete], names


def _tails(rows: Array, shares: Array) -> Array:
    """The concentration in the lower corner at each share, then in the upper one in reverse."""
    # Ties are broken at random, or a censored tail would hold no row at all.
    noise = np.random.default_rng(0).random(rows.shape) / (4 * rows.shape[-2])
    u = pseudo_observations(pseudo_observations(rows) + noise)
    lower, upper = (
        np.stack([(far <= q).mean(axis=-1) / q for q in shares], axis=-1)
        for far in (u.max(axis=-1), 1 - u.min(axis=-1))
    )
    return np.concatenate([lower, upper[..., ::-1]], axis=-1)
