"""Priors, posteriors and Bayes factors of a copula's one parameter."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from pymc_copula_pc.data import Array, as_table
from pymc_copula_pc.distributions.elliptical import GaussianCopula
from pymc_copula_pc.distributions.pc_law import PCSpec
from pymc_copula_pc.distributions.priors import PCPrior, family_of
from pymc_copula_pc.families.family import Family
from pymc_copula_pc.families.gaussian import Gaussian
from pymc_copula_pc.inference.exact import ExactPosterior, independence_test
from pymc_copula_pc.inference.prior_table import PriorTable, is_improper, tabulate
from pymc_copula_pc.inference.results import BayesFactor
from pymc_copula_pc.numerics.evaluate import evaluate
from pymc_copula_pc.numerics.tensors import as_float
from pymc_copula_pc.plots import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SYMBOLS = {"rho": "ρ", "delta": "δ"}
_SAMPLE_DIMS = ("chain", "draw", "sample")
_POINTS = 600
# An unbounded parameter is shown as far as this Kendall's τ.
_REACH = 0.85


@dataclass(frozen=True)
class _Prior:
    """A prior as curves."""

    family: type[Family]
    table: PriorTable

    @classmethod
    def of(cls, prior: Any, copula_class: Any) -> "_Prior":
        spec = getattr(getattr(getattr(prior, "owner", None), "op", None), "spec", None)
        family, n = (spec.family, spec.n) if isinstance(spec, PCSpec) else (Gaussian, 2)
        if copula_class is not None:
            family = getattr(copula_class, "prior_family", None) or family_of(copula_class)
        return cls(family, tabulate(prior, family.domain_for(n)))

    @property
    def symbol(self) -> str:
        return _SYMBOLS.get(self.family.symbol(), self.family.symbol())

    def value(self, tau: Any) -> Array:
        return evaluate(self.family.from_tau(as_float(tau)))

    def pdf(self, value: Array) -> Array:
        chart = self.table.chart
        z = chart.coordinate(value)
        return np.where(np.isfinite(z), np.exp(self.table.level(z) - chart.log_slope(z)), 0.0)

    def curve(self, scale: str) -> tuple[Array, Array]:
        domain = self.table.chart.domain
        lowest = 0.0 if domain.one_sided else -1.0
        if scale == "tau":
            tau, step = _midpoints(lowest, 1.0), 1e-5
            slope = (self.value(tau + step) - self.value(tau - step)) / (2 * step)
            return tau, self.pdf(self.value(tau)) * slope
        ends = np.where(
            np.isinf(domain.bounds), self.value([lowest * _REACH, _REACH]), domain.bounds
        )
        value = _midpoints(*ends)
        return value, self.pdf(value)


def _midpoints(low: float, high: float) -> Array:
    """A grid that avoids the ends and the centre, where a density may be infinite."""
    return low + (high - low) * (np.arange(_POINTS) + 0.5) / _POINTS


def plot_prior(
    prior: Any | Mapping[Hashable, Any],
    family: Any = None,
    *,
    scale: Literal["both", "parameter", "tau"] = "both",
    ax: Any = None,
) -> Any:
    """Draw a prior's density on the scale of the parameter, and on that of Kendall's τ.

    Parameters
    ----------
    prior : distribution, or a mapping from labels to distributions
        Scalar ``.dist()`` with fixed parameters.
    family : copula class, optional
        Whose parameter it is. A PC prior knows; for any other the default is `GaussianCopula`.
    scale : {"both", "parameter", "tau"}
    ax : Axes, optional
        Two of them for ``scale="both"``.

    Returns
    -------
    Axes, or an array of two

    Examples
    --------
    >>> priors = {"PC": cp.PCCorrelation.dist(), "arc-sine": cp.ArcsineCorrelation.dist()}
    >>> parameter, tau = cp.plot_prior(priors)
    """
    shown = style.scales(scale, "parameter", "tau")
    named = prior if isinstance(prior, Mapping) else {None: prior}
    if not named:
        raise ValueError("There is no prior to draw. Give at least one.")
    priors = [_Prior.of(dist, family) for dist in named.values()]
    labels = [f"{key}{' (improper)' * is_improper(dist)}" for key, dist in named.items()]
    names = ", ".join(dict.fromkeys(f"{one.symbol} ({one.family.name})" for one in priors))

    axes = style.panels(ax, len(shown), (4.6, 3.8))
    for panel, kind in zip(axes, shown, strict=True):
        curves = [one.curve(kind) for one in priors]
        lines = [panel.plot(*curve, **style.pen(i))[0] for i, curve in enumerate(curves)]
        panel.set_xmargin(0.01)
        panel.locator_params("x", nbins=6)
        panel.set_ylim(0, 1.2 * max(map(_height, priors, curves)))
        style.caption(panel, "Kendall's τ" if kind == "tau" else names, "prior density")
        if isinstance(prior, Mapping):
            style.legend(panel, list(zip(lines, labels, strict=True)), columns=2)
    return style.handed_back(axes)


def _height(prior: _Prior, curve: tuple[Array, Array]) -> float:
    """Room for a curve, but not for its spikes at the ends and the centre of the grid."""
    _, density = curve
    if prior.table.sides is None:
        return np.quantile(density, 0.7)
    position = np.linspace(-1, 1, len(density))
    away = (abs(position) > 0.02) & (abs(position) < 0.96)
    median = np.searchsorted(density.cumsum(), density.sum() / 2)
    return max(density[away].max(), density[median])


def plot_posterior(
    posterior: Any,
    prior: Any = None,
    family: Any = None,
    *,
    bayes_factor: BayesFactor | None = None,
    prob: float = 0.95,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a parameter's posterior over its prior, under the Bayes factor against independence.

    Parameters
    ----------
    posterior : ExactPosterior or array-like
        Of one data set. Or the draws of one number, such as ``idata.posterior["rho"]``.
    prior, family
        For draws, as for `plot_prior`. An `ExactPosterior` knows both.
    bayes_factor : BayesFactor, optional
        The one to state. An `ExactPosterior` has its own, but draws of one parameter do not
        determine it: see `bayes_factor`.
    prob : float, default 0.95
        The probability of the equal-tailed interval that is marked.
    ax : Axes, optional

    Examples
    --------
    >>> u = [[0.1, 0.2], [0.35, 0.3], [0.5, 0.7], [0.8, 0.6], [0.9, 0.95]]
    >>> print(cp.plot_posterior(cp.exact_posterior(u)).get_title())
    Weak evidence for Gaussian dependence, 2.8 to 1
    log B₀₁ = −1.04
    """
    levels = [0.001, *style.check_prob(prob), 0.999]
    if exact := isinstance(posterior, ExactPosterior):
        if prior is not None or family is not None:
            raise ValueError("An ExactPosterior has its own prior and family. Leave them out.")
        _require_one(posterior.shape)
        before = _Prior(family_of(posterior.family), posterior._table)
        least, lower, median, upper, most = posterior.quantile(levels)
        if bayes_factor is None and not is_improper(posterior.prior):
            name = f"{before.family.name} dependence"
            bayes_factor = BayesFactor(-posterior.log_evidence, 0.0, "independence", name)
    else:
        before = _Prior.of(prior, family)
        draws = _read_draws(posterior, before)
        least, lower, median, upper, most = np.quantile(draws, levels)

    domain, room = before.table.chart.domain, (most - least) / 2
    start, stop = np.clip([least - room, most + room], *domain.bounds)
    # Independence stays in view unless that would squeeze the posterior into a line.
    if abs(median - domain.independence) < 16 * room:
        start, stop = min(start, domain.independence), max(stop, domain.independence)
    value = _midpoints(start, stop)

    (ax,) = style.panels(ax, 1)
    shade: dict[str, Any] = {"facecolor": (style.BLUE, 0.25), "edgecolor": style.BLUE}
    if exact:
        density = posterior.pdf(value)
        after: Any = ax.fill_between(value, density, **shade)
        top = 1.15 * max(np.quantile(density, 0.99), posterior.pdf(median))
    else:
        counts, edges = np.histogram(draws, 40, (least, most))
        density = counts / (len(draws) * np.diff(edges))
        after, top = ax.stairs(density, edges, fill=True, linewidth=1, **shade), 1.1 * density.max()
    (curve,) = ax.plot(value, before.pdf(value), **style.pen(1))
    (bar,) = ax.plot([lower, median, upper], [top / 40] * 3, "k-o", markevery=[1], ms=5, lw=2)
    ax.set(xlim=(start, stop), ylim=(0, top))
    title = "" if bayes_factor is None else _statement(bayes_factor)
    style.caption(ax, f"{before.symbol} ({before.family.name})", "density", title)
    interval = f"median and {100 * prob:g}% interval"
    style.legend(ax, [(curve, "prior"), (after, "posterior"), (bar, interval)])
    return ax


