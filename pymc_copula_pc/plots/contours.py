"""The contours of a copula's density, over the data."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import scipy

from pymc_copula_pc.data import Array
from pymc_copula_pc.distributions.copula import copula_of
from pymc_copula_pc.distributions.labels import require_column_order
from pymc_copula_pc.distributions.observed import uniform_table
from pymc_copula_pc.distributions.ties import tie_intervals
from pymc_copula_pc.families.base import Copula
from pymc_copula_pc.families.entries import Entry
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.inference.exact import ExactPosterior
from pymc_copula_pc.margins.columns import observe_column
from pymc_copula_pc.numerics.evaluate import Program, evaluate
from pymc_copula_pc.numerics.folding import is_data
from pymc_copula_pc.numerics.tensors import as_float
from pymc_copula_pc.plots import style
from pymc_copula_pc.plots.fitted import Fitted, Labels, choose_pair

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SCORES = np.linspace(-4, 4, 161)
_DRAWS = 32
_DENSITIES = (0.1, 0.5, 1, 2, 4)
_MASSES = (0.99, 0.9, 0.5)


class _Picture(NamedTuple):
    """The mean density on the grid, and the rows as intervals, which for points have no width."""

    density: Array
    lower: Array
    upper: Array
    names: list[str]


def plot_copula(
    copula: Any,
    data: Any = None,
    model: pm.Model | None = None,
    *,
    variables: Labels | None = None,
    scale: Literal["both", "uniform", "normal"] = "both",
    ax: Any = None,
) -> Any:
    """Draw the contours of a copula's density over the data.

    On the uniform scale the contours are levels of the density. On that of normal scores, where
    the tails are easier to judge, they enclose 50%, 90% and 99% of the probability.

    Parameters
    ----------
    copula : a copula's ``.dist()``, an ExactPosterior, or the result of ``pm.sample``
        For a posterior the density is the posterior mean.
    data : array-like, DataFrame or str, optional
        Uniform values, such as `pseudo_observations` gives. With the result of ``pm.sample``, the
        name of a copula or `Joint` variable, whose own rows are then shown. Its fitted margins
        make them uniform, and a count or censored value is put at random within its interval.
    model : pm.Model, optional
        For the result of ``pm.sample``. By default, that of the enclosing ``with`` block.
    variables : two labels, optional
        The pair to show, if there are more than two.
    scale : {"both", "uniform", "normal"}
    ax : Axes, optional
        Two of them for ``scale="both"``.

    Returns
    -------
    Axes, or an array of two

    Examples
    --------
    >>> u = pd.DataFrame({"rain": [0.1, 0.35, 0.5, 0.9], "flow": [0.2, 0.3, 0.7, 0.95]})
    >>> uniform, normal = cp.plot_copula(cp.GumbelCopula.dist(delta=2.0), u)
    >>> normal.get_xlabel()
    'rain (normal score)'
    """
    shown = style.scales(scale, "uniform", "normal")
    if isinstance(data, str):
        picture = _from_fit(Fitted.of(copula, data, model, _DRAWS), variables)
    elif hasattr(copula, "posterior"):
        raise TypeError('Name the variable to draw, as in plot_copula(idata, "u", model).')
    else:
        picture = _from_copula(copula, data, variables)
    axes = style.panels(ax, len(shown), (4.3, 4.6))
    for panel, kind in zip(axes, shown, strict=True):
        _draw(panel, picture, kind == "normal")
    return style.handed_back(axes)


def _from_copula(source: Any, data: Any, variables: Labels | None) -> _Picture:
    if isinstance(source, ExactPosterior):
        if source.shape:
            raise ValueError(f"A plot shows one data set, but there are {source.shape} of them.")
        values = source.quantile((np.arange(_DRAWS) + 0.5) / _DRAWS)
        n = 2 if data is None else max(np.shape(data)[-1], 2)
        copula = copula_of(source.family.dist(values, n=n, rotation=source.rotation))
    else:
        copula = copula_of(source)
    params = [x for x, _ in copula.parameters()]
    if not all(map(is_data, params)):
        raise ValueError(
            "The copula's parameters are random. Give it numbers, or draw its posterior with "
            "plot_copula(idata, name, model)."
        )
    labels, u = getattr(copula, "labels", range(copula.n)), np.empty((0, copula.n))
    if data is not None:
        table = uniform_table(data, copula.n)
        require_column_order(copula, table.columns)
        u = table.values.reshape(-1, copula.n)
        labels = labels if table.columns == tuple(range(copula.n)) else table.columns
    pair, names = choose_pair(labels, variables)
    density = _mean_density(copula, [evaluate(x)[None] for x in params], pair)
    return _Picture(density, *tie_intervals(u[:, pair]), names)


def _from_fit(fit: Fitted, variables: Labels | None) -> _Picture:
    pair, names = choose_pair(fit.columns.labels, variables)
    copula, rows = fit.columns.copula, fit.observed()
    if fit.is_joint and rows.size:
        ends = []
        for j in pair:
            entry, _ = observe_column(fit.columns.margins[j], as_float(rows[..., j]))
            for end in (entry.interval.lower, entry.interval.upper):
                u = pt.switch(entry.is_point, entry.point.u, end.u)
                ends.append(pt.switch(np.isnan(rows[..., j]), np.nan, u))
        means = np.stack([x.mean(axis=0) for x in fit.at_draws(ends)], axis=-1)
        lower, upper = means[..., ::2], means[..., 1::2]
    else:
        lower, upper = tie_intervals(rows[..., pair].reshape(-1, 2))
    density = _mean_density(copula, fit.at_draws([x for x, _ in copula.parameters()]), pair)
    return _Picture(density, lower.reshape(-1, 2), upper.reshape(-1, 2), names)


def _mean_density(copula: Copula, draws: Sequence[Array], pair: Sequence[int]) -> Array:
    """The pair's density, averaged over draws and over the rows along which parameters vary."""
    cores = [core for _, core in copula.parameters()]
    batches = [x.shape[1 : x.ndim - core] for x, core in zip(draws, cores, strict=True)]
    count, rows = len(draws[0]) if draws else 1, np.broadcast_shapes(*batches)
    size = max(count, min(int(np.prod(rows)), _DRAWS))
    # Rows are spaced evenly by their parameters, or they could fall in step with the groups.
    keys = (x[0].sum(axis=tuple(range(-core, 0))) for x, core in zip(draws, cores, strict=True))
    ranked = np.argsort(sum(keys, np.zeros(rows)), axis=None)
    row_numbers = ranked[((np.arange(size) + 0.5) * len(ranked) / size).astype(int)]

    one = copula.map_parameters(
        lambda x, core: pt.tensor(dtype=x.dtype, shape=x.type.shape[x.ndim - core :])
    )
    scores = [as_float(z.ravel()) for z in np.meshgrid(_SCORES, _SCORES)]
    points = dict(zip(pair, map(Point.from_score, scores), strict=True))
    log_density = one.log_ratio([Entry.of(points.get(j)) for j in range(copula.n)])
    program = Program([x for x, _ in one.parameters()], [log_density])

    total = np.zeros(_SCORES.size**2)
    for i, row in enumerate(row_numbers):
        values = [
            np.broadcast_to(x[i % count], rows + x.shape[x.ndim - core :])[
                np.unravel_index(row, rows)
            ]
            for x, core in zip(draws, cores, strict=True)
        ]
        total += np.exp(program(*values)[0])
    return total.reshape(_SCORES.size, -1) / size


