"""Accuracy on EEG windows and trials beside MNE's CSP with LDA, on the same filtered windows and the same folds."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from mne.decoding import CSP
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from experiments.benchmark.timing import header, row
from layerwise.data.eeg import Eeg
from layerwise.data.splitting import trials
from layerwise.data.table import Table
from layerwise.evaluation.evidence import Predictions, trial_error
from layerwise.nn.spatial import SpatialFilters

TASKS = (
    ("Fists against feet", "**/S001R[01][06].edf", {"T1": "fists", "T2": "feet"}, (0.25, 1)),
    ("Left against right fist", "**/S001R0[48].edf", {"T1": "left", "T2": "right"}, (0.25, 1)),
    ("Rest against arithmetic, new subjects", "**/eegmat.npz", None, (2,)),
)
SPLIT_SEEDS = (0, 1, 2)
METHODS = ("CSP and LDA", "Band power and logistic regression")


def measure(device: torch.device, folder: Path | None) -> Iterator[str]:
    yield f"Windows right, and in brackets trials, as the mean of {len(SPLIT_SEEDS)} cross-validations.\n"
    yield header("Task", "Window", *METHODS)
    for name, pattern, label, windows in TASKS:
        for window in windows if folder and (paths := sorted(folder.glob(pattern))) else ():
            table = Eeg(path=paths, label=label, window=window, features="power").load().train
            scores = np.mean([_scores(table, seed) for seed in SPLIT_SEEDS], axis=0)
            yield row(name, f"{window} s", *("{:.1%} ({:.0%})".format(*score) for score in scores))


def _scores(table: Table, seed: int) -> list[tuple[float, float]]:
    classes, channels = np.unique(table.labels, return_inverse=True)[1], len(table.channels)
    windows = table.values.reshape(len(table), channels, -1).astype(float)
    predicted = np.zeros((len(METHODS), len(table)), int)
    for kept, held in trials(table, None, seed, by_class=True):
        filters = SpatialFilters.fit(table.values[kept], classes[kept], channels, table.rate)
        power = filters(torch.from_numpy(table.values)).numpy()
        models = (
            (make_pipeline(CSP(log=True), LinearDiscriminantAnalysis()), windows),
            (make_pipeline(StandardScaler(), LogisticRegression()), power),
        )
        for method, (model, values) in enumerate(models):
            predicted[method, held] = model.fit(values[kept], classes[kept]).predict(values[held])
    by_trial = [trial_error(Predictions(classes, each, classes, classes), table.trials) for each in predicted]
    return list(zip((predicted == classes).mean(1), 1 - np.array(by_trial), strict=True))
