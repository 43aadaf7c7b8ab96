"""Supervised embeddings in two dimensions: 5-NN error of test rows among the training rows' codes, and time."""

from collections.abc import Iterator
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis
from umap import UMAP

from experiments.benchmark.datasets import Task, tasks
from experiments.benchmark.timing import RACE, header, race, row, seconds, timed
from layerwise import CentroidEncoder

MOST_NCA_ROWS = 2500  # it holds several n × n matrices
INVERTED_ROWS = 30  # UMAP takes minutes over thousands
UMAPS: dict[str, dict[str, bool]] = {"UMAP": {}, "New UMAP": {"compatibility_layout": False}}


def measure(device: torch.device, folder: Path | None) -> Iterator[str]:
    _warm_up(device)
    yield f"UMAP is umap-learn {version('umap-learn')} with its defaults. New UMAP sets `compatibility_layout=False`.\n"
    yield header("Data", "Training rows × features", "Ours", *UMAPS, "NCA", "LDA")
    fits, races = [], []
    for task in tasks(folder):
        shape = len(task.splits[0][0]), task.values.shape[1]
        ours = CentroidEncoder(random_state=0, device=str(device))
        umaps = {name: UMAP(**options) for name, options in UMAPS.items()}
        errors, (our_time, *their_times) = zip(*(_score(model, task) for model in (ours, *umaps.values())), strict=True)
        nca = _score(NeighborhoodComponentsAnalysis(2), task)[0] if shape[0] <= MOST_NCA_ROWS else "–"
        lda = _score(LinearDiscriminantAnalysis(n_components=min(2, len(set(task.labels)) - 1)), task)[0]
        yield row(task.name, "{:,} × {:,}".format(*shape), *errors, nca, lda)
        beside = (f"{seconds(time)} ({time / our_time:.1f}×)" for time in their_times)
        fits.append(row(task.name, seconds(our_time), *beside))
        if task.name == "MNIST":
            for name, umap in umaps.items():
                races += _mapping_races(ours, name, umap, task.values[task.splits[0][1]])
    yield from ["", header("Time of a fit", "Ours", *UMAPS), *fits, "", RACE, *races]


def _mapping_races(ours: CentroidEncoder, name: str, umap: UMAP, rows: np.ndarray) -> Iterator[str]:
    (theirs, their_codes), (mine, my_codes) = timed(umap.transform, rows), timed(ours.transform, rows)
    yield race("`transform`, 10,000 MNIST rows", name, theirs, mine, "30×")
    theirs = timed(umap.inverse_transform, their_codes[:INVERTED_ROWS])[0]
    mine = timed(ours.inverse_transform, my_codes[:INVERTED_ROWS])[0]
    yield race(f"`inverse_transform`, {INVERTED_ROWS} rows", name, theirs, mine, "100×")


def _score(model: Any, task: Task) -> tuple[str, float]:
    labels, errors, times = np.unique(task.labels, return_inverse=True)[1], [], []
    for train, test in task.splits:
        time, codes = timed(model.fit_transform, task.values[train], labels[train])
        voters = KNeighborsClassifier(5).fit(codes, labels[train])
        errors.append(1 - voters.score(model.transform(task.values[test]), labels[test]))
        times.append(time)
    return f"{np.mean(errors):.2%}", float(np.mean(times))


def _warm_up(device: torch.device) -> None:
    """UMAP compiles one path for fewer than 4,096 rows and another for more."""
    values, labels = np.random.default_rng(0).random((4200, 8), np.float32), np.arange(4200) % 3
    for count, options in product((200, 4200), UMAPS.values()):
        umap = UMAP(n_epochs=11, **options).fit(values[:count], labels[:count])
        umap.inverse_transform(umap.transform(values[:20] + 0.01))
    CentroidEncoder(effort=0.05, device=str(device)).fit(values, labels)
