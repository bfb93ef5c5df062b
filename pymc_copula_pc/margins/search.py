"""Quantiles of any margin, by searching its tails."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Constant
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import io_toposort
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor.basic import Alloc
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.shape import SpecifyShape

from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.margins.base import Margin, fixed_support
from pymc_copula_pc.numerics.kernels import Kernel, iterate
from pymc_copula_pc.numerics.markers import Marker
from pymc_copula_pc.numerics.roots import bisect, find_root
from pymc_copula_pc.numerics.tensors import Tensor

Function = Callable[..., Any]

_MAX_STEPS = 200
# Operations that leave each element of their first input as it is.
_TRANSPARENT = (Alloc, CheckAndRaise, DimShuffle, Marker, SpecifyShape)


def search_quantile(margin: Margin, point: Point, start: Tensor) -> Tensor:
    """`Margin.quantile`, from nothing but `Margin.observe` and a guess."""
    if margin.is_discrete:
        return _search_counts(margin, point, pt.floor(start + 0.5))
    is_positive = bool(np.all(fixed_support(margin)[0] >= 0))

    def describe(t: Tensor) -> tuple[Point, Tensor]:
        seen = margin.observe(pt.exp(t) if is_positive else t)
        return seen.upper, seen.log_likelihood + (t if is_positive else 0.0)

    root = invert(describe, point, pt.log(pt.maximum(start, 1e-300)) if is_positive else start)
    return pt.exp(root) if is_positive else root


def invert(
    describe: Callable[[Tensor], tuple[Point, Tensor]], point: Point, start: Tensor
) -> Tensor:
    """Where a law on the real line reaches the point. ``describe`` gives tails and log density."""

    # On this scale light tails, like heavy ones, take few Newton steps.
    def equation(t: Tensor) -> list[Tensor]:
        tails, log_density = describe(t)
        slope = pt.exp(log_density - tails.log_cdf - tails.log_sf) / pt.sqrt(1 + tails.logit**2)
        value = pt.arcsinh(tails.logit) - pt.arcsinh(point.logit)
        return [value, pt.switch(abs(tails.logit) < 1e10, slope, 0.0)]

    kernel = _as_kernel(equation)
    if kernel is None:
        return _bisect(lambda t: describe(t)[0], point)
    return find_root(kernel[0], start, *kernel[1])


def _search_counts(margin: Margin, point: Point, start: Tensor) -> Tensor:
    kernel = _as_kernel(lambda k: [margin.tails(k).logit >= point.logit])
    if kernel is None:
        return pt.round(_bisect(margin.tails, point))
    state = [start, -np.inf, np.inf, 1.0]
    return iterate(partial(_count_step, kernel[0]), state, kernel[1], _MAX_STEPS)[2]


def _count_step(
    reaches: Function, k: Tensor, low: Tensor, high: Tensor, stride: Tensor, *args: Tensor
) -> list[Tensor]:
    """Stride away from the guess until the answer lies in (low, high], and then halve that."""
    (enough,) = reaches(k, *args)
    low, high = pt.switch(enough, low, k), pt.switch(enough, k, high)
    onward = k + pt.switch(enough, -stride, stride)
    k = pt.switch(high - low < np.inf, pt.floor((low + high) / 2), onward)
    return [k, low, high, 2 * stride, high - low <= 1 + 1e-15 * abs(low) * (low > -np.inf)]


def _bisect(tails: Callable[[Tensor], Point], point: Point) -> Tensor:
    """For tails that are not computed element by element."""
    return bisect(lambda x: tails(x).logit < point.logit, point.logit, 700, 70)


def _as_kernel(function: Function) -> tuple[Function, list[Tensor]] | None:
    """Split ``function(x)`` into a scalar function of (x, *args), and those other arguments.

    They are its parts that do not depend on x, which a loop then need not repeat. The result is
    None if the rest is not elementwise.
    """
    x = pt.dscalar()
    outputs = function(x)
    scalars: dict[Tensor, Tensor | None] = {x: x}
    args: dict[Tensor, Tensor] = {}

    def scalar(variable: Tensor) -> Tensor | None:
        if variable in scalars:
            return scalars[variable]
        source = variable
        while source.owner and isinstance(source.owner.op, DimShuffle):
            source = source.owner.inputs[0]
        if isinstance(source, Constant) and source.ndim == 0:
            return source
        return args.setdefault(variable, pt.dscalar()).astype(variable.dtype)

    for node in io_toposort([x], outputs):
        if not any(variable in scalars for variable in node.inputs):
            continue
        results: list[Tensor | None] = [None] * len(node.outputs)
        if isinstance(node.op, _TRANSPARENT):
            results = [scalar(node.inputs[0])]
        elif isinstance(node.op, Elemwise | Kernel):
            inputs = [scalar(variable) for variable in node.inputs]
            if all(variable is not None for variable in inputs):
                results = node.op(*inputs, return_list=True)
        scalars.update(zip(node.outputs, results, strict=True))

    template = [scalar(output) for output in outputs]
    if any(output is None for output in template):
        return None
    return partial(_substitute, template, [x, *args.values()]), list(args)


def _substitute(
    outputs: Sequence[Tensor], inputs: Sequence[Tensor], *values: Tensor
) -> list[Tensor]:
    return clone_replace(outputs, dict(zip(inputs, values, strict=True)))
