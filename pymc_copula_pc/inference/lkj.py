"""PyMC 5.28 gives the constant of its LKJ priors the wrong sign. This measures the error."""

import numpy as np
import scipy
from pymc.distributions.multivariate import (
    LKJCorrRV,
    _lkj_normalizing_constant,
    _LKJCholeskyCovRV,
)

from pymc_copula_pc.numerics.evaluate import evaluate
from pymc_copula_pc.numerics.folding import is_data
from pymc_copula_pc.numerics.tensors import Tensor


def log_excess_mass(rv: Tensor) -> float:
    """The log of the integral of a variable's density, as the installed PyMC defines it."""
    op = rv.owner.op
    if not isinstance(op, LKJCorrRV | _LKJCholeskyCovRV):
        return 0.0
    n, eta = op.dist_params(rv.owner)[:2]
    # Only versions with the right constant let η be random, and then any η shows no error.
    n, eta = int(evaluate(n).flat[0]), float(evaluate(eta).flat[0]) if is_data(eta) else 2.0
    k = np.arange(1, n)
    log_volume = (k * scipy.special.betaln(eta + (k - 1) / 2, 0.5)).sum()
    return float(log_volume + evaluate(_lkj_normalizing_constant(eta, n)))
