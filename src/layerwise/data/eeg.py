"""`data=eeg`: recordings cut into windows. conf/data/eeg.yaml explains each option."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from layerwise.data.recordings.files import find_recordings, with_companions
from layerwise.data.recordings.options import Options
from layerwise.data.source import Source

if TYPE_CHECKING:
    from layerwise.data.table import Dataset, Table


class Eeg(Source, Options):
    name: Literal["eeg"] = "eeg"

    def resolved(self, tuned: bool) -> Self:
        return self.model_copy(update={"features": self.features or ("power" if tuned else "samples")})

    def files(self) -> list[Path]:
        return [file for path in find_recordings(self.path + self.test_path) for file in with_companions(path)]

    def load(self) -> Dataset:
        from layerwise.data.recordings.windows import read_dataset

        return read_dataset(self)

    def load_new(self, path: Path, features: list[str], notes: list[str] | None = None) -> Table:
        from layerwise.data.recordings.windows import read_new

        return read_new(self, path, features)
