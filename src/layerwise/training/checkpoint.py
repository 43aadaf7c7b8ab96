"""A training's state between two rounds, kept so that an interrupted run can go on."""

import io
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from layerwise.common.files import atomically


@dataclass
class Checkpoint:
    path: Path
    seconds: float  # between writes
    _written: float = field(default_factory=time.monotonic)

    def part(self, name: str) -> "Checkpoint":
        """The checkpoint of one of several trainings."""
        return Checkpoint(self.path / name, self.seconds)

    @property
    def due(self) -> bool:
        return time.monotonic() - self._written >= self.seconds

    def read(self) -> dict[str, Any] | None:
        return torch.load(self.path, map_location="cpu", weights_only=True) if self.path.exists() else None

    def write(self, state: dict[str, Any]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        content = io.BytesIO()
        torch.save(state, content)  # not to the file, where torch would hide a full disk behind its own error
        with atomically(self.path) as scratch:
            scratch.write_bytes(content.getbuffer())
        self._written = time.monotonic()
