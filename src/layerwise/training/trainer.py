"""A Lightning Trainer for one stage, with the user's callbacks, loggers and options."""

import copy
import logging
import signal
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint, ModelSummary, ProgressBar
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import MisconfigurationException, SIGTERMException

from layerwise.common.errors import InputError
from layerwise.config.component import Component
from layerwise.config.trainer import TrainerOptions
from layerwise.nn.kernels import exact_kernel, fastest_kernel
from layerwise.stages.base import Stage
from layerwise.stages.optimizers import compares_losses

OUR_LOGS = ("train_loss", "train_loss_step", "train_loss_epoch", "val_loss", "stage")


@dataclass(frozen=True)
class Hooks:
    """What watches or steers a training from outside."""

    callbacks: Sequence[Callback] = ()  # the user's
    loggers: Sequence[Logger] = ()
    monitors: Sequence[Callback] = ()  # ours, which need not see every step
    folder: Path | None = None  # for whatever Lightning writes


@dataclass(frozen=True)
class StageTrainer:
    options: TrainerOptions
    hooks: Hooks

    def check(self, stage: Stage) -> None:
        """Refuse what cannot work, and decide whether Lightning must see each step."""
        options, hooks, name = self.options, self.hooks, stage.record.name
        optimizer, pair = stage.recipe.optimizer, stage.model.info.architecture.pair
        if (options.is_mixed or options.gradient_clip_val) and compares_losses(optimizer):
            option = f"precision={options.precision}" if options.is_mixed else "gradient_clip_val"
            raise InputError(f"trainer.{option} cannot be used with {optimizer.path}, which needs exact gradients.")
        if options.is_mixed and not stage.backpropagates:
            raise InputError(f"trainer.precision={options.precision} cannot be used with stage {name}, an RBM.")
        if options.precision == "16-mixed" and options.gradient_clip_val:
            raise InputError("trainer.gradient_clip_val cannot be used with precision=16-mixed: use bf16-mixed.")
        if options.precision == "16-mixed" and stage.model.device.type != "cuda":
            raise InputError("trainer.precision=16-mixed needs a GPU: on a CPU use bf16-mixed.")
        monitored = {getattr(callback, "monitor", None) for callback in hooks.callbacks}
        needs_validation = "val_loss" in monitored or options.check_val_every_n_epoch or options.num_sanity_val_steps
        if needs_validation and not stage.has_validation:
            raise InputError("val_loss needs validation rows: set data.validation (in Python, validation).")
        foreign = not type(stage).__module__.startswith("layerwise.") or (pair and not pair.is_ours)
        stage.stepwise = bool(
            foreign or hooks.callbacks or hooks.loggers or options.needs_each_step or stage.recipe.scheduler
        )
        exact = options.precision or compares_losses(optimizer)  # a precision that is asked for is Lightning's to set
        stage.kernel = (exact_kernel if exact else fastest_kernel)(stage.model.device)
        if options.gradient_clip_val:
            stage.clipping = options.gradient_clip_val, options.gradient_clip_algorithm or "norm"

    def callbacks_for(self, stage: Stage) -> list[Callback]:
        """Those that remember a best score start afresh, as each stage has another loss."""
        remembering = EarlyStopping | ModelCheckpoint
        callbacks = [copy.deepcopy(each) if isinstance(each, remembering) else each for each in self.hooks.callbacks]
        for each in callbacks:
            if isinstance(each, ModelCheckpoint):
                each.best_model_path, each.best_model_score = "", None
                each.dirpath = each.dirpath or ((folder := self._folder(stage)) and str(folder / "checkpoints"))
        return callbacks

    def fit(self, stage: Stage, users: list[Callback], ours: list[Callback]) -> None:
        with _quiet_lightning(), _honest_exits():
            trainer = Trainer(
                **self._arguments(stage, users), callbacks=[*users, _LoggedValues(), *self.hooks.monitors, *ours]
            )
            if stage.stepwise:  # a resumed stage goes on counting
                fit_loop, done = trainer.fit_loop, stage.steps_done
                epochs: Any = fit_loop.epoch_progress.current
                epochs.processed = epochs.completed = done // stage.budget.steps_per_epoch
                fit_loop.epoch_loop.manual_optimization.optim_step_progress.total.completed = done
            trainer.fit(stage)
        for given, used in zip(self.hooks.callbacks, users, strict=True):
            if isinstance(given, ModelCheckpoint) and isinstance(used, ModelCheckpoint):
                given.best_model_path, given.best_model_score = used.best_model_path, used.best_model_score

    def _folder(self, stage: Stage) -> Path | None:
        return self.hooks.folder and self.hooks.folder / "lightning" / stage.record.name

    def _arguments(self, stage: Stage, users: list[Callback]) -> dict[str, Any]:
        def has(kind: type) -> bool:
            return any(isinstance(callback, kind) for callback in users)

        device, given = stage.model.device, self.options.given
        given = {name: value for name, value in given.items() if not name.startswith("gradient_clip")}
        if isinstance(profiler := given.get("profiler"), Component):
            given["profiler"] = profiler.build()
        return {
            "accelerator": device.type,
            "devices": [device.index] if device.type == "cuda" else 1,
            "plugins": [LightningEnvironment()],  # one process, even inside a Slurm job
            "default_root_dir": self._folder(stage),
            "logger": list(self.hooks.loggers) or False,
            "max_epochs": stage.budget.epochs if stage.stepwise else 1,
            "limit_val_batches": int(stage.stepwise and stage.has_validation),
            "num_sanity_val_steps": 0,
            "log_every_n_steps": min(50, stage.budget.steps_per_epoch),
            "enable_checkpointing": has(ModelCheckpoint),
            "enable_progress_bar": has(ProgressBar),
            "enable_model_summary": has(ModelSummary),
        } | given


