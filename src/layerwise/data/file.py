"""`data=file`: the user's own table, arrays or gene expression. conf/data/file.yaml explains each option."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from pydantic import NonNegativeInt, PositiveInt, model_validator

from layerwise.common.errors import InputError
from layerwise.data.readers.options import Location, Names, needs_path
from layerwise.data.readers.paths import existing, table_files
from layerwise.data.source import Source

if TYPE_CHECKING:
    from layerwise.data.table import Dataset, Table


class File(Source):
    name: Literal["file"] = "file"
    path: Location
    test_path: Location | None = None
    label: str | None = None
    group: str | None = None
    id: str | None = None
    columns: Names = []  # noqa: RUF012 (pydantic copies defaults)
    drop: Names = []  # noqa: RUF012
    samples: Location | None = None
    transpose: bool | None = None
    gmt: Location | None = None
    pathway: str | None = None
    log: bool = False
    missing: Literal["drop_rows", "drop_columns"] | None = None
    image_shape: tuple[PositiveInt, PositiveInt] | None = None
    sheet: str | None = None
    layer: str | None = None
    header_row: NonNegativeInt | None = None
    decimal: Literal["point", "comma"] | None = None
    encoding: str | None = None

    _has_path = needs_path("data=file needs data.path, such as data.path=cells.csv.")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.gmt is None) != (self.pathway is None):
            raise InputError("data.gmt and data.pathway go together: a GMT file, and the name of a gene set in it.")
        if self.label is not None and self.label == self.group:
            raise InputError(
                "data.group is the same column as data.label, so no class could be both learnt and tested."
            )
        if self.test_path and self.test_path.resolve() == self.path.resolve():
            raise InputError("data.test_path is the same file as data.path. Leave it out to have rows held out.")
        return self

    def files(self) -> list[Path]:
        tables = [file for path in (self.path, self.test_path) if path for file in table_files(path)]
        return tables + [existing(path) for path in (self.samples, self.gmt) if path]

    def load(self) -> Dataset:
        from layerwise.data.readers.dataset import read_dataset

        self.files()
        return read_dataset(self)

    def load_new(self, path: Path, features: list[str]) -> Table:
        from layerwise.data.readers.dataset import read_new

        table_files(path)
        return read_new(self, path, features)
