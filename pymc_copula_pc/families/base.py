"""What every copula provides, whatever its number of variables."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, NamedTuple, Self

from pytensor.graph.basic import Variable

from pymc_copula_pc.families.entries import Entry, can_hold
from pymc_copula_pc.families.stream import Stream
from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.numerics.tensors import Tensor


class Check(NamedTuple):
    """An elementwise condition on a parameter, and the requirement in words."""

    holds: Tensor
    value: Tensor
    requirement: str


@dataclass(frozen=True, eq=False)
class Copula(ABC):
    """A copula with its parameters.

    A subclass is a frozen dataclass. Its parameters are the fields that hold tensors, other
    copulas, or tuples of those. They broadcast against the rows, apart from the trailing axes
    that ``core_ndim`` counts for a field. Other fields are fixed structure.
    """

    name: ClassVar[str]
    core_ndim: ClassVar[dict[str, int]] = {}

    @property
    @abstractmethod
    def n(self) -> int:
        """The number of variables."""

    @abstractmethod
    def log_density(self, points: Point) -> Tensor:
        """The log density of each row. The last axis of ``points`` runs over variables."""

    @abstractmethod
    def draw(self, stream: Stream) -> Point:
        """One row for each element of the stream's batch shape."""

    def checks(self) -> list[Check]:
        """What the parameters must satisfy."""
        return [check for part in _parts(self) for check in part.checks()]

    def mean_log_density(self, points: Point, mean: Callable[[Tensor], Tensor]) -> Tensor | None:
        """The mean of `log_density` over rows, if sufficient statistics give it more cheaply.

        ``mean`` averages a statistic over the rows, along which no parameter varies.
        """
        return None

    def log_ratio(self, entries: Sequence[Entry]) -> Tensor:
        """The log of each row's likelihood over its likelihood under independence.

        That is the density at the points, averaged over the intervals and the gaps.
        """
        if any(can_hold(entry.is_interval) or can_hold(entry.is_missing) for entry in entries):
            raise NotImplementedError(
                f"A {self.name} copula of {self.n} variables takes only complete rows of "
                "continuous values. Gaussian and Student copulas, and every copula of two "
                "variables, also take counts, censored values and gaps."
            )
        return self.log_density(Point.stack([entry.point for entry in entries]))

    def draw_missing(self, entries: Sequence[Entry], stream: Stream) -> Point:
        """Rows drawn given their observed entries. Only the missing entries have a meaning."""
        raise NotImplementedError(
            f"A {self.name} copula of {self.n} variables has no conditional draws."
        )

    def kendall_tau(self) -> Tensor:
        """Kendall's τ: one value if all pairs share it, and otherwise a matrix."""
        raise self._lacks("Kendall's τ")

    def spearman_rho(self) -> Tensor:
        """Spearman's ρ: one value if all pairs share it, and otherwise a matrix."""
        raise self._lacks("Spearman's ρ")

    def tail_dependence(self, first_upper: bool, second_upper: bool) -> Tensor:
        """The coefficient of tail dependence in one corner, shaped as `kendall_tau` is."""
        raise self._lacks("tail dependence")

    def kl(self) -> Tensor:
        """The Kullback-Leibler divergence from independence."""
        raise self._lacks("the divergence from independence")

    def log_power_integral(self, alpha: Tensor) -> Tensor:
        """log ∫ cᵅ, from which the α-divergence follows."""
        raise self._lacks("the α-divergence")

    def _lacks(self, quantity: str) -> NotImplementedError:
        return NotImplementedError(
            f"There is no formula for {quantity} of a {self.name} copula of {self.n} variables. "
            "Estimate it from draws, with pm.draw."
        )

    def parameters(self) -> list[tuple[Tensor, int]]:
        """Every tensor parameter, with its number of core axes."""
        found = []
        for field in fields(self):
            for leaf in leaves(getattr(self, field.name)):
                if isinstance(leaf, Copula):
                    found += leaf.parameters()
                elif isinstance(leaf, Variable):
                    found.append((leaf, self.core_ndim.get(field.name, 0)))
        return found

    def map_parameters(self, function: Callable[[Tensor, int], Tensor]) -> Self:
        """The same copula with ``function(tensor, core axes)`` in place of each parameter."""

        def convert(value: Any, core_ndim: int) -> Any:
            if isinstance(value, Copula):
                return value.map_parameters(function)
            if type(value) is tuple:
                return tuple(convert(item, core_ndim) for item in value)
            return function(value, core_ndim) if isinstance(value, Variable) else value

        changes = {
            field.name: convert(getattr(self, field.name), self.core_ndim.get(field.name, 0))
            for field in fields(self)
        }
        return replace(self, **changes)

    def with_parameters(self, values: Sequence[Tensor]) -> Self:
        """The same copula with new parameters, in the order of `parameters`."""
        remaining = iter(values)
        return self.map_parameters(lambda *_: next(remaining))


def leaves(value: Any) -> Iterator[Any]:
    if type(value) is tuple:
        for item in value:
            yield from leaves(item)
    else:
        yield value


def _parts(copula: Copula) -> list[Copula]:
    values = tuple(getattr(copula, field.name) for field in fields(copula))
    return [leaf for leaf in leaves(values) if isinstance(leaf, Copula)]
