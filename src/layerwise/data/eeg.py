"""`data=eeg`: recordings cut into windows. conf/data/eeg.yaml explains each option."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import PositiveFloat, field_validator

from layerwise.common.errors import InputError
from layerwise.data.readers.options import Locations, Names, needs_path
from layerwise.data.readers.paths import recordings, with_companions
from layerwise.data.source import Source

if TYPE_CHECKING:
    from layerwise.data.table import Dataset, Table


class Eeg(Source):
    name: Literal["eeg"] = "eeg"
    path: Locations
    test_path: Locations = []  # noqa: RUF012 (pydantic copies defaults)
    channels: Names = []  # noqa: RUF012
    window: PositiveFloat
    duration: PositiveFloat | None = None
    label: dict[str, dict[str, str]] | None = None  # part of a file's name → annotation → class
    group: Literal["trial", "file"]

    _has_path = needs_path("data=eeg needs data.path: a recording, a list of them, a folder or a pattern.")

    @field_validator("label", mode="before")
    @classmethod
    def _by_file(cls, label: Any) -> Any:
        if label is None:
            return None
        if not isinstance(label, dict) or not label:
            raise InputError("data.label maps annotations to classes, as in data.label='{T1:left,T2:right}'.")
        return label if any(isinstance(value, dict) for value in label.values()) else {"*": label}

    def files(self) -> list[Path]:
        return [file for recording in recordings(self.path + self.test_path) for file in with_companions(recording)]

    def load(self) -> Dataset:
        from layerwise.data.readers.windows import read_dataset

        return read_dataset(self)

    def load_new(self, path: Path, features: list[str]) -> Table:
        from layerwise.data.readers.windows import read_new

        return read_new(self, path, features)
