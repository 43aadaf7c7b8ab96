"""A run and its folder. The folder is the only record of how a run stands, so any process on any machine can tell."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import yaml
from filelock import FileLock
from pydantic import BaseModel, ValidationError

from layerwise.common.errors import InputError
from layerwise.common.files import write_text
from layerwise.common.results import FAILURE, RESULT, Fingerprints, failure_in
from layerwise.config.run import RunConfig
from layerwise.sweep.identity import Fingerprinter, run_id

CONFIG = "config.yaml"
LOG = "log.txt"
LOCK = ".lock"
STATUS = ".status"


class Status(BaseModel):
    """The latest word from the process that trains a run."""

    stage: str = "starting"
    fraction: float = 0.0
    seconds_left: float | None = None
    notes: list[str] = []


@dataclass(frozen=True, eq=False)
class Run:
    config: RunConfig
    fingerprints: Fingerprints
    folder: Path

    @classmethod
    def reopen(cls, folder: Path) -> "Run":
        """The run that `plan` put in `folder`, perhaps hours ago and on another machine."""
        config = RunConfig.parse(yaml.safe_load((folder / CONFIG).read_bytes()))
        fingerprints = Fingerprinter()(config)
        if not folder.name.endswith(run_id(fingerprints)):
            raise InputError("The code or the data that this job sees is not what the sweep was started with.")
        return cls(config, fingerprints, folder)

    @property
    def label(self) -> str:
        return self.folder.name.rpartition("_")[0]

    @property
    def finished(self) -> bool:
        return (self.folder / RESULT).exists()

    def status(self) -> Status | None:
        try:
            return Status.model_validate_json((self.folder / STATUS).read_bytes())
        except (OSError, ValidationError):  # not begun, or caught in the middle of a write
            return None

    def failure(self) -> str | None:
        return failure_in(self.folder)

    def record_failure(self, reason: str, details: str) -> None:
        write_text(self.folder / FAILURE, f"{details}\n{' '.join(reason.split())}\n")

    def forget_last_attempt(self) -> None:
        for name in (FAILURE, STATUS):
            (self.folder / name).unlink(missing_ok=True)


def plan(requests: Iterable[tuple[RunConfig, dict[str, str]]]) -> list[Run]:
    """Find or make the folder of each config, named after its swept values. Equal configs become one run."""
    fingerprint = Fingerprinter()
    wanted: dict[Path, dict[str, tuple[RunConfig, Fingerprints, str]]] = {}
    for config, swept in requests:
        fingerprints = fingerprint(config)
        label = _label(swept or ({"pretrain": config.pretrain.name} if config.pretrains else {})) or "run"
        wanted.setdefault(_directory(config), {}).setdefault(run_id(fingerprints), (config, fingerprints, label))

    runs = []
    for directory, entries in wanted.items():
        directory.mkdir(parents=True, exist_ok=True)
        with FileLock(directory / LOCK):  # or two commands could give one run two names
            known = {folder.name.rpartition("_")[2]: folder for folder in directory.iterdir() if folder.is_dir()}
            for identity, (config, fingerprints, label) in entries.items():
                run = Run(config, fingerprints, known.get(identity, directory / f"{label}_{identity}"))
                if not run.finished:
                    _prepare(run)
                runs.append(run)
    return runs


def _directory(config: RunConfig) -> Path:
    return (config.out or Path("outputs", _safe(config.experiment or config.data.name) or "runs")).expanduser()


def _label(swept: dict[str, str]) -> str:
    """{"pretrain": "freeze", "data.chunk": "3"} is freeze_chunk-3."""
    parts = []
    for key, value in swept.items():
        name = key.rpartition(".")[2]
        if name.endswith("path"):
            parts.append(Path(value).name)
        elif value[:1].isalpha() and value.lower() not in ("true", "false", "null"):
            parts.append(value)
        else:
            parts.append(f"{name}-{value}")
    return "_".join(_safe(part)[:30] for part in parts)[:80]


def _safe(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.]+", "-", text).strip("-.")


def _prepare(run: Run) -> None:
    run.folder.mkdir(exist_ok=True)
    run.forget_last_attempt()
    write_text(run.folder / CONFIG, yaml.safe_dump(run.config.plain(), sort_keys=False, allow_unicode=True))