def _require_one(shape: tuple[int, ...]) -> None:
    if shape:
        raise ValueError(f"A plot shows one data set, but there are {shape} of them. Select one.")


def _read_draws(draws: Any, prior: _Prior) -> Array:
    if hasattr(draws, "posterior"):
        raise TypeError('Select the draws of one parameter, as in idata.posterior["rho"].')
    if others := [dim for dim in getattr(draws, "dims", ()) if dim not in _SAMPLE_DIMS]:
        raise ValueError(f"The draws are of several numbers. Select one along {others[0]!r}.")
    values, domain = as_table(draws).values.ravel(), prior.table.chart.domain
    if not (inside := evaluate(domain.contains(as_float(values)))).all():
        raise ValueError(
            f"The draws include {values[~inside][0]:g}, but {prior.family.symbol()} of the "
            f"{prior.family.name} copula is in {domain}. Check the prior and the family."
        )
    if len(np.unique(values)) < 10:
        raise ValueError("A histogram needs at least 10 different draws.")
    return values


def _statement(factor: BayesFactor) -> str:
    _require_one(np.shape(factor.log_bf01))
    size = f"{factor.log_bf01:.2f}".replace("-", "−") + f" ± {factor.se:.2f}" * bool(factor.se > 0)
    return f"{factor.verdict[0].upper()}{factor.verdict[1:]}\nlog B₀₁ = {size}"


