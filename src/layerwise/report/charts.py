"""The figures of a sweep. Each function draws into a folder, and yields its files with their captions."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter

from layerwise.report.canvas import add_legend, line_style, new_figure, panels, save
from layerwise.report.escape import plot_text
from layerwise.report.metrics import higher_is_better, is_fraction, name_of, range_of
from layerwise.report.palette import COLOURS, GREY, INK, RULE, SHAPES
from layerwise.report.published import PublishedValue, published_for
from layerwise.report.statistics import confidence_interval
from layerwise.report.study import Condition, Study, split_by, with_collapses

Pictures = Iterator[tuple[Path, str]]

MOST_ROWS = 30
MOST_LINES = 20
BASELINE_MARKERS = "x+12"
RING: dict[str, Any] = {"markersize": 8, "markerfacecolor": "none", "color": COLOURS[2], "linestyle": ""}


def draw_scores(study: Study, folder: Path) -> Pictures:
    metric = study.headline
    conditions = study.having(metric)
    if not 0 < len(conditions) <= MOST_ROWS:
        return
    figure = new_figure(7, 0.9 + 0.34 * len(conditions))
    (axes,) = panels(figure, 1, 1)
    rows = range(len(conditions))
    runs = [(value, row + 0.22) for row in rows for value in conditions[row].values(metric)]
    axes.plot(*zip(*runs, strict=True), "|", color=COLOURS[0], label="run")
    axes.hlines(rows, *_intervals(conditions, metric), color=INK)
    axes.plot([condition.mean(metric) for condition in conditions], rows, "o", color=INK, markersize=5, label="mean")
    for (name, scores), marker in zip(_baselines(conditions, metric).items(), cycle(BASELINE_MARKERS)):
        axes.plot(scores, rows, marker, color=GREY, label=name)
    published = [(each, row) for row in rows for each in _published(conditions[row], metric)]
    for source, shape in zip(dict.fromkeys(each.source for each, _ in published), cycle(SHAPES.values())):
        places = [(each.value, row) for each, row in published if each.source == source]
        axes.plot(*zip(*places, strict=True), label=plot_text(source), marker=shape, **RING)
    axes.set_yticks(rows, [line_name(study, [condition], study.axes) for condition in conditions])
    axes.set(ylim=(len(conditions) - 0.4, -0.6))
    _mark_scale(axes.xaxis, metric)
    add_legend(figure)
    save(figure, path := folder / "scores.png")
    yield path, f"The {name_of(metric)} of each run, and the mean with its 95% interval."


def draw_trends(study: Study, folder: Path) -> Pictures:
    """The headline metric against each swept number, such as the code's width."""
    metric = study.headline
    for axis in study.axes:
        conditions = [each for each in study.having(metric) if not isinstance(each.at([axis])[0], str)]
        others = [key for key in study.axes if key != axis]
        lines = split_by(others, conditions)  # each in the order of its numbers, as a study sorts its runs
        if len(lines) == len(conditions) or len(lines) > MOST_LINES:
            continue
        figure = new_figure(7, 3.8)
        (axes,) = panels(figure, 1, 1)
        ticks = sorted({float(condition.at([axis])[0]) for condition in conditions})
        if 0 < 8 * ticks[0] < ticks[-1]:
            axes.set_xscale("log")
        for index, line in enumerate(lines):
            _draw_trend(axes, line, axis, metric, label=line_name(study, line, others), **line_style(index))
        for line in lines:
            for (name, scores), marker in zip(_baselines(line, metric).items(), cycle(BASELINE_MARKERS)):
                axes.plot([each.at([axis])[0] for each in line], scores, f"{marker}-", color=GREY, lw=0.8, label=name)
        ticks = ticks[:: -(-len(ticks) // 12)]
        axes.set_xticks(ticks, [f"{tick:.4g}" if tick < 1 else f"{tick:g}" for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_xlabel(plot_text(axis))
        _mark_scale(axes.yaxis, metric)
        add_legend(figure)
        save(figure, path := folder / f"against_{''.join(each if each.isalnum() else '_' for each in axis)}.png")
        yield path, f"Mean {name_of(metric)} against {axis}, with 95% intervals."


def _draw_trend(axes: Axes, line: list[Condition], axis: str, metric: str, **style: Any) -> None:
    places = {condition: condition.at([axis])[0] for condition in line}
    axes.plot(list(places.values()), [condition.mean(metric) for condition in line], **style)
    axes.vlines(list(places.values()), *_intervals(line, metric), color=style["color"])
    if published := [(places[each], found.value) for each in line for found in _published(each, metric)]:
        axes.plot(
            *zip(*published, strict=True),
            **RING | {"color": style["color"], "marker": style["marker"]},
            label=f"{style['label']}: published",
        )


def _intervals(conditions: list[Condition], metric: str) -> np.ndarray:
    return np.transpose([_interval(condition, metric) for condition in conditions])


def _interval(condition: Condition, metric: str) -> tuple[float, float]:
    """Over its runs; for a single run's verdict, over its held-out rows."""
    run = condition.runs[0].result
    if len(condition.runs) == 1 and metric == run.headline and "test/error_low" in run.metrics:
        low, high = run.metrics["test/error_low"], run.metrics["test/error_high"]
        return (1 - high, 1 - low) if higher_is_better(metric) else (low, high)
    return confidence_interval(condition.values(metric), range_of(metric))


def _baselines(conditions: list[Condition], metric: str) -> dict[str, list[float]]:
    scores = [condition.baselines(metric) for condition in conditions]
    return {name: [each.get(name, np.nan) for each in scores] for found in scores for name in found}


def _published(condition: Condition, metric: str) -> list[PublishedValue]:
    return [published for published in published_for(condition) if published.metric == metric]


def _mark_scale(axis: Any, metric: str) -> None:
    axis.set_label_text(name_of(metric))
    axis.grid(color=RULE, linewidth=0.6)
    if is_fraction(metric):
        axis.set_major_formatter(PercentFormatter(1))


def line_name(study: Study, conditions: list[Condition], axes: list[str]) -> str:
    label = plot_text(study.label(conditions[0], axes)) or "this model"
    return with_collapses(label, [run for condition in conditions for run in condition.runs])