class _LoggedValues(Callback):
    """Copies what the user has given to `self.log` into the stage's record, once for each point of its history."""

    def on_train_batch_end(self, trainer: Trainer, stage: LightningModule, *_: Any) -> None:
        assert isinstance(stage, Stage)
        epoch = stage.steps_done / stage.budget.steps_per_epoch
        if stage.stepwise and stage.record.history["epoch"][-1:] == [epoch]:
            for name, value in trainer.callback_metrics.items():
                if name not in OUR_LOGS and value.isfinite():
                    values = stage.record.logged.setdefault(name, [])
                    values[len(values) - bool(values and values[-1][0] == epoch) :] = [(epoch, value.item())]

    def on_train_epoch_end(self, trainer: Trainer, stage: LightningModule) -> None:
        self.on_train_batch_end(trainer, stage)


class _ThisThread(logging.Filter):
    """Drops Lightning's advertisements and lists of devices, and not what a user's profiler or callback says."""

    def __init__(self) -> None:
        super().__init__()
        self._thread = threading.get_ident()

    def filter(self, record: logging.LogRecord) -> bool:
        return record.thread != self._thread


@contextmanager
def _quiet_lightning() -> Iterator[None]:
    loggers = [logging.getLogger(f"lightning.pytorch.{name}") for name in ("utilities.rank_zero", "accelerators.cuda")]
    silence = _ThisThread()
    for logger in loggers:
        logger.addFilter(silence)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="lightning")
            yield
    finally:
        for logger in loggers:
            logger.removeFilter(silence)


@contextmanager
def _honest_exits() -> Iterator[None]:
    """Lightning answers SIGTERM with status 0, and Ctrl-C by ending the interpreter, a notebook's too."""
    try:
        yield
    except MisconfigurationException as error:
        raise InputError(" ".join(str(error).split())) from error
    except SIGTERMException:
        raise SystemExit(128 + signal.SIGTERM) from None
    except SystemExit as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            raise error.__context__ from None
        raise
