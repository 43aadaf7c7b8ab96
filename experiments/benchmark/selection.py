"""Panels of features: the held-out accuracy of two classifiers that see only the panel, and the time to choose it."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from experiments.benchmark.datasets import Task, _read, _split
from experiments.benchmark.timing import RACE, header, race, row, timed
from layerwise import CentroidClassifier
from layerwise.data.mnist import Mnist

GENE_PANELS = 10, 50
FOLDS, BISECTIONS = 4, 8

Selector = Callable[[np.ndarray, np.ndarray, int], np.ndarray]


def measure(device: torch.device, folder: Path | None) -> Iterator[str]:
    selectors = {"Ours": partial(_ours, device=device), "F-test": _f_test, "L1 logistic regression": _lasso}
    yield "Each cell gives the accuracy of extra trees, and then of a logistic regression.\n"
    yield header("Data", "Features", "Panel", *selectors, "LassoNet")
    races = []
    for task, sizes in _tasks(folder):
        for size in sizes:
            scores = [_score(selector, task, size) for selector in selectors.values()]
            theirs = "–"
            if task.name == "MNIST" and find_spec("lassonet"):  # which takes minutes a fit
                theirs, time = _score(_lassonet, task, size)
                races.append(race(f"{size} of MNIST's pixels; ours also trains", "LassoNet", time, scores[0][1], "5×"))
            yield row(task.name, f"{task.values.shape[1]:,}", size, *(cell for cell, _ in scores), theirs)
    yield from ["", RACE, *races] if races else ["", "LassoNet is not installed: `pip install lassonet`."]


def _ours(values: np.ndarray, labels: np.ndarray, size: int, device: torch.device) -> np.ndarray:
    return CentroidClassifier(select=size, random_state=0, device=str(device)).fit(values, labels).selected_features_


def _f_test(values: np.ndarray, labels: np.ndarray, size: int) -> np.ndarray:
    return np.argsort(-np.nan_to_num(f_classif(values, labels)[0]))[:size]


def _lasso(values: np.ndarray, labels: np.ndarray, size: int) -> np.ndarray:
    """The largest weights under the strongest penalty that leaves enough features, which bisection finds."""
    values, low, high = scale(values), -4.0, 4.0

    def strengths(exponent: float) -> np.ndarray:
        lasso = LogisticRegression(C=10**exponent, l1_ratio=1, solver="liblinear", random_state=0)
        return sum(np.abs(each.coef_[0]) for each in OneVsRestClassifier(lasso).fit(values, labels).estimators_)

    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        low, high = (low, middle) if np.count_nonzero(strengths(middle)) >= size else (middle, high)
    return np.argsort(-strengths(high))[:size]


def _lassonet(values: np.ndarray, labels: np.ndarray, size: int) -> np.ndarray:
    """Its path, with its defaults, as far as the first model that has few enough features."""
    from lassonet import LassoNetClassifier

    def penalties() -> Iterator[float]:
        penalty = model.model.lambda_start(M=model.M) / 1e-3 / 10  # as its own first, from its learning rate
        while model.model.selected_count() > size:
            yield penalty
            penalty *= model.path_multiplier

    model = LassoNetClassifier(random_state=0, torch_seed=0, verbose=0)
    model.path(values, labels, lambda_seq=penalties(), return_state_dicts=False)
    return model.feature_importances_.topk(size).indices.numpy()


def _score(selector: Selector, task: Task, size: int) -> tuple[str, float]:
    judges = ExtraTreesClassifier(random_state=0), make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    accuracies, times = [], []
    for train, test in task.splits:
        time, panel = timed(selector, task.values[train], task.labels[train], size)
        values, labels = task.values[:, panel], task.labels
        accuracies.append([each.fit(values[train], labels[train]).score(values[test], labels[test]) for each in judges])
        times.append(time)
    return "{:.1%}; {:.1%}".format(*np.mean(accuracies, axis=0)), float(np.mean(times))


def _tasks(folder: Path | None) -> Iterator[tuple[Task, tuple[int, ...]]]:
    mnist = Mnist().load()
    assert mnist.test is not None
    values = np.r_[mnist.train.values[:10_000], mnist.test.values]
    labels = np.r_[mnist.train.labels[:10_000], mnist.test.labels].astype(int)
    yield Task("MNIST", values, labels, [(np.arange(10_000), np.arange(10_000, 20_000))]), (50,)
    if isolet := _arrays(folder, "isolet1.npz"):
        yield _split("isolet1", *isolet), (50,)
    genes = {
        "allaml": _arrays(folder, "allaml.npz"),
        "glioma": _arrays(folder, "glioma.npz"),
        "leukaemia subtypes": _leukaemia(folder),
        "tissues": _read(folder, "tissue_gene_expression.csv.gz", "tissue"),
    }
    for name, table in genes.items():
        if table:
            values, labels = table[0].astype(np.float32), np.unique(table[1], return_inverse=True)[1]
            folds = RepeatedStratifiedKFold(n_splits=FOLDS, n_repeats=2, random_state=0).split(values, labels)
            yield Task(name, values, labels, list(folds)), GENE_PANELS


def _arrays(folder: Path | None, name: str) -> tuple[np.ndarray, np.ndarray] | None:
    for path in folder.rglob(name) if folder else ():
        with np.load(path) as arrays:
            return arrays["X"], arrays["y"].ravel()
    return None


def _leukaemia(folder: Path | None) -> tuple[np.ndarray, np.ndarray] | None:
    """Bioconductor's ALL, without the subtypes that have fewer patients than there are folds."""
    for path in folder.rglob("all_leukemia") if folder else ():
        subtypes = pd.read_csv(path / "samples.csv", dtype=str).set_index("sample")["mol.biol"]
        subtypes = subtypes[subtypes.map(subtypes.value_counts()) >= FOLDS]
        return pd.read_csv(path / "expression.csv.gz")[subtypes.index].to_numpy().T, subtypes.to_numpy(str)
    return None
