"""From settings and rows to a trained model: the one way in, for the command line and the estimators."""

import copy
import threading
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np
import torch
from lightning import Callback

from layerwise.common.errors import InputError
from layerwise.common.results import StageRecord
from layerwise.config.settings import ResolvedSettings, Settings
from layerwise.data.table import Table
from layerwise.evaluation.scores import TrainedModel
from layerwise.nn.devices import choose_device, in_float32, threads_for
from layerwise.nn.model import Model
from layerwise.nn.split import Split
from layerwise.targets.base import Target
from layerwise.training.checkpoint import Checkpoint
from layerwise.training.orchestrator import Orchestrator
from layerwise.training.sequence import stages_of
from layerwise.training.setup import Setup, split_of
from layerwise.training.start import initialise, seed_of
from layerwise.training.trainer import Hooks, StageTrainer
from layerwise.training.transfer import row_digests, source_of, take_weights

_GLOBAL_GENERATOR = threading.Lock()  # from which the modules that a pair or a method creates draw their weights


@dataclass(frozen=True)
class Training(TrainedModel):
    settings: ResolvedSettings
    target: Target
    records: list[StageRecord]
    discarded: list[StageRecord]  # of the other restarts

    def split_of(self, table: Table) -> Split:
        model = self.model
        table = replace(table, values=model.preprocessing.apply_to(table.values))
        return split_of(table, self.target, np.array(model.info.classes), model.device)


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
    with torch.cuda.device(device) if device.type == "cuda" else nullcontext(), torch.enable_grad(), in_float32:
        with threads_for(len(rows) ** 2 * rows.values.shape[1]):  # the profile compares rows with each other
            setup = Setup.of(settings, rows, validation, device, source)
        best: Orchestrator | None = None
        discarded: list[StageRecord] = []
        for restart in range(settings.restarts):
            attempt = prepare(setup, trainer, restart, checkpoint and checkpoint.part(f"{restart}.pt"))
            attempt.run()
            best, *losers = sorted([best, attempt], key=lambda run: run.training_error) if best else [attempt]
            discarded += [record for loser in losers for record in loser.records]
    assert best is not None
    model = best.problem.model.eval()
    model.info.row_digests = row_digests(rows)
    return Training(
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


def _callbacks(settings: Settings) -> list[Callback]:
    callbacks = {name: named.build() for name, named in settings.callbacks.items() if named}
    for name, callback in callbacks.items():
        if not isinstance(callback, Callback):
            raise InputError(f"callbacks.{name} is not a lightning.pytorch.Callback.")
    return list(callbacks.values())