def _draw(ax: "Axes", picture: _Picture, normal: bool) -> None:
    from matplotlib.lines import Line2D

    density, lower, upper, names = picture
    u = lower + (upper - lower) * np.random.default_rng(0).random(lower.shape)
    if normal:
        grid, points = _SCORES, scipy.special.ndtri(np.clip(u, 1e-16, 1 - 1e-16))
        density = density * np.exp(-(grid**2 + grid[:, None] ** 2) / 2) / (2 * np.pi)
        ranked = np.sort(density, axis=None)[::-1]
        levels = np.interp(_MASSES, ranked.cumsum() / ranked.sum(), ranked)
        words = {level: f"{mass:.0%}" for level, mass in zip(levels, _MASSES, strict=True)}
        reach = np.fmax.reduce(abs(points).ravel(), initial=3.6) + 0.2
        limits, unit, meaning = (-reach, reach), "normal score", "probability inside"
    else:
        grid, points = scipy.special.ndtr(_SCORES), u
        least, most = density.min() * 1.001, density.max() / 1.001
        words = {np.float64(x): f"{x:g}" for x in _DENSITIES if least < x < most}
        limits, unit, meaning = (0, 1), "uniform scale", "copula density"

    entries: list[tuple[Any, str]] = [(Line2D([], [], color=style.BLUE), meaning)]
    complete, spread = ~np.isnan(u).any(axis=1), (upper > lower).any(axis=1)
    alpha = float(np.clip(20 / np.sqrt(1 + len(u)), 0.1, 0.7))
    kinds = (~spread, "o", style.GREY, "rows"), (spread, "+", style.VERMILION, "counts or censored")
    for rows, marker, colour, label in kinds:
        if (rows := rows & complete).any():
            size, width = (9, 0) if marker == "o" else (16, 0.8)
            x, y = points[rows].T
            dots = ax.scatter(x, y, size, colour, marker=marker, alpha=alpha, lw=width)
            entries.append((dots, label))
    ax.set(xlim=limits, ylim=limits)
    if words:
        lines = ax.contour(grid, grid, density, sorted(words), colors=style.BLUE, linewidths=1.3)
        _label_contours(ax, lines.get_paths(), [words[level] for level in sorted(words)])
    title = f"Rows with gaps, not shown: {(~complete).sum()}" * (not complete.all())
    style.caption(ax, f"{names[0]} ({unit})", f"{names[1]} ({unit})", title)
    style.legend(ax, entries, columns=2)


def _label_contours(ax: "Axes", paths: Sequence[Any], words: Sequence[str]) -> None:
    """Label each level where it is furthest from the frame and from the other labels."""
    low, high = ax.get_xlim()
    taken: list[Array] = []
    for path, word in zip(paths, words, strict=True):
        spots = (path.vertices - low) / (high - low)
        distances = [np.hypot(*(spots - spot).T) / 2 for spot in taken]
        room = np.min([*spots.T, *(1 - spots.T), *distances], axis=0)
        if room.max(initial=0) > 0.02:
            taken.append(spots[room.argmax()])
            patch = {"facecolor": "white", "edgecolor": "none", "alpha": 0.9, "pad": 1}
            x, y = path.vertices[room.argmax()]
            ax.text(
                x, y, word, color=style.BLUE, size="small", ha="center", va="center", bbox=patch
            )
