"""Matplotlib figures in one style, without pyplot or its global settings."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from layerwise.common.files import atomically
from layerwise.report.palette import GREY, INK, RULE, SHAPES, style_of

DPI = 300
DASHES = ("-", "--", "-.", ":")


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), dpi=DPI, layout="constrained", facecolor="white")


def panels(figure: Figure, count: int, columns: int, *, sharey: bool = False) -> list[Axes]:
    grid = figure.subplots(-(-count // columns), columns, squeeze=False, sharey=sharey)
    for spare in grid.flat[count:]:
        spare.remove()
    for axes in grid.flat[:count]:
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(RULE)
        axes.tick_params(which="both", color=RULE, labelcolor=GREY, labelsize=9)
        axes.set_axisbelow(True)
    return list(np.ravel(grid)[:count])


def set_title(axes: Axes, title: str) -> None:
    axes.set_title(title, fontsize=10, color=INK, y=1)  # a fixed height spares a slow search for a free one


def line_style(index: int) -> dict[str, Any]:
    colour, shape = style_of(index)
    return {"color": colour, "marker": SHAPES[shape], "markersize": 5, "linestyle": DASHES[index % len(DASHES)]}


def add_legend(figure: Figure, first: Iterable[Artist] = ()) -> None:
    """One legend below all panels, naming each line once. The figure grows to hold it."""
    drawn = (line for axes in figure.axes for line in axes.get_legend_handles_labels()[0])
    lines = {str(line.get_label()): line for line in (*first, *drawn)}
    if not lines:
        return
    columns = max(1, int(figure.get_figwidth() / (0.9 + 0.075 * max(map(len, lines)))))
    figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(lines) // columns))
    figure.legend(
        lines.values(), lines, loc="outside lower center", ncols=columns, frameon=False, fontsize=9, handlelength=3
    )


def save(figure: Figure, path: Path) -> None:
    with atomically(path) as scratch, warnings.catch_warnings():
        # A label in a script that the font lacks is drawn as boxes. The pages show it properly.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(scratch, dpi=DPI, pil_kwargs={"compress_level": 3})
