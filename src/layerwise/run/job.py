"""One run of the command line: read, train, score on held-out rows, and leave a folder."""

import shutil
import subprocess
import time
from collections import Counter
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import numpy as np

from layerwise.common.files import write_text
from layerwise.common.progress import Listener, Progress
from layerwise.common.results import FEATURES, MODEL, PREDICTIONS, VIEWS, Fingerprints, Result
from layerwise.config.compose import parameters_of
from layerwise.config.run import RunConfig
from layerwise.data.loading import load_dataset
from layerwise.nn.devices import choose_device, describe, exact_products
from layerwise.nn.model import Model
from layerwise.nn.storage import save_model
from layerwise.run.cross_validation import CrossValidation
from layerwise.run.folds import Fold
from layerwise.run.pictures import EarlyFilters, draw_model, draw_result
from layerwise.run.row_files import code_columns, write_csv
from layerwise.run.tensorboard import TensorBoard
from layerwise.training.fit import Training
from layerwise.training.trainer import Hooks

VERSIONS = {name: version(name) for name in ("layerwise", "torch", "lightning", "torchmetrics", "numpy")}
MOST_RANKED = 100


def execute(config: RunConfig, folder: Path, fingerprints: Fingerprints, listener: Listener) -> None:
    """Go on from the folder's checkpoints, if it has any. result.json is written last."""
    began, device = time.monotonic(), choose_device(config.device)
    hardware = describe(device)
    loggers = [config.logger.build(save_dir=str(folder))] if config.logger else []
    dataset = load_dataset(config.data, fingerprints.data, config.ignore_classes)
    folds = CrossValidation(config, dataset, folder, listener)
    for note in (*folds.notes, f"Training on {hardware}."):
        listener(Progress("reading", note=note))
    with closing(TensorBoard(folder, config.restarts)) as tensorboard, exact_products(device):
        monitors = [tensorboard, *[EarlyFilters(folder)] * (config.restarts == 1)]
        training = folds.train_and_score(Hooks(loggers=loggers, monitors=monitors, folder=folder))
        ranking = _ranking(training.model, dataset.train.features, folds.folds)
        result = Result(
            config=config.plain(),
            resolved=training.settings.plain(),
            seeds={"model": config.seed, "split": config.data.split_seed},
            fingerprints=fingerprints,
            versions=VERSIONS,
            commit=_commit(),
            hardware=hardware,
            rows=folds.row_counts(training),
            notes=folds.notes,
            stages=training.records,
            discarded=training.discarded,
            headline="test/accuracy" if config.classify else training.target.metric,
            ranking=dict(zip(ranking["feature"][:MOST_RANKED], ranking["importance"].tolist(), strict=False))
            if config.supervised and not training.model.info.spatial
            else {},
            **folds.scores(training),
            seconds=time.monotonic() - began,
        )
        _save_model(training, config, dataset.train.features, folder)
        write_text(folder / VIEWS, folds.views.model_dump_json())
        held_out, codes, columns = folds.held_out()
        truth = {"label": held_out.labels, "outcome": held_out.outcome}
        known = {"id": held_out.ids, "fold": columns["fold"]} | {k: v for k, v in truth.items() if v is not None}
        write_csv(folder / PREDICTIONS, known | columns | code_columns(codes))
        write_csv(folder / FEATURES, ranking)
        draw_model(folder, training.model, folds.scored)
        if config.supervised or dataset.train.factors or training.model.code_width <= 3:
            draw_result(folder, result, folds.views)
        tensorboard.finish(training.records, held_out, codes)
    result.write(folder)
    shutil.rmtree(folds.checkpoint.path, ignore_errors=True)


def _commit() -> str | None:
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return shutil.which("git") and (subprocess.run(command, capture_output=True, text=True).stdout.strip() or None)


def _ranking(model: Model, features: list[str], folds: list[Fold]) -> dict[str, np.ndarray]:
    """The columns of features.csv, strongest first. With a panel, it has each feature that any fold chose."""
    panel, signed = model.preprocessing.panel.tolist(), model.ranking.cpu().numpy()
    names, columns = model.preprocessing.names(features), {}
    if panel:
        chosen = Counter(place for fold in folds for place in fold.panel)
        places = panel + sorted(chosen.keys() - panel)
        names, signed = [features[place] for place in places], np.pad(signed, [(0, 0), (0, len(places) - len(panel))])
        columns["in_panel"] = np.arange(len(places)) < len(panel)
        columns["share_of_folds"] = np.array([chosen[place] / len(folds) for place in places])
    columns = {"feature": np.array(names, object), "importance": np.abs(signed).sum(0)} | columns
    columns |= {
        f"outcome up to {label:g}" if model.info.regresses else f"class {label}": shares
        for label, shares in zip(model.info.classes, signed, strict=False)
    }
    order = np.argsort(-np.abs(signed).sum(0), kind="stable")
    return {name: column[order] for name, column in columns.items()}


def _save_model(training: Training, config: RunConfig, features: list[str], folder: Path) -> None:
    info = training.model.info
    info.features = features
    info.source = config.data.plain() if config.data.reads_new_files else None
    info.parameters = parameters_of(config.settings.model_copy(update={"normalize": info.normalize}))
    save_model(training.model, folder / MODEL)
