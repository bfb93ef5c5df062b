"""What the data chose: among families, and among structures."""

from typing import TYPE_CHECKING

import pandas as pd

from pymc_copula_pc.plots import style
from pymc_copula_pc.structure.junction_tree import JunctionTree
from pymc_copula_pc.structure.vine import VineStructure

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_families(comparison: pd.DataFrame, *, ax: "Axes | None" = None) -> "Axes":
    """Draw the posterior probability of each family and rotation, best first.

    Parameters
    ----------
    comparison : DataFrame
        From `compare_copulas`, or some of its rows.
    ax : Axes, optional

    Examples
    --------
    >>> u = [[0.1, 0.2], [0.35, 0.3], [0.5, 0.7], [0.8, 0.6], [0.9, 0.95]]
    >>> ax = cp.plot_families(cp.compare_copulas(u, [cp.GaussianCopula, cp.FrankCopula]))
    """
    needed = {"family", "rotation", "prior", "probability"}
    if not (isinstance(comparison, pd.DataFrame) and needed <= set(comparison.columns)):
        raise TypeError("Expected the table that compare_copulas returns.")
    table = comparison.sort_values("probability", ascending=False, kind="stable")
    names = [
        str(family).removesuffix("Copula") + f" {rotation}°" * bool(rotation)
        for family, rotation in zip(table["family"], table["rotation"], strict=True)
    ]
    rows = range(len(table))

    (ax,) = style.panels(ax, 1, (5.6, 1.2 + 0.24 * len(table)))
    bars = ax.barh(rows, table["probability"], color=style.BLUE, alpha=0.6)
    (marks,) = ax.plot(table["prior"], rows, "|", color="black", ms=9)
    for row, prior, p in zip(rows, table["prior"], table["probability"], strict=True):
        figure = f"{p:.3f}" if p >= 0.001 else "< 0.001"
        ax.text(max(p, prior) + 0.015, row, figure, va="center", size="small")
    ax.set_yticks(rows, names)
    style.as_typed(ax.get_yticklabels())
    ax.set(xlim=(0, 1.14), ylim=(len(table) - 0.4, -0.6), xticks=[0, 0.25, 0.5, 0.75, 1])
    style.caption(ax, "probability", "")
    style.legend(ax, [(bars, "posterior"), (marks, "prior")])
    return ax


def plot_structure(
    structure: JunctionTree | VineStructure, tree: int = 1, *, ax: "Axes | None" = None
) -> "Axes":
    """Draw a junction tree, or one tree of a vine.

    Parameters
    ----------
    structure : JunctionTree or VineStructure
        Or anything else that `VineStructure` reads, such as a pyvinecopulib vine.
    tree : int, default 1
        Which of a vine's trees, counted from 1.
    ax : Axes, optional

    Examples
    --------
    >>> ax = cp.plot_structure(cp.JunctionTree([("rain", "river"), ("river", "damage")]))
    """
    if not isinstance(structure, JunctionTree):
        ax = VineStructure(structure).plot(tree, ax)
    elif tree == 1:
        ax = structure.plot(ax)
    else:
        raise ValueError(f"A junction tree is one tree, but got tree={tree!r}. Leave it out.")
    style.as_typed([*ax.texts, ax.title])
    return ax
