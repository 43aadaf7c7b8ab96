"""Continuous outcomes, real and made up: the held-out RMSE beside ridge regression, PLS and the mean."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from sklearn.datasets import load_diabetes, make_friedman1, make_friedman2, make_friedman3

from experiments.benchmark.timing import header, row
from layerwise import CentroidRegressor
from layerwise.data.splitting import FOLDS, folds_of
from layerwise.data.table import Table
from layerwise.evaluation.outcome import linear_peers


def measure(device: torch.device, folder: Path | None) -> Iterator[str]:
    yield f"RMSE over {FOLDS} folds.\n"
    yield header("Data", "Rows × features", "Ours", "Ridge", "PLS", "The mean")
    for name, values, outcome in tasks(folder):
        errors = score(CentroidRegressor(random_state=0, device=str(device)), values, outcome)
        yield row(name, f"{len(values):,} × {values.shape[1]:,}", *(f"{error:.3g}" for error in errors))


def tasks(folder: Path | None) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    if folder:
        spectra = np.load(next(folder.rglob("tecator.npz")))
        for name in "fat", "water", "protein":
            yield f"Tecator, {name}", spectra["X"], spectra[name]
    yield "Diabetes", *load_diabetes(return_X_y=True)
    yield "Friedman 1", *make_friedman1(500, noise=1, random_state=0)
    yield "Friedman 2", *make_friedman2(500, noise=125, random_state=0)
    yield "Friedman 3", *make_friedman3(500, noise=0.1, random_state=0)
    random = np.random.default_rng(0)
    values = random.normal(size=(250, 50))
    yield "Linear", values, values @ random.normal(size=50) / 7 + random.normal(0, 0.5, 250)
    factors, loadings = random.normal(size=(150, 10)), random.normal(size=(10, 2000))
    genes = factors @ (loadings * (random.random(loadings.shape) < 0.1)) + random.normal(size=(150, 2000))
    yield "Like genes, linear", genes, factors[:, :3].sum(1) + random.normal(0, 0.7, 150)
    yield "Like genes, random outcome", genes, random.normal(size=150)


def score(model: CentroidRegressor, values: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    table = Table(values=values.astype(np.float32), features=[], ids=np.arange(len(values)), outcome=outcome)
    errors = []
    for kept, held in folds_of(table, FOLDS, 0, by_class=False):
        ours = model.fit(table.values[kept], outcome[kept]).predict(table.values[held])
        peers = linear_peers(table.take(kept), table.take(held)).outputs.values()
        errors.append(np.stack([ours, *peers, np.full(len(held), outcome[kept].mean())]) - outcome[held])
    return np.sqrt(np.square(np.hstack(errors)).mean(1))
