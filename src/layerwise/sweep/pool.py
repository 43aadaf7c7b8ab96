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
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import chain, groupby

from loky import BrokenProcessPool, ProcessPoolExecutor

from layerwise.sweep.attempt import Ending, attempt
from layerwise.sweep.runs import LOG, Run
from layerwise.sweep.slots import PoolSettings, Slot, allot_slots


class Pool:
    """Its workers last from one call to the next, so a search pays for their imports once."""

    def __init__(self, settings: PoolSettings) -> None:
        self._settings = settings
        self._runs_at_once: dict[str, int] = {}
        self._workers: dict[str, list[_Worker]] = {}
        # loky replaces a worker whose memory has grown, which is welcome and no news.
        warnings.filterwarnings("ignore", category=UserWarning, module="loky")

    def __enter__(self) -> Callable[[list[Run]], None]:
        return self.train

    def __exit__(self, *_: object) -> None:
        self._stop_workers()

    def train(self, runs: list[Run]) -> None:
        """Leave a result or a failure in the folder of each run."""
        for device, group in groupby(sorted(runs, key=_device), key=_device):
            alike = list(group)
            # Finished runs count too: sums depend on the number of threads, which must be the same on resuming.
            count = self._runs_at_once.setdefault(device, len(alike))
            if unfinished := [run for run in alike if not run.finished]:
                if device not in self._workers:
                    self._stop_workers()
                    self._workers = {device: [_Worker(slot) for slot in allot_slots(count, device, self._settings)]}
                _drain(unfinished, self._workers[device])

    def _stop_workers(self) -> None:
        for worker in chain(*self._workers.values()):
            worker.stop()


def _device(run: Run) -> str:
    return run.config.device


def _drain(runs: list[Run], workers: list["_Worker"]) -> None:
    queue = deque((run, False) for run in runs)
    idle = deque(workers)
    busy: dict[Future[Ending], tuple[_Worker, Run]] = {}
    while queue or busy:
        while queue and idle:
            worker, (run, patient) = idle.popleft(), queue.popleft()
            busy[worker.submit(run, patient)] = worker, run
        for future in wait(busy, return_when=FIRST_COMPLETED).done:
            worker, run = busy.pop(future)
            ending = _ending(future, run)
            if ending is Ending.TAKEN:
                queue.append((run, True))  # to be waited for, once nothing else is left to do
            if ending is Ending.CRASHED:
                worker.stop()
            idle.appendleft(worker)


def _ending(future: Future[Ending], run: Run) -> Ending:
    error = future.exception()
    if error is None:
        return future.result()
    if isinstance(error, OSError):  # not even the failure could be written, as on a full disk
        raise error
    if not run.finished:
        killed = isinstance(error, BrokenProcessPool)
        reason = "Its process crashed or was killed: is memory short?" if killed else f"It was ended by {error!r}."
        run.record_failure(reason, "".join(traceback.format_exception(error)))
    return Ending.CRASHED


class _Worker:
    """A process that starts with its first run, and again after each `stop`."""

    def __init__(self, slot: Slot) -> None:
        self._slot = slot
        self._executor: ProcessPoolExecutor | None = None

    def submit(self, run: Run, patient: bool) -> Future[Ending]:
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


def _attempt_quietly(run: Run, patient: bool) -> Ending:
    """Whatever a run prints, from Python or from C, goes to its log and leaves the terminal calm."""
    with (run.folder / LOG).open("ab") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    try:
        return attempt(run, wait=patient)
    finally:
        sys.stdout.flush()
        gc.collect()  # a run's figures and trainers lie in cycles, which Python would let pile up
