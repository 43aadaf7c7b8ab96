"""MNIST, whole or in the thesis's ten chunks."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from pydantic import model_validator

from layerwise.data.source import Source

if TYPE_CHECKING:
    from layerwise.data.table import Dataset

FOLDER = Path(__file__).with_name("mnist_files")
MOST_VALIDATING = 50_000


class Mnist(Source):
    name: Literal["mnist"] = "mnist"
    chunk: Literal[0, 1, 2, 3, 4, 5, 6, 7, 8, 9] | None = None

    @model_validator(mode="after")
    def _one_split(self) -> Self:
        if self.chunk is not None and self.validation:
            raise ValueError("A chunk has its own validation rows: set data.chunk or data.validation, not both.")
        if self.validation > MOST_VALIDATING:
            raise ValueError(f"data.validation={self.validation} is too many: at most {MOST_VALIDATING} can validate.")
        return self

    @property
    def has_validation(self) -> bool:
        return self.chunk is not None or super().has_validation

    def files(self) -> list[Path]:
        return sorted(FOLDER.glob("*.gz"))

    def load(self) -> Dataset:
        from layerwise.data.digits import load_digits

        # A share is set aside later, as for any source.
        return load_digits(FOLDER, self.chunk, int(self.validation), self.split_seed)
