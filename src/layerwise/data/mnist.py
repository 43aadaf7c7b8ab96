"""MNIST, whole or in the thesis's ten chunks."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from layerwise.data.source import Source

if TYPE_CHECKING:
    from layerwise.data.table import Dataset

FOLDER = Path(__file__).with_name("mnist_files")


class Mnist(Source):
    name: Literal["mnist"] = "mnist"
    chunk: Literal[0, 1, 2, 3, 4, 5, 6, 7, 8, 9] | None = None
    validation: Annotated[int, Field(ge=0, le=50_000)] = 0

    @model_validator(mode="after")
    def _one_split(self) -> Self:
        if self.chunk is not None and self.validation:
            raise ValueError("A chunk has its own validation rows: set data.chunk or data.validation, not both.")
        return self

    def files(self) -> list[Path]:
        return sorted(FOLDER.glob("*.gz"))

    def load(self) -> Dataset:
        from layerwise.data.digits import load_digits

        return load_digits(FOLDER, self.chunk, self.validation, self.split_seed)
