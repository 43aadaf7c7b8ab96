"""The picture of the codes: each model's training rows beside its held-out rows."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from layerwise.common.results import Points, View, Views
from layerwise.report.canvas import new_figure, save, set_title
from layerwise.report.escape import plot_text
from layerwise.report.palette import COLOURS, GREY, INK, RULE, SHAPES, angle_colours, classes_of, style_of

PANEL = 3.7  # inches
MOST_NAMED = 50  # classes: beyond these, colours and shapes repeat, and a legend would mislead
LEGEND_ROWS = 17
LONGEST_TAG = 3


def draw_embedding(views: Views, path: Path) -> None:
    """A row of panels for the first model and for each baseline, coloured by label, or else by each factor."""
    shown = [views.models[0], *views.baselines]
    first = shown[0]
    classes = classes_of(views)
    factors = {} if classes else {name: _angle_scale(first, name) for name in first.train.factors}
    columns = 2 * max(1, len(factors))
    legend_columns = -(-len(classes) // (LEGEND_ROWS * len(shown))) if len(classes) <= MOST_NAMED else 0
    legend_width = legend_columns * (0.9 + 0.08 * min(30, max(map(len, classes), default=0)))
    figure = new_figure(PANEL * columns + legend_width, PANEL * len(shown) + 0.6 * bool(factors))
    grid = figure.add_gridspec(len(shown), columns)

    drawn = defaultdict(list)
    for row, view in enumerate(shown):
        sides = {"training rows": view.train, "held-out rows": view.held_out}
        places = {side: _places(points, classes) for side, points in sides.items() if points.codes}
        limits = np.concatenate(list(places.values()))
        size = float(np.clip(130 / np.sqrt(len(limits)), 2.4, 6))
        for pair, factor in enumerate(list(factors) or [""]):
            for offset, (side, place) in enumerate(places.items()):
                axes = _panel(figure, grid[row, 2 * pair + offset], limits, len(view.train.codes[0]))
                drawn[factor].append(axes)
                set_title(axes, f"{plot_text(view.title, 32)}: {side}")
                if factor:
                    colours = factors[factor].to_rgba(np.array(sides[side].factors[factor]))
                    axes.scatter(*place.T, c=colours, s=size**2, linewidths=0)
                elif labels := sides[side].labels:
                    _draw_classes(
                        axes, place, labels, classes, size, tagged=bool(legend_columns) and row == offset == 0
                    )
                else:
                    axes.plot(*place.T, "o", color=COLOURS[0], markersize=size, markeredgewidth=0, alpha=0.7)

    for factor, scale in factors.items():
        label = f"{plot_text(factor)} (degrees)"
        figure.colorbar(scale, ax=drawn[factor], location="bottom", shrink=0.6, aspect=40, pad=0.02, label=label)
    if legend_columns:
        handles = [Line2D([], [], markersize=7, **_marker(index)) for index in range(len(classes))]
        names = [name if tag == name else f"{tag}  {name}" for tag, name in zip(_tags(classes), classes, strict=True)]
        texts = [plot_text(name, 32) for name in names]
        figure.legend(handles, texts, loc="outside right center", ncols=legend_columns, frameon=False, fontsize=9)
    save(figure, path)


def _angle_scale(view: View, factor: str) -> ScalarMappable:
    degrees = view.train.factors[factor] + view.held_out.factors.get(factor, [])
    colours = LinearSegmentedColormap.from_list(factor, angle_colours(degrees))
    return ScalarMappable(Normalize(min(degrees), max(degrees)), colours)


def _places(points: Points, classes: list[str]) -> np.ndarray:
    """A code of one coordinate is spread out upwards, in a band for each class."""
    codes = np.array(points.codes)
    if codes.shape[1] > 1:
        return codes
    band = {name: -index for index, name in enumerate(classes)}
    bands = np.array([band[label] for label in points.labels]) if points.labels else 0
    return np.column_stack([codes, bands + np.random.default_rng(0).uniform(-0.3, 0.3, len(codes))])


def _panel(figure: Figure, slot: Any, places: np.ndarray, width: int) -> Any:
    """Axes that hold all of `places`. A code has no units, so they have no numbers."""
    names = "xyz"[: places.shape[1]]
    axes = figure.add_subplot(slot, projection="3d" if "z" in names else None)
    margins = 0.07 * np.where(np.ptp(places, axis=0) > 0, np.ptp(places, axis=0), 1 + np.abs(places[0]))
    for index, name in enumerate(names):
        low, high = places[:, index].min() - margins[index], places[:, index].max() + margins[index]
        axes.set(**{f"{name}lim": (low, high), f"{name}ticks": []})
        if index < width:
            label = {"fontsize": 8, "color": GREY, "labelpad": -12 if "z" in names else 2}
            getattr(axes, f"set_{name}label")(f"code {index + 1}", **label)
        if "z" in names:
            getattr(axes, f"{name}axis").line.set_color(RULE)
    axes.spines[:].set_color(RULE)
    return axes


def _marker(index: int) -> dict[str, Any]:
    colour, shape = style_of(index)
    return {"color": colour, "marker": SHAPES[shape], "linestyle": "", "markeredgewidth": 0}


def _tags(classes: list[str]) -> list[str]:
    """What is written on each cluster: its name if all are short, or else its number in the legend."""
    return classes if max(map(len, classes)) <= LONGEST_TAG else [str(index + 1) for index in range(len(classes))]


def _draw_classes(
    axes: Any, places: np.ndarray, labels: list[str], classes: list[str], size: float, *, tagged: bool
) -> None:
    label_array, tags = np.array(labels), _tags(classes)
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.75, "linewidth": 0}
    for name, _ in Counter(labels).most_common():  # rare classes are drawn last, on top
        index, members = classes.index(name), places[label_array == name]
        axes.plot(*members.T, markersize=size, alpha=0.8, **_marker(index))
        if tagged:
            centre = np.median(members, axis=0)
            centre[-1] += 0.025 * np.ptp(places[:, -1])  # a tight cluster stays in sight under its tag
            tag = plot_text(tags[index])
            axes.text(
                *centre, tag, ha="center", va="bottom", fontsize=8, color=INK, bbox=box, zorder=9, in_layout=False
            )
