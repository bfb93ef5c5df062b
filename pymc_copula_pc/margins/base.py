"""What every margin provides: from a value to its place on (0, 1), and back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Variable

from pymc_copula_pc.families.base import leaves
from pymc_copula_pc.families.entries import can_hold
from pymc_copula_pc.families.unit import LOG_ZERO, Point
from pymc_copula_pc.numerics.evaluate import evaluate
from pymc_copula_pc.numerics.folding import is_data
from pymc_copula_pc.numerics.tensors import Tensor, as_float

# The exponential of this is −LOG_ZERO, so a tail or density beyond it counts as zero.
LOG_HUGE = float(np.log(-LOG_ZERO))


@dataclass(frozen=True, eq=False)
class Parametric:
    """A frozen dataclass whose parameters are its tensors, and those of its parts.

    They broadcast against the rows, apart from the trailing axes that `core_axes` counts.
    """

    def core_axes(self) -> int:
        return 0

    def is_opaque(self) -> bool:
        """Whether it may hold values for each row that are not among its parameters."""
        parts = leaves(tuple(getattr(self, field.name) for field in fields(self)))
        return any(isinstance(part, Parametric) and part.is_opaque() for part in parts)

    def map_parameters(self, function: Callable[[Tensor, int], Tensor]) -> Self:
        """A copy with ``function(tensor, core axes)`` in place of each parameter."""

        def convert(value: Any) -> Any:
            if isinstance(value, Parametric):
                return value.map_parameters(function)
            if isinstance(value, tuple):
                return tuple(map(convert, value))
            return function(value, self.core_axes()) if isinstance(value, Variable) else value

        return replace(self, **{f.name: convert(getattr(self, f.name)) for f in fields(self)})

    def parameters(self) -> list[tuple[Tensor, int]]:
        found: list[tuple[Tensor, int]] = []
        self.map_parameters(lambda *parameter: found.append(parameter))
        return found

    def with_parameters(self, values: Sequence[Tensor]) -> Self:
        remaining = iter(values)
        return self.map_parameters(lambda *_: next(remaining))


@dataclass(frozen=True, eq=False)
class Observation:
    """A value x as its margin sees it. All of it is finite, with `LOG_ZERO` for log 0.

    ``lower`` is P(X < x) and ``upper`` is P(X ≤ x). They differ only where ``is_atom`` holds, and
    there ``log_likelihood`` is a log mass; elsewhere it is a log density.
    """

    lower: Point
    upper: Point
    log_likelihood: Tensor
    is_atom: Tensor

    def map_ends(self, function: Callable[[Point], Point], **changes: Tensor) -> "Observation":
        upper = function(self.upper)
        lower = upper if self.lower is self.upper else function(self.lower)
        return replace(self, lower=lower, upper=upper, **changes)

    def confined(self, below: Tensor, above: Tensor) -> "Observation":
        """The same, except in rows whose value is below or above the support."""
        return self.map_ends(
            lambda point: confine(point, below, above),
            log_likelihood=select(below | above, LOG_ZERO, self.log_likelihood),
        )


@dataclass(frozen=True, eq=False)
class Margin(Parametric, ABC):
    """A distribution on the real line. Its methods take any number but NaN, even ±inf."""

    @property
    def has_slivers(self) -> bool:
        """Whether an atom's mass may be lost in rounding beside the tails on either side."""
        return self.is_discrete

    @property
    @abstractmethod
    def is_discrete(self) -> bool:
        """Whether it takes only whole numbers."""

    @abstractmethod
    def support(self) -> tuple[Tensor, Tensor]:
        """The least and greatest values, or bounds on them."""

    @abstractmethod
    def observe(self, x: Tensor) -> Observation:
        """The likelihood of x and its place on (0, 1)."""

    @abstractmethod
    def quantile(self, point: Point) -> Tensor:
        """The least x with P(X ≤ x) at or above the point."""

    def tails(self, x: Tensor) -> Point:
        """P(X ≤ x)."""
        return self.observe(x).upper

    def atoms(self) -> list[Tensor]:
        """The values with a mass of their own, if the margin is otherwise continuous."""
        return []


def select(mask: Tensor, a: Any, b: Any) -> Tensor:
    """A switch that is left out of the graph when the data settle it for every row."""
    if not can_hold(mask):
        return as_float(b)
    return pt.switch(mask, as_float(a), as_float(b)) if can_hold(~mask) else as_float(a)


def choose(mask: Tensor, a: Point, b: Point) -> Point:
    """`select` for points."""
    if a is b or not can_hold(mask):
        return b
    return Point.where(mask, a, b) if can_hold(~mask) else a


def confine(point: Point, below: Tensor, above: Tensor) -> Point:
    return choose(below, Point.zero(), choose(above, Point.one(), point))


def is_possible(log_likelihood: Tensor) -> Tensor:
    """False for NaN, and for any sum that has a term of `LOG_ZERO`."""
    return log_likelihood > LOG_ZERO / 2


def log_probability(p: Tensor) -> Tensor:
    """log p, with `LOG_ZERO` and a finite gradient at 0."""
    return select(p > 0, pt.log(select(p > 0, p, 1.0)), LOG_ZERO)


def from_log_cdf(log_cdf: Tensor) -> Point:
    """The point with this lower tail, which may have rounded to 0 or 1."""
    top = log_cdf > -1e-300
    log_sf = pt.switch(top, LOG_ZERO, pt.log1mexp(pt.switch(top, -1.0, log_cdf)))
    return Point(pt.maximum(log_cdf, LOG_ZERO), log_sf)


def fixed_support(margin: Margin) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the support, with ±inf for any that moves with a sampled parameter."""
    lower, upper = margin.support()
    return (
        evaluate(lower) if is_data(lower) else np.array(-np.inf),
        evaluate(upper) if is_data(upper) else np.array(np.inf),
    )
