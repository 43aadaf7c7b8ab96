"""The error of default fits under the kernels of other CPUs, whatever this one is. It says nothing of their speed."""

from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import torch
from sklearn.neighbors import KNeighborsClassifier

from experiments.benchmark.timing import header, row
from layerwise import CentroidEncoder, DeepAutoencoder
from layerwise.data.mnist import Mnist
from layerwise.nn.kernels import by_default

CPUS = {"AVX2": set(), "AMD with AVX-512 and bf16": {"sse4a", "avx512_f", "avx512_bf16"}}


def measure(device: torch.device, folder: Path | None) -> Iterator[str]:
    chunk, whole = Mnist(chunk=0).load(), Mnist().load()
    yield "bfloat16 is emulated: operands and results are rounded to it, and sums are in float32, as in the hardware.\n"
    yield header("Kernels of", "A chunk: test `sse`", "The same from RBMs", "40 SCG iterations", "MNIST in 2-D: error")
    for name, flags in CPUS.items():
        with (
            patch("layerwise.nn.kernels._cpu_has", flags.__contains__),
            patch("layerwise.nn.products.by_default", _emulated),
        ):
            recipes = {"pretrain": "freeze"}, {"pretrain": "rbm"}, {"protocol": "thesis", "effort": 40 / 2500}
            models = [
                DeepAutoencoder(30, hidden=(1000, 500, 250), random_state=0, device="cpu", **each) for each in recipes
            ]
            errors = [-model.fit(chunk.train.values).score(chunk.test.values) for model in models]
            encoder = CentroidEncoder(random_state=0, device="cpu")
            voters = KNeighborsClassifier().fit(
                encoder.fit_transform(whole.train.values, whole.train.labels), whole.train.labels
            )
            accuracy = voters.score(encoder.transform(whole.test.values), whole.test.labels)
        yield row(name, *(f"{error:.2f}" for error in errors), f"{1 - accuracy:.2%}")


def _emulated(left: torch.Tensor, right: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    """torch's own stand-in for the missing instructions is fifty times slower."""
    if left.dtype != torch.bfloat16:
        return by_default(left, right, bias)
    return by_default(left.float(), right.float(), bias).bfloat16()
