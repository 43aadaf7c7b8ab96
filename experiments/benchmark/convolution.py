"""`network=conv` beside the dense network, at their defaults with layer freeze and a code of 30."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from experiments.benchmark.timing import header, row
from layerwise import CentroidClassifier, DeepAutoencoder
from layerwise.data.mnist import Mnist

NETWORKS = ("dense", "conv")


def measure(device: torch.device, folder: Path | None) -> Iterator[str]:
    yield header("Data", *(f"{score}: {name}" for score in ("Test `sse`", "Accuracy") for name in NETWORKS))
    for name, shape, train, test in _images(folder):
        options = [
            {"network": each, "image_shape": shape, "random_state": 0, "device": str(device)} for each in NETWORKS
        ]
        errors = [-DeepAutoencoder(30, pretrain="freeze", **each).fit(train[0]).score(test[0]) for each in options]
        accuracies = [CentroidClassifier(**each).fit(*train).score(*test) for each in options]
        yield row(name, *(f"{error:.2f}" for error in errors), *(f"{share:.1%}" for share in accuracies))


def _images(folder: Path | None) -> Iterator[tuple]:
    chunk = Mnist(chunk=0).load()
    yield "MNIST, chunk 0", (28, 28), *((part.values, part.labels) for part in (chunk.train, chunk.test))
    if folder:
        parts = [np.load(next(folder.rglob(f"cifar10_{part}.npz"))) for part in ("train_a", "test")]
        flat = [(part["X"].reshape(len(part["y"]), -1) / np.float32(255), part["y"]) for part in parts]
        yield "CIFAR-10, 1,500 images", (32, 32, 3), *flat
