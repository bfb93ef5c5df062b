"""Junction-tree copulas whose clusters hold any copulas that agree on the separators."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.families.base import Copula
from pymc_copula_pc.families.entries import Entry, can_hold
from pymc_copula_pc.families.gaussian import Gaussian
from pymc_copula_pc.families.gaussian_many import EqualGaussian, ManyGaussian, MatrixGaussian
from pymc_copula_pc.families.pair import Pair
from pymc_copula_pc.families.rows import Take
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.numerics.evaluate import Program
from pymc_copula_pc.numerics.logspace import log_sum
from pymc_copula_pc.numerics.tensors import Tensor, as_float
from pymc_copula_pc.structure.batches import Batched, make_batches
from pymc_copula_pc.structure.cascade import Cascade
from pymc_copula_pc.structure.grids import CLUSTERS, product_grid
from pymc_copula_pc.structure.junction_tree import JunctionTree, Step
from pymc_copula_pc.structure.rows import count_incomplete, stack_entries
from pymc_copula_pc.structure.vine import Edge

_PROBES = 12
_AGREEMENT = 1e-7


def join_clusters(tree: JunctionTree, copulas: dict[int, Copula]) -> Copula:
    """∏ c_K / ∏ c_S, from a copula for the index of each cluster that has several members."""
    pairs = [copula for copula in copulas.values() if isinstance(copula, Pair)]
    if len(pairs) == len(copulas):
        edges = [Edge(tree.clusters[i][0], tree.clusters[i][1]) for i in copulas]
        return Cascade.of(tree.variables, edges, pairs)
    steps = [step for step in tree.steps if step.cluster in copulas]
    for step in steps:
        if len(step.separator) > 1:
            _require_agreement(tree, step, copulas)
    shared = [_places(tree, step.cluster, step.separator) for step in steps]
    batches, groups = make_batches([copulas[step.cluster] for step in steps], shared)
    return ClusterTree(batches, tree, tuple(tuple(steps[i] for i in group) for group in groups))


def _places(tree: JunctionTree, cluster: int, columns: Sequence[int]) -> tuple[int, ...]:
    return tuple(map(tree.positions[cluster].index, columns))


def _log_margin(copula: Copula, places: Sequence[int], points: Point) -> Tensor:
    """The log density of some of a copula's variables, which ``points`` holds in that order."""
    given = {place: points.column(i) for i, place in enumerate(places)}
    return copula.log_ratio([Entry.of(given.get(j)) for j in range(copula.n)])


def _require_agreement(tree: JunctionTree, step: Step, copulas: dict[int, Copula]) -> None:
    """Compare two margins at fixed points. Random parameters take one draw from their priors."""
    sides = step.parent, step.cluster
    rows = max((x.ndim - core for i in sides for x, core in copulas[i].parameters()), default=0)
    probes = np.random.default_rng(0).uniform(
        0.05, 0.95, (_PROBES, *[1] * rows, len(step.separator))
    )
    points = Point.from_uniform(probes)
    margins = [_log_margin(copulas[i], _places(tree, i, step.separator), points) for i in sides]
    subject = (
        f"The copulas of clusters {tree.clusters[step.parent]} and {tree.clusters[step.cluster]}"
    )
    separator = tuple(tree.variables[j] for j in step.separator)
    try:
        first, second = Program([], margins)()
    except (NotImplementedError, ValueError) as error:
        raise ValueError(
            f"{subject} must agree on their separator {separator}, and that cannot be checked: "
            "their parameters must be numbers, or variables with proper priors."
        ) from error
    if not np.allclose(first, second, rtol=_AGREEMENT, atol=_AGREEMENT):
        raise ValueError(
            f"{subject} do not agree on their separator {separator}, so their product is no "
            "copula. Give both the same family and the same parameters for those variables, such "
            "as blocks of one correlation matrix. A VineCopula has no such constraint."
        )


