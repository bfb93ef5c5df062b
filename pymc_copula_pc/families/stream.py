"""Random draws inside a graph."""

from typing import Any

import pytensor.tensor as pt
from pytensor.graph.basic import Variable
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.type_other import NoneConst

from pymc_copula_pc.families.unit import Point
from pymc_copula_pc.numerics.tensors import Tensor, as_float

# NumPy's uniform draws are multiples of twice this, and may be 0.
_HALF_STEP = 2.0**-54


class Stream:
    """Threads one generator through draws that share a batch shape.

    ``core`` is the shape that a draw has after the batch axes. ``rng`` is the generator's state
    after the latest draw.
    """

    def __init__(self, rng: Variable, batch_shape: tuple[Any, ...]) -> None:
        self.rng = rng
        self.batch_shape = batch_shape

    def draw(self, op: RandomVariable, *params: Any, core: tuple[Any, ...] = ()) -> Tensor:
        """Draw from one of ``pt.random``'s operations, with its parameters in NumPy's order."""
        size = (*self.batch_shape, *core) or NoneConst
        self.rng, value = op.make_node(self.rng, size, *map(as_float, params)).outputs
        return value

    def uniform(self, *core: Any) -> Point:
        unit = self.draw(pt.random.uniform, 0, 1, core=core)
        return Point.from_uniform(pt.maximum(unit, _HALF_STEP))

    def normal(self, *core: Any) -> Tensor:
        return self.draw(pt.random.normal, 0, 1, core=core)

    def exponential(self, *core: Any) -> Tensor:
        return -self.uniform(*core).log_cdf

    def log_gamma(self, shape: Tensor, *core: Any) -> Tensor:
        """The logarithm of a Gamma(shape, 1) draw, which underflows when the shape is small."""
        boosted = self.draw(pt.random.basic._gamma, shape + 1, 1, core=core)
        return pt.log(boosted) - self.exponential(*core) / shape
