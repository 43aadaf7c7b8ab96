"""What a finished run leaves in its folder. Tables and pages are computed from these files alone."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from layerwise.common.errors import InputError
from layerwise.common.files import write_text

RESULT = "result.json"
MODEL = "model.safetensors"
VIEWS = "views.json"
FAILURE = "failure.txt"
SIGNIFICANCE = 0.05

Phase = Literal["pretrain", "finetune", "softmax", "classifier"]


class StageRecord(BaseModel):
    name: str
    phase: Phase
    stop_reason: str = ""
    gradient_evaluations: int = 0
    seconds: float = 0.0
    # Equally long lists: "epoch" (from 1), "loss" and, where it was measured, "validation".
    history: dict[str, list[float]] = {}


class Fingerprints(BaseModel):
    """Runs that differ in `data` or `code` are never averaged together."""

    config: str
    data: str
    code: str


class Result(BaseModel):
    format: Literal[1] = 1
    config: dict[str, Any]  # as asked for: null where the data was to decide
    resolved: dict[str, Any]  # the training settings as the data decided them
    seeds: dict[str, int]
    fingerprints: Fingerprints
    versions: dict[str, str]
    hardware: str
    rows: dict[str, int]
    notes: list[str] = []
    stages: list[StageRecord]
    seconds: float
    metrics: dict[str, float]
    collapsed: bool = False  # no better than predicting the mean
    verdict: str | None = None  # a supervised run's held-out evidence, in a sentence
    ranking: dict[str, float] = {}  # the features that drive the separation, strongest first
    classes: list[str] = []
    confusion: list[list[int]] = []  # held-out rows: true class × predicted class

    def write(self, folder: Path) -> None:
        write_text(folder / RESULT, self.model_dump_json(indent=1))

    @classmethod
    def read(cls, folder: Path) -> "Result":
        try:
            return cls.model_validate_json((folder / RESULT).read_bytes())
        except ValidationError as error:
            raise InputError(f"{folder / RESULT} is damaged, or was written by a later layerwise.") from error


def failure_in(folder: Path) -> str | None:
    """Why a run's last attempt failed, in one line."""
    try:
        return (folder / FAILURE).read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
    except FileNotFoundError:
        return None


class Points(BaseModel):
    """A sample of rows, placed by one model."""

    codes: list[list[float]]  # 1, 2 or 3 coordinates a row
    ids: list[str]
    labels: list[str] | None = None
    factors: dict[str, list[float]] = {}


class View(BaseModel):
    """One model's picture of the rows that it was trained on, and of rows that it never saw."""

    title: str
    train: Points
    held_out: Points


class Views(BaseModel):
    models: list[View]  # the run's own: one, or one for each fold of a cross-validation
    baselines: list[View] = []  # PCA, and an autoencoder if asked for, on the rows of the first of `models`
