"""Elementwise root finding, differentiable by the implicit function theorem."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.graph.basic import Constant, Variable
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import truncated_graph_inputs
from pytensor.scalar import ScalarType

from pymc_copula_pc.numerics.kernels import iterate
from pymc_copula_pc.numerics.markers import with_derivatives
from pymc_copula_pc.numerics.tensors import Tensor, as_float

Equation = Callable[..., tuple[Tensor, Tensor]]

_MAX_STEPS = 200
# A Newton step this small leaves an error of about its square.
_LAST_STEP = 1e-9


def find_root(equation: Equation, start: Any, *args: Any) -> Tensor:
    """The x on the real line at which an increasing function is zero.

    ``equation(x, *args)`` returns the function and its slope, and is traced as a kernel.
    Newton's method runs inside a bracket, which is halved whenever it makes poor progress.
    """
    inputs = [as_float(arg) for arg in args]
    root, *_ = iterate(_Step(equation), [start, -np.inf, np.inf, np.inf], inputs, _MAX_STEPS)
    return with_derivatives(root, inputs, _Partials(equation))


def bisect(is_below: Callable[[Tensor], Tensor], like: Tensor, reach: float, steps: int) -> Tensor:
    """The slow way, on whole arrays: where a test of x stops holding, within ±sinh(reach)."""
    x = like.type()
    below = is_below(pt.sinh(x))
    # Left to find these itself, a scan would take in the random draws behind them.
    outer = list(dict.fromkeys(_tensors_in(truncated_graph_inputs([below], [x]))))
    outer.remove(x)

    def halve(step: Tensor, middle: Tensor, *_: Tensor) -> Tensor:
        return middle + pt.switch(graph_replace(below, {x: middle}), step, -step)

    sizes = as_float(reach * 0.5 ** np.arange(1, steps + 1))
    return pt.sinh(
        pytensor.scan(halve, [sizes], [pt.zeros_like(like)], outer, return_updates=False)[-1]
    )


def _tensors_in(variables: Sequence[Variable]) -> Iterator[Tensor]:
    """A scan takes no bare scalar, so each stands for the tensors that it comes from."""
    for v in variables:
        if isinstance(v.type, ScalarType) and v.owner:
            yield from _tensors_in(v.owner.inputs)
        elif not isinstance(v, Constant):
            yield v


@dataclass(frozen=True)
class _Step:
    equation: Equation

    def __call__(
        self, x: Tensor, low: Tensor, high: Tensor, last_error: Tensor, *args: Tensor
    ) -> list[Tensor]:
        value, slope = self.equation(x, *args)
        low, high = pt.switch(value < 0, x, low), pt.switch(value < 0, high, x)
        newton = x - value / slope
        scale = 1 + abs(x)
        settled = (abs(newton - x) < _LAST_STEP * scale) & (abs(value) < 1e-5 * scale)
        closed = high - low < np.inf
        progress = ~closed | (abs(value) < 0.5 * last_error)
        trusted = settled | ((newton > low) & (newton < high) & progress)
        middle = pt.sinh((pt.arcsinh(low) + pt.arcsinh(high)) / 2)
        fallback = pt.switch(closed, middle, x + pt.switch(value < 0, 2, -2) * scale)
        done = settled | (high - low < 1e-15 * scale) | pt.isnan(value)
        x = pt.switch(pt.isnan(value), np.nan, pt.switch(trusted, newton, fallback))
        return [x, low, high, abs(value), done]


@dataclass(frozen=True)
class _Partials:
    equation: Equation

    def __call__(self, root: Tensor, *args: Tensor) -> list[Tensor]:
        # Copies, so that each partial is taken element by element with the root held fixed.
        copies = [pt.second(root, arg) for arg in args]
        value, slope = self.equation(root, *copies)
        partials = pt.grad(
            value.sum(), copies, consider_constant=[root], disconnected_inputs="ignore"
        )
        return [-partial / slope for partial in partials]
