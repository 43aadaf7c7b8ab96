"""Runs a plan of stages, one Lightning Trainer each, and keeps the record."""

import logging
import signal
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import SIGTERMException
from torch import Tensor

from layerwise.common.results import Phase, StageRecord
from layerwise.nn.devices import threads_for
from layerwise.stages.base import Stage
from layerwise.stages.feed import Feed
from layerwise.stages.problem import Problem
from layerwise.training.checkpoint import Checkpoint
from layerwise.training.plan import plan
from layerwise.training.start import seeded

SNAPSHOTS: tuple[Phase, ...] = ("pretrain", "softmax")  # the weights after these are scored too

Watcher = Callable[["Orchestrator", Stage], None]


class Orchestrator(Callback):
    """`watchers` are called before every stage and after every round."""

    def __init__(
        self, problem: Problem, restart: int, watchers: Sequence[Watcher] = (), checkpoint: Checkpoint | None = None
    ) -> None:
        self.problem, self.restart, self.watchers, self.checkpoint = problem, restart, watchers, checkpoint
        self.stages = plan(problem)
        self.records: list[StageRecord] = []  # of the finished stages
        self.snapshots: dict[Phase, dict[str, Tensor]] = {}

    def run(self) -> None:
        model = self.problem.model
        device = model.device
        saved = self.checkpoint.read() if self.checkpoint else None
        if saved:
            self.records = [StageRecord(**record) for record in saved["records"]]
            self.snapshots = saved["snapshots"]
            model.set_weights(saved["weights"])
        for number, stage in list(enumerate(self.stages))[len(self.records) :]:
            stage.to(device).train()
            seeds = np.random.SeedSequence([self.problem.settings.seed, self.restart], spawn_key=[number])
            stage.begin(seeded(seeds, device))
            if saved:
                stage.resume(saved["stage"])
                saved = None
            self._tell_watchers(stage)
            if not stage.record.stop_reason:
                self._fit(stage)
            stage.to(device).end()  # Lightning leaves it on the CPU
            self.records.append(stage.record)
            phase, later = stage.record.phase, self.stages[number + 1 :]
            if phase in SNAPSHOTS and all(other.record.phase != phase for other in later):
                self.snapshots[phase] = model.weights()
        model.eval()

    @cached_property
    def training_error(self) -> float:
        """Of the finished model, by the measure of the last stage that trained the whole encoder."""
        stage = next(stage for stage in reversed(self.stages) if stage.start == 0)
        return stage.mean_error(Feed(self.problem.model, 0, self.problem.train, cache=False))

    def on_train_batch_end(self, trainer: Trainer, stage: LightningModule, *_: Any) -> None:
        assert isinstance(stage, Stage)
        self._tell_watchers(stage)
        if self.checkpoint and (self.checkpoint.due or trainer.received_sigterm):
            self.checkpoint.write(
                {
                    "records": [record.model_dump() for record in self.records],
                    "snapshots": self.snapshots,
                    "weights": self.problem.model.weights(),
                    "stage": stage.state(),
                }
            )

    def _tell_watchers(self, stage: Stage) -> None:
        for watcher in self.watchers:
            watcher(self, stage)

    def _fit(self, stage: Stage) -> None:
        device = stage.model.device
        products = stage.model.card.architecture.weights * stage.budget.batch_size
        with _quiet_lightning(), _honest_exits(), threads_for(products):
            Trainer(
                accelerator=device.type,
                devices=[device.index] if device.type == "cuda" else 1,
                max_epochs=1,
                callbacks=[self],
                plugins=[LightningEnvironment()],  # one process, even inside a Slurm job
                barebones=True,
            ).fit(stage)


@contextmanager
def _quiet_lightning() -> Iterator[None]:
    logger = logging.getLogger("lightning.pytorch.utilities.rank_zero")
    accelerators = logging.getLogger("lightning.pytorch.accelerators.cuda")
    was_disabled = logger.disabled, accelerators.disabled
    logger.disabled = accelerators.disabled = True
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="lightning")
            yield
    finally:
        logger.disabled, accelerators.disabled = was_disabled


@contextmanager
def _honest_exits() -> Iterator[None]:
    """Lightning answers SIGTERM with status 0, and Ctrl-C by ending the interpreter, a notebook's too."""
    try:
        yield
    except SIGTERMException:
        raise SystemExit(128 + signal.SIGTERM) from None
    except SystemExit as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            raise error.__context__ from None
        raise
