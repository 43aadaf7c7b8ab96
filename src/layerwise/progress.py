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
