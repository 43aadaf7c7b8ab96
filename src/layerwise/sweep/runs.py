"""A run and its folder. The folder is the only record of how a run stands, so any process on any machine can tell."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import yaml
from filelock import FileLock
from pydantic import BaseModel, ValidationError

from layerwise.common.checksum import is_intact
from layerwise.common.errors import InputError
from layerwise.common.files import write_text
from layerwise.common.results import FAILURE, MODEL, RESULT, VIEWS, Fingerprints, Result, Views, failure_in
from layerwise.config.run import RunConfig
from layerwise.sweep.fingerprints import OUR_CODE, Fingerprinter, changes, run_id

CONFIG = "config.yaml"
LOG = "log.txt"
LOCK = ".lock"
STATUS = ".status"
SUPERSEDED = "result.old.json"  # the result of a run that was found damaged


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
    retrained_because: str | None = None

    @classmethod
    def reopen(cls, folder: Path) -> "Run":
        """The run that `prepare_runs` put in `folder`, perhaps hours ago and on another machine."""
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
        """The result is written last, and `prepare_runs` sets aside that of a damaged run."""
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


def prepare_runs(wanted: Iterable[tuple[RunConfig, dict[str, str]]], fingerprint: Fingerprinter) -> list[Run]:
    """Find or make the folder of each config, named after its swept values. Equal configs get the same `Run`."""
    # All are fingerprinted first, so that a missing file or module leaves nothing behind.
    entries = [(_directory(config), config, fingerprint(config), swept) for config, swept in wanted]
    runs: dict[tuple[Path, str], Run] = {}
    for directory in dict.fromkeys(entry[0] for entry in entries):
        directory.mkdir(parents=True, exist_ok=True)
        with FileLock(directory / LOCK):  # or two commands could give one run two names
            known = {folder.name.rpartition("_")[2]: folder for folder in directory.iterdir() if folder.is_dir()}
            earlier = cache(partial(_finished_versions, list(known.values())))
            for place, config, fingerprints, swept in entries:
                if place == directory and (directory, identity := run_id(fingerprints)) not in runs:
                    label = _label(swept or ({"pretrain": config.pretrain.name} if config.pretrains else {})) or "run"
                    folder = known.get(identity, directory / f"{label}_{identity}")
                    runs[directory, identity] = _prepare(Run(config, fingerprints, folder), earlier)
    return [runs[directory, run_id(fingerprints)] for directory, _, fingerprints, _ in entries]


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


def _prepare(run: Run, earlier: Callable[[], dict[str, Fingerprints]]) -> Run:
    reason = None
    if run.finished:
        if (reason := _damage(run.folder)) is None:
            return run
        (run.folder / RESULT).replace(run.folder / SUPERSEDED)
    elif (run.folder / MODEL).exists() and not (run.folder / SUPERSEDED).exists() and run.failure() is None:
        reason = f"{RESULT} is missing"
    elif changed := _changes_since(earlier(), run):
        reason = f"{' and '.join(changed)} changed"
    run.folder.mkdir(exist_ok=True)
    run.forget_last_attempt()
    write_text(run.folder / CONFIG, yaml.safe_dump(run.config.plain(), sort_keys=False, allow_unicode=True))
    return replace(run, retrained_because=reason)


def _damage(folder: Path) -> str | None:
    for name, schema in (RESULT, Result), (VIEWS, Views):
        try:
            schema.model_validate_json((folder / name).read_bytes())
        except (FileNotFoundError, ValidationError):
            return f"{name} is damaged or missing"
    return None if is_intact(folder / MODEL) else f"{MODEL} is damaged or missing"


def _changes_since(earlier: dict[str, Fingerprints], run: Run) -> list[str]:
    if before := earlier.get(run.fingerprints.config):
        return changes(before, run.fingerprints)
    # Another version of layerwise may have other keys, so its runs are known by their labels.
    before = earlier.get(run.label)
    return [OUR_CODE] if before and OUR_CODE in changes(before, run.fingerprints) else []


def _finished_versions(folders: list[Path]) -> dict[str, Fingerprints]:
    """Those of the latest finished runs: by the fingerprint of their settings, and by their labels."""
    versions = {}
    for folder in sorted(folders, key=lambda folder: folder.stat().st_mtime):
        with suppress(FileNotFoundError, InputError):
            fingerprints = Result.read(folder).fingerprints
            versions[fingerprints.config] = versions[folder.name.rpartition("_")[0]] = fingerprints
    return versions
