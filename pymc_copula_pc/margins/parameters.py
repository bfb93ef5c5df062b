"""Recover the logarithms and logits that PyMC's parameters were computed from.

exp(η) and sigmoid(η) round to 0 or 1 long before η is extreme, and the tails need η.
"""

import pytensor.scalar as ps
import pytensor.tensor as pt
from pymc.pytensorf import constant_fold
from pytensor.graph.basic import Variable
from pytensor.tensor.basic import Join, MakeVector
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.subtensor import Subtensor

from pymc_copula_pc.margins.base import log_probability
from pymc_copula_pc.numerics.evaluate import evaluate, is_constant
from pymc_copula_pc.numerics.tensors import Tensor, as_float


def plain(x: Tensor) -> Tensor:
    """A parameter in float64, without the leading axes that PyTensor pads it with."""
    x = _unpadded(x)
    if x.dtype in ("float16", "float32") and _made_by(x, Elemwise) and is_constant(x):
        # PyMC has done arithmetic on a literal such as 3, in single precision.
        return as_float(x.owner.op(*map(plain, x.owner.inputs)))
    return as_float(x)


def log_of(x: Tensor) -> Tensor:
    """log x, which is `LOG_ZERO` at 0."""
    if args := _arguments(x, ps.Exp):
        return plain(args[0])
    if args := _arguments(x, ps.Reciprocal):
        return -log_of(args[0])
    if args := _arguments(x, ps.Sigmoid):
        return -pt.softplus(-plain(args[0]))
    args = _arguments(x, ps.Sub)
    from_one = args and is_constant(args[0]) and (evaluate(args[0]) == 1).all()
    if from_one and (inner := _arguments(args[1], ps.Sigmoid)):
        return -pt.softplus(plain(inner[0]))
    return log_probability(plain(x))


def logit_of(p: Tensor) -> Tensor:
    """log(p / (1 − p))."""
    if args := _arguments(p, ps.Sigmoid):
        # PyMC 6 writes a negative binomial's p as sigmoid(log α − log μ).
        terms = [_arguments(term, ps.Log) for term in _arguments(args[0], ps.Sub)]
        return log_of(terms[0][0]) - log_of(terms[1][0]) if terms and all(terms) else plain(args[0])
    # PyMC 5 writes it as α / (μ + α).
    args = _arguments(p, ps.TrueDiv)
    addends = _arguments(args[1], ps.Add) if args else []
    if len(addends) == 2 and _unpadded(addends[1]) is _unpadded(args[0]):
        return log_of(args[0]) - log_of(addends[0])
    return log_probability(plain(p)) - log_probability(1 - plain(p))


def cumulative_logits(p: Tensor) -> Tensor | None:
    """The logits of the cuts, if p came from ``pm.OrderedLogistic``."""
    sides = _arguments(p, ps.Sub)
    if not sides or not all(_made_by(side, Subtensor) for side in sides):
        return None
    padded, same = (side.owner.inputs[0] for side in sides)
    if padded is not same or not _made_by(padded, Join):
        return None
    parts = [part for part in padded.owner.inputs if part.ndim]
    if len(parts) != 3 or not all(_arguments(parts[i], ps.Second) for i in (0, 2)):
        return None
    return next(map(plain, _arguments(parts[1], ps.Sigmoid)), None)


def unstack(x: Tensor, count: int) -> list[Tensor]:
    """The elements along the last axis, as they were before any stacking."""
    if _made_by(x, MakeVector):
        return list(x.owner.inputs)
    if _made_by(x, Join):
        parts = [part for part in x.owner.inputs if part.ndim]
        order = (*range(x.ndim - 1), "x")
        stacked = [_made_by(p, DimShuffle) and tuple(p.owner.op.new_order) == order for p in parts]
        if len(parts) == count and all(stacked):
            return [part.owner.inputs[0] for part in parts]
    return [x[..., i] for i in range(count)]


def last_length(x: Tensor) -> int:
    """The length of the last axis, without drawing any variable that x depends on."""
    if x.type.shape[-1] is not None:
        return x.type.shape[-1]
    (length,) = constant_fold([x.shape[-1]], raise_not_constant=False)
    return int(evaluate(length) if isinstance(length, Variable) else length)


def _made_by(x: Tensor, kind: type) -> bool:
    # A named variable stays in the graph, for pm.do and pm.model_to_graphviz to find.
    return x.owner is not None and isinstance(x.owner.op, kind) and x.name is None


def _unpadded(x: Tensor) -> Tensor:
    while _made_by(x, DimShuffle) and x.owner.op.is_left_expand_dims:
        x = x.owner.inputs[0]
    return x


def _arguments(x: Tensor, kind: type) -> list[Tensor]:
    """The inputs of x if it is the given elementwise function of them, and otherwise none."""
    x = _unpadded(x)
    found = _made_by(x, Elemwise) and isinstance(x.owner.op.scalar_op, kind)
    return list(x.owner.inputs) if found else []
