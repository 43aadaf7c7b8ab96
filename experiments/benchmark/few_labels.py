"""MNIST from 100 labels: test accuracy with the other 59,900 rows unlabelled, and with the labelled rows alone."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from experiments.benchmark.timing import header, row
from layerwise import CentroidClassifier
from layerwise.data.mnist import Mnist
from layerwise.data.unlabelled import hide_labels

DRAWS = 5


def measure(device: torch.device, folder: Path | None) -> Iterator[str]:
    mnist, scores = Mnist().load(), []
    test = mnist.test.values, mnist.test.labels
    yield header("Draw", "With the unlabelled rows", "Labelled rows alone")
    for draw in range(DRAWS):
        rows, options = hide_labels(mnist.train, 10, draw), {"random_state": draw, "device": str(device)}
        both = CentroidClassifier(unlabelled=-1, **options).fit(rows.values, np.where(rows.labelled, rows.labels, -1))
        alone = CentroidClassifier(**options).fit(rows.values[rows.labelled], rows.labels[rows.labelled])
        scores.append([both.score(*test), alone.score(*test)])
        yield row(draw, *(f"{score:.1%}" for score in scores[-1]))
    yield row("Mean", *(f"{score:.1%}" for score in np.mean(scores, 0)))
