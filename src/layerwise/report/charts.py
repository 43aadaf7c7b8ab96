"""The figures of a sweep. Each function draws into a folder, and yields its files with their captions."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator, PercentFormatter

from layerwise.report.canvas import new_figure, panels, save, set_title
from layerwise.report.escape import plot_text
from layerwise.report.inference import half_interval
from layerwise.report.metrics import ACCURACY, HEADLINES, is_fraction
from layerwise.report.palette import COLOURS, GREY, INK, RULE, SHAPES, style_of
from layerwise.report.published import quotes_for
from layerwise.report.study import Condition, Run, Study, grouped
from layerwise.report.tables import collapse_remark

Pictures = Iterator[tuple[Path, str]]

MOST_ROWS = 30
MOST_LINES = 20
MOST_PANELS = 6
DASHES = ("-", "--", "-.", ":")
RING: dict[str, Any] = {"marker": "o", "markersize": 8, "markerfacecolor": "none", "color": COLOURS[2], "linestyle": ""}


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
    if published := [(value, row) for row in rows for value in _published(conditions[row], metric)]:
        axes.plot(*zip(*published, strict=True), label="published", **RING)
    axes.set_yticks(rows, [_name(study, [condition], study.axes) for condition in conditions])
    axes.set(ylim=(len(conditions) - 0.4, -0.6))
    _mark_scale(axes.xaxis, metric)
    figure.legend(loc="outside upper right", ncols=4, frameon=False, fontsize=9)
    save(figure, path := folder / "scores.png")
    yield path, f"The {HEADLINES[metric]} of each run, and the mean with its 95% interval."


def draw_trends(study: Study, folder: Path) -> Pictures:
    """The headline metric against each swept number, such as the code's width."""
    metric = study.headline
    for axis in study.axes:
        conditions = [each for each in study.having(metric) if not isinstance(each.at([axis])[0], str)]
        others = [key for key in study.axes if key != axis]
        lines = grouped(conditions, lambda condition: condition.at(others))  # noqa: B023
        if len(lines) == len(conditions) or len(lines) > MOST_LINES:
            continue
        figure = new_figure(8.5, 4.2)
        (axes,) = panels(figure, 1, 1)
        ticks = sorted({float(condition.at([axis])[0]) for condition in conditions})
        if 0 < 8 * ticks[0] < ticks[-1]:
            axes.set_xscale("log")
        for index, line in enumerate(lines.values()):
            _draw_trend(axes, line, axis, metric, label=_name(study, line, others), **_line_style(index))
        ticks = ticks[:: -(-len(ticks) // 12)]
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_xlabel(plot_text(axis))
        _mark_scale(axes.yaxis, metric)
        _legend(figure)
        save(figure, path := folder / f"against_{''.join(each if each.isalnum() else '_' for each in axis)}.png")
        yield path, f"Mean {HEADLINES[metric]} against {axis}, with 95% intervals."


def draw_curves(study: Study, folder: Path) -> Pictures:
    last = "classifier" if study.headline == ACCURACY else "finetune"
    for phase, file, stage in (
        (last, "learning_curves", "fine-tuning"),
        ("pretrain", "pretraining_curves", "the first pre-training stage"),
    ):
        curves = {
            condition: found
            for condition in study.conditions
            if (found := [history for run in condition.runs if (history := _history(run, phase))])
        }
        if not curves:
            continue
        # A panel for each setting; but with one method, the settings are the lines.
        panel_axes = study.setting_axes if study.method_axes else []
        line_axes = [key for key in study.axes if key not in panel_axes]
        settings = list(grouped(curves, lambda condition: condition.at(panel_axes)).values())  # noqa: B023
        lines = list(grouped(curves, lambda condition: condition.at(line_axes)).values())  # noqa: B023
        count = min(len(settings), MOST_PANELS)
        columns = 2 if count == 4 else min(count, 3)
        figure = new_figure(8.5 if count == 1 else 11, 4.2 if count == 1 else 3.2 * -(-count // columns))
        for axes, setting in zip(panels(figure, count, columns), settings, strict=False):
            histories = [history for condition in setting for history in curves[condition]]
            series = "validation" if all(history.get("validation") for history in histories) else "loss"
            for index, line in enumerate(lines[:MOST_LINES]):
                for condition in set(line) & set(setting):
                    _draw_curve(
                        axes, curves[condition], series, label=_name(study, line, line_axes), **_line_style(index)
                    )
            set_title(axes, plot_text(study.label(setting[0], panel_axes), 130 // columns))
            axes.set(xlabel="epoch", ylabel="validation error" if series == "validation" else "training loss")
            _scale_curves(axes)
        _legend(figure)
        save(figure, path := folder / f"{file}.png")
        caption = f"Error in {stage}. Thin lines are runs; a thick line is their mean, as far as they all go."
        cut = len(settings) > MOST_PANELS or len(lines) > MOST_LINES
        yield path, caption + f" At most {MOST_PANELS} panels of {MOST_LINES} lines are drawn." * cut


def _draw_trend(axes: Axes, line: list[Condition], axis: str, metric: str, **style: Any) -> None:
    line = sorted(line, key=lambda condition: condition.at([axis]))
    places = {condition: condition.at([axis])[0] for condition in line}
    values = [condition.values(metric) for condition in line]
    axes.plot(list(places.values()), means := list(map(fmean, values)), **style)
    axes.errorbar(list(places.values()), means, list(map(half_interval, values)), fmt="none", color=style["color"])
    if pca := [(places[each], fmean(found)) for each in line if (found := each.values(f"pca/{metric}"))]:
        axes.plot(*zip(*pca, strict=True), "x:", color=GREY, label="PCA")
    if published := [(places[each], value) for each in line for value in _published(each, metric)]:
        axes.plot(
            *zip(*published, strict=True),
            **RING | {"color": style["color"], "marker": style["marker"]},
            label=f"{style['label']}: published",
        )


def _draw_curve(axes: Axes, histories: list[dict[str, list[float]]], series: str, **style: Any) -> None:
    runs = [np.column_stack([history["epoch"], history[series]]) for history in histories]
    axes.add_collection(LineCollection(runs, colors=style["color"], linewidths=0.6, alpha=0.35))
    shared = min(map(len, runs))
    axes.plot(*np.mean([run[:shared] for run in runs], axis=0).T, markevery=[-1], linewidth=1.8, **style)


def _scale_curves(axes: Axes) -> None:
    low, high = axes.dataLim.intervaly
    if 0 < 5 * low < high:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_locator(NullLocator())
    axes.locator_params(axis="x", nbins=5, integer=True, min_n_ticks=1)
    axes.grid(axis="y", color=RULE, linewidth=0.6)


def _history(run: Run, phase: str) -> dict[str, list[float]]:
    return next(
        (stage.history for stage in run.result.stages if stage.phase == phase and stage.history.get("loss")), {}
    )


def _published(condition: Condition, metric: str) -> list[float]:
    return [quote.value for quote in quotes_for(condition) if quote.metric == metric]


def _name(study: Study, conditions: list[Condition], axes: list[str]) -> str:
    remark = collapse_remark([run for condition in conditions for run in condition.runs])
    return f"{plot_text(study.label(conditions[0], axes) or 'all runs')} {remark}".rstrip()


def _line_style(index: int) -> dict[str, Any]:
    colour, shape = style_of(index)
    return {"color": colour, "marker": SHAPES[shape], "markersize": 5, "linestyle": DASHES[index % len(DASHES)]}


def _mark_scale(axis: Any, metric: str) -> None:
    axis.set_label_text(HEADLINES[metric])
    axis.grid(color=RULE, linewidth=0.6)
    if is_fraction(metric):
        axis.set_major_formatter(PercentFormatter(1))


def _legend(figure: Figure) -> None:
    """One legend for all panels, naming each line once."""
    lines = {str(line.get_label()): line for axes in figure.axes for line in axes.get_legend_handles_labels()[0]}
    figure.legend(lines.values(), lines, loc="outside right upper", frameon=False, fontsize=9, handlelength=3)