@dataclass(frozen=True, eq=False)
class ClusterTree(Batched):
    """``groups`` holds the steps of the clusters for which each batch stands."""

    name = "junction-tree"
    tree: JunctionTree
    groups: tuple[tuple[Step, ...], ...]

    @property
    def n(self) -> int:
        return len(self.labels)

    @property
    def labels(self) -> tuple[Hashable, ...]:
        return self.tree.variables

    def log_density(self, points: Point) -> Tensor:
        total = -self._log_separators(points)
        for batch, members in zip(self.batches, self._members(), strict=True):
            total += batch.log_density(_select(points, members)).sum(axis=-1)
        return total

    def log_ratio(self, entries: Sequence[Entry]) -> Tensor:
        """Exact given the separators, which are averaged on a grid where they are not points."""
        if not count_incomplete(entries):
            return super().log_ratio(entries)
        if gaussian := self._as_gaussian():
            return gaussian.log_ratio(entries)
        row = stack_entries(entries)
        hidden = self._hidden_separators(row)

        def term(k: int, rows: Take) -> Tensor:
            copula, own = self.map_parameters(rows), row.map(lambda x: rows(x, 1))
            if k == 0:
                return copula._log_ratio_by_cluster(own)
            mask, own = rows(hidden, 1), own.map(lambda x: x[..., None, :])
            fractions, log_weights = product_grid(mask, k, as_float([0] * self.n), range(self.n))
            placed = mask[..., None, :]
            points = Point.where(placed, own.interval.at(fractions), own.point)
            masks = own.is_point | placed, own.is_interval & ~placed, own.is_missing & ~placed
            copula = copula.map_parameters(lambda x, core: pt.expand_dims(x, -core - 1))
            filled = Entry(points, own.interval, *masks)
            return log_sum(log_weights + copula._log_ratio_by_cluster(filled))

        most = count_incomplete(entries) if can_hold(hidden) else 0
        return CLUSTERS.total(hidden, term, most, len(self.tree.edges))

    def draw(self, stream: Stream) -> Point:
        if gaussian := self._as_gaussian():
            return gaussian.draw(stream)
        return self._descend([Entry.of(None)] * self.n, stream)

    def draw_missing(self, entries: Sequence[Entry], stream: Stream) -> Point:
        if gaussian := self._as_gaussian():
            return gaussian.draw_missing(entries, stream)
        if can_hold(self._hidden_separators(stack_entries(entries))):
            raise NotImplementedError(
                "Above order 2, a junction-tree copula draws missing entries only if every "
                "variable of a separator is observed and continuous, or every cluster is "
                "Gaussian. A VineCopula has no such limit."
            )
        return self._descend(entries, stream)

    def _descend(self, entries: Sequence[Entry], stream: Stream) -> Point:
        """Draw each cluster's new variables given its separator."""
        entries, spare = list(entries), stream.uniform(self.n)
        drawn = [spare.column(j) for j in range(self.n)]
        copulas = {
            step: batch.map_parameters(lambda x, core, i=i: x[..., i, *[slice(None)] * core])
            for batch, group in zip(self.batches, self.groups, strict=True)
            for i, step in enumerate(group)
        }
        for step in filter(copulas.__contains__, self.tree.steps):
            members = self.tree.positions[step.cluster]
            row = copulas[step].draw_missing([entries[j] for j in members], stream)
            for j in step.new:
                fresh = row.column(members.index(j))
                drawn[j] = Point.where(entries[j].is_point, entries[j].point, fresh)
                entries[j] = Entry.of(drawn[j])
        return Point.stack(drawn)

    def _as_gaussian(self) -> Copula | None:
        """Gaussian clusters make a Gaussian copula, whose precision adds up over them."""
        if not all(isinstance(batch, Gaussian | ManyGaussian) for batch in self.batches):
            return None
        precision = as_float(np.eye(self.n))
        for batch, group, members in zip(self.batches, self.groups, self._members(), strict=True):
            corr = (EqualGaussian(2, batch.rho) if isinstance(batch, Gaussian) else batch).matrix()
            separator = _places(self.tree, group[0].cluster, group[0].separator)
            for sign, places in ((1, range(batch.n)), (-1, separator)):
                if len(places) > 1:
                    block = corr[..., list(places), :][..., list(places)]
                    excess = pt.linalg.inv(block) - np.eye(len(places))
                    spread = as_float(np.eye(self.n)[members[:, places]])
                    precision += sign * (spread.mT @ excess @ spread).sum(axis=-3)
        return MatrixGaussian(self.n, pt.linalg.inv(precision))

    def _members(self) -> list[np.ndarray]:
        return [np.array([self.tree.positions[step.cluster] for step in g]) for g in self.groups]

    def _hidden_separators(self, row: Entry) -> Tensor:
        shared = np.isin(range(self.n), [j for step in self.tree.steps for j in step.separator])
        return ~row.is_point & shared

    def _log_separators(self, points: Point) -> Tensor:
        total = as_float(0)
        for batch, group in zip(self.batches, self.groups, strict=True):
            places = _places(self.tree, group[0].cluster, group[0].separator)
            if len(places) > 1:
                shared = _select(points, np.array([step.separator for step in group]))
                total += pt.atleast_1d(_log_margin(batch, places, shared)).sum(axis=-1)
        return total

    def _log_ratio_by_cluster(self, row: Entry) -> Tensor:
        total = -self._log_separators(row.point)
        for batch, members in zip(self.batches, self._members(), strict=True):
            entries = [row.map(itemgetter((..., own))) for own in members.T]
            total += pt.atleast_1d(batch.log_ratio(entries)).sum(axis=-1)
        return total


def _select(points: Point, columns: np.ndarray) -> Point:
    return points.map(lambda x: x[..., columns])
