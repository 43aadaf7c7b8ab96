"""Progress in the terminal, read from the runs' folders: so it is the same whichever process or machine trains."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from layerwise.common.progress import duration
from layerwise.sweep.runs import Run, Status

MOST_ROWS = 8
FIRST_LINE_SECONDS = 10.0
LONGEST_SILENCE_SECONDS = 600.0


class SweepProgress:
    """How the runs of one command stand."""

    def __init__(self, runs: list[Run], shown_notes: set[str]) -> None:
        self.total = len(runs)
        self.finished = self.failed = 0
        self.active: dict[Run, Status] = {}
        self.fraction = 0.0
        self._open = [run for run in runs if not run.finished]
        self._notes = shown_notes
        self._statuses: dict[Run, Status] = {}
        self._first: tuple[float, float] | None = None

    def refresh(self) -> list[str]:
        """Look into the folders, and return the notes that are new."""
        finished = {run for run in self._open if run.finished}
        self._statuses |= {run: status for run in self._open if (status := run.status())}
        notes = dict.fromkeys(note for run in self._open if run in self._statuses for note in self._statuses[run].notes)
        self._open = [run for run in self._open if run not in finished]
        failed = {run for run in self._open if run.failure() is not None}
        self.active = {run: self._statuses[run] for run in self._open if run in self._statuses and run not in failed}
        self.finished, self.failed = self.total - len(self._open), len(failed)
        under_way = sum(status.fraction for status in self.active.values())
        self.fraction = (self.finished + self.failed + under_way) / self.total
        if self._first is None and under_way:  # from here on the pace is that of training, not of starting up
            self._first = time.monotonic(), self.fraction
        fresh = [note for note in notes if note not in self._notes]
        self._notes.update(fresh)
        return fresh

    def seconds_left(self) -> float | None:
        if self.finished + self.failed + len(self.active) == self.total:
            return max((status.seconds_left or 0 for status in self.active.values()), default=0) or None
        if self._first is None or self.fraction <= self._first[1]:
            return None
        return (time.monotonic() - self._first[0]) * (1 - self.fraction) / (self.fraction - self._first[1])

    def summary(self) -> str:
        failed = f", {self.failed} failed" if self.failed else ""
        return f"{self.finished} of {self.total} finished{failed}"


@contextmanager
def showing_progress(runs: list[Run], shown_notes: set[str]) -> Iterator[None]:
    """Each note is shown once, and added to `shown_notes`."""
    over = threading.Event()
    watcher = threading.Thread(target=_watch, args=(SweepProgress(runs, shown_notes), over), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()


def _watch(progress: SweepProgress, over: threading.Event) -> None:
    console = Console(force_terminal=sys.stdout.isatty(), markup=False, highlight=False, emoji=False, soft_wrap=True)
    live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False)
    start, next_line, ending = time.monotonic(), FIRST_LINE_SECONDS, False
    with live if console.is_interactive else nullcontext():
        while not ending:
            ending = over.wait(0.4 + progress.total / 200)
            for note in progress.refresh():
                console.print(note)
            elapsed = time.monotonic() - start
            if console.is_interactive:
                live.update(_bars(progress), refresh=True)
            elif elapsed > next_line and not ending:
                console.print(_line(progress))
                next_line = elapsed + min(elapsed, LONGEST_SILENCE_SECONDS)  # ever rarer, to keep a log short


def _bars(progress: SweepProgress) -> Table:
    rows = [(run.label, status.fraction, status.stage, status.seconds_left) for run, status in progress.active.items()]
    rows = rows[:MOST_ROWS]
    if progress.total > 1 or not rows:
        rows.append(("all runs", progress.fraction, progress.summary(), progress.seconds_left()))
    table = Table.grid(padding=(0, 2))
    for label, fraction, stage, seconds_left in rows:
        table.add_row(Text(label), ProgressBar(1, fraction, width=20), Text(stage), Text(_time_left(seconds_left)))
    return table


def _line(progress: SweepProgress) -> str:
    stages = [f"{run.label}: {status.stage}" for run, status in progress.active.items()][:2]
    parts = [f"{min(progress.fraction, 0.99):.0%}", progress.summary(), _time_left(progress.seconds_left()), *stages]
    return " | ".join(filter(None, parts))


def _time_left(seconds: float | None) -> str:
    return "" if seconds is None else f"about {duration(seconds)} left"
