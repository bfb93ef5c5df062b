"""Linear algebra on the last axes of batched tensors."""

import pytensor.tensor as pt

from pymc_copula_pc.numerics.tensors import Tensor


def apply(matrix: Tensor, x: Tensor) -> Tensor:
    """The product of each matrix with each vector."""
    if matrix.ndim == 2 and x.ndim <= 2:
        return pt.dot(x, matrix.T)
    return (matrix * x[..., None, :]).sum(axis=-1)


def diagonal(matrix: Tensor) -> Tensor:
    """The diagonals, with a gradient at any number of batch axes."""
    index = pt.arange(matrix.shape[-1])
    return pt.specify_shape(matrix[..., index, index], matrix.type.shape[:-1])


def outer(x: Tensor) -> Tensor:
    """x xᵀ."""
    return x[..., :, None] * x[..., None, :]
