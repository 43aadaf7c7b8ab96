"""One run of the command line: read, train, score on held-out rows, and leave a folder."""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from layerwise.common.errors import InputError
from layerwise.common.files import write_text
from layerwise.common.progress import Listener, Progress
from layerwise.common.results import MODEL, VIEWS, Fingerprints, Result, Views
from layerwise.config.presets import parameters_of
from layerwise.config.run import RunConfig
from layerwise.config.settings import Settings
from layerwise.data.labels import class_numbers, classes_of
from layerwise.data.loading import load_dataset
from layerwise.data.splitting import trials
from layerwise.data.table import Dataset, Table
from layerwise.evaluation.ranking import feature_shares
from layerwise.evaluation.scores import Scores
from layerwise.evaluation.trial import Trial
from layerwise.evaluation.views import view
from layerwise.nn.devices import describe
from layerwise.run.board import Board
from layerwise.run.pictures import EarlyFilters, draw_model, draw_result
from layerwise.training.checkpoint import Checkpoint
from layerwise.training.fit import Training, train
from layerwise.training.orchestrator import Watcher
from layerwise.training.pace import Pace

VERSIONS = {name: version(name) for name in ("layerwise", "torch", "lightning", "numpy")}
MOST_RANKED = 100
TITLES = {
    "input": "autoencoder",
    "centroid": "centroid-encoder",
    "neighborhood": "neighbourhood encoder",
    "none": "classifier",
}


def execute(config: RunConfig, folder: Path, fingerprints: Fingerprints, listener: Listener) -> None:
    """Go on from the folder's checkpoints, if it has any. result.json is written last."""
    began = time.monotonic()
    dataset = load_dataset(config.data, fingerprints.data, config.ignore_classes)
    job = Job(config, dataset, folder, listener)
    for note in job.notes:
        listener(Progress("reading", note=note))
    with closing(Board(folder)) as board:
        training = job.train_and_score([board, EarlyFilters(folder)])
        result = Result(
            config=config.plain(),
            resolved=training.problem.settings.plain(),
            seeds={"model": config.seed, "split": config.data.split_seed},
            fingerprints=fingerprints,
            versions=VERSIONS,
            hardware=describe(training.model.device),
            rows=job.row_counts(training),
            notes=job.notes,
            stages=training.records,
            ranking=_ranking(training, dataset.train.features) if config.supervised else {},
            seconds=time.monotonic() - began,
            **job.scores.pooled(config.data.split_seed),
        )
        _save_model(training, config, dataset.train.features, folder)
        write_text(folder / VIEWS, job.views.model_dump_json())
        draw_model(folder, training.model, dataset.test or dataset.train)
        if config.supervised or dataset.train.factors or training.model.card.architecture.encoder[-1] <= 3:
            draw_result(folder, result, job.views)
            board.add_embedding(job.views.models[0].held_out)
        for picture in sorted(folder.glob("[!.]*.png")):
            board.add_picture(picture)
        board.add_result(result)
    result.write(folder)
    shutil.rmtree(job.checkpoint.path, ignore_errors=True)


class Job:
    """The trainings of one run: one for each split that is scored, and after cross-validation one on all the rows."""

    def __init__(self, config: RunConfig, dataset: Dataset, folder: Path, listener: Listener) -> None:
        if dataset.test and config.folds:
            raise InputError("folds has no effect on data that has test rows of its own: leave it null.")
        self.config, self.dataset, self.notes = config, dataset, list(dataset.notes)
        self.splits = (
            []
            if dataset.test
            else trials(dataset.train, config.folds, config.data.split_seed, by_class=config.supervised)
        )
        self.cross_validates = len(self.splits) > 1
        if self.cross_validates:
            self.notes.append(
                f"Scored by {len(self.splits)}-fold cross-validation; the saved model then trains on all rows."
            )
        elif self.splits:
            self.notes.append(
                f"{len(self.splits[0][1]):,} rows are held out for scoring; the saved model has not seen them."
            )
        if dataset.test and config.supervised:
            class_numbers(dataset.test.labels, classes_of(dataset.train.labels))  # to refuse unknown classes now
        self.pace = Pace(listener, max(1, len(self.splits)) * (1 + config.compare_autoencoder) + self.cross_validates)
        self.checkpoint = Checkpoint(folder / "checkpoints", config.checkpoint_seconds)
        self.scores, self.views = Scores(), Views(models=[])

    def train_and_score(self, watchers: Sequence[Watcher]) -> Training:
        """Return the training whose model is kept, which is the one that `watchers` see."""
        config = self.config
        for fold, (known, held_out) in enumerate(self._parts(), 1):
            training = self._train(config.settings, known, () if self.cross_validates else watchers)
            trial, device = Trial(training, held_out), training.model.device
            if config.refine:
                trial.score_refined(config.refine)
            title = TITLES[config.target] + (f", fold {fold} of {len(self.splits)}" if self.cross_validates else "")
            self.views.models.append(view(title, training.model.encode, known, held_out, device))
            if fold == 1:
                self.views.baselines.append(view("PCA", trial.pca.encode, known, held_out, device))
            if config.compare_autoencoder:
                autoencoder = self._train(_as_autoencoder(config.settings, training), known, ()).model
                trial.metrics["autoencoder/test/knn_error"] = trial.knn_error(autoencoder)
                if fold == 1:
                    self.views.baselines.append(view(TITLES["input"], autoencoder.encode, known, held_out, device))
            self.scores.add(trial)
        return self._train(config.settings, self.dataset.train, watchers) if self.cross_validates else training

    def row_counts(self, training: Training) -> dict[str, int]:
        problem, test = training.problem, self.dataset.test
        counts = {"train": len(problem.train), "validation": len(problem.validation or ())}
        counts["test"] = len(test) if test else sum(len(held) for _, held in self.splits)
        return counts | ({"folds": len(self.splits)} if self.cross_validates else {})

    def _parts(self) -> Iterator[tuple[Table, Table]]:
        rows = self.dataset.train
        if self.dataset.test:
            yield rows, self.dataset.test
        for kept, held in self.splits:
            yield rows.take(kept), rows.take(held)

    def _train(self, settings: Settings, rows: Table, watchers: Sequence[Watcher]) -> Training:
        checkpoint = self.checkpoint.part(str(self.pace.training))
        training = train(settings, rows, self.dataset.validation, [self.pace, *watchers], checkpoint)
        self.pace.training += 1
        return training


def _as_autoencoder(settings: Settings, like: Training) -> Settings:
    """The same encoder and protocol, without the labels."""
    shape = like.problem.settings.network.model_copy(update={"decoder": None})
    scaling = None if settings.protocol.scaling == "learned" else settings.protocol.scaling
    protocol = settings.protocol.model_copy(update={"anchors": False, "scaling": scaling})
    return settings.model_copy(update={"target": "input", "classify": False, "network": shape, "protocol": protocol})


def _ranking(training: Training, features: list[str]) -> dict[str, float]:
    shares, places = feature_shares(training.problem).topk(min(MOST_RANKED, len(features)))
    return {features[place]: share for place, share in zip(places.tolist(), shares.tolist(), strict=True)}


def _save_model(training: Training, config: RunConfig, features: list[str], folder: Path) -> None:
    card = training.model.card
    card.features = features
    card.source = config.data.plain() if config.data.name in ("file", "eeg") else None
    card.parameters = parameters_of(config.settings)
    training.model.save(folder / MODEL)
