"""Long-lived workers on this machine. Each has an executor to itself, so a killed worker fails one run only."""

import gc
import os
import signal
import sys
import threading
import time
import traceback
import warnings
from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import groupby

from loky import BrokenProcessPool, ProcessPoolExecutor

from layerwise.sweep.attempt import Outcome, attempt
from layerwise.sweep.runs import LOG, Run
from layerwise.sweep.slots import PoolSettings, Slot, share_out


def train_in_pool(runs: list[Run], settings: PoolSettings) -> None:
    """Leave a result or a failure in the folder of each run."""
    # loky replaces a worker whose memory has grown, which is welcome and no news.
    warnings.filterwarnings("ignore", category=UserWarning, module="loky")
    for device, group in groupby(sorted(runs, key=_device), key=_device):
        alike = list(group)
        if unfinished := [run for run in alike if not run.finished]:
            _drain(unfinished, [_Worker(slot) for slot in share_out(len(alike), device, settings)])


def _device(run: Run) -> str:
    return run.config.device


def _drain(runs: list[Run], workers: list["_Worker"]) -> None:
    queue = deque((run, False) for run in runs)
    idle = deque(workers)
    busy: dict[Future[Outcome], tuple[_Worker, Run]] = {}
    try:
        while queue or busy:
            while queue and idle:
                worker, (run, patient) = idle.popleft(), queue.popleft()
                busy[worker.submit(run, patient)] = worker, run
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                worker, run = busy.pop(future)
                outcome = _outcome(future, run)
                if outcome is Outcome.TAKEN:
                    queue.append((run, True))  # to be waited for, once nothing else is left to do
                if outcome is Outcome.CRASHED or not queue:
                    worker.stop()
                idle.appendleft(worker)
    finally:
        for worker in workers:
            worker.stop()


def _outcome(future: Future[Outcome], run: Run) -> Outcome:
    error = future.exception()
    if error is None:
        return future.result()
    if isinstance(error, OSError):  # not even the failure could be written, as on a full disk
        raise error
    if not run.finished:
        killed = isinstance(error, BrokenProcessPool)
        reason = "Its process crashed or was killed: is memory short?" if killed else f"It was ended by {error!r}."
        run.record_failure(reason, "".join(traceback.format_exception(error)))
    return Outcome.CRASHED


class _Worker:
    """A process that starts with its first run, and again after each `stop`."""

    def __init__(self, slot: Slot) -> None:
        self._slot = slot
        self._executor: ProcessPoolExecutor | None = None

    def submit(self, run: Run, patient: bool) -> Future[Outcome]:
        if self._executor is not None:
            try:
                return self._executor.submit(_attempt_quietly, run, patient)
            except BrokenProcessPool:  # killed between two runs
                self.stop()
        self._executor = ProcessPoolExecutor(
            1, initializer=_serve, initargs=[os.getpid()], env=self._slot.environment()
        )
        return self._executor.submit(_attempt_quietly, run, patient)

    def stop(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
            self._executor = None


def _serve(parent: int) -> None:
    def exit_when_orphaned() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    threading.Thread(target=exit_when_orphaned, daemon=True).start()


def _attempt_quietly(run: Run, patient: bool) -> Outcome:
    """Whatever a run prints, from Python or from C, goes to its log and leaves the terminal calm."""
    with (run.folder / LOG).open("ab") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    try:
        return attempt(run, wait=patient)
    finally:
        sys.stdout.flush()
        gc.collect()  # a run's figures and trainers lie in cycles, which Python would let pile up
        if not gc.get_freeze_count():
            gc.freeze()  # what has been imported by now need not be searched after every run
