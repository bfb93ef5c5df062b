"""How the pairs of a vine or a tree feed one another."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pytensor.tensor as pt
from numpy.typing import NDArray

from pymc_copula_pc.families.pair import Pair
from pymc_copula_pc.families.rotation import Rotated
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.numerics.tensors import Tensor, as_float
from pymc_copula_pc.structure.batches import take

# A column's distribution function, given some other columns, at the row's values.
Value = tuple[int, frozenset[int]]


@dataclass(frozen=True, eq=False)
class Link:
    """One pair: the columns at its ends, whether it reflects each, and where its copula is kept.

    ``batch`` is ``None`` for independence, and ``slot`` is the pair's place in its batch.
    """

    ends: tuple[int, int]
    given: frozenset[int]
    flips: tuple[bool, bool]
    batch: int | None
    slot: int

    def input(self, side: int) -> Value:
        return self.ends[side], self.given

    def output(self, side: int) -> Value:
        return self.ends[side], self.given | {self.ends[1 - side]}


def unrotate(pair: Pair) -> tuple[Pair, tuple[bool, bool]]:
    """Rotations only reflect a pair's arguments, so they need no batch of their own."""
    return (
        (pair.base, (pair.flip_u, pair.flip_v))
        if isinstance(pair, Rotated)
        else (pair, (False,) * 2)
    )


@dataclass(frozen=True, eq=False)
class Wiring:
    """The links of a vine, tree by tree, or those of a forest."""

    labels: tuple[Hashable, ...]
    links: tuple[Link, ...]

    @cached_property
    def depth(self) -> int:
        return max((len(link.given) + 1 for link in self.links), default=0)

    @cached_property
    def producers(self) -> dict[Value, tuple[Link, int]]:
        return {link.output(side): (link, side) for link in self.links for side in (0, 1)}

    def source(self, value: Value) -> Value:
        """An independent pair passes its inputs on as they are."""
        while value in self.producers and self.producers[value][0].batch is None:
            link, side = self.producers[value]
            value = link.input(side)
        return value

    @cached_property
    def used(self) -> set[Value]:
        """The values that the density needs."""
        active = (link for link in self.links if link.batch is not None)
        return {self.source(link.input(side)) for link in active for side in (0, 1)}

    @cached_property
    def numbers(self) -> dict[Link, int]:
        return {link: i for i, link in enumerate(self.links)}

    def involving(self, columns: Tensor) -> Tensor:
        """From a mask of columns to a mask of the links that involve any of them."""
        table = np.zeros((len(self.labels), len(self.links)))
        for i, link in enumerate(self.links):
            table[[*link.ends, *link.given], i] = 1
        return pt.dot(as_float(columns), table) > 0

    def peel(self, missing: Iterable[int]) -> list[tuple[int, list[Link]]]:
        """The missing columns that integrate out exactly, in turn, each with its links.

        A column does when nothing is given it, and it has at most one link in each tree. Those
        links are then its density given the other columns. The first that qualifies goes first.
        """
        waiting = list(missing)
        own = {j: [link for link in self.links if j in link.ends] for j in waiting}
        conditions = Counter(j for link in self.links for j in link.given)
        gone: set[Link] = set()
        peeled: list[tuple[int, list[Link]]] = []
        while True:
            for j in waiting:
                chain = [link for link in own[j] if link not in gone]
                if not conditions[j] and len({len(link.given) for link in chain}) == len(chain):
                    break
            else:
                return peeled
            waiting.remove(j)
            peeled.append((j, chain))
            gone.update(chain)
            conditions.subtract(k for link in chain for k in link.given)

    def peelable(self, missing: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Which gaps of each row `peel` removes."""
        rows = missing.reshape(-1, len(self.labels))
        patterns, which = np.unique(rows, axis=0, return_inverse=True)
        peeled = np.zeros_like(patterns)
        for pattern, result in zip(patterns, peeled, strict=True):
            result[[j for j, _ in self.peel(np.flatnonzero(pattern).tolist())]] = True
        return peeled[which.ravel()].reshape(missing.shape)

    @cached_property
    def descent(self) -> list[tuple[int, Link | None]]:
        """In a forest, each column with the link to its parent, parents first."""
        around: dict[int, list[Link]] = {j: [] for j in range(len(self.labels))}
        for link in self.links:
            for j in link.ends if link.batch is not None else ():
                around[j].append(link)
        order: list[tuple[int, Link | None]] = []
        while around:
            tree: list[tuple[int, Link | None]] = [(next(iter(around)), None)]
            for j, up in tree:
                tree += [(sum(link.ends) - j, link) for link in around.pop(j) if link is not up]
            order += tree
        return order


class Pool:
    """The values computed so far, in blocks whose first axis runs over them."""

    def __init__(self, columns: Point, wiring: Wiring) -> None:
        self._wiring = wiring
        self._blocks = [(columns, len(wiring.labels))]
        self._joined: dict[tuple[int, ...], Point] = {}
        # A value's block, its place there, and whether it is held reflected.
        self._places: dict[Value, tuple[int, int, bool]] = {
            (j, frozenset()): (0, j, False) for j in range(len(wiring.labels))
        }

    def add(self, block: Point, outputs: Sequence[tuple[Link, int]]) -> None:
        """Keep what some links' unrotated copulas give for one of their sides."""
        for i, (link, side) in enumerate(outputs):
            self._places[link.output(side)] = len(self._blocks), i, link.flips[side]
        self._blocks.append((block, len(outputs)))

    def arguments(self, inputs: Sequence[tuple[Link, int]]) -> Point:
        """What some links' unrotated copulas take on one of their sides."""
        places = [self._places[self._wiring.source(link.input(side))] for link, side in inputs]
        blocks = tuple(sorted({block for block, *_ in places}))
        points, sizes = zip(*(self._blocks[block] for block in blocks), strict=True)
        if blocks not in self._joined:
            self._joined[blocks] = Point.combine(_concatenate, *points)
        starts = dict(zip(blocks, np.cumsum([0, *sizes]).tolist(), strict=False))
        point = self._joined[blocks].map(lambda x: take(x, [starts[b] + i for b, i, _ in places]))
        flips = [
            x.flips[side] != held for (x, side), (*_, held) in zip(inputs, places, strict=True)
        ]
        if len(set(flips)) == 1:
            return point.flip() if flips[0] else point
        mask = pt.shape_padright(pt.constant(np.array(flips)), point.log_cdf.ndim - 1)
        return Point.where(mask, point.flip(), point)


def _concatenate(*blocks: Tensor) -> Tensor:
    """Join along the first axis. A block has more rows if its parameters vary by row."""
    if len({block.broadcastable[1:] for block in blocks}) > 1:
        zero = sum(pt.zeros_like(block[:1]) for block in blocks)
        blocks = tuple(block + zero for block in blocks)
    return pt.concatenate(blocks)
