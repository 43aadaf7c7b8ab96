"""One trained model, measured on its training, validation and held-out rows."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torchmetrics.functional.classification import multiclass_accuracy

from layerwise.data.labels import class_numbers
from layerwise.data.table import Table
from layerwise.nn.model import Model, Scaler, squared_distances
from layerwise.nn.pca import PCA
from layerwise.nn.refine import refined_codes
from layerwise.nn.rows import Rows
from layerwise.training.fit import Training
from layerwise.tuning.survey import shared_scaler

NEIGHBOURS = 5
COLLAPSE = 0.98  # of the error of predicting the mean


@dataclass
class Trial:
    training: Training
    test: Table
    metrics: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        problem = self.training.problem
        self.model, self.settings = problem.model, problem.settings
        self.rows = {"train": problem.train.rows, "test": self.model.rows(self.test.values)}
        if problem.validation:
            self.rows["validation"] = problem.validation.rows
        # PCA sees the units in which the network's error is measured.
        scaler = shared_scaler(problem.moments)
        if self.settings.target != "input":
            scaler = Scaler.of(problem.moments.mean, self.model.inputs.spread)
        self.pca = PCA.fit(problem.train.rows, scaler, self.model.card.architecture.encoder[-1])
        self.collapsed = False
        if self.settings.target == "input":
            self._score_reconstruction()
        if self.settings.supervised:
            self._score_separation()

    def score_refined(self, steps: int) -> None:
        model = self.model
        self.metrics["test/refined_sse"] = _mean(
            self.rows["test"].map(lambda rows: model.row_errors(rows, refined_codes(model, rows, steps)))
        )

    def knn_error(self, encoder: Model | PCA) -> float:
        return float((self._vote(encoder, self.rows["test"]) != self.truth).mean())

    def _score_reconstruction(self) -> None:
        test, mean = self.rows["test"], self.training.problem.moments.mean.float()
        if "pretrain" in self.training.snapshots:
            pretrained = self.training.model_after("pretrain")
            self.metrics |= {
                f"pretrain/{part}/sse": _mean(self.rows[part].map(pretrained.row_errors)) for part in ("train", "test")
            }
        self.metrics |= {f"{part}/sse": _mean(rows.map(self.model.row_errors)) for part, rows in self.rows.items()}
        self.metrics["pca/test/sse"] = _mean(test.map(self.pca.row_errors))
        self.metrics["mean/test/sse"] = _mean(test.map(lambda rows: squared_distances(rows, mean)))
        self.collapsed = self.metrics["test/sse"] >= COLLAPSE * self.metrics["mean/test/sse"]

    def _score_separation(self) -> None:
        problem, known = self.training.problem, self._known()
        self.truth = class_numbers(self.test.labels, np.array(self.model.card.classes))
        self.predicted = self._vote(self.model, self.rows["test"])
        self.metrics["test/knn_error"] = float((self.predicted != self.truth).mean())
        self.metrics["pca/test/knn_error"] = self.knn_error(self.pca)
        self.collapsed |= bool(problem.train.rows.map(self.model.encode).std(0).max() < 1e-4)
        if not self.settings.classify:
            return
        truths = {"train": known, "test": self.truth}
        if problem.validation and problem.validation.classes is not None:
            truths["validation"] = problem.validation.classes.cpu().numpy()
        models = {"softmax/": self.training.model_after("softmax")} if "softmax" in self.training.snapshots else {}
        predicted = {}
        for prefix, model in (models | {"": self.model}).items():
            for part, rows in self.rows.items():
                predicted[part] = _classify(model, rows)
                accuracy = multiclass_accuracy(
                    predicted[part], torch.from_numpy(truths[part]), len(model.card.classes), average="micro"
                )
                self.metrics[f"{prefix}{part}/accuracy"] = accuracy.item()
        self.predicted = predicted["test"].numpy()  # of the last model, which is the finished one
        self.collapsed |= len(predicted["train"].unique()) == 1

    def _known(self) -> np.ndarray:
        classes = self.training.problem.train.classes
        assert classes is not None
        return classes.cpu().numpy()

    def _vote(self, encoder: Model | PCA, rows: Rows) -> np.ndarray:
        from sklearn.neighbors import KNeighborsClassifier

        known = self._known()
        voters = KNeighborsClassifier(min(NEIGHBOURS, len(known))).fit(
            self.rows["train"].map(encoder.encode).numpy(), known
        )
        return voters.predict(rows.map(encoder.encode).numpy())


def _classify(model: Model, rows: Rows) -> torch.Tensor:
    return rows.map(lambda block: model.probabilities(model.encode(block)).argmax(1))


def _mean(errors: torch.Tensor) -> float:
    return errors.mean().item()
