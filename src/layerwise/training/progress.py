"""How far a training has come, and how long it will take."""

import time
from functools import cache
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer

from layerwise.common.progress import Listener, Progress, duration
from layerwise.stages.base import Stage
from layerwise.training.orchestrator import Orchestrator

STEP_SECONDS = {"cpu": 1e-3, "cuda": 3e-4}  # apart from its matrix products
WORTH_SAYING_SECONDS = 60


class ProgressEstimate(Callback):
    """Follows `trainings` like trainings in a row. It assumes that no stopping rule cuts a stage short."""

    def __init__(self, listener: Listener, trainings: int, restarts: int) -> None:
        self.listener, self.trainings, self.restarts = listener, trainings, restarts
        self.training = 0  # which of them is under way
        self._first: tuple[float, float] | None = None

    def on_train_start(self, trainer: Trainer, stage: LightningModule) -> None:
        orchestrator = Orchestrator.of(trainer)
        costs = [_expected_seconds(each) for each in orchestrator.stages]
        self._total = self.trainings * self.restarts * sum(costs)
        self._before = (self.training * self.restarts + orchestrator.restart) * sum(costs)
        self._before += sum(costs[: orchestrator.finished])
        self._cost, note = costs[orchestrator.finished], None
        if self._first is None:
            self._first = time.monotonic(), self._before
            may_stop = any(each.recipe.may_stop_early for each in orchestrator.stages)
            if may_stop or self._total > WORTH_SAYING_SECONDS:
                ending = ", or less if a stopping rule ends it." if may_stop else "."
                note = f"A run should take about {duration(self._total)}{ending}"
        self._tell(stage, note)

    def on_train_batch_end(self, trainer: Trainer, stage: LightningModule, *_: Any) -> None:
        self._tell(stage)

    def _tell(self, stage: LightningModule, note: str | None = None) -> None:
        assert isinstance(stage, Stage) and self._first
        done = self._before + self._cost * stage.steps_done / stage.budget.steps
        # The estimate counts for ten seconds of evidence, beside the pace seen since.
        slowness = (time.monotonic() - self._first[0] + 10) / max(done - self._first[1] + 10, 1)
        self.listener(Progress(stage.record.name, done / self._total, (self._total - done) * slowness, note))


def printing() -> Listener:
    """A listener that prints a line for each stage."""
    shown = [""]

    def show(progress: Progress) -> None:
        if progress.stage != shown[0]:
            shown[0] = progress.stage
            print(f"{progress.stage}: about {duration(progress.seconds_left or 0)} left in all", flush=True)

    return show


def _expected_seconds(stage: Stage) -> float:
    device = stage.model.device
    return stage.operations / _operations_a_second(device) + stage.budget.steps * STEP_SECONDS[device.type]


@cache
def _operations_a_second(device: torch.device) -> float:
    size, fastest = 2048 if device.type == "cuda" else 384, float("inf")
    matrix = torch.ones(size, size, device=device)
    for _ in range(5):
        began = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        fastest = min(fastest, time.perf_counter() - began)
    return 0.8 * 2 * size**3 / fastest  # the rest of a step takes about a fifth
