"""What all figures share: their axes, their colours, and text that shows as it was typed."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Text

# From Okabe and Ito's palette. Curves differ in their dashes too.
BLUE, VERMILION, GREY = "#0072B2", "#D55E00", "0.4"
_COLOURS = (BLUE, VERMILION, "#009E73", "#CC79A7", "#E69F00", "black", "#56B4E9")
_DASHES = ("-", "--", "-.", ":")


def pen(i: int) -> dict[str, Any]:
    """The colour and dashes of curve number ``i``."""
    return {"color": _COLOURS[i % len(_COLOURS)], "linestyle": _DASHES[i % len(_DASHES)]}


def panels(ax: Any, count: int, size: tuple[float, float] = (5.6, 3.8)) -> list["Axes"]:
    """The caller's axes, or ``count`` new ones side by side, each of ``size`` inches."""
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes

    if ax is None:
        _, ax = plt.subplots(1, count, figsize=(count * size[0], size[1]), layout="constrained")
    axes = list(np.ravel(ax))
    if len(axes) != count or not all(isinstance(item, Axes) for item in axes):
        raise ValueError(f"This plot needs {count} Matplotlib axes as ax, but got {ax!r}.")
    return axes


def handed_back(axes: Sequence["Axes"]) -> Any:
    """One axes, or an array of several, as ``plt.subplots`` gives them."""
    return axes[0] if len(axes) == 1 else np.array(axes)


def scales(scale: str, *choices: str) -> tuple[str, ...]:
    """The scales to draw, one a panel."""
    if scale not in ("both", *choices):
        raise ValueError(f"scale must be one of {('both', *choices)}, but got {scale!r}.")
    return choices if scale == "both" else (scale,)


def check_prob(prob: float) -> list[float]:
    """The levels of the quantiles that enclose this probability, and the median between them."""
    if not 0 < prob < 1:
        raise ValueError(f"prob must be strictly between 0 and 1, but got {prob!r}.")
    return [(1 - prob) / 2, 0.5, (1 + prob) / 2]


def caption(ax: "Axes", x: str, y: str, title: str = "") -> None:
    """Label the axes."""
    as_typed([ax.set_xlabel(x), ax.set_ylabel(y), ax.set_title(title, size="medium")])


def legend(ax: "Axes", entries: Sequence[tuple[Any, str]], columns: int = 3) -> None:
    """Name the artists below the axes, where no data can be hidden."""
    from matplotlib.transforms import ScaledTranslation

    below = ax.transAxes + ScaledTranslation(0, -0.5, ax.figure.dpi_scale_trans)
    box = ax.legend(
        [artist for artist, _ in entries],
        [" "] * len(entries),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=below,
        ncols=columns,
        frameon=False,
        fontsize="small",
        borderaxespad=0,
        columnspacing=1.2,
    )
    # Set afterwards, since Matplotlib may drop a label that starts with an underscore.
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set_text(label)
    as_typed(box.get_texts())


def as_typed(texts: Iterable["Text"]) -> None:
    """Read no text as mathematics, and find an installed font for each letter that needs one."""
    from matplotlib import font_manager

    for text in texts:
        text.set(parse_math=False, usetex=False)
        missing = {ord(letter) for letter in text.get_text() if letter.isprintable()}
        missing -= _letters(font_manager.findfont(text.get_fontproperties()))
        families = list(text.get_fontfamily())
        for family in _installed() if missing else ():
            font = text.get_fontproperties().copy()
            font.set_family(family)
            if found := missing & _letters(font_manager.findfont(font)):
                families.append(family)
                missing -= found
            if not missing:
                break
        text.set_fontfamily(families)


def _installed() -> list[str]:
    """Families with a plain face, sans-serif ones first. "Last Resort" has only placeholders."""
    from matplotlib.font_manager import fontManager

    plain = (font for font in fontManager.ttflist if font.style == "normal" and font.weight == 400)
    names = {font.name for font in plain if "lastresort" not in font.name.lower().replace(" ", "")}
    return sorted(names, key=lambda name: ("Sans" not in name, name))


@cache
def _letters(path: str) -> frozenset[int]:
    from matplotlib.font_manager import get_font

    try:
        return frozenset(get_font(path).get_charmap())
    except (OSError, RuntimeError):  # Bitmap fonts, such as those of emoji, cannot be scaled.
        return frozenset()
