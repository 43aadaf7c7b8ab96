"""The figures of a sweep. Each function draws into a folder, and yields its files with their captions."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from statistics import fmean
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter

from layerwise.report.canvas import add_legend, line_style, new_figure, panels, save
from layerwise.report.escape import plot_text
from layerwise.report.inference import half_interval
from layerwise.report.metrics import HEADLINES, is_fraction
from layerwise.report.palette import COLOURS, GREY, INK, RULE, SHAPES
from layerwise.report.published import Quote, quotes_for
from layerwise.report.study import Condition, Study, split_by
from layerwise.report.tables import flagged

Pictures = Iterator[tuple[Path, str]]

MOST_ROWS = 30
MOST_LINES = 20
RING: dict[str, Any] = {"markersize": 8, "markerfacecolor": "none", "color": COLOURS[2], "linestyle": ""}


def draw_scores(study: Study, folder: Path) -> Pictures:
    metric = study.headline
    conditions = study.having(metric)
    if not 0 < len(conditions) <= MOST_ROWS:
        return
    figure = new_figure(8.5, 1.3 + 0.34 * len(conditions))
    (axes,) = panels(figure, 1, 1)
    rows = range(len(conditions))
    values = [condition.values(metric) for condition in conditions]
    runs = [(value, row + 0.22) for row in rows for value in values[row]]
    axes.plot(*zip(*runs, strict=True), "|", color=COLOURS[0], label="run")
    margins = list(map(half_interval, values))
    axes.errorbar(list(map(fmean, values)), rows, xerr=margins, fmt="o", color=INK, markersize=5, label="mean")
    if pca := [(fmean(each), row) for row in rows if (each := conditions[row].values(f"pca/{metric}"))]:
        axes.plot(*zip(*pca, strict=True), "x", color=GREY, label="PCA")
    quotes = [(quote, row) for row in rows for quote in _published(conditions[row], metric)]
    for source, shape in zip(dict.fromkeys(quote.source for quote, _ in quotes), cycle(SHAPES.values())):
        published = [(quote.value, row) for quote, row in quotes if quote.source == source]
        axes.plot(*zip(*published, strict=True), label=plot_text(source), marker=shape, **RING)
    axes.set_yticks(rows, [line_name(study, [condition], study.axes) for condition in conditions])
    axes.set(ylim=(len(conditions) - 0.4, -0.6))
    _mark_scale(axes.xaxis, metric)
    figure.legend(loc="outside upper right", ncols=5, frameon=False, fontsize=9)
    save(figure, path := folder / "scores.png")
    yield path, f"The {HEADLINES[metric]} of each run, and the mean with its 95% interval."


def draw_trends(study: Study, folder: Path) -> Pictures:
    """The headline metric against each swept number, such as the code's width."""
    metric = study.headline
    for axis in study.axes:
        conditions = [each for each in study.having(metric) if not isinstance(each.at([axis])[0], str)]
        others = [key for key in study.axes if key != axis]
        lines = split_by(others, conditions)
        if len(lines) == len(conditions) or len(lines) > MOST_LINES:
            continue
        figure = new_figure(8.5, 4.2)
        (axes,) = panels(figure, 1, 1)
        ticks = sorted({float(condition.at([axis])[0]) for condition in conditions})
        if 0 < 8 * ticks[0] < ticks[-1]:
            axes.set_xscale("log")
        for index, line in enumerate(lines):
            _draw_trend(axes, line, axis, metric, label=line_name(study, line, others), **line_style(index))
        for line in lines:
            if pca := [(each.at([axis])[0], fmean(found)) for each in line if (found := each.values(f"pca/{metric}"))]:
                axes.plot(*zip(*sorted(pca), strict=True), "x-", color=GREY, linewidth=0.8, label="PCA")
        ticks = ticks[:: -(-len(ticks) // 12)]
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_xlabel(plot_text(axis))
        _mark_scale(axes.yaxis, metric)
        add_legend(figure)
        save(figure, path := folder / f"against_{''.join(each if each.isalnum() else '_' for each in axis)}.png")
        yield path, f"Mean {HEADLINES[metric]} against {axis}, with 95% intervals."


def _draw_trend(axes: Axes, line: list[Condition], axis: str, metric: str, **style: Any) -> None:
    line = sorted(line, key=lambda condition: condition.at([axis]))
    places = {condition: condition.at([axis])[0] for condition in line}
    values = [condition.values(metric) for condition in line]
    axes.plot(list(places.values()), means := list(map(fmean, values)), **style)
    axes.errorbar(list(places.values()), means, list(map(half_interval, values)), fmt="none", color=style["color"])
    if published := [(places[each], quote.value) for each in line for quote in _published(each, metric)]:
        axes.plot(
            *zip(*published, strict=True),
            **RING | {"color": style["color"], "marker": style["marker"]},
            label=f"{style['label']}: published",
        )


def _published(condition: Condition, metric: str) -> list[Quote]:
    return [quote for quote in quotes_for(condition) if quote.metric == metric]


def _mark_scale(axis: Any, metric: str) -> None:
    axis.set_label_text(HEADLINES[metric])
    axis.grid(color=RULE, linewidth=0.6)
    if is_fraction(metric):
        axis.set_major_formatter(PercentFormatter(1))


def line_name(study: Study, conditions: list[Condition], axes: list[str]) -> str:
    label = plot_text(study.label(conditions[0], axes)) or "all runs"
    return flagged(label, [run for condition in conditions for run in condition.runs])
