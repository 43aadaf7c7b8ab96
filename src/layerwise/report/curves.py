"""A sweep's error against epoch, by method: in fine-tuning, and in the first pre-training stage."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import LogLocator, NullLocator

from layerwise.report.canvas import add_legend, line_style, new_figure, panels, save, set_title
from layerwise.report.charts import MOST_LINES, Pictures, line_name
from layerwise.report.escape import plot_text
from layerwise.report.metrics import ACCURACY
from layerwise.report.palette import RULE
from layerwise.report.study import Condition, Study, split_by

History = dict[str, list[float]]

MOST_PANELS = 6


def draw_curves(study: Study, folder: Path) -> Pictures:
    last_phase = "classifier" if study.headline == ACCURACY else "finetune"
    yield from _draw_phase(study, last_phase, "Fine-tuning", folder / "learning_curves.png")
    yield from _draw_phase(study, "pretrain", "The first pre-training stage", folder / "pretraining_curves.png")


def _draw_phase(study: Study, phase: str, title: str, path: Path) -> Pictures:
    curves = {condition: found for condition in study.conditions if (found := _histories(condition, phase))}
    if not curves:
        return
    # A panel for each setting; but with one method, the settings are the lines.
    panel_axes = study.setting_axes if study.method_axes else []
    line_axes = [key for key in study.axes if key not in panel_axes]
    settings, lines = split_by(panel_axes, curves), split_by(line_axes, curves)
    count = min(len(settings), MOST_PANELS)
    columns = min(count, 2)
    figure = new_figure(6.5 + columns / 2, 1 + 2.9 * -(-count // columns))
    figure.suptitle(title, fontsize=11)
    for axes, setting in zip(panels(figure, count, columns), settings, strict=False):
        validated = all(history.get("validation") for condition in setting for history in curves[condition])
        for index, line in enumerate(lines[:MOST_LINES]):
            style = line_style(index) | {"label": line_name(study, line, line_axes)}
            for condition in set(line) & set(setting):
                _draw_runs(axes, curves[condition], "validation" if validated else "loss", style)
        set_title(axes, plot_text(study.label(setting[0], panel_axes), 90 // columns))
        axes.set(xlabel="epoch", ylabel="validation error" if validated else "training loss")
        _set_scales(axes)
    add_legend(figure)
    save(figure, path)
    caption = f"{title}. Thin lines are runs; a thick line is their mean, as far as they all go."
    caption += " Unless a stopping rule reads it, the validation error is that of a sample of the rows."
    if len(settings) > MOST_PANELS or len(lines) > MOST_LINES:
        caption += f" Only the first {MOST_PANELS} panels and {MOST_LINES} lines are drawn."
    yield path, caption


def _histories(condition: Condition, phase: str) -> list[History]:
    """Of each run, the first stage in this phase."""
    stages = (next((each for each in run.result.stages if each.phase == phase), None) for run in condition.runs)
    return [stage.history for stage in stages if stage and stage.history.get("loss")]


def _draw_runs(axes: Axes, histories: list[History], series: str, style: dict[str, Any]) -> None:
    runs = [np.column_stack([history["epoch"], history[series]]) for history in histories]
    axes.add_collection(LineCollection(runs, colors=style["color"], linewidths=0.6, alpha=0.35))
    shared = min(map(len, runs))
    axes.plot(*np.mean([run[:shared] for run in runs], axis=0).T, markevery=[-1], linewidth=1.8, **style)


def _set_scales(axes: Axes) -> None:
    low, high = axes.dataLim.intervaly
    if 0 < 5 * low < high:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_locator(NullLocator())
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="y", color=RULE, linewidth=0.6)
