"""The normal regression of a row's variables on those that were observed as points."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytensor.tensor as pt

from pymc_copula_pc.numerics.evaluate import evaluate, is_constant
from pymc_copula_pc.numerics.matrices import apply, diagonal, outer
from pymc_copula_pc.numerics.tensors import Tensor, as_float


@dataclass(frozen=True, eq=False)
class Regression:
    """Unknown variables are masked out of the matrix, so one graph serves every pattern.

    Matrices are held once for each distinct pattern if the patterns are known, and otherwise once
    a row. ``expand(x, core axes)`` carries such a tensor to the rows.
    """

    corr: Tensor
    known: Tensor
    whitener: Tensor
    expand: Callable[[Tensor, int], Tensor]

    @classmethod
    def on(cls, corr: Tensor, known: Tensor, n: int) -> "Regression":
        """``known`` is a mask whose last axis runs over the n variables."""
        known, expand = distinct(known, corr)
        identity = np.eye(n)
        chol = pt.linalg.cholesky(pt.switch(outer(known), corr, identity))
        return cls(corr, known, pt.linalg.solve_triangular(chol, identity, lower=True), expand)

    def log_det(self) -> Tensor:
        """log det of the known variables' correlation matrix."""
        return self.expand(-2 * pt.log(diagonal(self.whitener)).sum(axis=-1), 0)

    def whiten(self, x: Tensor) -> Tensor:
        """Uncorrelated coordinates of the known entries. The others must be 0, and stay so."""
        return apply(self.expand(self.whitener, 2), x)

    def predict(self, white: Tensor) -> Tensor:
        """The mean of every variable, from the whitened known ones."""
        return apply(self.expand(self._loadings().mT, 2), white)

    def covariance(self) -> Tensor:
        """The covariance of all variables given the known ones."""
        loadings = self._loadings()
        return self.expand(self.corr - loadings.mT @ loadings, 2)

    def _loadings(self) -> Tensor:
        return self.whitener @ (self.known[..., None] * self.corr)


def distinct(mask: Tensor, corr: Tensor) -> tuple[Tensor, Callable[[Tensor, int], Tensor]]:
    """The mask's distinct rows, where that saves work, and the way back to all of its rows."""
    if mask.ndim != 2 or not is_constant(mask) or (corr.ndim > 2 and not corr.broadcastable[-3]):
        return mask, _same
    patterns, index = np.unique(evaluate(mask), axis=0, return_inverse=True)
    if len(patterns) == 1:
        return pt.constant(patterns[0]), _same
    return pt.constant(patterns), lambda x, core: pt.take(x, index.ravel(), x.ndim - core - 1)


def _same(x: Tensor, core_ndim: int) -> Tensor:
    return x


class Block(NamedTuple):
    """A row's intervals, moved to the first of k places. Spare places are independent."""

    selector: Tensor
    used: Tensor
    log_sd: Tensor
    corr: Tensor

    @classmethod
    def of(cls, covariance: Tensor, chosen: Tensor, k: int) -> "Block":
        if is_constant(chosen):
            mask = evaluate(chosen)
            same = mask.ndim == 2 and (mask == mask[0]).all()
            chosen = pt.constant(mask[0] if same else mask)
        place = pt.cumsum(as_float(chosen), axis=-1) * chosen
        selector = as_float(pt.eq(place[..., None, :], np.arange(1, k + 1)[:, None]))
        used = selector.sum(axis=-1) > 0
        inner = pt.switch(outer(used), selector @ covariance @ selector.mT, np.eye(k))
        variance = diagonal(inner)
        return cls(selector, used, pt.log(variance) / 2, inner / outer(pt.sqrt(variance)))

    def pick(self, x: Tensor) -> Tensor:
        """From variables to places."""
        return apply(self.selector, x)

    def put(self, x: Tensor) -> Tensor:
        """From places to variables."""
        return apply(self.selector.mT, x)
