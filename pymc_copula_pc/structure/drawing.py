"""Trees drawn from left to right, with text on their nodes and lines."""

from collections.abc import Hashable, Mapping
from typing import Any

import matplotlib.pyplot as plt
import networkx as nx
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

_FONT_SIZE = 9
# Inches for one character and one line of that font, and the largest side of a new figure.
_CHARACTER, _LINE, _LARGEST = 0.075, 0.17, 40.0


def draw_forest(
    graph: nx.Graph,
    boxes: Mapping[Any, str],
    lines: Mapping[Any, str],
    title: str,
    ax: Axes | None,
) -> Axes:
    """Draw a graph without cycles. ``boxes`` labels its nodes and ``lines`` its edges."""
    place = _layout(graph)
    columns, rows = (max(axis) + 1 for axis in zip(*place.values(), strict=True))
    longest_box = max(len(line) for text in boxes.values() for line in text.split("\n"))
    longest_line = max(map(len, lines.values()), default=0)
    width = columns * (_CHARACTER * (longest_box + longest_line) + 0.4)
    height = rows * _LINE * (max(text.count("\n") for text in boxes.values()) + 3)
    if ax is None:
        size = min(max(width, 6.0), _LARGEST), min(height + 0.5, _LARGEST)
        _, ax = plt.subplots(figsize=size, layout="constrained")
    room = ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi
    font_size = _FONT_SIZE * min(1.0, 1.25 * room[0] / width, 1.5 * room[1] / height)
    style: dict[str, Any] = {"ha": "center", "va": "center", "parse_math": False}

    segments = [(place[a], place[b]) for a, b in graph.edges]
    ax.add_collection(LineCollection(segments, colors="0.6", zorder=1))
    for (a, b), text in lines.items():
        x, y = ((p + q) / 2 for p, q in zip(place[a], place[b], strict=True))
        patch = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        ax.text(x, y, text, size=0.85 * font_size, color="0.3", bbox=patch, **style)
    for node, text in boxes.items():
        patch = {"boxstyle": "round", "facecolor": "#e3edf7", "edgecolor": "C0"}
        ax.text(*place[node], text, size=font_size, color="black", bbox=patch, **style)
    ax.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5))
    ax.set_title(title, size=_FONT_SIZE + 1, parse_math=False)
    ax.set_axis_off()
    return ax


def _layout(graph: nx.Graph) -> dict[Hashable, tuple[float, float]]:
    """Depth from each tree's centre across; one row a leaf, and parents amid their children."""
    place: dict[Hashable, tuple[float, float]] = {}
    rank = {node: i for i, node in enumerate(graph)}
    leaves = 0
    for component in sorted(nx.connected_components(graph), key=len, reverse=True):
        root = min(nx.center(graph.subgraph(component)), key=rank.__getitem__)
        depth = nx.shortest_path_length(graph, root)
        for node in nx.dfs_postorder_nodes(graph, root):
            rows = [place[child][1] for child in graph[node] if depth[child] > depth[node]]
            place[node] = depth[node], (min(rows) + max(rows)) / 2 if rows else leaves
            leaves += not rows
    return place
