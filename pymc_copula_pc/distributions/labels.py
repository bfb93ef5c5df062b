"""A guard against columns that come in another order than a structured copula expects."""

from collections.abc import Hashable, Sequence

from pymc_copula_pc.families.base import Copula


def require_column_order(copula: Copula, columns: Sequence[Hashable]) -> None:
    """Refuse labelled columns of which the copula knows one in another position."""
    labels = tuple(getattr(copula, "labels", ()))
    if tuple(range(copula.n)) in (labels, tuple(columns)):
        return
    if any(
        column != own and column in labels for column, own in zip(columns, labels, strict=False)
    ):
        raise ValueError(
            f"The copula's variables are {list(labels)}, in that order, but the columns are "
            f"{list(columns)}. Reorder the columns, or give their order as the variables= of the "
            "JunctionTree or VineStructure."
        )
