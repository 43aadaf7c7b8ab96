"""Stock callbacks, loggers, schedulers and options of the Trainer."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
import torch
from lightning import Callback
from lightning.pytorch.callbacks import EarlyStopping, LearningRateMonitor, ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from training_samples import same_weights, sse, trained

from layerwise import DeepAutoencoder
from layerwise.common.errors import InputError
from layerwise.stages.autoencoder import TargetStage
from layerwise.training.checkpoint import Checkpoint

FOUR_EPOCHS = {"effort": 1, "protocol__finetune__epochs": 4}  # of three steps


class Hooks(Callback):
    def __init__(self):
        self.seen, self.rates, self.norms = Counter(), [], []
        for name in "on_train_epoch_end", "on_validation_epoch_end", "on_after_backward":
            setattr(self, name, lambda *_, name=name: self.seen.update([name]))

    def on_before_optimizer_step(self, trainer, stage, optimizer):
        self.rates.append(optimizer.param_groups[0]["lr"])

    def on_train_batch_end(self, trainer, stage, *_):
        self.norms.append(torch.nn.utils.get_total_norm([parameter.grad for parameter in stage.trained]).item())


class LoggingStage(TargetStage):
    def loss(self, batch):
        self.log("step", float(self.steps_done))
        self.log("rows", float(len(batch.inputs)), on_step=False, on_epoch=True, batch_size=1)
        return super().loss(batch)


def logging(problem, depth):
    yield LoggingStage.growing(problem, depth, frozen=True)


def test_an_epoch_is_an_epoch_and_every_hook_fires(digits):
    hooks = Hooks()
    trained(digits, digits, hooks=[hooks], **FOUR_EPOCHS)
    assert hooks.seen == {
        "on_train_epoch_end": 4,
        "on_validation_epoch_end": 4,
        "on_after_backward": 12,
    }
    assert len(hooks.rates) == len(hooks.norms) == 12


@pytest.mark.parametrize(
    "options", [{"pretrain": "rbm_grow"}, {"protocol": "thesis", "effort": 0.004}, {"classify": True}], ids=str
)
def test_watching_changes_no_weight(digits, options):
    watched, alone = (trained(digits, hooks=hooks, **options) for hooks in ([Callback()], []))
    assert same_weights(watched.model.weights(), alone.model.weights())
    assert [record.history for record in watched.records] == [record.history for record in alone.records]


def test_early_stopping_starts_afresh_in_each_stage_and_survives_a_break(digits, tmp_path):
    stopping = {"_target_": "lightning.pytorch.callbacks.EarlyStopping", "monitor": "val_loss", "min_delta": 99}
    options = {"pretrain": "freeze", "effort": 1, "callbacks": {"stop": stopping | {"patience": 2}}}

    def interrupt(stage):
        if stage.steps_done == 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(digits, digits, interrupt, Checkpoint.every(0, tmp_path), **options)
    resumed, unbroken = (
        trained(digits, digits, None, saved, **options) for saved in (Checkpoint.every(9, tmp_path), None)
    )
    assert [record.history["epoch"][-1] for record in resumed.records] == [3] * 4
    assert all("callback" in record.stop_reason for record in resumed.records)
    assert same_weights(resumed.model.weights(), unbroken.model.weights())


def test_callbacks_and_a_logger_from_python(digits, tmp_path):
    saving = ModelCheckpoint(tmp_path / "saved", monitor="val_loss")
    callbacks = [saving, LearningRateMonitor("epoch"), EarlyStopping("train_loss")]
    logger = CSVLogger(tmp_path, version=0)
    model = DeepAutoencoder(4, hidden=(8,), effort=0.05, validation=0.2, callbacks=callbacks, logger=logger)
    model.fit(digits.values)
    assert "model.network.encoders.0.weight" in torch.load(saving.best_model_path, weights_only=True)["state_dict"]
    columns = pd.read_csv(tmp_path / "lightning_logs/version_0/metrics.csv").columns
    assert {"epoch", "val_loss", "train_loss_epoch", "lr-AdamW/pg1"} <= set(columns)


@pytest.mark.parametrize(
    ("scheduler", "expected"),
    [
        ({"_target_": "torch.optim.lr_scheduler.StepLR", "step_size": 2}, [1] * 6 + [0.1] * 6),
        (
            {"_target_": "torch.optim.lr_scheduler.CosineAnnealingLR", "interval": "step"},
            (1 + np.cos(np.arange(12) * np.pi / 12)) / 2,
        ),
        (
            {"_target_": "torch.optim.lr_scheduler.ReduceLROnPlateau", "patience": 0, "threshold": 0.99},
            [1] * 6 + [0.1] * 3 + [0.01] * 3,
        ),
    ],
)
def test_any_scheduler(digits, scheduler, expected):
    hooks = Hooks()
    trained(
        digits, hooks=[hooks], protocol__finetune={"scheduler": scheduler, "optimizer": {"lr": 0.01}}, **FOUR_EPOCHS
    )
    assert hooks.rates == pytest.approx(0.01 * np.array(expected))


@pytest.mark.parametrize("precision", [32, "bf16-mixed"])
def test_gradients_are_clipped(digits, precision):
    hooks = Hooks()
    trained(digits, hooks=[hooks], trainer__precision=precision, trainer__gradient_clip_val=0.01, **FOUR_EPOCHS)
    assert hooks.norms == pytest.approx([0.01] * 12, rel=1e-3)


def test_mixed_precision_rounds_otherwise_and_learns_as_well(digits):
    full, mixed = (trained(digits, trainer__precision=precision).model for precision in (32, "bf16-mixed"))
    assert not same_weights(full.weights(), mixed.weights())
    assert sse(mixed, digits) == pytest.approx(sse(full, digits), rel=0.02)


def test_what_a_stage_logs_is_recorded(digits):
    record = trained(
        digits, effort=1, pretrain___target_="test_lightning.logging", protocol__pretrain__epochs=2
    ).records[0]
    assert [value for _, value in record.logged["step"]] == list(range(6))
    assert record.logged["rows"][0] == (1, 100)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trainer__strategy": "ddp"}, "trainer.strategy cannot be used: a run trains on one device"),
        ({"trainer__precision": "bf16-mixed", "protocol": "thesis"}, "precision=bf16-mixed cannot be used with.*SCG"),
        ({"trainer__precision": "bf16-mixed", "pretrain": "rbm"}, "an RBM"),
        ({"trainer__precision": "16-mixed"}, "needs a GPU"),
        (
            {"callbacks__a": {"_target_": "lightning.pytorch.callbacks.EarlyStopping", "monitor": "val_loss"}},
            "data.valid",
        ),
        ({"callbacks__a": {"_target_": "lightning.pytorch.callbacks.LearningRateMonitor"}}, "no logger"),
        ({"callbacks__a": {"_target_": "torch.nn.ReLU"}}, "callbacks.a is not"),
        ({"protocol__finetune__scheduler": {"_target_": "torch.optim.lr_scheduler.StepLR"}}, "step_size"),
        ({"target": "centroid", "protocol__finetune__splice": 0.5}, "splice.*stage finetune"),
        ({"pretrain": "rbm", "protocol__gaussian_rbm__code_noise": 0.1}, "code_noise"),
    ],
)
def test_what_cannot_work_is_refused_by_name(digits, options, message):
    with pytest.raises(InputError, match=message):
        trained(digits, watch=lambda stage: stage.steps_done and pytest.fail("training began"), **options)
