"""The states of a run's trainings, kept so that an interrupted run can go on."""

import io
import pickle
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from layerwise.common.files import atomically

State = dict[str, Any]


@dataclass
class _Clock:
    seconds: float  # between writes
    written: float
    waiting: dict[Path, State] = field(default_factory=dict)  # of trainings that have finished since


@dataclass(frozen=True)
class Checkpoint:
    """All its parts share one clock, so that a run of many short trainings is saved as often as one long training."""

    path: Path
    _clock: _Clock

    @classmethod
    def every(cls, seconds: float, folder: Path) -> "Checkpoint":
        return cls(folder, _Clock(seconds, time.monotonic()))

    def part(self, name: str) -> "Checkpoint":
        return replace(self, path=self.path / name)

    def read(self, device: torch.device) -> State | None:
        """One that is damaged, or from another kind of device, is of no use: that training begins again."""
        try:
            with zipfile.ZipFile(self.path) as archive:
                intact = archive.testzip() is None  # torch does not check
            state = torch.load(self.path, map_location="cpu", weights_only=True) if intact else None
        except (FileNotFoundError, zipfile.BadZipFile, pickle.UnpicklingError, RuntimeError, EOFError, ValueError):
            return None
        return state if state and state.get("device") == device.type else None

    def offer(self, state: Callable[[], State], *, finished: bool = False, urgent: bool = False) -> None:
        """Write the state if that is due. That of a finished training waits until then."""
        clock = self._clock
        due = urgent or time.monotonic() - clock.written >= clock.seconds
        if due or finished:
            clock.waiting[self.path] = state()
        if due:
            while clock.waiting:
                _write(*clock.waiting.popitem())
            clock.written = time.monotonic()


def _write(path: Path, state: State) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    content = io.BytesIO()
    torch.save(state, content)  # not to the file, where torch would hide a full disk behind its own error
    with atomically(path) as scratch:
        scratch.write_bytes(content.getbuffer())
