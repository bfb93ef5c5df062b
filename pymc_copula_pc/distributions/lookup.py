"""Find a model's copula or `Joint` variable, its labelled columns, and a fit's posterior."""

from typing import Any

import pymc as pm
import xarray as xr

from pymc_copula_pc.distributions.copula import CopulaRV, copula_of
from pymc_copula_pc.distributions.joint import JointRV, columns_of
from pymc_copula_pc.margins.columns import Columns
from pymc_copula_pc.margins.continuous import Continuous, Logit
from pymc_copula_pc.margins.laws import Logistic
from pymc_copula_pc.numerics.tensors import Tensor, as_float


def find_variable(model: pm.Model, name: str) -> Tensor:
    """The model's copula or `Joint` variable of this name."""
    known = {rv.name: rv for rv in model.basic_RVs if isinstance(rv.owner.op, CopulaRV | JointRV)}
    variable = known.get(name, known.get(model.name_for(name)))
    if variable is None:
        raise ValueError(f"The model has no copula or Joint {name!r}. It has {list(known)}.")
    return variable


def columns_in(model: pm.Model, variable: Tensor) -> Columns:
    """A copula's margins are uniform, and its labels are the first that it has or its positions."""
    op = variable.owner.op
    if isinstance(op, JointRV):
        return columns_of(variable)
    dims, copula = model.named_vars_to_dims.get(variable.name, (None,)), copula_of(variable)
    labels = op.labels or model.coords.get(dims[-1]) or getattr(copula, "labels", range(copula.n))
    uniform = Continuous(Logistic(), Logit(), as_float(0.0), as_float(1.0))
    return Columns(copula, (uniform,) * copula.n, tuple(labels))


def find_posterior(idata: Any) -> xr.Dataset:
    """The posterior group of a fit, or that group as it is."""
    if isinstance(idata, xr.Dataset) or getattr(idata, "name", None) == "posterior":
        return idata
    if not hasattr(idata, "posterior"):
        raise ValueError("idata has no posterior group. Pass the result of pm.sample().")
    return idata.posterior
