"""Reading a user's correlation matrix or Cholesky factor."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.pytensorf import constant_fold
from pytensor.compile.ops import ViewOp
from pytensor.graph.basic import Apply, Variable
from pytensor.scalar import Identity

from pymc_copula_pc.distributions.variable import as_parameter, require
from pymc_copula_pc.families.base import Check
from pymc_copula_pc.families.gaussian_many import (
    TOLERANCE,
    FactorGaussian,
    MatrixGaussian,
    correlation_checks,
)
from pymc_copula_pc.numerics.evaluate import evaluate, is_constant
from pymc_copula_pc.numerics.folding import is_data
from pymc_copula_pc.numerics.matrices import diagonal, outer
from pymc_copula_pc.numerics.tensors import Tensor, as_float


def read_matrix(value: Any, name: str, n: int | None) -> FactorGaussian:
    """The Gaussian copula that ``corr`` or ``chol``, as ``name`` says, describes."""
    prior = _prior_behind(value)
    if (kind := getattr(prior and prior.op, "name", None)) == "lkjcorr":
        value, name = _unpack_lkj(value, prior)
    name = "corr" if kind == "PCCorrelationMatrix" else name
    matrix = as_parameter(value, name)
    size = _size(matrix, name, n)
    matrix = pt.specify_shape(matrix, (*[None] * (matrix.ndim - 2), size, size))
    require([Check(abs(matrix) < np.inf, matrix, f"{name} must be finite")])
    if name == "chol":
        return FactorGaussian(size, _unit_rows(matrix, size))

    require(correlation_checks(matrix, name)[:2])
    if is_data(matrix):
        _require_positive_definite(evaluate(matrix))
    if is_constant(matrix):
        # What the tolerance lets through would otherwise bend the margins.
        matrix = as_float(evaluate((matrix + matrix.mT) / 2 / outer(pt.sqrt(diagonal(matrix)))))
    return MatrixGaussian(size, matrix)


def _prior_behind(value: Any) -> Apply | None:
    """The node that a variable comes from, but for copies and indexing."""
    node = value.owner if isinstance(value, Variable) else None
    while node and (
        type(node.op).__name__ in ("Subtensor", "AdvancedSubtensor", "AdvancedSubtensor1")
        or isinstance(node.op, ViewOp)
        or isinstance(getattr(node.op, "scalar_op", None), Identity)
    ):
        node = node.inputs[0].owner
    return node


def _unpack_lkj(value: Tensor, prior: Apply) -> tuple[Tensor, str]:
    """``pm.LKJCorr`` is a Cholesky factor in PyMC 6, and the upper triangle's entries in PyMC 5."""
    if prior.op.ndim_supp == 2:
        return value, "chol"
    n = int(evaluate(prior.inputs[2]).item())
    index = np.zeros((n, n), dtype=int)
    index[np.triu_indices(n, 1)] = np.arange(n * (n - 1) // 2)
    return pt.switch(np.eye(n, dtype=bool), 1.0, value[..., index + index.T]), "corr"


def _size(matrix: Tensor, name: str, n: int | None) -> int:
    shape = matrix.type.shape
    if None in shape[-2:]:
        folded = constant_fold(tuple(matrix.shape), raise_not_constant=False)
        shape = tuple(int(evaluate(as_float(x))) if is_data(as_float(x)) else None for x in folded)
    lengths = {length for length in shape[-2:] if length is not None}
    if len(shape) < 2 or len(lengths) > 1 or min(lengths, default=2) < 2:
        raise ValueError(
            f"{name} must be a square matrix of at least 2 × 2, but has shape {shape}. Pass one "
            "correlation as rho, and expand a packed factor with pm.expand_packed_triangular."
        )
    if n is not None and lengths - {n}:
        raise ValueError(f"n is {n}, but {name} has shape {shape}. Leave n out.")
    if lengths:
        return lengths.pop()
    if n is None:
        raise ValueError(f"The size of {name} is not known as the model is built. Give it as n.")
    return n


def _unit_rows(chol: Tensor, n: int) -> Tensor:
    """A variable may be the factor of a covariance, as that of ``pm.LKJCholeskyCov`` is."""
    require(FactorGaussian(n, chol).checks())
    length = pt.sqrt((chol * chol).sum(axis=-1))
    requirement = "Each row of chol, the factor of a correlation matrix, must have length 1"
    require([Check(abs(length - 1) <= TOLERANCE, length, requirement)])
    return chol / length[..., None]


def _require_positive_definite(matrices: np.ndarray) -> None:
    """Name the first entry that lies outside the range which those before it leave."""
    try:
        np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        pass
    else:
        return
    batch = np.unravel_index(np.linalg.eigvalsh(matrices)[..., 0].argmin(), matrices.shape[:-2])
    matrix = matrices[batch]
    chol = np.eye(len(matrix))
    for i, j in zip(*np.tril_indices(len(matrix), -1), strict=True):
        centre, room = chol[i, :j] @ chol[j, :j], chol[j, j] * chol[i, i]
        if not abs(matrix[i, j] - centre) < room * (1 - 1e-14):
            break
        chol[i, j] = (matrix[i, j] - centre) / chol[j, j]
        chol[i, i] = np.sqrt(chol[i, i] ** 2 - chol[i, j] ** 2)
    place = tuple(int(index) for index in (*batch, j, i))
    raise ValueError(
        f"corr must be positive definite, but got {matrix[i, j]:.15g} at index {place}, where the "
        f"entries before it leave the range ({centre - room:.6g}, {centre + room:.6g}). Change "
        "that entry, or shrink all the correlations toward 0."
    )
