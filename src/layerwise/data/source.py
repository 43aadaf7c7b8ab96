"""What every value of `data=` provides. Importing a source is cheap: readers are imported by `load`."""

from __future__ import annotations

import hashlib
from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt, field_validator

from layerwise.common.errors import InputError
from layerwise.common.schema import Schema

if TYPE_CHECKING:
    from layerwise.data.table import Dataset, Table

MOST_HASHED = 2**29  # bytes; a larger file is known by its size and the time of its last change


class Source(Schema):
    split_seed: NonNegativeInt = 0
    validation: NonNegativeInt | NonNegativeFloat = 0  # a number of rows, or a share below 1
    unlabelled: str | None = None  # the label that marks a row as having none
    labels_per_class: PositiveInt | None = None

    @field_validator("validation")
    @classmethod
    def _share_or_count(cls, size: float) -> float:
        if size % 1 and size > 1:
            raise InputError(f"data.validation={size} is neither a share below 1 nor a whole number of rows.")
        return size if size % 1 else int(size)

    @property
    def has_validation(self) -> bool:
        return bool(self.validation)

    @property
    def reads_new_files(self) -> bool:
        return type(self).load_new is not Source.load_new

    def resolved(self, tuned: bool) -> Self:
        """With a value for each option that is left to the protocol."""
        return self

    @abstractmethod
    def load(self) -> Dataset: ...

    def load_new(self, path: Path, features: list[str], notes: list[str] | None = None) -> Table:
        """The rows of another file, read likewise, with these features. Remarks are added to `notes`."""
        raise InputError("New rows are read by data=file, data=eeg or data=images.")

    def files(self) -> list[Path]:
        """Every file that `load` reads."""
        return []

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for path in self.files():
            if (status := path.stat()).st_size > MOST_HASHED:
                digest.update(f"{status.st_size} {status.st_mtime_ns}".encode())
                continue
            with path.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
        return digest.hexdigest()[:16]
