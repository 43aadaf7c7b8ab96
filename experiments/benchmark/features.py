"""The time of each kind of fit, and of applying it, on a small table and a large one. Both are made up."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from sklearn.datasets import make_classification

from experiments.benchmark.timing import header, row, seconds, timed
from layerwise import CentroidClassifier, CentroidEncoder, CentroidRegressor, DeepAutoencoder

SHAPES = ((300, 30), (5000, 100))


def measure(device: torch.device, folder: Path | None) -> Iterator[str]:
    CentroidEncoder(effort=0.01, device=str(device)).fit(np.eye(10), np.arange(10) % 2)
    yield header("Work", *("{:,} × {:,}".format(*shape) for shape in SHAPES))
    times = [dict(_times(*shape, {"random_state": 0, "device": str(device)})) for shape in SHAPES]
    yield from (row(work, *(seconds(each[work]) for each in times)) for work in times[0])


def _times(rows: int, features: int, options: dict) -> Iterator[tuple[str, float]]:
    values, labels = make_classification(rows, features, n_informative=10, n_classes=5, random_state=0)
    values, random = values.astype(np.float32), np.random.default_rng(0)
    gappy = np.where(random.random(values.shape) < 0.1, np.nan, values)
    fits = {
        "A picture": (CentroidEncoder(**options), values, labels),
        "A picture of neighbourhoods": (CentroidEncoder(target="neighborhood", **options), values, labels),
        "A classifier": (classifier := CentroidClassifier(**options), values, labels),
        "The same with a panel of 10": (CentroidClassifier(select=10, **options), values, labels),
        "The same from 100 labels": (
            CentroidClassifier(unlabelled=-1, **options),
            values,
            np.where(np.arange(rows) < 100, labels, -1),
        ),
        "A regressor": (CentroidRegressor(**options), values, values[:, 0] * values[:, 1] + labels),
        "An autoencoder, a tenth of the values missing": (DeepAutoencoder(**options), gappy, None),
    }
    for work, (estimator, *data) in fits.items():
        yield work, timed(estimator.fit, *data)[0]
    yield "`predict_proba`", timed(classifier.predict_proba, values, repeats=3)[0]
    yield "The same, a tenth of the values missing", timed(classifier.predict_proba, gappy, repeats=3)[0]
    yield "`novelty`", timed(classifier.novelty, values, repeats=3)[0]
