"""Copulas that are built from many small ones, with those of one kind evaluated together."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Variable
from pytensor.tensor.subtensor import Subtensor, get_idx_list

from pymc_copula_pc.families.base import Copula
from pymc_copula_pc.numerics.evaluate import evaluate, is_constant
from pymc_copula_pc.numerics.tensors import Tensor


@dataclass(frozen=True, eq=False)
class Batched(Copula):
    """Each of ``batches`` stands for several copulas of one kind.

    Their parameters lie side by side, on an axis between those of the rows and the core axes.
    """

    batches: tuple[Any, ...]

    def parameters(self) -> list[tuple[Tensor, int]]:
        return [(value, core + 1) for value, core in super().parameters()]

    def map_parameters(self, function: Callable[[Tensor, int], Tensor]) -> Self:
        return super().map_parameters(lambda value, core: function(value, core + 1))


def make_batches(
    copulas: Sequence[Copula], keys: Sequence[Hashable] | None = None
) -> tuple[tuple[Copula, ...], list[list[int]]]:
    """The copulas of each kind and key as one, and the indices of those that each stands for."""
    groups: dict[Hashable, list[int]] = {}
    for i, copula in enumerate(copulas):
        groups.setdefault((_kind(copula), keys and keys[i]), []).append(i)
    batches = []
    for group in groups.values():
        columns = zip(*(copulas[i].parameters() for i in group), strict=True)
        values = [_stack([value for value, _ in column], column[0][1]) for column in columns]
        batches.append(copulas[group[0]].with_parameters(values))
    return tuple(batches), list(groups.values())


def _kind(value: Any) -> Hashable:
    """All that defines a copula but the values of its parameters."""
    if isinstance(value, Copula):
        return type(value), *(_kind(getattr(value, field.name)) for field in fields(value))
    if type(value) is tuple:
        return tuple(map(_kind, value))
    return Variable if isinstance(value, Variable) else value


def _stack(values: Sequence[Tensor], core: int) -> Tensor:
    """Entries of one vector, such as ``rho[3]``, are taken from it in a single step."""
    sources, places = zip(*map(_source, values), strict=True)
    if sources[0] is not None and all(source is sources[0] for source in sources):
        return take(sources[0], places)
    if all(map(is_constant, values)):
        return pt.constant(np.stack(np.broadcast_arrays(*map(evaluate, values)), axis=-core - 1))
    if any(value.ndim > core for value in values):
        values = pt.broadcast_arrays(*values)
    return pt.stack(values, axis=-core - 1)


def _source(value: Tensor) -> tuple[Tensor | None, int]:
    node = value.owner
    if node and isinstance(node.op, Subtensor) and (node.inputs[0].ndim, value.ndim) == (1, 0):
        (index,) = get_idx_list(node.inputs, node.op.idx_list)
        if is_constant(index):
            return node.inputs[0], int(evaluate(index))
    return None, 0


def take(x: Tensor, indices: Sequence[int]) -> Tensor:
    """``x[indices]``, as a slice where that will do."""
    start = indices[0]
    if start < 0 or list(indices) != list(range(start, start + len(indices))):
        return x[np.array(indices)]
    whole = (start, x.type.shape[0]) == (0, len(indices))
    return x if whole else x[start : start + len(indices)]
