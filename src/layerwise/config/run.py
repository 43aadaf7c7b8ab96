"""A run of the command line: training settings, and where the rows come from and the results go."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, model_validator

from layerwise.common.schema import Schema
from layerwise.config.settings import Settings
from layerwise.data.eeg import Eeg
from layerwise.data.file import File
from layerwise.data.mnist import Mnist
from layerwise.data.robot_arm import RobotArm


class Published(Schema):
    source: str
    metric: str
    value: float
    where: dict[str, Any] = Field(default_factory=dict)


class RunConfig(Settings):
    data: Mnist | RobotArm | File | Eeg = Field(discriminator="name")
    folds: Annotated[int, Field(ge=1, le=20)] | None
    ignore_classes: tuple[str, ...]
    refine: NonNegativeInt
    compare_autoencoder: bool
    experiment: str | None
    out: Path | None
    checkpoint_seconds: NonNegativeFloat
    published: tuple[Published, ...]

    @property
    def settings(self) -> Settings:
        return Settings(**{key: getattr(self, key) for key in Settings.model_fields})

    @model_validator(mode="after")
    def _can_be_reported(self) -> Self:
        if self.refine and self.target != "input":
            raise ValueError(f"refine improves an autoencoder's codes: it needs target=input, not {self.target}.")
        if self.compare_autoencoder and not self.supervised:
            raise ValueError("compare_autoencoder=true needs a supervised run: this one is an autoencoder already.")
        return self
