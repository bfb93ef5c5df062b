"""Correlation matrices as functions of their partial correlations.

Each variable is regressed on its parents, one at a time. A partial correlation p is held as its
signed distance y = ±√(−log(1 − p²)), so that the squares sum to −log det R.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pytensor
import pytensor.tensor as pt

from pymc_copula_pc.numerics.determinant_law import DeterminantLaw
from pymc_copula_pc.numerics.logspace import exprel
from pymc_copula_pc.numerics.matrices import apply, diagonal
from pymc_copula_pc.numerics.tensors import Tensor, as_float
from pymc_copula_pc.structure.junction_tree import JunctionTree


@dataclass(frozen=True)
class Layout:
    """Each variable with its parents, which come earlier and share a cluster with it.

    Tables have a row for each variable in this order, and a column for each parent.
    """

    families: tuple[tuple[int, tuple[int, ...]], ...]

    @classmethod
    def complete(cls, n: int) -> "Layout":
        return cls(tuple((j, tuple(range(j))) for j in range(n)))

    @classmethod
    def of(cls, tree: JunctionTree) -> "Layout":
        if len(tree.clusters) == 1:
            return cls.complete(len(tree.variables))
        return cls(
            tuple(
                (variable, step.separator + step.new[:i])
                for step in tree.steps
                for i, variable in enumerate(step.new)
            )
        )

    @property
    def n(self) -> int:
        return len(self.families)

    @cached_property
    def _mask(self) -> np.ndarray:
        counts = np.array([len(parents) for _, parents in self.families])
        return np.arange(counts.max()) < counts[:, None]

    @property
    def _is_complete(self) -> bool:
        return self._mask.sum() == self.n * (self.n - 1) // 2

    @cached_property
    def _members(self) -> np.ndarray:
        """The parents, padded with the variable itself, which also comes last."""
        width = self._mask.shape[1] + 1
        return np.array([[*parents, *[j] * (width - len(parents))] for j, parents in self.families])

    @cached_property
    def law(self) -> DeterminantLaw:
        """The law of −log det R when the matrices of the largest clusters are uniform."""
        places = np.nonzero(self._mask)[1]
        return DeterminantLaw(tuple((self._mask.shape[1] + 1 - places) / 2))

    def matrix(self, y: Tensor) -> Tensor:
        """R, moved toward the identity by a few roundings so that it always factorises."""
        slots = np.cumsum(self._mask).reshape(self._mask.shape) - 1
        table = y[..., slots] * self._mask
        # Beyond this, exp(−y²/2) is lost beside the other entries of its row.
        squares = pt.minimum(table**2, 80.0)
        before = pt.dot(squares, np.tri(slots.shape[1], k=-1).T)
        sines = pt.clip(table, -np.sqrt(80), np.sqrt(80)) * pt.sqrt(exprel(-squares))
        loadings, own = sines * pt.exp(-before / 2), pt.exp(-squares.sum(axis=-1) / 2)
        if self._is_complete:
            factor = pt.dot(loadings, np.eye(self.n - 1, self.n)) + own[..., None] * np.eye(self.n)
        else:
            factor = self._factor(loadings, own)
        product = factor @ factor.mT
        shrunk = (product + product.mT) * (0.5 - 1e-15 * self.n)
        return pt.switch(np.eye(self.n, dtype=bool), 1.0, shrunk)

    def _factor(self, loadings: Tensor, own: Tensor) -> Tensor:
        """Unit vectors whose inner products are R, each built from those of its parents."""

        def add(
            members: Tensor, used: Tensor, loading: Tensor, rest: Tensor, rows: Tensor
        ) -> Tensor:
            parents = rows[..., members[:-1], :] * used[:, None]
            gram = parents @ parents.mT + np.eye(self._mask.shape[1]) * (1 - used + 1e-14)
            chol = pt.linalg.cholesky(gram)
            slopes = pt.linalg.solve_triangular(chol.mT, loading, lower=False, b_ndim=1)
            row = apply(parents.mT, slopes) + rest[..., None] * rows[..., members[-1], :]
            return rows[..., members[-1], :].set(row / pt.sqrt((row * row).sum(-1, keepdims=True)))

        steps = [pt.moveaxis(loadings, -2, 0), pt.moveaxis(own, -1, 0)]
        return pytensor.scan(
            add,
            sequences=[pt.constant(self._members), as_float(self._mask), *steps],
            outputs_info=[pt.ones_like(own)[..., None] * np.eye(self.n)],
            return_updates=False,
        )[-1]

    def _regressions(self, matrix: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each variable's loadings on its whitened parents, its residual sd, and their pivots."""
        if self._is_complete:
            chol = pt.linalg.cholesky(matrix)
            return chol[..., :-1] * self._mask, diagonal(chol), as_float([[1.0]])
        used = np.column_stack([self._mask, np.ones(self.n, dtype=bool)])
        blocks = matrix[..., self._members[:, :, None], self._members[:, None, :]]
        blocks = pt.switch(used[:, :, None] & used[:, None, :], blocks, np.eye(used.shape[1]))
        chol = pt.linalg.cholesky(blocks)
        return chol[..., -1, :-1], chol[..., -1, -1], diagonal(chol)[..., :-1]

    def distances(self, matrix: Tensor) -> Tensor:
        """The y from which `matrix` gives this R."""
        loadings, own, _ = self._regressions(matrix)
        after = pt.dot(loadings**2, np.tri(self._mask.shape[1], k=-1)) + own[..., None] ** 2
        table = pt.sign(loadings) * pt.sqrt(pt.log1p(loadings**2 / after))
        return table[(..., *np.nonzero(self._mask))]

    def _terms(self, matrix: Tensor) -> Tensor:
        """Each variable's share of −log det R, accurate near the identity too."""
        loadings, own, _ = self._regressions(matrix)
        return pt.log1p((loadings**2).sum(axis=-1) / own**2)

    def squared_distance(self, matrix: Tensor) -> Tensor:
        """−log det R, from the entries inside clusters."""
        return self._terms(matrix).sum(axis=-1)

    def log_reference(self, matrix: Tensor) -> Tensor:
        """The log density, on the entries inside clusters, under which `law` holds.

        Each cluster's matrix is then a margin of a uniform matrix of the largest cluster's size.
        """
        if self._is_complete:
            return as_float(0)
        spare = (~self._mask).sum(axis=1) / 2
        pivots = self._regressions(matrix)[2]
        return -(spare * self._terms(matrix)).sum(axis=-1) - pt.log(pivots).sum(axis=(-2, -1))

    def follows_graph(self, matrix: Tensor) -> Tensor:
        """Whether R⁻¹ is 0 outside the clusters, as far as rounding can tell.

        Of all matrices that agree inside the clusters, that one has the largest determinant.
        """
        if self._is_complete:
            return pt.constant(np.True_)
        pivots = diagonal(pt.linalg.cholesky(matrix))
        loss = -2 * pt.log(pivots).sum(axis=-1) - self.squared_distance(matrix)
        return loss < 1e-12 * self.n / pivots.min(axis=-1) ** 2
