"""Runs a sequence of stages, one Lightning Trainer each where any is watched, and keeps the record."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from layerwise.common.results import Phase, StageRecord
from layerwise.nn.devices import threads_for
from layerwise.stages.base import Stage
from layerwise.stages.decoder import DecoderStage
from layerwise.stages.problem import Problem
from layerwise.training.checkpoint import Checkpoint, State
from layerwise.training.start import seed_of
from layerwise.training.trainer import StageTrainer

SNAPSHOTS: tuple[Phase, ...] = ("pretrain", "softmax")  # the weights after these are scored too


class Orchestrator(Callback):
    def __init__(
        self,
        problem: Problem,
        stages: list[Stage],
        trainer: StageTrainer,
        seeds: np.random.SeedSequence,
        restart: int,
        checkpoint: Checkpoint | None,
    ) -> None:
        self.problem, self.stages, self.seeds, self.restart = problem, stages, seeds, restart
        self._trainer, self._checkpoint = trainer, checkpoint
        self.finished = 0  # stages
        self.snapshots: dict[Phase, dict[str, Tensor]] = {}
        for number, stage in enumerate(stages, 1):
            stage.number = number
            trainer.check(stage)

    @classmethod
    def of(cls, trainer: Trainer) -> "Orchestrator":
        """For a callback that needs to know where a stage stands among the others."""
        return next(each for each in trainer.callbacks if isinstance(each, cls))  # type: ignore[attr-defined]

    @property
    def records(self) -> list[StageRecord]:
        return [stage.record for stage in self.stages]

    @cached_property
    def training_error(self) -> float:
        """Of the finished model, by the measure of the last stage that trained the whole encoder."""
        error = next(stage for stage in reversed(self.stages) if stage.start == 0).mean_error("training")
        self.problem.model.eval()
        return error

    def briefly(self) -> Self:
        """For a model that nobody will see: only as far as its classifiers, and without curves."""
        self.stages = [stage for stage in self.stages if not isinstance(stage, DecoderStage)]
        for stage in self.stages:
            stage.budget = replace(stage.budget, curve_points=1)
        return self

    def run(self) -> Self:
        model = self.problem.model
        saved = self._checkpoint.read(model.device) if self._checkpoint else None
        if saved:
            for stage, record in zip(self.stages, saved["records"], strict=False):
                stage.record = StageRecord(**record)
            self.finished, self.snapshots = len(saved["records"]), saved["snapshots"]
            model.set_weights(saved["weights"])
        for stage in self.stages[self.finished :]:
            self._train(stage, saved)
            self.finished, saved = self.finished + 1, None
            phase = stage.record.phase
            if phase in SNAPSHOTS and all(later.record.phase != phase for later in self.stages[self.finished :]):
                self.snapshots[phase] = {
                    name: value for name, value in model.weights().items() if name.startswith("network.")
                }
        if self._checkpoint:
            self._checkpoint.offer(self._state, finished=True)
        return self

    def on_train_epoch_start(self, trainer: Trainer, stage: LightningModule) -> None:
        assert isinstance(stage, Stage)
        if stage.stepwise:  # now the user's callbacks have had their say on the last epoch
            self._offer_checkpoint(stage, urgent=trainer.received_sigterm)
            # A user's modules draw from torch's global generator, which a resumed epoch must find as it was.
            torch.manual_seed(seed_of(self.seeds, self.finished, trainer.current_epoch))

    def on_train_batch_end(self, trainer: Trainer, stage: LightningModule, *_: Any) -> None:
        assert isinstance(stage, Stage)
        if not stage.stepwise:
            self._offer_checkpoint(stage, urgent=trainer.received_sigterm)

    def _train(self, stage: Stage, saved: State | None) -> None:
        device, self._callbacks = self.problem.model.device, self._trainer.callbacks_for(stage)
        try:
            stage.to(device).eval().layers.train()  # frozen layers keep their statistics, and drop nothing out
            stage.begin(torch.Generator(device).manual_seed(seed_of(self.seeds, self.finished)))
            if saved and "stage" in saved:
                stage.resume(saved["stage"])
                for callback, state in zip(self._callbacks, saved["callbacks"], strict=True):
                    callback.load_state_dict(state)
            if not stage.record.stop_reason:
                products, gpus = (
                    self.problem.network.products * stage.budget.batch_size,
                    [device] * (device.type == "cuda"),
                )
                with threads_for(products), torch.random.fork_rng(gpus, enabled=stage.stepwise):
                    self._fit(stage)
            stage.to(device).eval().end()  # Lightning leaves it on the CPU
        finally:
            stage.release()

    def _fit(self, stage: Stage) -> None:
        if stage.stepwise or self._trainer.hooks.monitors:
            self._trainer.fit(stage, self._callbacks, [self])
            return
        while not stage.record.stop_reason:  # nobody watches, and a Trainer would cost more than a short stage's steps
            stage.go_on()
            self._offer_checkpoint(stage)

    def _offer_checkpoint(self, stage: Stage, *, urgent: bool = False) -> None:
        def state() -> State:
            return self._state() | {
                "stage": stage.state(),
                "callbacks": [each.state_dict() for each in self._callbacks],
            }

        if self._checkpoint:
            self._checkpoint.offer(state, urgent=urgent)

    def _state(self) -> State:
        return {
            "device": self.problem.model.device.type,
            "records": [record.model_dump() for record in self.records[: self.finished]],
            "snapshots": self.snapshots,
            "weights": self.problem.model.weights(),
        }
