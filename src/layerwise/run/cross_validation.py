"""The trainings of one run: one for each split that is scored, and after cross-validation one on all the rows."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from layerwise.common.errors import InputError
from layerwise.common.progress import Listener
from layerwise.common.results import View, Views
from layerwise.config import groups
from layerwise.config.run import RunConfig
from layerwise.config.settings import Settings
from layerwise.data.splitting import trials
from layerwise.data.table import Dataset, Table
from layerwise.data.unlabelled import hide_labels
from layerwise.evaluation.scores import Scores
from layerwise.evaluation.separation import error_of, vote
from layerwise.evaluation.torchmetrics import check_metric
from layerwise.evaluation.views import Placed, aligned, view
from layerwise.nn.model import Model
from layerwise.nn.novelty import UNKNOWN
from layerwise.run.folds import Fold, pooled
from layerwise.run.notes import value_notes
from layerwise.training.checkpoint import Checkpoint
from layerwise.training.fit import Training, train
from layerwise.training.progress import ProgressEstimate
from layerwise.training.setup import build_target
from layerwise.training.trainer import Hooks
from layerwise.training.transfer import check_unseen, source_of


class CrossValidation:
    """With test rows of its own, or many rows, the data has one fold."""

    def __init__(self, config: RunConfig, dataset: Dataset, folder: Path, listener: Listener) -> None:
        if dataset.test and config.folds:
            raise InputError("folds has no effect on data that has test rows of its own: leave it null.")
        if config.regresses:  # whole numbers may have been offered as classes too
            parts: dict[str, Any] = {name: replace(part, labels=None) for name, part in dataset.parts.items()}
            dataset = replace(dataset, **parts)
        self.config, self.dataset, self.notes = config, dataset, [*dataset.notes]
        if getattr(config.data, "outcome", None) and not config.regresses:
            self.notes.append("An autoencoder does not learn data.outcome: to predict it, set target=outcome.")
        by_class = config.supervised and not config.regresses
        self.notes += value_notes(dataset.train, config.settings.normalize)
        self.scored = dataset.test or dataset.train  # the rows that may be held out
        self.splits = (
            [(np.arange(len(dataset.train)), np.arange(len(dataset.test)))]
            if dataset.test
            else trials(dataset.train, config.folds, config.data.split_seed, by_class=by_class)
        )
        self.cross_validates = len(self.splits) > 1
        if self.cross_validates:
            self.notes.append(
                f"Scored by {len(self.splits)}-fold cross-validation; the saved model then trains on all rows."
            )
        elif not dataset.test:
            self.notes.append(
                f"{len(self.splits[0][1]):,} rows are held out for scoring; the saved model has not seen them."
            )
        self.source = source_of(config)
        self._check()
        trainings = len(self.splits) * (1 + config.compare_autoencoder) + self.cross_validates
        self.progress = ProgressEstimate(listener, trainings, config.restarts)
        self.checkpoint = Checkpoint.every(config.checkpoint_seconds, folder / "checkpoints")
        self.folds: list[Fold] = []
        self.views = Views(models=[])

    def train_and_score(self, hooks: Hooks) -> Training:
        """Return the training whose model is kept, which is the one that `hooks` see."""
        training_codes = []
        for number, (kept, held) in enumerate(self.splits, 1):
            known, held_out = self._parts(kept, held)
            unseen = Hooks(folder=hooks.folder and hooks.folder / f"fold_{number}")
            training = self._train(self.config.settings, known, unseen if self.cross_validates else hooks)
            fold, model = Fold.of(self.config, training, known, held_out, held), training.model
            training_codes.append(training.model.map(model.encode, known.values))
            title = training.target.title + (f", fold {number} of {len(self.splits)}" if self.cross_validates else "")
            self.views.models.append(
                view(title, Placed(known, training_codes[-1]), _placed(held_out, fold.codes, fold.columns))
            )
            if number == 1:
                self.views.baselines.append(_baseline("PCA", model, training.pca.encode, known, held_out))
            if self.config.compare_autoencoder:
                fold = replace(fold, scores=fold.scores | self._score_autoencoder(training, known, held_out, unseen))
            self.folds.append(fold)
        if self.cross_validates:
            training = self._train(self.config.settings, self._with_hidden_labels(self.dataset.train), hooks)
            self._align_folds(training, training_codes)
        return training

    def scores(self, training: Training) -> dict[str, Any]:
        return pooled(self.folds, training, self.scored, self.config.data.split_seed)

    def held_out(self) -> tuple[Table, np.ndarray, dict[str, np.ndarray]]:
        """Every held-out row in the data's order, its code, and its further columns."""
        folds = self.folds
        places = np.concatenate([fold.places for fold in folds])
        columns = {"fold": np.repeat(np.arange(len(folds)) + 1, [len(fold.places) for fold in folds])}
        columns |= {name: np.concatenate([fold.columns[name] for fold in folds]) for name in folds[0].columns}
        order, codes = places.argsort(), np.concatenate([fold.codes for fold in folds])
        table = self.scored if len(places) == len(self.scored) else self.scored.take(places[order])
        return table, codes[order], {name: column[order] for name, column in columns.items()}

    def row_counts(self, training: Training) -> dict[str, int]:
        counts = {"train": len(training.train), "validation": len(training.validation or ())}
        counts["test"] = sum(len(held) for _, held in self.splits)
        return counts | ({"folds": len(self.splits)} if self.cross_validates else {})

    def _check(self) -> None:
        """Refuse now what would otherwise fail after the training."""
        config, dataset, target = self.config, self.dataset, build_target(self.config.settings)
        classes = target.classes(dataset.train)
        if dataset.test:
            target.class_numbers(dataset.test, classes)
        if config.probe and (dataset.train.labels is None or self.scored.labels is None):
            raise InputError("probe=true needs labels: name their column with data.label.")
        for name, named in config.chosen_metrics.items():
            check_metric(name, named, len(classes), dataset.train.image_shape)
        if self.source:
            for kept, held in self.splits:
                check_unseen(self.source, config, *self._parts(kept, held))

    def _parts(self, kept: np.ndarray, held: np.ndarray) -> tuple[Table, Table]:
        rows, test = self.dataset.train, self.dataset.test
        return self._with_hidden_labels(rows if test else rows.take(kept)), test or rows.take(held)

    def _with_hidden_labels(self, rows: Table) -> Table:
        return hide_labels(rows, self.config.data.labels_per_class, self.config.data.split_seed)

    def _train(self, settings: Settings, rows: Table, hooks: Hooks) -> Training:
        checkpoint = self.checkpoint.part(str(self.progress.training))
        hooks = replace(hooks, monitors=[self.progress, *hooks.monitors])
        training = train(settings, rows, self.dataset.validation, hooks, checkpoint, self.source)
        self.progress.training += 1
        return training

    def _score_autoencoder(self, like: Training, known: Table, held_out: Table, hooks: Hooks) -> Scores:
        """One with the same encoder and protocol, trained without the labels."""
        values: dict[str, Any] = self.config.settings.plain() | {
            "target": groups.choice("target", "input"),
            "classify": False,
        }
        values["network"] = like.settings.network.plain() | {"decoder": None}
        values["protocol"]["anchors"], values["class_weight"] = False, None
        if values["protocol"]["scaling"] == "learned":
            values["protocol"]["scaling"] = None
        autoencoder = self._train(Settings.parse(values), known, hooks)
        model = autoencoder.model
        if not self.folds:
            self.views.baselines.append(_baseline(autoencoder.target.title, model, model.encode, known, held_out))
        if self.config.regresses:
            return Scores()
        labelled = known.take(np.flatnonzero(known.labelled))
        train, test = (replace(like.split_of(table), rows=model.rows(table.values)) for table in (labelled, held_out))
        return Scores({"autoencoder/test/knn_error": error_of(vote(model.encode, train, test).argmax(1), test)})

    def _align_folds(self, saved: Training, training_codes: list[np.ndarray]) -> None:
        """Put each fold's codes into the saved model's layout, where one picture shows every row as held out."""
        rows = self.dataset.train
        reference = saved.model.map(saved.model.encode, rows.values)
        self.folds = [
            replace(fold, codes=aligned(fold.codes, codes, reference[kept]))
            for fold, codes, (kept, _) in zip(self.folds, training_codes, self.splits, strict=True)
        ]
        self.views.models.insert(0, view(saved.target.title, Placed(rows, reference), _placed(*self.held_out())))


def _placed(table: Table, codes: np.ndarray, columns: dict[str, np.ndarray]) -> Placed:
    return Placed(
        table, codes, None if table.labels is None else columns.get("prediction"), columns["novelty"] > UNKNOWN
    )


def _baseline(title: str, model: Model, encode: Callable[[Tensor], Tensor], known: Table, held_out: Table) -> View:
    return view(title, *(Placed(table, model.map(encode, table.values)) for table in (known, held_out)))