def plot_sensitivity(
    u: Any,
    family: Any = GaussianCopula,
    thetas: Sequence[float] | Array | None = None,
    *,
    rotation: int = 0,
    n: int = 2,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the Bayes factor for independence against the PC prior's rate θ.

    A conclusion is robust if the curve stays on one side of 0. It always nears 0 as θ grows,
    since the two models then become the same, and it rises without bound as θ nears 0.

    Parameters
    ----------
    u, family, rotation, n
        As for `independence_test`, with one data set.
    thetas : array-like, optional
        The rates to try. By default 21 of them, from 0.01 to 100.
    ax : Axes, optional

    Examples
    --------
    >>> u = [[0.1, 0.2], [0.35, 0.3], [0.5, 0.7], [0.8, 0.6], [0.9, 0.95]]
    >>> ax = cp.plot_sensitivity(u, thetas=[0.1, 1, 10])
    """
    rates = np.geomspace(0.01, 100, 21) if thetas is None else np.unique(as_table(thetas).values)

    def test(prior: Any) -> BayesFactor:
        return independence_test(u, family, prior, rotation=rotation, n=n)

    default = test(None)
    _require_one(np.shape(default.log_bf01))
    log_factors = [test(PCPrior.dist(family, theta, n=n)).log_bf01 for theta in rates]

    (ax,) = style.panels(ax, 1)
    (curve,) = ax.plot(rates, log_factors, marker="o", ms=3, **style.pen(0))
    level = ax.axhline(default.log_bf01, **style.pen(1))
    weak = ax.axhspan(-np.log(3), np.log(3), color="0.9", zorder=0)
    ax.axhline(0, color=style.GREY, lw=0.6)
    ax.set_xscale("log")
    title = f"Above 0: for independence. Below 0: for {default.alternative}"
    style.caption(ax, "θ, the rate of the PC prior", "log B₀₁", title)
    style.legend(ax, [(curve, "θ fixed"), (level, "θ integrated out"), (weak, "under 3 to 1")])
    return ax
