"""How well codes and a classifier tell the classes apart, and whether that may be luck."""

from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor

from layerwise.evaluation.evidence import Predictions, error_interval, p_value, verdict
from layerwise.evaluation.scores import Scores, TrainedModel
from layerwise.nn.model import Model
from layerwise.nn.split import Split

NEIGHBOURS = 5


def score_separation(trained: TrainedModel, test: Split) -> Scores:
    model, parts = trained.model, trained.held_out(test)
    votes = {part: vote(model.encode, trained.train, split) for part, split in parts.items()}
    metrics = {f"{part}/knn_error": error_of(votes[part], split) for part, split in parts.items()}
    metrics["pca/test/knn_error"] = error_of(vote(trained.pca.encode, trained.train, test), test)
    collapsed = bool(trained.train.rows.map(model.encode).std(0).max() < 1e-4)
    scores = Scores(metrics, collapsed, classes_in(test), votes["test"])
    return scores | _score_classifier(trained, test) if model.info.architecture.classes else scores


def vote(encode: Callable[[Tensor], Tensor], train: Split, split: Split) -> np.ndarray:
    """The class that each row's nearest training codes give it."""
    from sklearn.neighbors import KNeighborsClassifier

    voters = KNeighborsClassifier(min(NEIGHBOURS, len(train))).fit(train.rows.map(encode).numpy(), classes_in(train))
    return voters.predict(split.rows.map(encode).numpy())


def classes_in(split: Split) -> np.ndarray:
    assert split.classes is not None
    return split.classes.cpu().numpy()


def error_of(predicted: np.ndarray, split: Split) -> float:
    return float((predicted != classes_in(split)).mean())


def conclude(held: Predictions, classes: list[str], collapsed: bool, seed: int) -> dict[str, Any]:
    interval, p = error_interval(held), p_value(held, seed)
    confusion = np.zeros((len(classes),) * 2, int)
    np.add.at(confusion, (held.truth, held.predicted), 1)
    sizes = confusion.sum(1)
    error, chance = 1 - confusion.trace() / sizes.sum(), 1 - sizes.max() / sizes.sum()
    recalls = confusion.diagonal()[sizes > 0] / sizes[sizes > 0]
    return {
        "metrics": {
            "test/error_low": interval[0],
            "test/error_high": interval[1],
            "test/p_value": p,
            "test/chance_error": chance,
            "test/balanced_accuracy": recalls.mean(),
        },
        "verdict": verdict(error, interval, chance, p, collapsed, recalls),
        "classes": classes,
        "confusion": confusion.tolist(),
    }


def _score_classifier(trained: TrainedModel, test: Split) -> Scores:
    parts = {"train": trained.train} | trained.held_out(test)
    models = {"softmax/": trained.model_after("softmax")} if "softmax" in trained.snapshots else {}
    metrics: dict[str, float] = {}
    for prefix, model in (models | {"": trained.model}).items():
        predicted = {part: _classify(model, split) for part, split in parts.items()}
        metrics |= {f"{prefix}{part}/accuracy": 1 - error_of(predicted[part], split) for part, split in parts.items()}
    return Scores(metrics, len(np.unique(predicted["train"])) == 1, classes_in(test), predicted["test"])


def _classify(model: Model, split: Split) -> np.ndarray:
    return split.rows.map(lambda rows: model.probabilities(rows).argmax(1)).numpy()
