"""Evaluate a function of a variable's parameters at every posterior draw."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from pytensor.graph.replace import vectorize_graph
from pytensor.graph.traversal import ancestors

from pymc_copula_pc.distributions.lookup import columns_in, find_posterior, find_variable
from pymc_copula_pc.margins.columns import Columns
from pymc_copula_pc.margins.reading import is_dist
from pymc_copula_pc.numerics.evaluate import Program
from pymc_copula_pc.numerics.tensors import Tensor

# Elements that are evaluated at once: few enough for their arrays to stay in the cache.
_CHUNK = 30_000
# Numbers in a result, which is 4 GB.
_MAX_SIZE = 500_000_000


@dataclass(frozen=True)
class PosteriorRows:
    """A copula or `Joint` variable, and the draws of the variables on which it depends."""

    model: pm.Model
    variable: Tensor
    declared: Columns
    posterior: xr.Dataset
    # Each placeholder has a leading axis of draws.
    placeholders: dict[Tensor, Tensor]
    draws: Sequence[np.ndarray]

    @classmethod
    def of(cls, idata: Any, name: str, model: pm.Model | None) -> "PosteriorRows":
        model = pm.modelcontext(model)
        variable = find_variable(model, name)
        declared = columns_in(model, variable)
        posterior = find_posterior(idata)

        params = [x for x, _ in declared.parameters()]
        placeholders, draws = {}, []
        for rv in filter(is_dist, ancestors(params, blockers=model.basic_RVs)):
            if rv in model.observed_RVs:
                placeholders[rv] = pt.as_tensor(model.rvs_to_values[rv])
            elif rv.name in posterior:
                values = posterior[rv.name].transpose("chain", "draw", ...).values
                draws.append(values.reshape(-1, *values.shape[2:]).astype(rv.dtype))
                placeholders[rv] = pt.tensor(dtype=rv.dtype, shape=(None, *rv.type.shape))
            elif rv in model.free_RVs:
                raise ValueError(
                    f"{name!r} depends on {rv.name!r}, which the posterior does not hold. Pass "
                    "the model that was sampled, and keep all of its free variables."
                )
        return cls(model, variable, declared, posterior, placeholders, draws)

    def columns(self, axes: int) -> Columns:
        """The distribution at each draw, along an axis that has ``axes`` others after it."""
        columns = self.declared
        params = [x for x, _ in columns.parameters()]
        batched = iter(vectorize_graph(params, self.placeholders) if self.placeholders else params)

        def align(old: Tensor, core: int) -> Tensor:
            new = next(batched)
            spare = range(1, 1 + axes - (old.ndim - core)) if new.ndim > old.ndim else ()
            return pt.expand_dims(new, tuple(spare))

        return columns.map_parameters(align)

    def batch_shape(self) -> tuple[int, ...]:
        """The shape along which the parameters vary within a draw: () without covariates."""
        params = self.declared.parameters()
        axes = max((x.ndim - core for x, core in params), default=0)
        program = Program(self._inputs(), [x for x, _ in self.columns(axes).parameters()])
        try:
            values = program(*(draws[:1] for draws in self.draws))
            pairs = zip(values, params, strict=True)
            shape = np.broadcast_shapes(
                *(np.shape(x)[: np.ndim(x) - core] for x, (_, core) in pairs)
            )
        except ValueError as error:
            raise ValueError(
                f"The parameters of {self.variable.name!r} disagree on the number of rows. Give "
                "every covariate and censoring limit its new rows in one call of pm.set_data."
            ) from error
        return shape[len(shape) - axes :]

    def _inputs(self) -> list[Tensor]:
        return [new for old, new in self.placeholders.items() if new.ndim > old.ndim]

    def allocate(self, shape: tuple[int, ...]) -> np.ndarray:
        """Room for a result of the given shape at every draw."""
        count = self.posterior.sizes["chain"] * self.posterior.sizes["draw"]
        if count * np.prod(shape, dtype=float) > _MAX_SIZE:
            raise ValueError(
                f"The result would have shape {shape} at each of {count} draws, and the limit is "
                f"{_MAX_SIZE:,} numbers. Pass fewer rows, or thin the posterior, as in "
                "idata.sel(draw=slice(None, None, 10))."
            )
        return np.empty((count, *shape))

    def chunks(
        self, outputs: Sequence[Tensor], count: int, width: int, extra: Sequence[Any] = ()
    ) -> Iterator[tuple[slice, Callable[..., list[Any]]]]:
        """Slices of ``count`` draws, each with the function from ``extra`` to the outputs there."""
        program = Program([*self._inputs(), *extra], outputs)
        step = max(1, _CHUNK // max(width, 1))
        for start in range(0, count, step):
            part = slice(start, min(start + step, count))
            yield part, partial(program, *(draws[part] for draws in self.draws))

    def row_axes(self, shape: tuple[int, ...]) -> dict[str, Any]:
        """Names and labels for the rows: the model's own, where those have the right length."""
        dims = self.model.named_vars_to_dims.get(self.variable.name, (None,))[:-1]
        dims = (None,) * len(shape) + tuple(dims)
        axes = {}
        for i, (dim, n) in enumerate(zip(dims[len(dims) - len(shape) :], shape, strict=True)):
            labels = self.model.coords.get(dim)
            name = dim or ("row" if len(shape) == 1 else f"row_{i}")
            axes[name] = list(labels) if labels is not None and len(labels) == n else np.arange(n)
        return axes

    def label(self, values: np.ndarray, axes: dict[str, Any], name: str) -> xr.DataArray:
        """Split the leading axis into chains and draws, and name the axes after it."""
        coords = {dim: self.posterior[dim].values for dim in ("chain", "draw")} | axes
        values = values.reshape(len(coords["chain"]), len(coords["draw"]), *values.shape[1:])
        return xr.DataArray(values, coords=coords, dims=list(coords), name=name)
