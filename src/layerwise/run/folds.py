"""What each scored training of a run leaves behind, and all of that pooled."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from layerwise.config.run import RunConfig
from layerwise.data.splitting import units
from layerwise.data.table import Table
from layerwise.evaluation.evidence import Predictions, trial_error
from layerwise.evaluation.probe import probe_accuracies
from layerwise.evaluation.reconstruction import refined_sse
from layerwise.evaluation.scores import Scores
from layerwise.evaluation.separation import classes_in
from layerwise.evaluation.shape import measure_shape
from layerwise.evaluation.torchmetrics import measure
from layerwise.nn.split import Split
from layerwise.training.fit import Training


@dataclass(frozen=True)
class Fold:
    """Keeps what was measured, and neither the model nor the rows' values."""

    places: np.ndarray  # of its held-out rows, among all that the run holds out
    scores: Scores
    columns: dict[str, np.ndarray]  # of predictions.csv
    codes: np.ndarray
    panel: list[int]

    @classmethod
    def of(cls, config: RunConfig, training: Training, known: Table, held_out: Table, places: np.ndarray) -> "Fold":
        model, test = training.model, training.split_of(held_out)
        scores = training.target.score(training, test) | Scores(_further_metrics(config, training, test))
        if config.supervised:
            labelled = known if known.labelled.all() else known.take(np.flatnonzero(known.labelled))
            train, held = map(model.preprocessing.table, (labelled, held_out))
            scores |= training.target.yardstick(train, held, np.array(model.info.classes))
            if not config.regresses:
                scores |= Scores(_shape_metrics(training, held, test))
        if config.probe:
            scores |= Scores(probe_accuracies(model, known, held_out))
        columns = {}
        if scores.predicted is not None:
            columns["prediction"] = training.target.as_labels(scores.predicted, np.array(model.info.classes))
        if config.classify:
            columns["probability"] = test.rows.map(lambda rows: model.probabilities(rows).amax(1)).numpy()
        columns["novelty"] = test.rows.map(model.novelty).numpy()
        return cls(places, scores, columns, test.rows.map(model.encode).numpy(), model.preprocessing.panel.tolist())


def pooled(folds: list[Fold], training: Training, scored: Table, seed: int) -> dict[str, Any]:
    """The fields of a `Result` that scoring gives. `scored` has all the rows that the run may hold out."""
    sizes, scores = [len(fold.places) for fold in folds], [fold.scores for fold in folds]
    metrics = {}
    for key in dict.fromkeys(key for each in scores for key in each.metrics):  # a small fold may lack one
        weights = [size * (key in each.metrics) for size, each in zip(sizes, scores, strict=True)]
        metrics[key] = np.average([each.metrics.get(key, 0) for each in scores], weights=weights)
    fields: dict[str, Any] = {"collapsed": bool(np.mean([each.collapsed for each in scores]) >= 0.5)}
    if scores[0].predicted is not None:
        places = np.concatenate([fold.places for fold in folds])
        held_out = Predictions(
            truth=np.concatenate([each.truth for each in scores]),
            predicted=np.concatenate([each.predicted for each in scores]),
            groups=units(scored)[places],
            folds=np.repeat(np.arange(len(folds)), sizes),
        )
        classes = [str(label) for label in training.model.info.classes]
        outputs = {key: np.concatenate([each.outputs[key] for each in scores]) for key in scores[0].outputs}
        fields |= training.target.conclude(held_out, outputs, classes, fields["collapsed"], seed)
        if scored.trials is not None:
            metrics["test/trial_accuracy"] = 1 - trial_error(held_out, scored.trials[places])
    metrics |= fields.get("metrics", {})
    return fields | {"metrics": {key: float(value) for key, value in metrics.items() if np.isfinite(value)}}


def _shape_metrics(training: Training, held: Table, test: Split) -> dict[str, float]:
    return {
        f"{prefix}test/{name}": value
        for prefix, encode in (("", training.model.encode), ("pca/", training.pca.encode))
        for name, value in measure_shape(held.values, test.rows.map(encode).numpy(), classes_in(test))._asdict().items()
        if value is not None
    }


def _further_metrics(config: RunConfig, training: Training, test: Split) -> dict[str, float]:
    metrics = {
        f"{part}/{name}": measure(name, named, training.model, split)
        for name, named in config.chosen_metrics.items()
        for part, split in training.held_out(test).items()
    }
    return metrics | ({"test/refined_sse": refined_sse(training.model, test, config.refine)} if config.refine else {})
