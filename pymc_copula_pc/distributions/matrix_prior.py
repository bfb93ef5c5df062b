"""The penalised-complexity prior for a correlation matrix."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.distribution import Continuous, _support_point
from pymc.distributions.transforms import _default_transform
from pymc.logprob.abstract import _logprob
from pymc.logprob.transforms import Transform

from pymc_copula_pc.distributions.distance_laws import Law, choose_law
from pymc_copula_pc.distributions.matrix_transform import (
    MAX_SQUARE,
    MatrixTransform,
    exact_distances,
)
from pymc_copula_pc.distributions.one_parameter import check_size
from pymc_copula_pc.distributions.variable import StreamRV, guard, require
from pymc_copula_pc.families.gaussian_many import correlation_checks
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.numerics.callback import Callback
from pymc_copula_pc.numerics.determinant_law import DeterminantLaw
from pymc_copula_pc.numerics.tensors import Tensor, as_float
from pymc_copula_pc.structure.junction_tree import JunctionTree, as_tree
from pymc_copula_pc.structure.partial_correlations import Layout

MAX_VARIABLES = 200
# The density is infinite at the identity. A distance is held at this, where a float can square it.
_NEAREST = 1e-100


class _Spec(NamedTuple):
    layout: Layout
    law: type[Law]
    labels: tuple[Hashable, ...]


@dataclass(frozen=True)
class _Split:
    """Splits each −log det R among its terms, by rejection."""

    law: DeterminantLaw

    def __call__(self, rng: np.random.Generator, rows: int, t: np.ndarray) -> np.ndarray:
        if not (t > 0).all():
            raise ValueError("A correlation matrix cannot be drawn unless theta is positive.")
        return self.law.split(t[:, 0], rng)


class MatrixPriorRV(StreamRV):
    """Its one parameter is the rate of the law of the distance."""

    _ndim_supp = 2

    @classmethod
    def of(cls, spec: _Spec, rate: Tensor, size: Any = None, rng: Any = None) -> Tensor:
        layout = spec.layout

        def draw(values: Sequence[Tensor], stream: Stream) -> Tensor:
            s = spec.law(*values).draw(stream)
            t = pt.switch(s > 0, pt.clip(s, _NEAREST, 1 / _NEAREST) ** 2, np.nan)
            noise = stream.normal(len(layout.law.shapes))
            y = pt.sqrt(Callback(_Split(layout.law))(noise, t[..., None]))
            matrix = layout.matrix(pt.switch(stream.normal(len(layout.law.shapes)) < 0, -y, y))
            return pt.specify_shape(matrix, (*s.type.shape, layout.n, layout.n))

        label = "PCCorrelationMatrix"
        return cls.build(
            draw, [(rate, 0)], spec=spec, label=label, support="(n,n)", size=size, rng=rng
        )

    def rv_op(self, rate: Tensor, size: Any = None, rng: Any = None) -> Tensor:
        return self.of(self.spec, rate, size, rng)


class PCCorrelationMatrix(Continuous):
    r"""The PC prior for a correlation matrix, which shrinks toward the identity.

    The Gaussian copula's distance from independence, :math:`s = \sqrt{-\log\det R}`, is
    exponential with rate :math:`\theta`. Matrices at the same distance have the same density, so
    the order of the variables does not matter. At ``n=2`` it is `PCCorrelation`.

    Parameters
    ----------
    n : int
        The number of variables, up to 200.
    theta : tensor_like, optional
        The rate: a number, or a variable such as `IntrinsicTheta`. Larger values shrink more.
    graph : JunctionTree, optional
        The inverse of the matrix is then 0 for every pair that shares no cluster. Rows and columns
        follow ``graph.variables``, and the density is that of the entries inside clusters.
    theta0 : float, default 0.491525
        Without ``theta``, θ has the intrinsic prior with this median and is integrated out.

    Examples
    --------
    >>> chain = cp.JunctionTree([(0, 1), (1, 2), (2, 3)])
    >>> with pm.Model():
    ...     full = cp.PCCorrelationMatrix("full", n=4, theta=1.0)
    ...     sparse = cp.PCCorrelationMatrix("sparse", n=4, graph=chain)
    """

    rv_type = MatrixPriorRV
    rv_op = MatrixPriorRV.of

    @classmethod
    def dist(
        cls,
        n: int,
        theta: Any = None,
        *,
        graph: JunctionTree | None = None,
        theta0: Any = None,
        **kwargs: Any,
    ) -> Tensor:
        law = choose_law(theta, theta0)
        require(law.checks())
        labels = () if graph is None else as_tree(graph).variables
        spec = _Spec(_layout(check_size(n), graph), type(law), labels)
        return super().dist([spec, law.rate], **kwargs)


def _layout(n: int, graph: JunctionTree | None) -> Layout:
    if n > MAX_VARIABLES:
        raise ValueError(
            f"PCCorrelationMatrix takes up to {MAX_VARIABLES} variables, but n is {n}. For more, "
            "use JunctionTreeCopula or a truncated VineCopula."
        )
    if graph is None:
        return _shared(Layout.complete(n))
    tree = as_tree(graph)
    if len(tree.variables) != n:
        raise ValueError(
            f"n is {n}, but the graph has {len(tree.variables)} variables: {tree.variables}. "
            "Give an independent variable a cluster of its own."
        )
    if tree.order == 1:
        raise ValueError("The graph joins no variables, so use IndependenceCopula, with no prior.")
    return _shared(Layout.of(tree))


@cache
def _shared(layout: Layout) -> Layout:
    """The first equal layout, whose normaliser may already be tabulated."""
    return layout


@_logprob.register(MatrixPriorRV)
def _matrix_logp(
    op: MatrixPriorRV, values: Sequence[Tensor], *inputs: Any, **kwargs: Any
) -> Tensor:
    layout, law = op.spec.layout, op.spec.law(inputs[2])
    matrix = as_float(values[0])
    if matrix.ndim < 2 or not set(matrix.type.shape[-2:]) <= {None, layout.n}:
        raise ValueError(f"Expected {layout.n} × {layout.n} matrices, not {matrix.type.shape}.")
    if (y := exact_distances(matrix)) is not None:
        t, valid = (y * y).sum(axis=-1), pt.constant(np.True_)
    else:
        unit, symmetric, definite = (check.holds for check in correlation_checks(matrix, "R"))
        valid = (unit & symmetric).all(axis=(-2, -1)) & definite.all(axis=-1)
        valid &= layout.follows_graph(matrix)
        matrix = pt.switch(valid[..., None, None], matrix, np.eye(layout.n))
        t = layout.squared_distance(matrix)
    s = pt.sqrt(pt.maximum(t, _NEAREST**2))
    # The density wanted for t, over the one that t has under the reference law.
    wanted = law.log_pdf(s) - pt.log(2 * s)
    reference = layout.law.log_scaled_density(s) - pt.minimum(t, MAX_SQUARE)
    value = wanted - reference + layout.log_reference(matrix)
    return guard(pt.switch(valid, value, -np.inf), law.checks())


@_support_point.register(MatrixPriorRV)
def _matrix_support_point(op: MatrixPriorRV, rv: Tensor, *inputs: Any) -> Tensor:
    # Weak correlations of both signs, since the identity is a pole of the density.
    size = len(op.spec.layout.law.shapes)
    y = (-1.0) ** np.arange(size) * 0.5 / np.sqrt(size)
    return pt.broadcast_to(op.spec.layout.matrix(as_float(y)), rv.shape)


@_default_transform.register(MatrixPriorRV)
def _matrix_transform(op: MatrixPriorRV, rv: Tensor) -> Transform:
    return MatrixTransform(op.spec.layout, op.spec.law)
