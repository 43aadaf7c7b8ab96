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
from experiments.benchmark.timing import RACE, race, timed
from layerwise import DeepAutoencoder
from layerwise.data.mnist import Mnist
from layerwise.results import StageRecord

ITERATIONS = 25


def measure(device: torch.device, folder: Path | None) -> Iterator[str]:
    rows, on_gpu = Mnist(chunk=0).load().train.values, device.type == "cuda"

    def first_stage(hidden: tuple[int, ...] = plain.WIDTHS[1:-1], **options: object) -> StageRecord:
        return DeepAutoencoder(30, hidden=hidden, device=str(device), random_state=0, **options).fit(rows).stages_[0]

    first_stage(effort=0.02)
    yield RACE
    epochs = 100 if on_gpu else 8
    stage = first_stage(overrides={"protocol.finetune.epochs": epochs})
    step, theirs = (
        stage.seconds / stage.gradient_evaluations,
        plain.learning_curve(rows, rows[:1], 1e-3, epochs, device)[-1][0],
    )
    yield race(
        "An Adam step, batch 100", "plain Lightning", theirs / (30 * epochs), step, "10×" if on_gpu else "none on a CPU"
    )

    torch.manual_seed(0)
    network = plain.network(torch.nn.Tanh)
    network.insert(7, torch.nn.Tanh())  # the thesis's code units
    theirs, their_loss = timed(
        plain.scaled_conjugate_gradients, network.to(device), torch.from_numpy(rows).to(device), ITERATIONS
    )
    stage = first_stage(protocol="thesis", overrides={"protocol.finetune": {"epochs": ITERATIONS, "patience": None}})
    losses = f"mean loss of our last round {stage.history['loss'][-1]:.1f}; the peer ends at {their_loss:.1f}"
    work = f"An SCG iteration on a chunk ({losses})"
    yield race(work, "plain torch", theirs / ITERATIONS, stage.seconds / ITERATIONS, "3×" if on_gpu else "1.4×")

    short = {"protocol.rbm.epochs": 10, "protocol.gaussian_rbm.epochs": 0.1, "protocol.finetune.epochs": 0.1}
    ours = first_stage((1000,), pretrain="rbm", protocol="toolbox", overrides=short).seconds / 10
    work = "An RBM epoch, 784-1000, 3,000 rows in batches of 100"
    yield race(
        work,
        "BernoulliRBM",
        timed(BernoulliRBM(1000, batch_size=100, n_iter=5).fit, rows, repeats=2)[0] / 5,
        ours,
        "2×",
    )
    dataset = TensorDataset(torch.from_numpy(rows), torch.zeros(len(rows)))
    with contextlib.redirect_stderr(io.StringIO()):
        theirs = timed(RBM(784, 1000, use_gpu=on_gpu).fit, dataset, 100, 5, repeats=2)[0] / 5
    yield race(work, "learnergy", theirs, ours, "2×")

    matrix = torch.ones(2048, 2048, device=device)
    rate = 2 * 2048**3 / timed(torch.mm, matrix, matrix, repeats=5)[0]
    weights = sum(parameter.numel() for parameter in network.parameters() if parameter.ndim == 2)
    share = 100 * (6 * weights - 2 * 784 * 1000) / step / rate
    yield f"\nAn Adam step runs at {share:.0%} of this machine's best matrix-product rate, {rate / 1e9:.0f} GFLOP/s."
