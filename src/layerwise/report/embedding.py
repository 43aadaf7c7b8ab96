"""The picture of the codes: each model's training rows beside its held-out rows."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle

from layerwise.common.results import Points, View, Views
from layerwise.report.canvas import add_legend, new_figure, save, set_title
from layerwise.report.escape import plot_text
from layerwise.report.palette import GREY, INK, RULE, SHAPES, classes_of, colour_scale, style_of

Style = tuple[Any, str]  # a colour and a shape

PANEL = 3.7  # inches
MOST_NAMED = 100  # classes
LONGEST_TAG = 3
CAMERA = np.array([[0.866, -0.25], [0.5, 0.433], [0.0, 0.866]])  # a 3-D code is seen from 30° aside and 30° above
UNKNOWN: dict[str, Any] = {
    "label": "unlike any known row",
    "marker": "s",
    "mfc": "none",
    "mew": 0.5,
    "c": INK,
    "ls": "",
}


def draw_embedding(views: Views, path: Path) -> None:
    """A row of panels for the first model and for each baseline, coloured by label, or else by each factor."""
    shown = [views.models[0], *views.baselines]
    classes = classes_of(views)
    tags = _tags(classes) if len(classes) <= MOST_NAMED else {}
    scales = {} if classes else {name: _factor_scale(shown[0], name) for name in shown[0].held_out.factors}
    columns = 2 * max(1, len(scales))
    figure = new_figure(PANEL * columns, (PANEL + 0.2) * len(shown) + 0.6 * bool(scales))
    grid = figure.add_gridspec(len(shown), columns)

    drawn = defaultdict(list)
    for row, view in enumerate(shown):
        sides = {side: each for side, each in (("training", view.train), ("held-out", view.held_out)) if each.codes}
        codes = np.concatenate([points.codes for points in sides.values()])
        size = float(np.clip(130 / np.sqrt(len(codes)), 2.4, 6))
        for pair, factor in enumerate(list(scales) or [""]):
            for offset, (side, points) in enumerate(sides.items()):
                drawn[factor].append(axes := figure.add_subplot(grid[row, 2 * pair + offset]))
                _draw_axes(axes, codes)
                set_title(axes, f"{plot_text(view.title, 44)}\n{_count(points)} {side} rows")
                places = _places(np.array(points.codes))
                _draw_points(axes, places, _styles(points, classes, factor, scales), size)
                if points.unknown and any(points.unknown):
                    axes.plot(*places[points.unknown].T, markersize=size + 3, **UNKNOWN)
                if points.labels and tags and row == offset == 0:
                    _draw_tags(axes, places, np.array(points.labels), tags)

    for factor, scale in scales.items():
        figure.colorbar(scale, ax=drawn[factor], location="bottom", shrink=0.6, aspect=40, label=plot_text(factor))
    add_legend(figure, [_legend_entry(index, *names) for index, names in enumerate(tags.items())])
    save(figure, path)


def _count(points: Points) -> str:
    shown = len(points.codes)
    return f"a sample of {shown:,} of {points.total:,}" if (points.total or 0) > shown else f"{shown:,}"


def _factor_scale(view: View, factor: str) -> ScalarMappable:
    values = view.train.factors.get(factor, []) + view.held_out.factors[factor]
    colours = LinearSegmentedColormap.from_list(factor, colour_scale(factor, values))
    return ScalarMappable(Normalize(min(values), max(values)), colours)


def _places(codes: np.ndarray) -> np.ndarray:
    if codes.shape[1] == 1:
        return np.column_stack([codes, np.random.default_rng(1).uniform(size=len(codes))])
    return codes @ CAMERA if codes.shape[1] == 3 else codes


def _draw_axes(axes: Axes, codes: np.ndarray) -> None:
    """Axes that hold all of `codes`, on one scale so that distances keep their proportions. A code has no units."""
    width, places = codes.shape[1], _places(codes)
    if width == 3:
        for number, (x, y) in enumerate([0.04, 0.07] + 0.11 * CAMERA, 1):
            axes.plot([0.04, x], [0.07, y], color=GREY, linewidth=0.6, transform=axes.transAxes)
            axes.text(x, y, f" code {number}", va="center", fontsize=7, color=GREY, transform=axes.transAxes)
    else:
        axes.set_xlabel("code 1", fontsize=8, color=GREY)
        axes.set_ylabel("code 2" if width == 2 else "random jitter", fontsize=8, color=GREY)
    axes.update_datalim(places)
    axes.margins(0.07)
    axes.set(xticks=[], yticks=[], aspect="equal" if width > 1 else "auto", adjustable="datalim")
    axes.spines[:].set_color(RULE)


def _styles(points: Points, classes: list[str], factor: str, scales: dict[str, ScalarMappable]) -> list[Style]:
    if factor:
        return [(colour, "circle") for colour in scales[factor].to_rgba(np.array(points.factors[factor]))]
    styles = {name: style_of(index) for index, name in enumerate(classes)}
    return [styles[label] for label in points.labels] if points.labels else [style_of(0)] * len(points.codes)


def _draw_points(axes: Axes, places: np.ndarray, styles: list[Style], size: float) -> None:
    """In random order, so that no class paints over another."""
    order = np.random.default_rng(0).permutation(len(places))
    colours, shapes = zip(*(styles[row] for row in order), strict=True)
    markers = {shape: MarkerStyle(marker) for shape, marker in SHAPES.items()}
    paths = {shape: marker.get_path().transformed(marker.get_transform()) for shape, marker in markers.items()}
    points = axes.scatter(places[order, 0], places[order, 1], s=size**2, color=colours, linewidths=0, alpha=0.8)
    points.set_paths([paths[shape] for shape in shapes])


def _tags(classes: list[str]) -> dict[str, str]:
    """What is written on each cluster: its name if all are short, or else its number in the legend."""
    are_short = all(len(name) <= LONGEST_TAG for name in classes)
    return {name: name if are_short else str(number) for number, name in enumerate(classes, 1)}


def _draw_tags(axes: Axes, places: np.ndarray, labels: np.ndarray, tags: dict[str, str]) -> None:
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.75, "linewidth": 0}
    for name in np.unique(labels):
        x, y = np.median(places[labels == name], axis=0)
        y += 0.025 * np.ptp(places[:, 1])  # a tight cluster stays in sight under its tag
        axes.text(x, y, plot_text(tags[name]), ha="center", va="bottom", fontsize=8, bbox=box, in_layout=False)


def _legend_entry(index: int, name: str, tag: str) -> Line2D:
    colour, shape = style_of(index)
    label = plot_text(name if tag == name else f"{tag}  {name}", 100)
    return Line2D(
        [], [], label=label, color=colour, marker=SHAPES[shape], linestyle="", markeredgewidth=0, markersize=7
    )
