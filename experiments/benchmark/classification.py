"""Classifiers on labelled data of many kinds: error and log loss on held-out rows, and finding a class never seen."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import anndata
import numpy as np
import pandas as pd
import torch
from scipy import signal, sparse
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, train_test_split
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from experiments.benchmark.timing import header, row
from layerwise import CentroidClassifier
from layerwise.data.file import File
from layerwise.data.mnist import Mnist

FOLDS = 4
DEPTH = 10_000  # counts a cell
BANDS = [(1, 4), (4, 8), (8, 13), (13, 20), (20, 30), (30, 45)]  # Hz
LOGISTIC = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
PEERS = {"Logistic regression": LOGISTIC, "Extra trees": ExtraTreesClassifier(random_state=0)}


class Task(NamedTuple):
    name: str
    values: np.ndarray
    labels: np.ndarray
    splits: list[tuple[np.ndarray, np.ndarray]]
    groups: np.ndarray | None = None


def measure(device: torch.device, folder: Path | None) -> Iterator[str]:
    if folder is None:
        yield "This section needs `--data`."
        return
    ours = CentroidClassifier(random_state=0, device=str(device))
    yield "Error, then log loss.\n"
    yield header("Data", "Training rows × features", "Ours", *PEERS)
    scores = []
    for task in tasks(folder):
        scores.append([score(model, task) for model in (ours, *PEERS.values())])
        yield row(task.name, f"{len(task.splits[0][0]):,} × {task.values.shape[1]:,}", *_cells(scores[-1]))
    yield row("Mean", "", *_cells(np.mean(scores, 0)))
    yield "\nFinding a class that the training rows lack: AUROC.\n"
    yield header("Data", "Ours", "Distance in 30 principal components", "Logistic regression")
    for task in unseen_classes(folder):
        yield row(task.name, *(f"{area:.2f}" for area in areas(ours, task)))


def tasks(folder: Path) -> Iterator[Task]:
    for name in ("allaml", "glioma", "isolet1"):
        arrays = np.load(_find(folder, f"{name}.npz"))
        yield _folded(name, arrays["X"], arrays["y"])
    mice = np.load(_find(folder, "mice_protein.npz"))
    yield _folded("mice", np.where(np.isnan(mice["X"]), np.nanmean(mice["X"], 0), mice["X"]), mice["y"], mice["mouse"])
    for name, label in [
        ("kang_ctrl_stim", "cell_type"),
        ("pancreas_endocrinogenesis", "cell_type"),
        ("human_pancreas_small", "cell_type"),
        ("cellbench", "cell_line"),
    ]:
        values, cells = _normalised(folder, name)
        yield _folded(name, values, cells[label])
    yield _folded("blood cells", *_read(folder, "10x_pbmc68k_reduced.h5ad", "bulk_labels"))
    yield _folded("Sonar", *_read(folder, "sonar.csv", "Class"))
    yield _folded("tissues", *_read(folder, "tissue_gene_expression.csv.gz", "tissue"))
    counts, diagnoses = _read(folder, "GSE117751_series_matrix.txt.gz", "diagnosis")
    yield _folded("retinopathy", np.log1p(counts), diagnoses)
    patients = pd.read_csv(_find(folder, "samples.csv"), dtype=str, index_col="sample")
    expression = pd.read_csv(_find(folder, "expression.csv.gz"), index_col="probe")[patients.index].T
    yield _folded("leukemia, stage", expression, patients["BT"])
    yield _folded("leukemia, mutation", expression, patients["mol.biol"])
    yield _arithmetic(folder)
    parts = [np.load(_find(folder, f"cifar10_{part}.npz")) for part in ("train_a", "test")]
    images, kinds = (np.concatenate([part[key] for part in parts]) for key in "Xy")
    yield _cut("CIFAR-10", images.reshape(len(images), -1), kinds, len(parts[0]["y"]))
    yield _cut("Landsat", *_read(folder, "satellite.csv.gz", "classes"), 4435)
    images, digits = _read(folder, "usps.csv.gz", "digit")
    order = np.concatenate(train_test_split(np.arange(len(digits)), test_size=3000, stratify=digits, random_state=0))
    yield _cut("USPS", images[order], digits[order], 8000)
    mnist = Mnist().load()
    assert mnist.test is not None
    images, digits = np.r_[mnist.train.values, mnist.test.values], np.r_[mnist.train.labels, mnist.test.labels]
    yield _cut("MNIST", images, digits, len(mnist.train))


def unseen_classes(folder: Path) -> Iterator[Task]:
    """Each has one split, whose test rows include classes that its training rows lack."""
    values, types = _read(folder, "10x_pbmc68k_reduced.h5ad", "bulk_labels")
    known = np.random.default_rng(0).random(len(types)) < 0.6
    yield _parted("B cells among blood cells", values, types, known & (types != "CD19+ B"), ~known)
    values, cells = _normalised(folder, "kang_ctrl_stim")
    types, control = cells["cell_type"].to_numpy(), (cells["condition"] == "ctrl").to_numpy()
    yield _parted("B cells, from control to stimulated", values, types, control & (types != "B cells"), ~control)
    values, cells = _normalised(folder, "cellbench")
    five_lines = cells["batch"].str.contains("5cl").to_numpy(bool)
    yield _parted("Two cell lines, in new batches", values, cells["cell_line"].to_numpy(), ~five_lines, five_lines)


def score(model: Any, task: Task) -> tuple[float, float]:
    """Over all held-out rows whose class is among their training rows."""
    wrong, losses = [], []
    for train, test in task.splits:
        grouped = isinstance(model, CentroidClassifier) and task.groups is not None
        options = {"groups": np.asarray(task.groups)[train]} if grouped else {}
        fitted = clone(model).fit(task.values[train], task.labels[train], **options)
        known = test[np.isin(task.labels[test], fitted.classes_)]
        probabilities, labels = fitted.predict_proba(task.values[known]), task.labels[known]
        wrong.extend(fitted.classes_[probabilities.argmax(1)] != labels)
        losses.append(log_loss(labels, probabilities, labels=fitted.classes_, normalize=False))
    return float(np.mean(wrong)), sum(losses) / len(wrong)


def areas(ours: CentroidClassifier, task: Task) -> list[float]:
    ((train, test),) = task.splits
    known, labels, new = task.values[train], task.labels[train], task.values[test]
    pca = make_pipeline(StandardScaler(), PCA(30, random_state=0)).fit(known)
    strangeness = [
        clone(ours).fit(known, labels).novelty(new),
        NearestNeighbors().fit(pca.transform(known)).kneighbors(pca.transform(new))[0].mean(1),
        -clone(LOGISTIC).fit(known, labels).predict_proba(new).max(1),
    ]
    return [roc_auc_score(~np.isin(task.labels[test], labels), values) for values in strangeness]


def _cells(scores: Any) -> list[str]:
    return [f"{error:.1%}; {loss:.3f}" for error, loss in scores]


def _find(folder: Path, name: str) -> Path:
    return next(folder.rglob(name))


def _read(folder: Path, name: str, label: str) -> tuple[np.ndarray, np.ndarray]:
    table = File(path=_find(folder, name), label=label).load().train
    return np.asarray(table.values), np.asarray(table.labels)


def _normalised(folder: Path, name: str) -> tuple[np.ndarray, pd.DataFrame]:
    cells = anndata.read_h5ad(_find(folder, f"{name}.h5ad"))
    counts = sparse.csr_array(cells.X).toarray()
    return np.log1p(DEPTH * (counts / counts.sum(1, keepdims=True))).astype(np.float32), cells.obs


def _arithmetic(folder: Path) -> Task:
    """Each channel's log power in the usual bands, in windows of 4 s. Subjects are kept whole."""
    arrays, rate = np.load(_find(folder, "eegmat.npz")), 125
    frequencies, _, power = signal.spectrogram(arrays["X"].astype(float), rate, nperseg=4 * rate, noverlap=0)
    bands = np.stack([power[:, :, (low <= frequencies) & (frequencies < high)].mean(2) for low, high in BANDS], 2)
    labels, subjects = (arrays[key].repeat(power.shape[-1]) for key in ("y", "subject"))
    return _folded("EEG, arithmetic", np.log(np.moveaxis(bands, -1, 1)).reshape(len(labels), -1), labels, subjects)


def _folded(name: str, values: Any, labels: Any, groups: np.ndarray | None = None) -> Task:
    labels = np.unique(np.ravel(labels), return_inverse=True)[1]
    folds = (StratifiedKFold if groups is None else StratifiedGroupKFold)(FOLDS, shuffle=True, random_state=0)
    return Task(name, np.asarray(values, np.float32), labels, list(folds.split(values, labels, groups)), groups)


def _cut(name: str, values: np.ndarray, labels: np.ndarray, training_rows: int) -> Task:
    first = np.arange(len(values)) < training_rows
    return _parted(name, values, labels, first, ~first)


def _parted(name: str, values: np.ndarray, labels: np.ndarray, train: np.ndarray, test: np.ndarray) -> Task:
    labels = np.unique(np.ravel(labels), return_inverse=True)[1]
    return Task(name, values.astype(np.float32), labels, [(np.flatnonzero(train), np.flatnonzero(test))])
