"""Time to a peer's reconstruction error. Its rate, its goal and our effort are all chosen on validation rows."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

from experiments.benchmark import plain
from experiments.benchmark.datasets import tasks
from experiments.benchmark.timing import header, least_effort, row, seconds, timed
from layerwise import DeepAutoencoder
from layerwise.data.mnist import Mnist

RATES = (5e-4, 1e-3, 2e-3, 4e-3)
# The rows, the goal, and the peer's epochs on a CPU: for each rate, and at the best.
CONTESTS = (("a chunk", Mnist(chunk=0), 8.3, 12, 50), ("MNIST", Mnist(validation=10_000), 3.0, 1, 10))


def measure(device: torch.device, folder: Path | None) -> Iterator[str]:
    DeepAutoencoder(effort=0.05, device=str(device)).fit(load_digits().data)
    yield "Where the peer never reaches the goal, its best error counts. In brackets is the peer's time over ours.\n"
    yield header("Validation `sse`", "Peer", "Its time", "Our effort", "Our time; test `sse`", "The same by default")
    autoencoder = partial(DeepAutoencoder, device=str(device), random_state=0)
    for name, source, goal, tuning_epochs, epochs in CONTESTS:
        parts, patience = [part.values for part in source.load().parts.values()], 30 if device.type == "cuda" else 1
        curve_at = partial(plain.learning_curve, parts[0], parts[1][:3000], device=device)
        rate = min(RATES, key=lambda rate: min(e for _, e in curve_at(rate, patience * tuning_epochs)))
        curve = curve_at(rate, patience * epochs)
        goal = max(goal, min(error for _, error in curve))
        theirs = next(time for time, error in curve if error <= goal)
        cells = _ours(
            partial(autoencoder, 30, hidden=plain.WIDTHS[1:-1]), theirs, goal, parts[0], parts[1][:3000], parts[2]
        )
        yield row(f"{goal:.2f} on {name}", f"plain Lightning, rate {rate:g}, up to {len(curve)} epochs", *cells)

    for task in tasks(folder):
        if task.name in ("Landsat", "digits"):
            places = *train_test_split(task.splits[0][0], test_size=0.2, random_state=0), task.splits[0][1]
            scaler = StandardScaler().fit(task.values[places[0]])
            train, validation, test = (scaler.transform(task.values[part]) for part in places)
            theirs, mlp = timed(
                MLPRegressor(hidden_layer_sizes=(256, 128, 64, 8, 64, 128, 256), random_state=0).fit, train, train
            )
            goal = float(np.square(mlp.predict(validation) - validation).sum(1).mean())
            cells = _ours(partial(autoencoder, 8, hidden=(256, 128, 64)), theirs, goal, train, validation, test)
            yield row(f"{goal:.2f} on {task.name}, standardised", "MLPRegressor", *cells)


def _ours(
    build: Callable[..., DeepAutoencoder],
    theirs: float,
    goal: float,
    train: np.ndarray,
    validation: np.ndarray,
    test: np.ndarray,
) -> Iterator[object]:
    """Our times are those of a whole `fit`."""
    chosen = least_effort(lambda effort: -build(effort=effort).fit(train).score(validation), goal)
    yield from (seconds(theirs), chosen)
    for effort in chosen, 1:
        time, model = timed(build(effort=effort).fit, train)
        yield f"{seconds(time)} ({theirs / time:.2g}×); {-model.score(test):.2f}"
