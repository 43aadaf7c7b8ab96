"""How well codes and a classifier tell the classes apart, and whether that may be luck."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from layerwise.evaluation.evidence import Predictions, error_interval, p_value, verdict
from layerwise.evaluation.scores import Scores, TrainedModel
from layerwise.nn.split import Split

NEIGHBOURS = 5


def score_separation(trained: TrainedModel, test: Split) -> Scores:
    model, parts = trained.model, trained.held_out(test)
    votes = {part: vote(model.encode, trained.train, split) for part, split in parts.items()}
    metrics = {f"{part}/knn_error": error_of(votes[part].argmax(1), split) for part, split in parts.items()}
    metrics["pca/test/knn_error"] = error_of(vote(trained.pca.encode, trained.train, test).argmax(1), test)
    scores = Scores(metrics, trained.collapsed, classes_in(test), votes["test"].argmax(1), {"": votes["test"]})
    return scores | _score_classifier(trained, test) if model.info.classifies else scores


def vote(encode: Callable[[Tensor], Tensor], train: Split, split: Split) -> np.ndarray:
    """Each class's share of each row's nearest training codes."""
    from sklearn.neighbors import KNeighborsClassifier

    voters = KNeighborsClassifier(min(NEIGHBOURS, len(train))).fit(train.rows.map(encode).numpy(), classes_in(train))
    return voters.predict_proba(split.rows.map(encode).numpy())


def classes_in(split: Split) -> np.ndarray:
    assert split.classes is not None
    return split.classes.cpu().numpy()


def error_of(predicted: np.ndarray, split: Split) -> float:
    return float((predicted != classes_in(split)).mean())


def conclude(
    held: Predictions, probabilities: dict[str, np.ndarray], classes: list[str], collapsed: bool, seed: int
) -> dict[str, Any]:
    interval, p = error_interval(held), p_value(held, seed)
    confusion = _confusion(held.truth, held.predicted, len(classes))
    error, chance = 1 - confusion.trace() / confusion.sum(), 1 - confusion.sum(1).max() / confusion.sum()
    metrics = {
        "test/error_low": interval[0],
        "test/error_high": interval[1],
        "test/p_value": p,
        "test/chance_error": chance,
    }
    for prefix, shares in probabilities.items():
        metrics[f"{prefix}test/balanced_accuracy"] = _recalls(
            _confusion(held.truth, shares.argmax(1), len(classes))
        ).mean()
        metrics[f"{prefix}test/auc"] = _auc(held.truth, shares)
    metrics["logistic/test/accuracy"] = (probabilities["logistic/"].argmax(1) == held.truth).mean()
    ours, theirs = (
        f"{metrics[prefix + 'test/balanced_accuracy']:.1%} and {metrics[prefix + 'test/auc']:.2f}"
        for prefix in ("", "logistic/")
    )
    sentences = (
        f"{verdict(error, interval, chance, p, collapsed, _recalls(confusion).tolist())} "
        f"Balanced accuracy and AUC are {ours}. Logistic regression on the same rows has an error of "
        f"{1 - metrics['logistic/test/accuracy']:.1%}, with {theirs}."
    )
    return {"metrics": metrics, "verdict": sentences, "classes": classes, "confusion": confusion.tolist()}


def _confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def _recalls(confusion: np.ndarray) -> np.ndarray:
    """Of the classes that have held-out rows."""
    sizes = confusion.sum(1)
    return confusion.diagonal()[sizes > 0] / sizes[sizes > 0]


def _auc(truth: np.ndarray, probabilities: np.ndarray) -> float:
    """Of each class against the rest, averaged."""
    from sklearn.metrics import roc_auc_score

    present = np.unique(truth)
    return roc_auc_score(truth[:, None] == present, probabilities[:, present]) if len(present) > 1 else np.nan


def _score_classifier(trained: TrainedModel, test: Split) -> Scores:
    parts = {"train": trained.train} | trained.held_out(test)
    metrics = {}
    if "softmax" in trained.snapshots:  # of the network alone, as the calibration is that of the finished one
        earlier = trained.model_after("softmax")
        for part, split in parts.items():
            chosen = split.rows.map(lambda rows: earlier.votes(rows)[..., 0].argmax(1)).numpy()
            metrics[f"softmax/{part}/accuracy"] = 1 - error_of(chosen, split)
    logits = {part: split.rows.map(trained.model.logits) for part, split in parts.items()}
    predicted = {part: each.argmax(1).numpy() for part, each in logits.items()}
    metrics |= {f"{part}/accuracy": 1 - error_of(predicted[part], split) for part, split in parts.items()}
    metrics["test/log_loss"] = functional.cross_entropy(logits["test"], torch.from_numpy(classes_in(test))).item()
    # A calibration that finds no signal rightly gives every row the largest class: it is the network that may collapse.
    chosen = trained.train.rows.map(lambda rows: trained.model.votes(rows)[..., 0].argmax(1)).numpy()
    collapsed = all(np.ptp(each) == 0 for each in (chosen, predicted["train"]))
    return Scores(metrics, collapsed, classes_in(test), predicted["test"], {"": logits["test"].softmax(1).numpy()})
