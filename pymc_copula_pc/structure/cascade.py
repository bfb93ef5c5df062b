"""Copulas that are a product of pairs: vines, and junction trees of order 2."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.families.entries import Entry, can_hold
from pymc_copula_pc.families.independence import Independence
from pymc_copula_pc.families.pair import Pair
from pymc_copula_pc.families.rotation import Rotated
from pymc_copula_pc.families.rows import Take
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.numerics.evaluate import evaluate, is_constant
from pymc_copula_pc.numerics.logspace import log_sum
from pymc_copula_pc.numerics.tensors import Tensor, as_float
from pymc_copula_pc.structure.batches import Batched, make_batches, take
from pymc_copula_pc.structure.cascade_draws import CascadeSampler, flatten_entry
from pymc_copula_pc.structure.cascade_grids import weigh_product_grid, weigh_tree_grid
from pymc_copula_pc.structure.grids import TREE, VINE, Plan
from pymc_copula_pc.structure.rows import count_incomplete, draw_with, stack_entries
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
        return self.log_product(points, pt.constant(np.zeros(len(self.wiring.links), dtype=bool)))

    def log_product(self, points: Point, skipped: Tensor) -> Tensor:
        """The log density, less the links that ``skipped`` marks in each row."""
        ndim = max(points.log_cdf.ndim, skipped.ndim, *(x.ndim for x, _ in self.parameters()))
        columns = points.map(lambda x: _to_front(x, ndim))
        pool = Pool(columns, self.wiring)
        total = pt.zeros_like(points.log_cdf[..., 0])
        for _, tree in groupby(self.wiring.links, key=lambda link: len(link.given)):
            for links in _by_batch(list(tree)):
                u, v = (pool.arguments([(link, side) for link in links]) for side in (0, 1))
                terms = self._pairs(links, ndim).log_pdf(u, v)
                total += self._keep(terms, links, skipped, ndim).sum(axis=0)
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
                return copula.log_product(own.point, self.wiring.involving(rows(dropped, 1)))
            grid = (own, rows(hidden, 1), rows(dropped, 1), no_shift)
            if k == 3 and self.plan is TREE:
                return weigh_tree_grid(copula, *grid)[0]
            return log_sum(weigh_product_grid(copula, k, *grid)[1])

        return self.plan.total(hidden, term, count_incomplete(entries), len(self.wiring.links))

    @property
    def plan(self) -> Plan:
        return TREE if self.wiring.depth <= 1 else VINE

    def pair_toward(self, link: Link, side: int) -> Pair:
        """A link's copula, with the variable on that side as its second."""
        base = self.batches[link.batch or 0].map_parameters(lambda x, _: x[..., link.slot])
        pair = Rotated(base, *link.flips)
        return pair if side else pair.transpose()

    def log_tables(self, points: Point, skipped: Tensor) -> dict[Link, Tensor]:
        """In a tree, each link's log density between all the values that its two ends have."""
        ndim = max(points.log_cdf.ndim - 1, *(x.ndim for x, _ in self.parameters()), 1)
        columns = points.map(lambda x: pt.moveaxis(pt.atleast_Nd(x, n=ndim + 1), -2, 0))
        pool = Pool(columns, self.wiring)
        tables = {}
        for links in _by_batch(self.wiring.links):
            u, v = (pool.arguments([(link, side) for link in links]) for side in (0, 1))
            pairs = self._pairs(links, ndim).map_parameters(lambda x, _: x[..., None, None])
            terms = pairs.log_pdf(u.map(lambda x: x[..., None]), v.map(lambda x: x[..., None, :]))
            terms = self._keep(terms, links, skipped, ndim)
            tables.update({link: terms[i] for i, link in enumerate(links)})
        return tables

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

    def _keep(self, terms: Tensor, links: Sequence[Link], skipped: Tensor, ndim: int) -> Tensor:
        """Zero for the links that are skipped."""
        if not can_hold(skipped):
            return terms
        lost = take(_to_front(skipped, ndim), [self.wiring.numbers[link] for link in links])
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
