"""What every value of `data=` provides. Importing a source is cheap: readers are imported by `load`."""

from __future__ import annotations

import hashlib
from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import NonNegativeInt

from layerwise.common.schema import Schema

if TYPE_CHECKING:
    from layerwise.data.table import Dataset


class Source(Schema):
    split_seed: NonNegativeInt = 0
    unlabelled: str | None = None  # the label that marks a row as having none

    @abstractmethod
    def load(self) -> Dataset: ...

    def files(self) -> list[Path]:
        """Every file that `load` reads."""
        return []

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for path in self.files():
            with path.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
        return digest.hexdigest()[:16]
