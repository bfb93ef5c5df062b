"""A fitted copula or `Joint` variable, as the plots read it: its data, labels and draws."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr
from pytensor.graph.traversal import ancestors

from pymc_copula_pc.data import Array
from pymc_copula_pc.distributions.joint import JointRV
from pymc_copula_pc.distributions.lookup import columns_in, find_posterior, find_variable
from pymc_copula_pc.margins.columns import Columns
from pymc_copula_pc.numerics.evaluate import Program, evaluate
from pymc_copula_pc.numerics.tensors import Tensor, as_float

Labels = Sequence[Hashable]


@dataclass(frozen=True)
class Fitted:
    """A variable of a model, and evenly spaced draws from the posterior as one chain."""

    model: pm.Model
    variable: Tensor
    posterior: xr.Dataset

    @classmethod
    def of(cls, idata: Any, name: str, model: pm.Model | None, count: int) -> "Fitted":
        model = model or pm.Model.get_context(error_if_none=False)
        if model is None:
            raise TypeError("This plot needs the model: pass model=, or call it in a with block.")
        variable = find_variable(model, name)
        posterior = find_posterior(idata)
        draws = {key: thin(x, count) for key, x in posterior.data_vars.items()}
        return cls(model, variable, xr.Dataset(draws).expand_dims(chain=[0]))

    @property
    def is_joint(self) -> bool:
        return isinstance(self.variable.owner.op, JointRV)

    @property
    def columns(self) -> Columns:
        return columns_in(self.model, self.variable)

    def observed(self) -> Array:
        """The variable's rows, of which there are none if it is not observed."""
        if self.variable not in self.model.observed_RVs:
            return np.empty((0, self.columns.copula.n))
        return evaluate(as_float(self.model.rvs_to_values[self.variable]))

    def at_draws(self, outputs: Sequence[Tensor]) -> list[Array]:
        """Functions of the model's variables, each with a new first axis of draws."""
        basic, count = self.model.basic_RVs, self.posterior.sizes["draw"]
        inputs = [x for x in ancestors(outputs, blockers=basic) if x in basic]
        values = []
        for rv in inputs:
            if rv in self.model.observed_RVs:
                values.append([evaluate(self.model.rvs_to_values[rv])] * count)
            elif rv.name in self.posterior:
                values.append(self.posterior[rv.name].values[0])
            else:
                raise ValueError(f"The posterior has no {rv.name!r}. Pass the model of the fit.")
        program = Program(inputs, outputs)
        results = (program(*(x[i] for x in values)) for i in range(count))
        return [np.stack(column) for column in zip(*results, strict=True)]


def thin(draws: xr.DataArray, count: int) -> xr.DataArray:
    """At most ``count`` draws, evenly spaced through the chains, along a first axis "draw"."""
    chains, length = draws.sizes["chain"], draws.sizes["draw"]
    kept = np.linspace(0, chains * length - 1, min(count, chains * length)).round().astype(int)
    draws = draws.transpose("chain", "draw", ...)
    coords = {dim: draws[dim].values for dim in draws.dims[2:]} | {"draw": np.arange(len(kept))}
    return xr.DataArray(draws.values[np.divmod(kept, length)], coords, draws.dims[1:])


def choose_pair(labels: Labels, variables: Labels | None) -> tuple[list[int], list[str]]:
    """The positions of the two variables to show, and what to call them."""
    labels = list(labels)
    if variables is None and len(labels) == 2:
        pair = [0, 1]
    else:
        asked = () if variables is None or isinstance(variables, str) else variables
        pair = [labels.index(label) for label in asked if label in labels]
        if not len(asked) == len(set(pair)) == 2:
            raise ValueError(f"variables must name two of {labels}, but got {variables!r}.")
    positional = labels == list(range(len(labels)))
    return pair, [f"variable {j}" if positional else str(labels[j]) for j in pair]
