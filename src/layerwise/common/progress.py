"""What a run tells whoever is watching it."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    stage: str
    fraction: float = 0.0  # of the whole run
    seconds_left: float | None = None
    note: str | None = None  # a line to show once


Listener = Callable[[Progress], None]


def duration(seconds: float) -> str:
    """To one or two figures, so that like runs say the same."""
    unit, size = ("s", 1) if seconds < 100 else ("min", 60) if seconds < 6000 else ("h", 3600)
    count = seconds / size
    return f"{max(1, round(count if count < 15 else round(count, -1)))} {unit}"
