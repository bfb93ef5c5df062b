"""What all of this package's random variables share."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_parameters
from pymc.distributions.distribution import SymbolicRandomVariable
from pymc.distributions.shape_utils import implicit_size_from_params, rv_size_is_none
from pytensor.graph.basic import Variable
from pytensor.tensor.random.utils import normalize_size_param

from pymc_copula_pc.data import Levels
from pymc_copula_pc.families.base import Check
from pymc_copula_pc.families.entries import can_hold
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.numerics.evaluate import evaluate
from pymc_copula_pc.numerics.folding import is_data
from pymc_copula_pc.numerics.markers import held
from pymc_copula_pc.numerics.tensors import Tensor, as_float


class StreamRV(SymbolicRandomVariable):
    """A random variable with inputs (rng, size, *parameters), drawn from one `Stream`.

    ``spec`` is whatever else defines it. Its draws must reveal any difference between two specs,
    because PyTensor takes operations with equal inner graphs to be equal.
    """

    def __init__(self, *args: Any, spec: Any = None, label: str = "", **kwargs: Any) -> None:
        self.spec = spec
        # Of the observed columns: their labels, if they have any, and their categories.
        self.labels: tuple[Hashable, ...] = ()
        self.levels: Levels = {}
        self._print_name = (label, f"\\operatorname{{{label}}}")
        kwargs.setdefault("name", label)
        super().__init__(*args, **kwargs)

    @classmethod
    def build(
        cls,
        draw: Callable[[Sequence[Tensor], Stream], Tensor],
        params: Sequence[tuple[Tensor, int]],
        *,
        spec: Any,
        label: str,
        support: str,
        size: Any,
        rng: Variable | None,
    ) -> Tensor:
        """``params`` come with their core axes; ``support`` is a draw's signature, as "(n)"."""
        rng = pytensor.shared(np.random.default_rng()) if rng is None else rng
        size = normalize_size_param(size)
        values = [value for value, _ in params]
        cores = [core for _, core in params]
        inner_rng, inner_size, *inner = (x.type() for x in (rng, size, *values))

        if not rv_size_is_none(size):
            # Static lengths keep the type of the draws as precise as that of PyMC's own.
            lengths = pt.empty(tuple(size)).type.shape
            shape = tuple(inner_size[i] if n is None else n for i, n in enumerate(lengths))
        else:
            shape = tuple(implicit_size_from_params(*inner, ndims_params=cores)) if inner else ()
        stream = Stream(inner_rng, shape)
        value = draw(inner, stream)

        axes = (",".join(f"p{i}_{j}" for j in range(core)) for i, core in enumerate(cores))
        signature = ",".join(["[rng]", "[size]", *(f"({names})" for names in axes)])
        op = cls(
            inputs=[inner_rng, inner_size, *inner],
            outputs=[stream.rng, value],
            extended_signature=f"{signature}->[rng],{support}",
            spec=spec,
            label=label,
        )
        return op(rng, size, *values)


def as_parameter(value: Any, name: str) -> Tensor:
    """A user's number, array or variable as a float64 tensor."""
    try:
        return as_float(value)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be numbers or a PyMC variable, but got {value!r}.") from error


def require(checks: Sequence[Check]) -> None:
    """Raise now for any check that fails on known values."""
    for holds, value, requirement in checks:
        if is_data(holds) and not (passed := evaluate(holds)).all():
            place = tuple(int(i) for i in np.argwhere(~passed)[0])
            found = np.broadcast_to(evaluate(value), passed.shape)[place]
            where = f" at index {place[0] if len(place) == 1 else place}" if place else ""
            raise ValueError(f"{requirement}, but got {found:.15g}{where}.")


def guard(value: Tensor, checks: Sequence[Check]) -> Tensor:
    """Have PyMC apply the checks to parameters that are known only when the graph runs."""
    for holds, _, requirement in checks:
        value = check_parameters(value, holds, msg=requirement)
    return value


def vary_lone_rows(rows: Tensor, value: Tensor, params: Sequence[tuple[Tensor, int]]) -> Tensor:
    """Scatter the log likelihood of each row with under two values, in its thirteenth digit.

    No parameter need reach such a row, and ArviZ's LOO fails on one that is the same at every draw.
    """
    lone = (~pt.isnan(value)).sum(axis=-1) < 2
    sampled = [x for x, _ in params if not is_data(x)]
    if not (sampled and is_data(lone) and can_hold(lone)):
        return rows
    # One vector: separate terms get fused with the rows, and PyTensor 2.38 then logs an error.
    phase = 1e6 * pt.arctan(pt.concatenate([x.ravel() for x in sampled])).sum()
    scale = 5e-13 * pt.clip(abs(rows), 1.0, 1e3)
    return rows + held(lone * scale * (phase - pt.floor(phase) - 0.5))
