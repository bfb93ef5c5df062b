"""A scalar prior, tabulated once on a family's coordinate z for quadrature."""

from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.continuous import FlatRV, HalfFlatRV
from pymc.distributions.distribution import support_point
from pymc.distributions.multivariate import ICARRV
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.random.type import RandomType

from pymc_copula_pc.data import Array
from pymc_copula_pc.distributions.reference_priors import JeffreysRV
from pymc_copula_pc.distributions.scalar import PriorRV
from pymc_copula_pc.families.domains import Domain
from pymc_copula_pc.numerics.evaluate import Program, evaluate
from pymc_copula_pc.numerics.folding import is_data
from pymc_copula_pc.numerics.panels import FRACTIONS, Panels, join, spread
from pymc_copula_pc.numerics.tensors import Tensor, as_float

_TOLERANCE = 1e-9
_NARROWEST = 1e-13
_MAX_PANELS = 20_000
# A finite stand-in for log 0, so that differences of levels are defined.
FLOOR = -1e300


def is_improper(rv: Tensor) -> bool:
    """Whether a variable is, or is built from, one whose density has no finite integral."""
    improper = (FlatRV, HalfFlatRV, ICARRV, JeffreysRV)
    return any(x.owner and isinstance(x.owner.op, improper) for x in ancestors([rv]))


class Chart:
    """A domain's map from z to the parameter, on NumPy arrays."""

    def __init__(self, domain: Domain) -> None:
        x = pt.dvector()
        self.domain = domain
        self._forward = Program([x], [domain.value(x), domain.log_slope(x)])
        self._backward = Program([x], [domain.coordinate(x)])
        self._grid = np.linspace(-domain.limit, domain.limit, 1001)
        value, log_slope = self._forward(self._grid)
        self._steps = np.spacing(abs(value)) * np.exp(-log_slope)

    def __reduce__(self) -> tuple[Any, ...]:
        return Chart, (self.domain,)

    def value(self, z: Array) -> Array:
        return self._forward(z)[0]

    def log_slope(self, z: Array) -> Array:
        return self._forward(z)[1]

    def coordinate(self, value: Array) -> Array:
        return self._backward(value)[0]

    def resolution(self, low: Array, high: Array) -> Array:
        """The largest step in z, within each interval, between neighbouring floats."""
        return np.maximum(*(np.interp(z, self._grid, self._steps) for z in (low, high)))


chart_of = cache(Chart)


@dataclass(frozen=True)
class PriorTable:
    """The log density of z on the panels where there is any, in order.

    ``sides`` is the prior's mass below and above independence, or None if it is improper.
    """

    chart: Chart
    panels: Panels
    sides: tuple[float, float] | None

    @cached_property
    def beyond(self) -> Array:
        """The mass below the first panel and above the last, where the parameter has no floats."""
        ends = abs(np.array([self.panels.low[0], self.panels.high[-1]]))
        rest = np.inf if self.sides is None else np.subtract(self.sides, _masses(self.panels))
        return np.where(ends >= self.chart.domain.limit, np.maximum(rest, 0), 0)

    def level(self, z: Array) -> Array:
        """The log density, with that of the nearest panel at a spike."""
        flat = z.ravel()
        panels = self.panels.take(np.searchsorted(self.panels.high[:-1], flat - 1e-12))
        inside = np.clip(flat, panels.low, panels.high)
        level = np.where(abs(inside - flat) < 1e-9, panels.at(inside[:, None])[:, 0], FLOOR)
        return level.reshape(z.shape)


@dataclass(frozen=True)
class _Request:
    """Equal for priors that are known to be the same."""

    key: Any
    domain: Domain
    prior: Tensor = field(compare=False)


