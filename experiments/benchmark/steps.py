"""The cost of one step, inside a real fit."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path

import torch
from learnergy.models.bernoulli import RBM
from sklearn.neural_network import BernoulliRBM
from torch.utils.data import TensorDataset

from experiments.benchmark import plain
from experiments.benchmark.timing import RACE, matrix_rate, race, timed
from layerwise import DeepAutoencoder
from layerwise.data.mnist import Mnist


def measure(device: torch.device, folder: Path | None) -> Iterator[str]:
    rows, on_gpu = Mnist(chunk=0).load().train.values, device.type == "cuda"

    def fitted(hidden: tuple[int, ...] = plain.WIDTHS[1:-1], **options: object) -> DeepAutoencoder:
        return DeepAutoencoder(30, hidden=hidden, device=str(device), random_state=0, **options).fit(rows)

    fitted(effort=0.02)
    yield RACE
    epochs = 100 if on_gpu else 8
    stage = fitted(overrides={"protocol.finetune": {"epochs": epochs, "precondition": 0}}).stages_[0]
    step, theirs = (
        stage.seconds / stage.gradient_evaluations,
        plain.learning_curve(rows, rows[:1], 1e-3, epochs, device)[-1][0],
    )
    yield race(
        "An Adam step, batch 100", "plain Lightning", theirs / (30 * epochs), step, "10×" if on_gpu else "none on a CPU"
    )

    iterations = 500 if on_gpu else 40  # enough to outweigh the capture of a graph
    network = plain.network(torch.nn.Tanh)
    network.insert(7, torch.nn.Tanh())  # the thesis's code units
    torch.manual_seed(0)
    for layer in network[::2]:  # and its start, as ours
        torch.nn.init.uniform_(layer.weight, -(layer.in_features**-0.5), layer.in_features**-0.5)
        torch.nn.init.zeros_(layer.bias)
    theirs, their_loss = timed(
        plain.scaled_conjugate_gradients, network.to(device), torch.from_numpy(rows).to(device), iterations
    )
    model = fitted(protocol="thesis", overrides={"protocol.finetune": {"epochs": iterations, "patience": None}})
    errors = f"`sse` after {iterations}: ours {-model.score(rows):.1f}, the peer's {their_loss:.1f}"
    work = f"An SCG iteration on a chunk ({errors})"
    yield race(
        work, "plain torch", theirs / iterations, model.stages_[0].seconds / iterations, "3×" if on_gpu else "1.4×"
    )

    short = {"protocol.rbm.epochs": 10, "protocol.gaussian_rbm.epochs": 0.1, "protocol.finetune.epochs": 0.1}
    ours = fitted((1000,), pretrain="rbm", protocol="toolbox", overrides=short).stages_[0].seconds / 10
    work = "An RBM epoch, 784-1000, 3,000 rows in batches of 100"
    yield race(
        work,
        "BernoulliRBM",
        timed(BernoulliRBM(1000, batch_size=100, n_iter=5).fit, rows, repeats=2)[0] / 5,
        ours,
        "1.5×; 4× with bf16",
    )
    dataset = TensorDataset(torch.from_numpy(rows), torch.zeros(len(rows)))
    with contextlib.redirect_stderr(io.StringIO()):
        theirs = timed(RBM(784, 1000, use_gpu=on_gpu).fit, dataset, 100, 5, repeats=2)[0] / 5
    yield race(work, "learnergy", theirs, ours, "2×")

    rate = matrix_rate(device)
    weights = sum(parameter.numel() for parameter in network.parameters() if parameter.ndim == 2)
    share = 100 * (6 * weights - 2 * 784 * 1000) / step / rate
    yield f"\ntorch's default float32 product reaches {rate / 1e9:.0f} GFLOP/s. An Adam step runs at {share:.0%} of it,"
    yield f"and an RBM epoch, of five products a batch, at {5 * 2 * rows.size * 1000 / ours / rate:.0%}."
