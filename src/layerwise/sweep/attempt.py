"""One attempt at one run, in the process that trains it."""

import gc
import time
import traceback
from enum import Enum, auto

from filelock import FileLock, Timeout

from layerwise.common.errors import DivergedError, InputError
from layerwise.common.imports import uncollected
from layerwise.common.progress import Progress
from layerwise.sweep.runs import CONFIG, LOCK, STATUS, Run, Status

STATUS_SECONDS = 0.5


class Ending(Enum):
    OVER = auto()  # with a result or a failure
    CRASHED = auto()  # with a failure that may have left the process, or its CUDA context, unfit for more
    TAKEN = auto()  # another command is training the run


def attempt(run: Run, *, wait: bool) -> Ending:
    """Train `run` unless it is finished. If another process has it, `wait` says whether to wait for that one."""
    try:
        held = FileLock(run.folder / LOCK).acquire(blocking=wait)
    except Timeout:
        return Ending.TAKEN
    with held:
        if run.finished:
            return Ending.OVER
        run.forget_last_attempt()
        _remove_half_written_files(run)
        try:
            listener = _StatusWriter(run)
            with uncollected():
                from layerwise.run.job import execute
            if not gc.get_freeze_count():
                gc.freeze()  # what has been imported by now need never be searched for garbage

            execute(run.config, run.folder, run.fingerprints, listener)
        except (InputError, DivergedError) as error:
            run.record_failure(str(error), traceback.format_exc())
        except Exception as error:
            run.record_failure(f"{type(error).__name__}: {error}", traceback.format_exc())
            return Ending.CRASHED
        return Ending.OVER


def _remove_half_written_files(run: Run) -> None:
    for scratch in run.folder.rglob("." + "[0-9a-f]" * 8 + ".*"):
        if not scratch.name.endswith(CONFIG):  # which is written without the run's lock
            scratch.unlink(missing_ok=True)


class _StatusWriter:
    def __init__(self, run: Run) -> None:
        self._path = run.folder / STATUS
        self._notes: list[str] = []
        self._write(Status())

    def __call__(self, progress: Progress) -> None:
        if progress.note:
            self._notes.append(progress.note)
        if progress.note or time.monotonic() - self._written > STATUS_SECONDS:
            self._write(
                Status(
                    stage=progress.stage,
                    fraction=progress.fraction,
                    seconds_left=progress.seconds_left,
                    notes=self._notes,
                )
            )

    def _write(self, status: Status) -> None:
        self._path.write_text(status.model_dump_json(), encoding="utf-8")
        self._written = time.monotonic()
