"""Time to a given reconstruction error. Where the peer never gets there, the best error that it does reach counts."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

from experiments.benchmark import plain
from experiments.benchmark.datasets import tasks
from experiments.benchmark.timing import RACE, race, timed
from layerwise import DeepAutoencoder
from layerwise.data.mnist import Mnist

RATES = (5e-4, 1e-3, 2e-3, 4e-3)
EFFORTS = (0.1, 0.15, 0.2, 0.3, 0.45, 0.7, 1, 1.5, 2.5)
# The rows, those on which the peer's rate is tuned, the goal, and its epochs on a CPU: for each rate, and at the best.
CONTESTS = (
    ("a chunk", Mnist(chunk=0), Mnist(chunk=0), 8.3, 50, 150),
    ("MNIST", Mnist(), Mnist(validation=10_000), 3.0, 2, 25),
)


def measure(device: torch.device, folder: Path | None) -> Iterator[str]:
    DeepAutoencoder(effort=0.05, device=str(device)).fit(load_digits().data)
    yield RACE
    on_gpu, options = device.type == "cuda", {"n_components": 30, "hidden": plain.WIDTHS[1:-1], "device": str(device)}
    for name, source, tuned_on, goal, tuning_epochs, epochs in CONTESTS:
        dataset, patience = source.load(), 10 if on_gpu else 1
        rows, test, epochs = dataset.train.values, dataset.test.values, patience * epochs
        rate = _best_rate(tuned_on, patience * tuning_epochs, device)
        curve = plain.learning_curve(rows, test, rate, epochs, device)
        goal = max(goal, min(error for _, error in curve))
        theirs = next(time for time, error in curve if error <= goal)
        work, peer = f"Test `sse` {goal:.2f} on {name}", f"plain Lightning, rate {rate:g}, up to {epochs} epochs"
        yield _against(work, peer, theirs, goal, rows, test, options, "15×" if on_gpu else "3×")

    for task in tasks(folder):
        if task.name in ("Landsat", "digits"):
            scaler = StandardScaler().fit(task.values[task.splits[0][0]])
            train, test = (scaler.transform(task.values[part]) for part in task.splits[0])
            theirs, mlp = timed(
                MLPRegressor(hidden_layer_sizes=(256, 128, 64, 8, 64, 128, 256), random_state=0).fit, train, train
            )
            goal = float(np.square(mlp.predict(test) - test).sum(1).mean())
            options = {"n_components": 8, "hidden": (256, 128, 64), "device": str(device)}
            yield _against(
                f"Test `sse` {goal:.2f} on {task.name}, standardised",
                "MLPRegressor",
                theirs,
                goal,
                train,
                test,
                options,
                "3×",
            )


def _best_rate(source: Mnist, epochs: int, device: torch.device) -> float:
    dataset = source.load()
    rows, held_out = dataset.train.values, dataset.validation.values[:2000]
    return min(RATES, key=lambda rate: min(e for _, e in plain.learning_curve(rows, held_out, rate, epochs, device)))


def _against(
    work: str, peer: str, theirs: float, goal: float, train: Any, test: Any, options: dict[str, Any], target: str
) -> str:
    """Our time is that of a whole `fit`, at the least effort that reaches the goal."""
    for effort in EFFORTS:
        ours, model = timed(DeepAutoencoder(effort=effort, random_state=0, **options).fit, train)
        if -model.score(test) <= goal:
            return race(f"{work} (effort {effort})", peer, theirs, ours, target)
    return race(f"{work} (not reached: {-model.score(test):.2f})", peer, theirs, ours, target)
