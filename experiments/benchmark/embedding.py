"""Supervised embeddings in two dimensions: 5-NN error of test rows among the training rows' codes, shape, and time."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from pacmap import PaCMAP
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis
from umap import UMAP

from experiments.benchmark.datasets import Task, tasks
from experiments.benchmark.timing import RACE, header, race, row, seconds, timed
from layerwise import CentroidEncoder
from layerwise.evaluation.shape import measure_shape

MOST_NCA_ROWS = 2500  # it holds several n × n matrices
INVERTED_ROWS = 30  # UMAP takes minutes over thousands
UMAPS: dict[str, dict[str, bool]] = {"UMAP": {}, "New UMAP": {"compatibility_layout": False}}
EFFORTS = (0.05, 0.1, 0.15, 0.2, 0.3, 0.45, 0.7, 1)


class Score(NamedTuple):
    error: float
    time: float
    shape: np.ndarray  # triplets, layout and within; NaN where there is none


class Unlabelled:
    """A method that is not shown the labels. Each fit starts afresh, as PaCMAP would keep its last one's neighbours."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self.make = make

    def fit_transform(self, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
        self.model = self.make()
        return self.model.fit_transform(values)

    def transform(self, values: np.ndarray) -> np.ndarray:
        return self.model.transform(values)


def measure(device: torch.device, folder: Path | None) -> Iterator[str]:
    yield f"UMAP is umap-learn {version('umap-learn')} with its defaults. New UMAP sets `compatibility_layout=False`.\n"
    yield header("Data", "Training rows × features", "Ours", *UMAPS, "NCA", "LDA")
    fits, races, pictures = [], [], {}
    for task in tasks(folder):
        shape = len(task.splits[0][0]), task.values.shape[1]
        ours = CentroidEncoder(random_state=0, device=str(device))
        umaps = {name: UMAP(**options) for name, options in UMAPS.items()}
        mine, theirs = _score(ours, task), {name: _score(umap, task) for name, umap in umaps.items()}
        nca = _score(NeighborhoodComponentsAnalysis(2), task) if shape[0] <= MOST_NCA_ROWS else None
        lda = _score(LinearDiscriminantAnalysis(n_components=min(2, len(set(task.labels)) - 1)), task)
        errors = (f"{score.error:.2%}" if score else "–" for score in (mine, *theirs.values(), nca, lda))
        yield row(task.name, "{:,} × {:,}".format(*shape), *errors)
        times = (f"{seconds(score.time)} ({score.time / mine.time:.1f}×)" for score in theirs.values())
        fits.append(row(task.name, seconds(mine.time), *times))
        blind = {"Unsupervised UMAP": UMAP, "PaCMAP": partial(PaCMAP, save_tree=True), "PCA": partial(PCA, 2)}
        unsupervised = {name: _score(Unlabelled(make), task, warm_up=False) for name, make in blind.items()}
        pictures[task.name] = {"Ours": mine, **theirs, **unsupervised}
        if task.name == "MNIST":
            for name, umap in umaps.items():
                races += _mapping_races(ours, name, umap, task.values[task.splits[0][1]])
        if task.name in ("MNIST", "USPS", "Landsat"):
            races.append(_race_to_error(ours, "New UMAP", theirs["New UMAP"], task))
    yield from ["", *_shapes(pictures), "", header("Time of a fit", "Ours", *UMAPS), *fits, "", RACE, *races]


def _shapes(pictures: dict[str, dict[str, Score]]) -> Iterator[str]:
    def cell(score: Score) -> str:
        return f"{score.error:.2%}; " + " / ".join("–" if np.isnan(value) else f"{value:.2f}" for value in score.shape)

    yield header("Error; triplets / layout / within", *next(iter(pictures.values())))
    yield from (row(name, *map(cell, scores.values())) for name, scores in pictures.items())
    means = np.mean([[np.nanmean(score.shape) for score in scores.values()] for scores in pictures.values()], 0)
    yield row("Mean of the three, over all sets", *(f"{mean:.2f}" for mean in means))


def _mapping_races(ours: CentroidEncoder, peer: str, umap: UMAP, rows: np.ndarray) -> Iterator[str]:
    (theirs, their_codes), (mine, my_codes) = (timed(model.transform, rows, repeats=2) for model in (umap, ours))
    yield race("`transform`, 10,000 MNIST rows", peer, theirs, mine, "30×")
    theirs = timed(umap.inverse_transform, their_codes[:INVERTED_ROWS], repeats=2)[0]
    mine = timed(ours.inverse_transform, my_codes[:INVERTED_ROWS], repeats=2)[0]
    yield race(f"`inverse_transform`, {INVERTED_ROWS} rows", peer, theirs, mine, "100×")


def _race_to_error(ours: CentroidEncoder, peer: str, theirs: Score, task: Task) -> str:
    """Our time is that of a whole fit, at the least effort that beats the peer's error."""
    for effort in EFFORTS:
        if (mine := _score(clone(ours).set_params(effort=effort), task)).error < theirs.error:
            break
    work = f"Error {theirs.error:.2%} on {task.name} (effort {effort}: {mine.error:.2%})"
    return race(work, peer, theirs.time, mine.time, "2×")


def _score(model: Any, task: Task, *, warm_up: bool = True) -> Score:
    labels, errors, times, shapes = np.unique(task.labels, return_inverse=True)[1], [], [], []
    for number, (train, test) in enumerate(task.splits):
        # What UMAP compiles depends on the table's size, so the warm-up is a fit to the same rows.
        repeats = 2 if warm_up and not number else 1
        time, codes = timed(model.fit_transform, task.values[train], labels[train], repeats=repeats)
        test_codes = model.transform(task.values[test])
        errors.append(1 - KNeighborsClassifier(5).fit(codes, labels[train]).score(test_codes, labels[test]))
        times.append(time)
        shapes.append(measure_shape(task.values[test], test_codes, labels[test]))
    return Score(float(np.mean(errors)), float(np.mean(times)), np.array(shapes, float).mean(0))
