"""`data._target_`: a torch Dataset or a LightningDataModule of the user's own."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ConfigDict, Field, model_validator

from layerwise.common.errors import InputError
from layerwise.data.source import Source

if TYPE_CHECKING:
    from layerwise.data.table import Dataset


class Custom(Source):
    model_config = ConfigDict(extra="allow")
    name: str = "custom"
    target: str = Field(alias="_target_")

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, options: dict[str, Any]) -> dict[str, Any]:
        """A null argument is left to its default."""
        if not options.get("_target_"):
            raise InputError("data=custom needs data._target_: the import path of a Dataset or a LightningDataModule.")
        return {key: value for key, value in options.items() if value is not None}

    @property
    def arguments(self) -> dict[str, Any]:
        return (self.model_extra or {}) | ({} if self.name == "custom" else {"name": self.name})

    def files(self) -> list[Path]:
        """Those that the arguments name; what else the user's code reads cannot be known."""
        # Unlike Path.is_file, this accepts text that is too long for a path.
        return [Path(text) for text in self.arguments.values() if isinstance(text, str) and os.path.isfile(text)]  # noqa: PTH113

    def load(self) -> Dataset:
        from layerwise.data.tensors import read_dataset

        dataset = read_dataset(self.target, self.arguments, self.split_seed)
        if dataset.validation and self.validation:
            raise InputError(f"{self.target} has validation rows of its own: leave data.validation at 0.")
        return dataset
