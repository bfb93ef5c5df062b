"""Copulas that are a product of pairs: vines, and junction trees of order 2."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.families.entries import Entry, can_hold
from pymc_copula_pc.families.independence import Independence
from pymc_copula_pc.families.pair import Pair
from pymc_copula_pc.families.rows import Take
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.numerics.evaluate import evaluate, is_constant
from pymc_copula_pc.numerics.tensors import Tensor, as_float
from pymc_copula_pc.structure.batches import Batched, make_batches, take
from pymc_copula_pc.structure.cascade_draws import CascadeSampler, flatten_entry
from pymc_copula_pc.structure.grids import by_hidden_count, product_grid, tree_grid
from pymc_copula_pc.structure.rows import count_incomplete, draw_with, log_sum, stack_entries
from pymc_copula_pc.structure.vine import Edge
from pymc_copula_pc.structure.wiring import Link, Pool, Wiring, unrotate


@dataclass(frozen=True, eq=False)
class Cascade(Batched):
    """The product of c(F(a | given), F(b | given)) over the links of a wiring.

    The pairs of one family in one tree are evaluated together. Inside, the first axis runs over
    variables or pairs, so that picking some of them copies whole rows of memory.
    """

    name = "vine or tree"
    wiring: Wiring

    @classmethod
    def of(
        cls, labels: Sequence[Hashable], edges: Sequence[Edge], pairs: Sequence[Pair]
    ) -> "Cascade":
        """One pair for each edge. The edges come tree by tree."""
        position = {label: j for j, label in enumerate(labels)}
        plain = [unrotate(pair) for pair in pairs]
        active = [i for i, (pair, _) in enumerate(plain) if not isinstance(pair, Independence)]
        batches, groups = make_batches([plain[i][0] for i in active])
        places = {active[i]: (b, s) for b, group in enumerate(groups) for s, i in enumerate(group)}
        links = tuple(
            Link(
                (position[edge.first], position[edge.second]),
                frozenset(position[label] for label in edge.given),
                plain[i][1],
                *places.get(i, (None, 0)),
            )
            for i, edge in enumerate(edges)
        )
        return cls(batches, Wiring(tuple(labels), links))

    @property
    def n(self) -> int:
        return len(self.labels)

    @property
    def labels(self) -> tuple[Hashable, ...]:
        return self.wiring.labels

    def log_density(self, points: Point) -> Tensor:
        return self.log_margin(points, pt.constant(np.zeros(self.n, dtype=bool)))

    def log_margin(self, points: Point, dropped: Tensor) -> Tensor:
        """The log density without the columns that `Wiring.peel` has dropped from each row."""
        ndim = max(points.log_cdf.ndim, dropped.ndim, *(x.ndim for x, _ in self.parameters()))
        columns = points.map(lambda x: _to_front(x, ndim))
        pool = Pool(columns, self.wiring)
        total = pt.zeros_like(points.log_cdf[..., 0])
        for _, tree in groupby(self.wiring.links, key=lambda link: len(link.given)):
            for links in _by_batch(list(tree)):
                u, v = (pool.arguments([(link, side) for link in links]) for side in (0, 1))
                terms = self._pairs(links, ndim).log_pdf(u, v)
                total += self._keep(terms, links, dropped, ndim).sum(axis=0)
                self._add_conditionals(pool, links, ndim)
        return total

    def log_ratio(self, entries: Sequence[Entry]) -> Tensor:
        if not count_incomplete(entries):
            return super().log_ratio(entries)
        row = stack_entries(entries)
        known = is_constant(row.is_missing)
        missing = evaluate(row.is_missing) if known else np.zeros(self.n, dtype=bool)
        dropped = pt.constant(self.wiring.peelable(missing))
        hidden = ~row.is_point & ~dropped
        no_shift = as_float(np.zeros(self.n))

        def term(k: int, rows: Take) -> Tensor:
            copula, own = self.map_parameters(rows), row.map(lambda x: rows(x, 1))
            if k == 0:
                return copula.log_margin(own.point, rows(dropped, 1))
            grid = (own, rows(hidden, 1), rows(dropped, 1), no_shift)
            if k < 3 or self.wiring.depth > 1:
                return log_sum(copula.weigh_product_grid(k, *grid)[1])
            return copula.weigh_tree_grid(*grid)[0]

        most, pairs = count_incomplete(entries), len(self.wiring.links)
        return by_hidden_count(hidden, term, most, pairs, self.wiring.depth <= 1)

    def weigh_product_grid(
        self, k: int, row: Entry, hidden: Tensor, dropped: Tensor, shift: Tensor
    ) -> tuple[Point, Tensor]:
        """The rows of `product_grid`, and each one's term in the average."""
        points, log_weights = product_grid(row, hidden, k, shift)
        copula = self.map_parameters(lambda x, _: x[..., None, :])
        return points, log_weights + copula.log_margin(points, dropped[..., None, :])

    def weigh_tree_grid(
        self, row: Entry, hidden: Tensor, dropped: Tensor, shift: Tensor
    ) -> tuple[Tensor, Point, list[Tensor]]:
        """Sum over `tree_grid` from the leaves to the roots.

        Returns the log ratio, the grid and, for each variable, the log weights of its values
        given all below it. Those have a last axis but one for its parent's value.
        """
        points, log_weights = tree_grid(row, hidden, shift)
        ndim = max(points.log_cdf.ndim - 1, *(x.ndim for x, _ in self.parameters()), 1)
        columns = points.map(lambda x: pt.moveaxis(pt.atleast_Nd(x, n=ndim + 1), -2, 0))
        pool = Pool(columns, self.wiring)
        factors = {}
        for links in _by_batch(self.wiring.links):
            u, v = (pool.arguments([(link, side) for link in links]) for side in (0, 1))
            pairs = self._pairs(links, ndim).map_parameters(lambda x, _: x[..., None, None])
            terms = pairs.log_pdf(u.map(lambda x: x[..., None]), v.map(lambda x: x[..., None, :]))
            terms = self._keep(terms, links, dropped, ndim)
            factors.update({link: terms[i] for i, link in enumerate(links)})

        total = as_float(0)
        beliefs = [log_weights[..., j, None, :] for j in range(self.n)]
        for j, link in reversed(self.wiring.descent):
            if link is None:
                total += log_sum(beliefs[j])[..., 0]
            else:
                beliefs[j] += factors[link] if link.ends[1] == j else factors[link].mT
                beliefs[sum(link.ends) - j] += log_sum(beliefs[j])[..., None, :]
        return total, points, beliefs

    def draw(self, stream: Stream) -> Point:
        return self.draw_missing([], stream)

    def draw_missing(self, entries: Sequence[Entry], stream: Stream) -> Point:
        values = [value for value, _ in self.parameters()]
        observed = flatten_entry(stack_entries(entries)) if entries else []
        sampler = CascadeSampler(self.map_parameters(lambda *_: pt.dmatrix()))
        return draw_with(sampler, stream, self.n, [*values, *observed])

    def _pairs(self, links: Sequence[Link], ndim: int) -> Pair:
        slots = [link.slot for link in links]
        batch = self.batches[links[0].batch or 0]
        return batch.map_parameters(lambda x, _: take(_to_front(x, ndim), slots))

    def _keep(self, terms: Tensor, links: Sequence[Link], dropped: Tensor, ndim: int) -> Tensor:
        """Zero for the links that involve a dropped column."""
        if not can_hold(dropped):
            return terms
        lost = _to_front(pt.dot(as_float(dropped), self.wiring.membership(links)) > 0, ndim)
        return pt.switch(pt.shape_padright(lost, terms.ndim - ndim), 0.0, terms)

    def _add_conditionals(self, pool: Pool, links: Sequence[Link], ndim: int) -> None:
        """Compute the conditional distribution functions that later trees use."""
        batch = self.batches[links[0].batch or 0]
        for turn in [(0, 1)] if batch.transpose() is batch else [(0,), (1,)]:
            used = [(x, side) for side in turn for x in links if x.output(side) in self.wiring.used]
            if used:
                pairs = self._pairs([link for link, _ in used], ndim)
                pairs = pairs.transpose() if turn == (0,) else pairs
                given = pool.arguments([(link, 1 - side) for link, side in used])
                pool.add(pairs.conditional(pool.arguments(used), given), used)


def _to_front(x: Tensor, ndim: int) -> Tensor:
    return pt.moveaxis(pt.atleast_Nd(x, n=ndim), -1, 0)


def _by_batch(links: Sequence[Link]) -> Iterator[list[Link]]:
    for batch in sorted({link.batch for link in links if link.batch is not None}):
        yield [link for link in links if link.batch == batch]
