"""From settings and rows to a trained model: the one way in, for the command line and the estimators."""

import copy
import threading
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np
import torch
from lightning import Callback
from torch import Tensor

from layerwise.common.errors import InputError
from layerwise.common.results import StageRecord
from layerwise.config import groups
from layerwise.config.settings import ResolvedSettings, Settings
from layerwise.config.trainer import TrainerOptions
from layerwise.data.table import Table
from layerwise.evaluation.ranking import signed_shares
from layerwise.evaluation.scores import TrainedModel
from layerwise.nn.devices import choose_device, exact_products, threads_for
from layerwise.nn.model import Model
from layerwise.nn.novelty import Novelty
from layerwise.nn.split import HeldOut, Split
from layerwise.targets.base import Target
from layerwise.training.calibration import InnerFolds, calibrate
from layerwise.training.checkpoint import Checkpoint
from layerwise.training.orchestrator import Orchestrator
from layerwise.training.preparation import preprocessed
from layerwise.training.pseudo_labels import with_pseudo_labels
from layerwise.training.sequence import stages_of
from layerwise.training.setup import Setup
from layerwise.training.start import initialise, seed_of
from layerwise.training.trainer import Hooks, StageTrainer
from layerwise.training.transfer import row_digests, source_of, take_weights

_GLOBAL_GENERATOR = threading.Lock()  # from which the modules that a pair or a method creates draw their weights
_UNWATCHED = StageTrainer(TrainerOptions(), Hooks())


@dataclass(frozen=True)
class Training(TrainedModel):
    settings: ResolvedSettings
    target: Target
    records: list[StageRecord]
    discarded: list[StageRecord]  # of the other restarts

    def split_of(self, table: Table) -> Split:
        model = self.model
        return preprocessed(table, model.preprocessing, self.target, np.array(model.info.classes), model.device)[1]


def train(
    settings: Settings,
    rows: Table,
    validation: Table | None = None,
    hooks: Hooks = Hooks(),  # noqa: B008 (frozen)
    checkpoint: Checkpoint | None = None,
    source: Model | None = None,
) -> Training:
    """Of several restarts, the one with the lowest training error is kept, as the thesis advises.

    With a `source`, training starts from its weights.
    """
    device, source = choose_device(settings.device), copy.deepcopy(source) or source_of(settings)
    trainer = StageTrainer(settings.trainer, replace(hooks, callbacks=[*_callbacks(settings), *hooks.callbacks]))
    on_device = torch.cuda.device(device) if device.type == "cuda" else nullcontext()
    with on_device, torch.enable_grad(), exact_products(device):
        setup = Setup.of(settings, rows, validation, device, source)
        if setup.unlabelled or setup.info.architecture.calibrated:
            prepare(setup, trainer)  # which refuses what cannot work, before any of the work below
        if setup.unlabelled and setup.settings.protocol.pseudo_labels:
            labelled = _pseudo_labelled(setup, rows, checkpoint and checkpoint.part("labels"))
            setup = Setup.of(settings, labelled, validation, device, source, pseudo_labelled=True)
        setup, folds = _calibrated(setup, checkpoint and checkpoint.part("inner"))
        best: Orchestrator | None = None
        discarded: list[StageRecord] = []
        for restart in range(settings.restarts):
            attempt = prepare(setup, trainer, restart, checkpoint and checkpoint.part(f"{restart}.pt")).run()
            best, *losers = sorted([best, attempt], key=lambda run: run.training_error) if best else [attempt]
            discarded += [record for loser in losers for record in loser.records]
        assert best is not None
        model, held_out = best.problem.model.eval(), setup.held_out
        with threads_for(len(rows) ** 2 * setup.train.rows.width):
            model.strangeness = Novelty.fit(
                setup.train.rows, folds.parts, held_out.logits.to(device) if held_out else None
            )
        model.info.row_digests = row_digests(rows)
        training = Training(
            model=model,
            snapshots=best.snapshots,
            train=setup.train,
            validation=setup.validation,
            moments=setup.profile.moments,
            settings=setup.settings,
            target=setup.target,
            records=best.records,
            discarded=discarded,
        )
        model.ranking = signed_shares(training)
    return training


def prepare(
    setup: Setup, trainer: StageTrainer, restart: int = 0, checkpoint: Checkpoint | None = None
) -> Orchestrator:
    """A model at its start, and the stages that will train it."""
    seeds = np.random.SeedSequence([setup.settings.seed, restart])
    with _GLOBAL_GENERATOR, torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed_of(seeds, 0, 0, 0))
        problem = setup.problem()
        initialise(problem, seeds)
        whole = setup.source is not None and take_weights(problem.model, setup.source)
        stages = stages_of(problem, setup.settings, pretrain=setup.source is None, fresh=not whole)
    return Orchestrator(problem, stages, trainer, seeds, restart, checkpoint)


def _calibrated(setup: Setup, checkpoint: Checkpoint | None) -> tuple[Setup, InnerFolds]:
    table, classes = setup.table, None if setup.train.classes is None else setup.train.classes.cpu()
    folds = InnerFolds.of(table, None if classes is None else classes.numpy())
    if classes is None or not setup.info.architecture.calibrated:
        return setup, folds
    numbers, estimates, places = iter(range(len(folds.parts))), [], torch.from_numpy(folds.held)

    def fit(known: Table, held: Table, effort: float) -> Tensor:
        model = _classifier(setup.inner(known, effort), checkpoint and checkpoint.part(f"{next(numbers)}.pt"))
        rows = model.rows(held.values)
        if model.regression:
            estimates.append(rows.map(model.estimates))
        return rows.map(model.votes)

    stack, logits = calibrate(fit, table, folds, classes, setup.weights.cpu(), setup.settings.effort)
    if setup.regression and setup.train.outcome is not None and estimates:
        outcome, weights = setup.train.outcome[places], setup.weights[places]
        setup.regression.weigh(torch.cat(estimates), outcome, weights, folds.independent)
    return replace(setup, stack=stack, held_out=HeldOut(places, logits)), folds


def _pseudo_labelled(setup: Setup, rows: Table, checkpoint: Checkpoint | None) -> Table:
    values = setup.asked.plain() | {"pretrain": groups.read("config")["pretrain"] | groups.choice("pretrain", "none")}
    values |= {"target": "none", "classify": True}
    values["protocol"] |= {"calibrate": True, "anchors": None, "shortcut": None}
    plain, _ = _calibrated(replace(setup, asked=Settings.parse(values)).inner(setup.table, 1), checkpoint)
    assert plain.held_out is not None
    return with_pseudo_labels(rows, _classifier(plain, checkpoint and checkpoint.part("all.pt")), plain.held_out)


def _classifier(setup: Setup, checkpoint: Checkpoint | None) -> Model:
    return prepare(setup, _UNWATCHED, 0, checkpoint).briefly().run().problem.model.eval()


def _callbacks(settings: Settings) -> list[Callback]:
    callbacks = {name: named.build() for name, named in settings.callbacks.items() if named}
    for name, callback in callbacks.items():
        if not isinstance(callback, Callback):
            raise InputError(f"callbacks.{name} is not a lightning.pytorch.Callback.")
    return list(callbacks.values())
