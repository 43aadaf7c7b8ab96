"""From settings and rows to a trained model: the one way in, for the command line and the estimators."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from layerwise.common.results import Phase, StageRecord
from layerwise.config.settings import Settings
from layerwise.data.table import Table
from layerwise.nn.devices import choose_device, threads_for
from layerwise.nn.model import Model
from layerwise.stages.problem import Problem
from layerwise.training.checkpoint import Checkpoint
from layerwise.training.orchestrator import Orchestrator, Watcher
from layerwise.training.pose import pose
from layerwise.training.start import initialise


@dataclass(frozen=True)
class Training:
    problem: Problem
    records: list[StageRecord]  # those of discarded restarts first
    snapshots: dict[Phase, dict[str, Tensor]]

    @property
    def model(self) -> Model:
        return self.problem.model

    def model_after(self, phase: Phase) -> Model:
        earlier = copy.deepcopy(self.model)
        earlier.set_weights(self.snapshots[phase])
        return earlier


def train(
    settings: Settings,
    rows: Table,
    validation: Table | None = None,
    watchers: Sequence[Watcher] = (),
    checkpoint: Checkpoint | None = None,
) -> Training:
    """Of several restarts, the one with the lowest training error is kept, as the thesis advises."""
    device = choose_device(settings.device)
    with torch.cuda.device(device) if device.type == "cuda" else nullcontext(), torch.enable_grad(), _in_float32():
        with threads_for(len(rows) ** 2 * rows.values.shape[1]):  # the survey compares rows with each other
            untrained = pose(settings, rows, validation, device)
        best: Orchestrator | None = None
        discarded: list[StageRecord] = []
        for restart in range(settings.restarts):
            problem = replace(untrained, model=copy.deepcopy(untrained.model))
            initialise(problem, np.random.SeedSequence([settings.seed, restart]))
            attempt = Orchestrator(problem, restart, watchers, checkpoint and checkpoint.part(f"{restart}.pt"))
            attempt.run()
            best, *losers = sorted([best, attempt], key=lambda run: run.training_error) if best else [attempt]
            for loser in losers:
                prefix = f"discarded_{loser.restart + 1}_"
                discarded += [record.model_copy(update={"name": prefix + record.name}) for record in loser.records]
    assert best is not None
    return Training(best.problem, discarded + best.records, best.snapshots)


@contextmanager
def _in_float32() -> Iterator[None]:
    users = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        yield
    finally:
        torch.set_default_dtype(users)
