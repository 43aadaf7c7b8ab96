"""The figures that a run leaves in its folder."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import PercentFormatter

from layerwise.common.imports import import_extra
from layerwise.data.recordings.channels import standard_montage
from layerwise.report.canvas import new_figure, panels, save, set_title
from layerwise.report.escape import plot_text
from layerwise.report.palette import COLOURS, INK

MOST_COUNTED = 20  # classes whose counts fit in the cells
MOST_TICKS = 100
FEWEST_ELECTRODES = 4
MOST_NAMED_ELECTRODES = 21
PATTERN = "weight in the pattern (the largest is 1)"
VARIANCE = "decoded variance (µV²)"


def draw_confusion(classes: list[str], confusion: list[list[int]] | np.ndarray, path: Path) -> None:
    """Cells are shaded by their share of the true class, so that a rare class shows as well as a common one."""
    counts = np.asarray(confusion)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ticks = range(0, len(classes), -(-len(classes) // MOST_TICKS))
    names = [plot_text(classes[index], 40) for index in ticks]
    longest = max(map(len, names))
    side = max(float(np.clip(0.42 * len(classes), 2.8, 6)), 0.12 * len(ticks)) + 0.06 * longest
    figure = new_figure(side + 1.7, side + 0.8)
    (axes,) = panels(figure, 1, 1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest", aspect="auto")
    slant: dict[str, Any] = {"rotation": 90} if longest > 3 or len(classes) > MOST_COUNTED else {}
    axes.set_xticks(ticks, names, **slant)
    axes.set_yticks(ticks, names)
    axes.tick_params(labelsize=9 if len(classes) <= MOST_COUNTED else 7)
    axes.set(xlabel="predicted class", ylabel="true class")
    corners = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
    diagonal = [corners + index for index in range(len(classes))]
    axes.add_collection(PolyCollection(diagonal, facecolors="none", edgecolors=INK, linewidths=0.6))
    set_title(axes, "Held-out rows")
    if len(classes) <= MOST_COUNTED:
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.55 else INK
            count = str(counts[row, column])
            axes.text(column, row, count, ha="center", va="center", fontsize=8, color=colour, in_layout=False)
    figure.colorbar(image, shrink=0.7, format=PercentFormatter(1), label="share of the true class")
    save(figure, path)


def draw_scalp_maps(channels: list[str], variances: dict[str, np.ndarray], path: Path, *, signed: bool = False) -> None:
    """A map for each task or `signed` pattern, on one scale; bars, if a channel is not of the 10-20 system."""
    info = _electrodes(channels)
    columns = min(len(variances), 4)
    height = 3.0 if info else 1 + 0.17 * max(len(channels), 8)
    figure = new_figure(2.9 * columns + 1, height * -(-len(variances) // columns))
    if info:
        _draw_maps(figure, columns, info, variances, signed)
    else:
        _draw_bars(figure, columns, channels, variances, signed)
    for axes, task in zip(figure.axes, variances, strict=False):
        set_title(axes, plot_text(task, 32))
    save(figure, path)


def _electrodes(channels: list[str]) -> Any:
    mne = import_extra("mne", "eeg")
    montage = standard_montage()
    spelling = {electrode.lower(): electrode for electrode in montage.ch_names}
    electrodes = [spelling.get(channel.strip(". ").lower()) for channel in channels]
    if None in electrodes or len(set(electrodes)) < max(len(channels), FEWEST_ELECTRODES):
        return None
    return mne.create_info(electrodes, sfreq=1, ch_types="eeg").set_montage(montage, verbose="error")


def _draw_maps(figure: Figure, columns: int, info: Any, variances: dict[str, np.ndarray], signed: bool) -> None:
    plot_topomap = import_extra("mne.viz", "eeg").plot_topomap
    limits = (-1, 1) if signed else (np.min(list(variances.values())), np.max(list(variances.values())))
    names = info.ch_names if len(info.ch_names) <= MOST_NAMED_ELECTRODES else None
    maps = panels(figure, len(variances), columns)
    for axes, values in zip(maps, variances.values(), strict=True):
        image, _ = plot_topomap(
            values,
            info,
            axes=axes,
            names=names,
            vlim=limits,
            cmap="RdBu_r" if signed else "YlOrBr",
            contours=0,
            show=False,
        )
        for text in axes.texts:
            text.set(fontsize=8, va="bottom", path_effects=[withStroke(linewidth=2, foreground="white")])
    figure.colorbar(image, ax=maps, shrink=0.7, label=PATTERN if signed else VARIANCE)


def _draw_bars(
    figure: Figure, columns: int, channels: list[str], variances: dict[str, np.ndarray], signed: bool
) -> None:
    highest = 1.05 * np.max(list(variances.values())) or 1
    for axes, values in zip(panels(figure, len(variances), columns, sharey=True), variances.values(), strict=True):
        axes.barh(range(len(channels)), values, color=COLOURS[0])
        axes.set_yticks(range(len(channels)), [plot_text(channel, 20) for channel in channels])
        axes.set(
            xlabel=PATTERN if signed else VARIANCE, xlim=(-highest * signed, highest), ylim=(len(channels) - 0.5, -0.5)
        )
