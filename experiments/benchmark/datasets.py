"""Labelled tables of many kinds, each with its splits. Those read from files are left out where the file is missing."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn import datasets
from sklearn.model_selection import StratifiedShuffleSplit

from layerwise.data.file import File
from layerwise.data.mnist import Mnist


class Task(NamedTuple):
    name: str
    values: np.ndarray
    labels: np.ndarray
    splits: list[tuple[np.ndarray, np.ndarray]]


def tasks(folder: Path | None) -> Iterator[Task]:
    mnist = Mnist().load()
    assert mnist.test is not None
    values, labels = np.r_[mnist.train.values, mnist.test.values], np.r_[mnist.train.labels, mnist.test.labels]
    yield Task("MNIST", values, labels, [(np.arange(60_000), np.arange(60_000, 70_000))])
    if usps := _read(folder, "usps.csv.gz", "digit"):
        yield _split("USPS", *usps, count=1, test=3000)
    if landsat := _read(folder, "satellite.csv.gz", "classes"):
        yield Task("Landsat", *landsat, [(np.arange(4435), np.arange(4435, 6435))])
    for name, file, label in [
        ("Sonar", "sonar.csv", "Class"),
        ("tissues", "tissue_gene_expression.csv.gz", "tissue"),
        ("blood cells", "10x_pbmc68k_reduced.h5ad", "bulk_labels"),
    ]:
        if table := _read(folder, file, label):
            yield _split(name, *table)
    for name in ("iris", "wine", "breast_cancer", "digits"):
        yield _split(name, *getattr(datasets, f"load_{name}")(return_X_y=True), count=2 if name == "digits" else 5)
    yield from _made_up()


def _made_up() -> Iterator[Task]:
    kinds = {
        "30 classes": {"n_features": 16, "n_informative": 12, "n_classes": 30, "class_sep": 2.5, "flip_y": 0},
        "noisy, overlapping": {"n_features": 25, "n_informative": 5, "n_classes": 3, "class_sep": 0.8, "flip_y": 0.2},
        "uneven, 90:8:2": {"n_features": 20, "n_informative": 8, "n_classes": 3, "weights": [0.9, 0.08]},
    }
    for name, options in kinds.items():
        yield _split(
            f"made up: {name}", *datasets.make_classification(4000, random_state=5, **options), count=1, test=0.5
        )
    random, labels = np.random.default_rng(5), np.arange(360) % 4
    values = random.normal(size=(360, 5000)) + random.normal(size=(360, 3)) @ random.normal(size=(3, 5000)) / 2
    values[:, :50] += 0.7 * random.normal(size=(4, 50))[labels]
    yield _split("made up: 50 telling features", values, labels, count=2, test=300)


def _read(folder: Path | None, name: str, label: str) -> tuple[np.ndarray, np.ndarray] | None:
    for path in folder.rglob(name) if folder else ():
        table = File(path=path, label=label).load().train
        return np.asarray(table.values), np.asarray(table.labels)
    return None


def _split(name: str, values: np.ndarray, labels: np.ndarray, count: int = 5, test: float = 0.3) -> Task:
    labels = np.unique(labels, return_inverse=True)[1]
    splits = StratifiedShuffleSplit(count, test_size=test, random_state=0).split(values, labels)
    return Task(name, values.astype(np.float32), labels, list(splits))
