"""Supervised embeddings in two dimensions: 5-NN error of test rows among the training rows' codes, and shape."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from pacmap import PaCMAP
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis
from umap import UMAP

from experiments.benchmark.datasets import Task, tasks
from experiments.benchmark.timing import header, row
from layerwise import CentroidEncoder
from layerwise.evaluation.shape import measure_shape

MOST_NCA_ROWS = 2500  # it holds several n × n matrices
UMAPS: dict[str, dict[str, bool]] = {"UMAP": {}, "New UMAP": {"compatibility_layout": False}}


class Score(NamedTuple):
    error: float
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
    pictures = {}
    for task in tasks(folder):
        shape = len(task.splits[0][0]), task.values.shape[1]
        ours = CentroidEncoder(random_state=0, device=str(device))
        umaps = {name: UMAP(**options) for name, options in UMAPS.items()}
        mine, theirs = _score(ours, task), {name: _score(umap, task) for name, umap in umaps.items()}
        nca = _score(NeighborhoodComponentsAnalysis(2), task) if shape[0] <= MOST_NCA_ROWS else None
        lda = _score(LinearDiscriminantAnalysis(n_components=min(2, len(set(task.labels)) - 1)), task)
        errors = (f"{score.error:.2%}" if score else "–" for score in (mine, *theirs.values(), nca, lda))
        yield row(task.name, "{:,} × {:,}".format(*shape), *errors)
        blind = {"Unsupervised UMAP": UMAP, "PaCMAP": partial(PaCMAP, save_tree=True), "PCA": partial(PCA, 2)}
        unsupervised = {name: _score(Unlabelled(make), task) for name, make in blind.items()}
        pictures[task.name] = {"Ours": mine, **theirs, **unsupervised}
    yield from ["", *_shapes(pictures)]


def _shapes(pictures: dict[str, dict[str, Score]]) -> Iterator[str]:
    def cell(score: Score) -> str:
        return f"{score.error:.2%}; " + " / ".join("–" if np.isnan(value) else f"{value:.2f}" for value in score.shape)

    yield header("Error; triplets / layout / within", *next(iter(pictures.values())))
    yield from (row(name, *map(cell, scores.values())) for name, scores in pictures.items())
    means = np.mean([[np.nanmean(score.shape) for score in scores.values()] for scores in pictures.values()], 0)
    yield row("Mean of the three, over all sets", *(f"{mean:.2f}" for mean in means))


def _score(model: Any, task: Task) -> Score:
    labels, errors, shapes = np.unique(task.labels, return_inverse=True)[1], [], []
    for train, test in task.splits:
        codes, test_codes = model.fit_transform(task.values[train], labels[train]), model.transform(task.values[test])
        errors.append(1 - KNeighborsClassifier(5).fit(codes, labels[train]).score(test_codes, labels[test]))
        shapes.append(measure_shape(task.values[test], test_codes, labels[test]))
    return Score(float(np.mean(errors)), np.array(shapes, float).mean(0))
