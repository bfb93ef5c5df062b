"""Guards against columns that come in another order than a copula or a model expects."""

from collections.abc import Hashable, Sequence
from typing import Any

from pymc.distributions.shape_utils import convert_dims
from pymc.model import Model
from pytensor.tensor.shape import SpecifyShape

from pymc_copula_pc.distributions.variable import StreamRV
from pymc_copula_pc.families.base import Copula


def require_column_order(copula: Copula, columns: Sequence[Hashable]) -> None:
    """Refuse labelled columns of which the copula knows one in another position."""
    labels = tuple(getattr(copula, "labels", ())) or _graph_labels(copula)
    if tuple(range(copula.n)) in (labels, tuple(columns)):
        return
    if _is_misplaced(columns, labels):
        raise ValueError(
            f"The copula's variables are {list(labels)}, in that order, but the columns are "
            f"{list(columns)}. Reorder the columns, or give their order as the variables= of the "
            "JunctionTree or VineStructure."
        )


def _graph_labels(copula: Copula) -> tuple[Hashable, ...]:
    """The variables of the graph behind a copula's `PCCorrelationMatrix`."""
    for x, _ in copula.parameters():
        while x.owner and isinstance(x.owner.op, SpecifyShape):
            x = x.owner.inputs[0]
        if x.owner and isinstance(x.owner.op, StreamRV):
            return getattr(x.owner.op.spec, "labels", ())
    return ()


def coordinates(dims: Any) -> Sequence[Hashable] | None:
    """The enclosing model's labels for the last of a variable's ``dims``."""
    dims, model = convert_dims(dims), Model.get_context(error_if_none=False)
    return model.coords.get(dims[-1]) if dims and model is not None else None


def require_coordinate_order(dims: Any, columns: Sequence[Hashable]) -> None:
    """Refuse coordinates that would put the name of one column on another."""
    labels = list(coordinates(dims) or ())
    if tuple(columns) != tuple(range(len(columns))) and _is_misplaced(columns, labels):
        raise ValueError(
            f"The model's coordinates for the variables are {labels}, but the columns are "
            f"{list(columns)}, so results would be mislabelled. Put both in one order."
        )


def _is_misplaced(columns: Sequence[Hashable], labels: Sequence[Hashable]) -> bool:
    return any(x != own and x in labels for x, own in zip(columns, labels, strict=False))
