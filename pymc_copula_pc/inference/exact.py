"""Posteriors and Bayes factors for a copula's one parameter, by quadrature."""

from dataclasses import dataclass
from functools import cache, cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from pymc_copula_pc.data import Array
from pymc_copula_pc.distributions.elliptical import GaussianCopula
from pymc_copula_pc.distributions.observed import uniform_table
from pymc_copula_pc.distributions.one_parameter import check_size
from pymc_copula_pc.distributions.priors import PCPrior, family_of
from pymc_copula_pc.distributions.ties import has_wide_ties, require_few_ties
from pymc_copula_pc.families.rotation import flips_of
from pymc_copula_pc.inference.likelihood import log_likelihood_of
from pymc_copula_pc.inference.prior_table import PriorTable, tabulate
from pymc_copula_pc.inference.quadrature import Cells, UnboundedError, integrate
from pymc_copula_pc.inference.results import BayesFactor, Result
from pymc_copula_pc.numerics.tensors import Tensor

_SIDES = {"two-sided": 0, "greater": 1, "less": -1}
_HYPOTHESES = {0: "dependence", 1: "positive dependence", -1: "negative dependence"}


@dataclass(frozen=True, repr=False)
class ExactPosterior(Result):
    """The posterior of a copula's parameter. Each figure has one value for each data set.

    Attributes
    ----------
    family : copula class
    rotation : int
    prior : distribution
    shape : tuple of int
        The leading axes of the data, which are none for a single data set.
    """

    family: Any
    rotation: int
    prior: Tensor
    shape: tuple[int, ...]
    _table: PriorTable
    _cells: Cells

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        values = self._table.chart.value(self._cells.nodes)
        mean = self._cells.expect(values)
        return mean, np.sqrt(self._cells.expect((values - mean[self._cells.owner, None]) ** 2))

    @property
    def mean(self) -> Any:
        """The posterior mean."""
        return _shaped(self._moments[0], self.shape)

    @property
    def sd(self) -> Any:
        """The posterior standard deviation."""
        return _shaped(self._moments[1], self.shape)

    @property
    def log_evidence(self) -> Any:
        """The log marginal likelihood. That of independence is 0."""
        _require_proper(self._table)
        return _shaped(self._cells.log_integral, self.shape)

    def quantile(self, p: Any) -> Any:
        """Posterior quantiles, with the axes of ``p`` and then those of the data sets."""
        p = np.asarray(p, dtype=float)
        if not ((p >= 0) & (p <= 1)).all():
            raise ValueError(f"p must be between 0 and 1, but got {p}.")
        return self._invert(p[..., None])

    def interval(self, prob: float = 0.95) -> tuple[Any, Any]:
        """The lower and upper ends of the equal-tailed credible interval."""
        if not 0 < prob < 1:
            raise ValueError(f"prob must be strictly between 0 and 1, but got {prob!r}.")
        lower, upper = self.quantile([(1 - prob) / 2, (1 + prob) / 2])
        return (lower, upper) if self.shape else (float(lower), float(upper))

    def draw(self, n: int, random_seed: Any = None) -> Array:
        """``n`` independent draws, along a new first axis."""
        if not isinstance(n, Integral) or n < 0:
            raise ValueError(f"n is the number of draws, a whole number, but got {n!r}.")
        count = len(self._cells.log_integral)
        return self._invert(np.random.default_rng(random_seed).random((n, count)))

    def pdf(self, value: Any) -> Any:
        """The posterior density, with the axes of ``value`` and then those of the data sets."""
        value = np.asarray(value, dtype=float)
        cells, chart, polynomials = self._cells, self._table.chart, self._cells.polynomials()
        z = chart.coordinate(value.ravel())
        columns = []
        for own in np.split(np.arange(len(cells.low)), np.flatnonzero(np.diff(cells.owner)) + 1):
            cell = own[np.minimum(np.searchsorted(cells.high[own], z), len(own) - 1)]
            low, high = cells.low[cell], cells.high[cell]
            local = np.clip((2 * z - low - high) / (high - low), -1, 1)
            density = legendre.legval(local, polynomials[:, cell], tensor=False)
            inside = (z >= low - 1e-12) & (z <= high + 1e-12)
            columns.append(np.where(inside, density * np.exp(-chart.log_slope(z)), 0.0))
        return _shaped(np.stack(columns, axis=-1), value.shape + self.shape)

    def _invert(self, p: Array) -> Any:
        owner, p = np.broadcast_arrays(np.arange(len(self._cells.log_integral)), p)
        blocks = max(1, p.size // 100_000)
        pairs = zip(*(np.array_split(x.ravel(), blocks) for x in (owner, p)), strict=True)
        z = np.concatenate([self._cells.quantile(*pair) for pair in pairs])
        return _shaped(self._table.chart.value(z), p.shape[:-1] + self.shape)

    def _title(self) -> str:
        family = family_of(self.family)
        turn = f", rotated by {self.rotation}°" if self.rotation else ""
        return f"Posterior of {family.symbol()} in the {family.name} copula{turn}"

    def _columns(self) -> dict[str, Any]:
        lower, upper = self.interval(0.95)
        columns = {"mean": self.mean, "sd": self.sd, "2.5%": lower, "97.5%": upper}
        return columns | {"log_evidence": self.log_evidence} if self._table.sides else columns


def _shaped(values: Array, shape: tuple[int, ...]) -> Any:
    return values.reshape(shape).copy() if shape else values.item()


def _require_proper(table: PriorTable) -> tuple[float, float]:
    if table.sides is None:
        raise ValueError(
            "The prior is improper, so it has no evidence or Bayes factor. Use a proper one, "
            "such as PCCorrelation or ArcsineCorrelation."
        )
    return table.sides


@cache
def default_prior(family: Any, n: int) -> tuple[Tensor, PriorTable]:
    """A copula class's PC prior with θ integrated out, and its table."""
    prior = PCPrior.dist(family, n=n)
    return prior, tabulate(prior, prior.owner.op.spec.family.domain_for(n))


def _resolve(family: Any, prior: Any, n: int) -> tuple[Tensor, PriorTable]:
    domain = family_of(family).domain_for(check_size(n))
    return default_prior(family, n) if prior is None else (prior, tabulate(prior, domain))


def posterior_cells(
    make: Any, table: PriorTable, u: Array, flips: Any, *fixed: Array, side: int = 0, **options: Any
) -> Cells:
    """Integrate over the parameter, with the arguments of `log_likelihood_of` and `integrate`."""
    domain = table.chart.domain
    count = max(len(x) for x in (u, flips, *fixed))
    try:
        if not has_wide_ties(u):
            _refuse_perfect_dependence(table, u, flips, side)
        log_likelihood = log_likelihood_of(make, domain, u, flips, *fixed)
        return integrate(log_likelihood, count, table, side, **options)
    except UnboundedError as error:
        where = f" of data set {error.args[0]}" if len(u) > 1 else ""
        raise ValueError(
            f"The evidence is infinite: the columns{where} have identical or mirrored ranks, or "
            "nearly so, and the likelihood grows without bound toward perfect dependence. Check "
            "for a repeated column. A few rows can also agree by chance: use more, or model the "
            "raw values with Joint."
        ) from None


def _refuse_perfect_dependence(table: PriorTable, u: Array, flips: Any, side: int) -> None:
    limit = table.chart.domain.limit
    if np.any(flips):
        u = np.where(np.asarray(flips)[:, None], 1 - u, u)
    first, others = u[..., :1], u[..., 1:]
    gaps = []
    if side >= 0 and table.panels.high[-1] >= limit:
        gaps.append(others - first)
    if side <= 0 and table.panels.low[0] <= -limit and u.shape[-1] == 2:
        gaps.append(others + first - 1)
    for gap in gaps:
        if (perfect := np.fmax.reduce(abs(gap), axis=(1, 2)) < 1e-12).any():
            raise UnboundedError(perfect.argmax())


def _fit(
    u: Any, family: Any, table: PriorTable, rotation: int, n: int, side: int = 0
) -> tuple[Cells, tuple[int, ...]]:
    flips = [flips_of(rotation, n)]
    data = uniform_table(u, n)
    if n > 2:
        require_few_ties(data)
    values = np.atleast_2d(data.values)
    stacked = values.reshape(-1, *values.shape[-2:])
    cells = posterior_cells(family_of(family).at, table, stacked, flips, side=side)
    return cells, values.shape[:-2]


def exact_posterior(
    u: Any, family: Any = GaussianCopula, prior: Any = None, *, rotation: int = 0, n: int = 2
) -> ExactPosterior:
    """The posterior of a copula's one parameter, by quadrature.

    Parameters
    ----------
    u : array-like
        Rows of uniform values, such as `pseudo_observations` gives, with NaN for gaps. Any axes
        before the rows hold separate data sets. A value that 2% of a column and at least 5 rows
        share stands for the interval of their ranks.
    family : copula class, default GaussianCopula
    prior : distribution, optional
        Any scalar ``.dist()`` on the parameter's range. The default is the family's PC prior
        with θ integrated out.
    rotation : {0, 90, 180, 270}, default 0
    n : int, default 2
        The number of variables.

    Examples
    --------
    >>> u = [[0.1, 0.2], [0.35, 0.3], [0.5, 0.7], [0.8, 0.6], [0.9, 0.95]]
    >>> round(cp.exact_posterior(u).mean, 3)
    0.721
    """
    prior, table = _resolve(family, prior, n)
    cells, shape = _fit(u, family, table, rotation, n)
    return ExactPosterior(family, rotation, prior, shape, table, cells)


def independence_test(
    u: Any,
    family: Any = GaussianCopula,
    prior: Any = None,
    alternative: str = "two-sided",
    *,
    rotation: int = 0,
    n: int = 2,
) -> BayesFactor:
    """The Bayes factor of independence against a family, by quadrature.

    Parameters
    ----------
    u, family, prior, rotation, n
        As for `exact_posterior`. The prior must be proper.
    alternative : {"two-sided", "greater", "less"}
        "greater" restricts the prior to positive dependence and renormalises it, and "less" to
        negative dependence.

    Examples
    --------
    >>> u = [[0.1, 0.2], [0.35, 0.3], [0.5, 0.7], [0.8, 0.6], [0.9, 0.95]]
    >>> cp.independence_test(u, cp.FrankCopula).verdict
    'weak evidence for Frank dependence, 2.3 to 1'
    """
    if alternative not in _SIDES:
        raise ValueError(f"alternative must be one of {tuple(_SIDES)}, but got {alternative!r}.")
    _, table = _resolve(family, prior, n)
    below, above = _require_proper(table)
    sign = _SIDES[alternative]
    side = -sign if rotation in (90, 270) else sign
    mass = {0: 1.0, 1: above, -1: below}[side]
    if mass == 0:
        raise ValueError(
            f"This family and prior have no {_HYPOTHESES[sign]} at rotation={rotation}. "
            "Change the alternative, or turn the family by 90°."
        )
    cells, shape = _fit(u, family, table, rotation, n, side)
    log_bf01 = np.log(mass) - cells.log_integral
    name = _HYPOTHESES[sign].replace("dependence", f"{family_of(family).name} dependence")
    return BayesFactor(
        _shaped(log_bf01, shape), _shaped(0 * abs(log_bf01), shape), "independence", name
    )
