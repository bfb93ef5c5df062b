"""Curves of equal joint return period, with credible bands."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pymc as pm

from pymc_copula_pc.data import Array, as_table
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.inference.prediction import return_period
from pymc_copula_pc.plots import style
from pymc_copula_pc.plots.fitted import Fitted, Labels, choose_pair

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DRAWS = 200
# Periods are monotone along a ray from the corner that the curves bend around.
_EDGE = np.linspace(0, 1, 31)
_RAYS = np.array([(1, y) for y in _EDGE] + [(x, 1) for x in _EDGE[-2::-1]])
_STEPS = np.linspace(0, 1, 33)


def plot_return_periods(
    idata: Any,
    name: str,
    periods: Sequence[float] = (10, 50, 200),
    how: Literal["all", "any"] = "all",
    model: pm.Model | None = None,
    *,
    rate: float = 1.0,
    variables: Labels | None = None,
    prob: float = 0.9,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the pairs of levels that have each return period, over the data.

    On a curve, the posterior median of `return_period` is the given period. Within its band, the
    credible interval holds that period.

    Parameters
    ----------
    idata, name, how, model, rate
        As for `return_period`. If the model has covariates, give it one row of them first, with
        ``pm.set_data``.
    periods : sequence of float
    variables : two labels, optional
        The pair to show, if there are more than two. The others take no part.
    prob : float, default 0.9
        The probability of the bands.
    ax : Axes, optional
    """
    levels, times = style.check_prob(prob), np.unique(as_table(periods).values)
    if not (times.size and rate > 0 and np.all((times * rate > 1) & np.isfinite(times * rate))):
        raise ValueError(
            "rate must be positive, and each period finite and longer than the time between rows, "
            f"1 / rate. Got periods={periods!r} and rate={rate!r}."
        )
    fit = Fitted.of(idata, name, model, _DRAWS)
    if not fit.is_joint:
        raise ValueError(f"{name!r} is a bare copula. Return periods need the margins of a Joint.")
    pair, names = choose_pair(fit.columns.labels, variables)
    rows = fit.observed()[..., pair].reshape(-1, 2)
    corner, span = _window(fit, pair, rows, 1 / (rate * times[-1] * (5 if how == "any" else 1.5)))

    sign = 1 if how == "all" else -1
    origin, rays = corner + span * (sign < 0), sign * span * _RAYS
    events = np.full((len(_RAYS) * len(_STEPS), len(fit.columns.labels)), np.nan)
    events[:, pair] = (origin + rays[:, None] * _STEPS[:, None]).reshape(-1, 2)
    if return_period(fit.posterior.isel(draw=[0]), name, events[0], how, fit.model).size > 1:
        raise ValueError(
            "The model differs from row to row, so each row has its own curves. Give it one row of "
            "covariates first, with pm.set_data."
        )
    draws = return_period(fit.posterior, name, events, how, fit.model, rate=rate).values
    logs = np.log(np.minimum(draws, 1e300)).reshape(-1, len(_RAYS), len(_STEPS))
    surfaces = np.quantile(logs, levels, axis=0)

    def curve(surface: Array, time: float, beyond: float | None = None) -> Array:
        reach = [np.interp(sign * np.log(time), x, _STEPS, beyond, beyond) for x in sign * surface]
        return (origin + rays * np.array(reach)[:, None]).T

    (ax,) = style.panels(ax, 1, (5.6, 4.8))
    entries: list[tuple[Any, str]] = []
    for i, time in enumerate(times):
        outline = np.hstack([curve(surfaces[0], time), curve(surfaces[2], time)[:, ::-1]])
        (band,) = ax.fill(*outline, color=style.pen(i)["color"], alpha=0.2, lw=0)
        (line,) = ax.plot(*curve(surfaces[1], time, np.nan), **style.pen(i))
        entries.append(((band, line), f"period {time:g}"))
    if (complete := ~np.isnan(rows).any(axis=1)).any():
        first, second = rows[complete].T
        entries.append((ax.scatter(first, second, 10, "0.2", lw=0, alpha=0.7), "rows"))
    for j, across in enumerate((ax.get_xaxis_transform(), ax.get_yaxis_transform())):
        alone = rows[~complete & ~np.isnan(rows[:, j]), j]
        marks = (alone, np.full(len(alone), 0.012))[:: 1 - 2 * j]
        ax.plot(*marks, "|_"[j], color="0.2", transform=across, scalex=False, scaley=False)
    ax.set(xlim=(corner[0], corner[0] + span[0]), ylim=(corner[1], corner[1] + span[1]))
    event = "both levels are" if how == "all" else "either level is"
    style.caption(ax, names[0], names[1], f"How often {event} exceeded, with {100 * prob:g}% bands")
    style.legend(ax, entries, columns=4)
    return ax


def _window(fit: Fitted, pair: Sequence[int], rows: Array, rarest: float) -> tuple[Array, Array]:
    """The lower left corner and the size of a view that holds the data and the curves."""
    margins = fit.columns.margins
    points = Point.from_uniform(0.01), Point.from_uniform(rarest).flip()
    quantiles = fit.at_draws([margins[j].quantile(point) for point in points for j in pair])
    lower = np.fmin.reduce([[np.median(x) for x in quantiles[:2]], *rows])
    upper = np.fmax.reduce([[np.quantile(x, 0.95) for x in quantiles[2:]], *rows])
    return lower - 0.03 * (upper - lower), 1.06 * (upper - lower)
