"""`trainer.*`: the arguments of Lightning's Trainer that a stage can honour."""

from typing import Any, Literal

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from layerwise.common.schema import Schema
from layerwise.config.component import Component

_INSTEAD = {
    ("strategy", "num_nodes", "sync_batchnorm"): "a run trains on one device, and a sweep spreads its runs over them",
    ("accelerator", "devices"): "set device",
    ("accumulate_grad_batches",): "set a recipe's batch_size",
    ("callbacks", "enable_checkpointing"): "set callbacks.NAME._target_",
    ("logger",): "set logger",
    ("default_root_dir",): "set out",
    ("fast_dev_run", "limit_train_batches", "overfit_batches", "min_epochs", "min_steps"): "set effort",
    ("deterministic",): "a seed repeats a run already",
}


class TrainerOptions(Schema):
    """Null leaves an argument to its default. Limits apply to each stage."""

    precision: Literal[32, "32", "32-true", "bf16-mixed", "16-mixed"] | None = None
    gradient_clip_val: PositiveFloat | None = None
    gradient_clip_algorithm: Literal["norm", "value"] | None = None
    profiler: Literal["simple", "advanced", "pytorch"] | Component | None = None
    max_epochs: PositiveInt | None = None
    max_steps: PositiveInt | None = None
    max_time: str | None = None
    log_every_n_steps: PositiveInt | None = None
    check_val_every_n_epoch: PositiveInt | None = None
    num_sanity_val_steps: NonNegativeInt | None = None
    detect_anomaly: bool | None = None
    enable_progress_bar: bool | None = None
    enable_model_summary: bool | None = None

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self if value is not None}

    @property
    def is_mixed(self) -> bool:
        return str(self.precision).endswith("mixed")

    @property
    def needs_each_step(self) -> bool:
        return bool(self.given.keys() - {"precision"}) or self.is_mixed

    @model_validator(mode="before")
    @classmethod
    def _can_be_honoured(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        for name in values.keys() - cls.model_fields.keys():
            way_out = next((way for names, way in _INSTEAD.items() if name in names), None)
            raise ValueError(
                f"trainer.{name} cannot be used: {way_out or 'choose from ' + ', '.join(cls.model_fields)}."
            )
        if values.get("gradient_clip_algorithm") and not values.get("gradient_clip_val"):
            raise ValueError("trainer.gradient_clip_algorithm needs trainer.gradient_clip_val.")
        return values
