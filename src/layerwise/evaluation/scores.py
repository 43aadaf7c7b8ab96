"""The trials of one run, pooled: one where the data has test rows, or one for each fold."""

from typing import Any

import numpy as np

from layerwise.evaluation.evidence import Predictions, error_interval, p_value, verdict
from layerwise.evaluation.trial import Trial


class Scores:
    """Keeps what each trial measured, and not its model or rows."""

    def __init__(self) -> None:
        self._metrics: list[dict[str, float]] = []
        self._sizes: list[int] = []
        self._collapsed: list[bool] = []
        self._held: list[tuple[np.ndarray, np.ndarray, np.ndarray | None]] = []
        self._classes: list[str] = []

    def add(self, trial: Trial) -> None:
        self._metrics.append(trial.metrics)
        self._sizes.append(len(trial.test))
        self._collapsed.append(trial.collapsed)
        if trial.settings.supervised:
            self._held.append((trial.truth, trial.predicted, trial.test.groups))
            self._classes = [str(label) for label in trial.model.card.classes]

    def pooled(self, seed: int) -> dict[str, Any]:
        """The fields of a `Result` that scoring gives."""
        metrics = {
            key: float(np.average([each[key] for each in self._metrics], weights=self._sizes))
            for key in self._metrics[0]
        }
        fields = {"metrics": metrics, "collapsed": bool(np.mean(self._collapsed) >= 0.5)}
        if not self._held:
            return fields
        held = self._predictions()
        interval, p = error_interval(held), p_value(held, seed)
        metrics |= {"test/error_low": interval[0], "test/error_high": interval[1], "test/p_value": p}
        metrics["test/chance_error"] = 1 - np.bincount(held.truth).max() / len(held.truth)
        confusion = np.zeros((len(self._classes),) * 2, int)
        np.add.at(confusion, (held.truth, held.predicted), 1)
        sentence = verdict(float((held.truth != held.predicted).mean()), interval, metrics["test/chance_error"], p)
        return fields | {"verdict": sentence, "classes": self._classes, "confusion": confusion.tolist()}

    def _predictions(self) -> Predictions:
        truth, predicted, groups = zip(*self._held, strict=True)
        units = (
            np.arange(sum(self._sizes))
            if groups[0] is None
            else np.unique(np.concatenate(groups), return_inverse=True)[1]
        )
        folds = np.repeat(np.arange(len(self._sizes)), self._sizes)
        return Predictions(np.concatenate(truth), np.concatenate(predicted), units, folds)
