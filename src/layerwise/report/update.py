"""Bringing a folder's report up to date. What has not changed is not written again, nor its libraries imported."""

import hashlib
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

from filelock import FileLock

from layerwise.common.errors import InputError
from layerwise.common.results import FAILURE, PREDICTIONS, RESULT, VIEWS
from layerwise.report.pages import PAGE, link
from layerwise.report.study import ABSENT, MAIN_KEYS, FinishedRun, Study, Value, read_study

HPARAMS = "events.out.tfevents.hparams"
RECORD = ".report"  # the digest of a report's inputs, and the names of its files
CODE = sorted(path for path in Path(__file__).parent.rglob("*.*") if path.suffix != ".pyc")


def update_report(directory: Path) -> Path:
    found = {path.parent for name in (RESULT, FAILURE) for path in directory.rglob(name)}
    folders = [directory] if (directory / RESULT).is_file() else sorted(found)
    study = read_study(folders)
    if not study.runs:
        advice = next(iter(study.failure_lines), "Name the folder of a run or of a sweep.")
        raise InputError(f"There is no finished run in {directory}. {advice}")
    if len(folders) == 1:
        _update_run(study, study.runs[0], sweep=None)
        return folders[0] / PAGE
    for run in study.runs:
        _update_run(study, run, sweep=directory)
    inputs = [path for folder in folders for path in _inputs(folder)]
    _update(directory, inputs, directory.resolve().name, partial(_write_sweep, directory, study))
    return directory / PAGE


def _update_run(study: Study, run: FinishedRun, sweep: Path | None) -> None:
    home = link(run.folder, sweep) if sweep else None
    label, hparams = study.label(run, study.axes + study.replicate_axes), _hparams(study, run)

    def write() -> list[Path]:
        from layerwise.report.run_report import write_run_report
        from layerwise.report.tensorboard import write_hparams

        if sweep or not (run.folder / HPARAMS).exists():  # alone, a run cannot tell which keys were swept
            write_hparams(run.folder / HPARAMS, run, hparams)
        return [write_run_report(run, label, home), run.folder / HPARAMS]

    _update(run.folder, _inputs(run.folder), [home, label, hparams], write)


def _write_sweep(directory: Path, study: Study) -> list[Path]:
    from layerwise.report.sweep_report import write_sweep_report

    return write_sweep_report(directory, study)


def _hparams(study: Study, run: FinishedRun) -> dict[str, Value]:
    """The swept keys and the main ones. A column that holds any text, such as null, is all text."""
    swept = study.axes + study.replicate_axes
    hparams = {}
    for key in (*swept, *MAIN_KEYS):
        (value,) = run.at([key])
        if key in swept or value not in (ABSENT, "null"):
            is_text = any(isinstance(other.at([key])[0], str) for other in study.runs)
            hparams[key] = str(value) if is_text else value
    return hparams


def _inputs(folder: Path) -> list[Path]:
    return [*(folder / name for name in (RESULT, FAILURE, VIEWS, PREDICTIONS)), *sorted(folder.glob("[!.]*.png"))]


def _update(folder: Path, inputs: list[Path], options: object, write: Callable[[], list[Path]]) -> None:
    """Call `write`, unless its last call had the same inputs and options, and the files that it returned are there."""
    files = [path for path in (*CODE, *inputs) if path.exists()]
    states = [(path.parent.name, path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    digest = hashlib.sha256(json.dumps([states, options]).encode()).hexdigest()
    record = folder / RECORD
    with FileLock(folder / f"{RECORD}.lock"):
        earlier, *outputs = record.read_text(encoding="utf-8").split("\n") if record.exists() else [""]
        if digest != earlier or not all((folder / name).exists() for name in outputs):
            record.unlink(missing_ok=True)
            record.write_text("\n".join([digest, *(path.name for path in write())]), encoding="utf-8")
