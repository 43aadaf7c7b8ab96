"""The time of a supervised embedding in two dimensions, and of placing new rows, beside UMAP's faster pipeline."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from umap import UMAP

from experiments.benchmark.datasets import Task, tasks
from experiments.benchmark.timing import header, least_effort, row, seconds, timed
from layerwise import CentroidEncoder

TIMED, RACED = ("MNIST", "USPS", "Landsat", "Sonar", "blood cells", "digits"), ("MNIST", "USPS", "Landsat")


def measure(device: torch.device, folder: Path | None) -> Iterator[str]:
    yield "Each is the faster of two runs, as the first compiles UMAP. The peer sets `compatibility_layout=False`."
    yield "A race's effort is the least that matches the peer on a sixth of the training rows, held out.\n"
    yield header("Work", "Ours", "UMAP", "Ratio", "Test error: ours; UMAP's")
    encoder = partial(CentroidEncoder, random_state=0, device=str(device))
    for task in tasks(folder):
        if task.name not in TIMED:
            continue
        (train, test), ours, peer = task.splits[0], encoder(), UMAP(compatibility_layout=False)
        theirs = _fit(peer, task, train, test, repeats=2)
        yield _line(f"Default fit to {task.name}, {len(train):,} rows", _fit(ours, task, train, test, 2), theirs)
        if task.name == "MNIST":
            mine, other = (timed(model.transform, task.values[test], repeats=5)[0] for model in (ours, peer))
            yield row("`transform`, 10,000 rows", seconds(mine), seconds(other), f"{other / mine:.0f}×", "")
        if task.name in RACED:
            parts = train_test_split(train, test_size=1 / 6, stratify=task.labels[train], random_state=0)
            goal = _fit(peer, task, *parts)[1]
            effort = least_effort(lambda effort: _fit(encoder(effort=effort), task, *parts)[1], goal)  # noqa: B023
            yield _line(
                f"Race on {task.name}, effort {effort}", _fit(encoder(effort=effort), task, train, test, 2), theirs
            )


def _fit(model: Any, task: Task, train: np.ndarray, held: np.ndarray, repeats: int = 1) -> tuple[float, float]:
    """Its seconds, and the error of five nearest neighbours."""
    classes = np.unique(task.labels, return_inverse=True)[1]  # UMAP refuses names
    time, codes = timed(model.fit_transform, task.values[train], classes[train], repeats=repeats)
    voters = KNeighborsClassifier(5).fit(codes, classes[train])
    return time, 1 - voters.score(model.transform(task.values[held]), classes[held])


def _line(work: str, ours: tuple[float, float], theirs: tuple[float, float]) -> str:
    errors = f"{ours[1]:.2%}; {theirs[1]:.2%}"
    return row(work, seconds(ours[0]), seconds(theirs[0]), f"{theirs[0] / ours[0]:.2g}×", errors)
