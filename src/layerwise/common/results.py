"""What a finished run leaves in its folder. Tables and pages are computed from these files alone."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from layerwise.common.errors import InputError
from layerwise.common.files import write_text

RESULT = "result.json"
MODEL = "model.safetensors"
VIEWS = "views.json"
PREDICTIONS = "predictions.csv"  # each held-out row's id, fold, label, prediction, probability, novelty and code
FEATURES = "features.csv"
FAILURE = "failure.txt"
SIGNIFICANCE = 0.05

Phase = Literal["pretrain", "finetune", "softmax", "classifier"]


class StageRecord(BaseModel):
    name: str
    phase: Phase
    stop_reason: str = ""
    gradient_evaluations: int = 0
    seconds: float = 0.0
    kernel: str = "float32"  # of its steps' large matrix products
    # Equally long lists: "epoch" and "loss"; with validation rows, the errors "training" and "validation", in one unit.
    history: dict[str, list[float]] = {}
    logged: dict[str, list[tuple[float, float]]] = {}  # what the stage gave to `self.log`: pairs of epoch and value


class Fingerprints(BaseModel):
    """Runs that differ in `data` or `code` are never averaged together."""

    config: str
    data: str
    code: str


class Result(BaseModel):
    format: Literal[1, 2] = 2
    config: dict[str, Any]  # as asked for: null where the data was to decide
    resolved: dict[str, Any]  # the training settings as the data decided them
    seeds: dict[str, int]
    fingerprints: Fingerprints
    versions: dict[str, str]
    commit: str | None = None  # of the git repository that the run was started in
    hardware: str
    rows: dict[str, int]
    notes: list[str] = []
    stages: list[StageRecord]
    discarded: list[StageRecord] = []  # the stages of restarts that were not kept
    seconds: float
    metrics: dict[str, float]
    headline: str | None = None  # the key of the metric by which runs like this are compared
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


def model_file(path: Path) -> Path:
    """Of a model file, a run's folder, or a folder with one finished run in it."""
    for file in path, path / MODEL:
        if file.is_file():
            return file
    runs = sorted(result.parent for result in path.glob(f"*/{RESULT}"))
    if len(runs) > 1:
        raise InputError(f"{path} holds {len(runs)} finished runs: name one, such as {runs[0]}.")
    if not runs or not (runs[0] / MODEL).is_file():
        raise InputError(f"There is no model at {path}: give a model file, or the folder of one finished run.")
    return runs[0] / MODEL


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
    predicted: list[str] | None = None
    unknown: list[bool] | None = None  # whether a row is unlike any that the model knows
    factors: dict[str, list[float]] = {}
    total: int | None = None  # the rows of which these are a sample


class View(BaseModel):
    """One model's picture of the rows that it was trained on, and of rows that it never saw."""

    title: str
    train: Points
    held_out: Points


class Views(BaseModel):
    models: list[View]  # the run's own: one, or one for each fold of a cross-validation
    baselines: list[View] = []  # PCA, and an autoencoder if asked for, on the rows of the first of `models`