def tabulate(prior: Any, domain: Domain) -> PriorTable:
    """Check a ``.dist()`` and tabulate it, or return the table of an equal one."""
    node = getattr(prior, "owner", None)
    if node is None or prior.name is not None or not hasattr(node.op, "ndim_supp"):
        raise TypeError(
            "prior must be an unnamed distribution, such as cp.PCCorrelation.dist(theta=1), "
            f"but got {prior!r}."
        )
    if prior.ndim or not prior.dtype.startswith("float"):
        raise ValueError("prior must be the distribution of one continuous number.")
    key: Any = object()
    params = node.inputs[2:]
    if isinstance(node.op, PriorRV | RandomVariable) and all(map(is_data, params)):
        key = (getattr(node.op, "spec", node.op), *(evaluate(x).tobytes() for x in params))
    return _tabulate(_Request(key, domain, prior))


@lru_cache(maxsize=64)
def _tabulate(request: _Request) -> PriorTable:
    prior, domain = request.prior, request.domain
    z = pt.dvector()
    log_density = pm.logp(prior, domain.value(z), warn_rvs=False) + domain.log_slope(z)
    if any(isinstance(x.type, RandomType) for x in ancestors([log_density])):
        raise ValueError(
            "Quadrature is over one number, so the prior's own parameters must be fixed. For θ "
            "under its intrinsic prior, leave theta out: it is then integrated out exactly."
        )
    chart = chart_of(domain)
    marks = np.geomspace(1e-3, domain.limit, 12)
    # The support point finds a prior whose support would fit between two nodes.
    with np.errstate(all="ignore"):
        centre = chart.coordinate(np.ravel(Program([prior], [support_point(prior)])(np.zeros(()))))
    edges = np.unique([0, *marks, *-marks, *centre[abs(centre) < domain.limit]])
    panels = _refine(
        Program([z], [log_density]), chart, edges[edges >= 0] if domain.one_sided else edges
    )
    return PriorTable(chart, panels, None if is_improper(prior) else _sides(prior, chart, panels))


def _refine(log_density: Program, chart: Chart, edges: Array) -> Panels:
    """Cut panels in four until each is a polynomial, is empty, or is too narrow to matter."""
    low, high = edges[:-1], edges[1:]
    done = []
    while len(low):
        if len(low) > _MAX_PANELS:
            raise ValueError("The prior's density is too rough to integrate.")
        nodes = spread(low, high, FRACTIONS)
        values = log_density(nodes.ravel())[0].reshape(nodes.shape)
        finite = np.isfinite(values)
        values = np.where(finite, values, 0.0)
        panels = Panels.through(low, high, values)
        step = chart.resolution(low, high)
        noise = 1e-14 * abs(values).max(axis=1) + 10 * step * (
            1 + np.ptp(values, axis=1) / (high - low)
        )
        good = finite.all(axis=1) & (panels.error() < _TOLERANCE + noise)
        done.append(panels.take(good))
        again = ~good & finite.any(axis=1) & (high - low > _NARROWEST + 10 * step)
        cuts = spread(low[again], high[again], np.linspace(0, 1, 5))
        low, high = cuts[:, :-1].ravel(), cuts[:, 1:].ravel()
    panels = join(done)
    return panels.take(np.argsort(panels.low))


def _masses(panels: Panels) -> tuple[float, float]:
    nodes, weights = np.polynomial.legendre.leggauss(40)
    density = np.exp(panels.at(spread(panels.low, panels.high, (1 + nodes) / 2)))
    mass = density @ weights * (panels.high - panels.low) / 2
    return mass[panels.low < 0].sum(), mass[panels.low >= 0].sum()


def _sides(prior: Tensor, chart: Chart, panels: Panels) -> tuple[float, float]:
    domain = chart.domain
    lower, upper = domain.bounds
    try:
        # The CDF also counts the mass that lies where the parameter rounds to a bound.
        cuts = np.array([lower, domain.independence, upper])
        cdf = np.exp(evaluate(pm.logcdf(prior, as_float(cuts))))
        below, above = np.diff(np.where(np.isinf(cuts), cuts > 0, cdf))
    except NotImplementedError:
        below, above = _masses(panels)
    if not abs(below + above - 1) < 1e-6:
        raise ValueError(
            f"The prior has {below + above:.6g} of its mass in {domain}, the range of this "
            "family's parameter, and must have all of it there. Use PCPrior, or pm.Truncated."
        )
    return float(below), float(above)
