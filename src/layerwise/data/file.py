"""`data=file`: the user's own table, arrays or gene expression."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from layerwise.common.errors import InputError
from layerwise.data.readers.paths import check_size, companions, existing, format_of, train_and_test
from layerwise.data.readers.settings import FileSettings

if TYPE_CHECKING:
    from layerwise.data.table import Dataset, Table

_TABLES = {"text", "workbook", "parquet", "arff", "gct"}
_FORMATS_OF = {
    "sheet": {"workbook"},
    "layer": {"npz", "h5ad", "loom"},
    "header_row": {"text", "workbook"},
    "skip_rows": {"text", "workbook", "gct"},
    "transpose": _TABLES | {"npy", "npz", "idx", "mtx"},
    "decimal": _TABLES,
    "encoding": {"text", "gct", "arff"},
}


class File(FileSettings):
    name: Literal["file"] = "file"

    def files(self) -> list[Path]:
        """A file that will be refused for its format or size is refused here, before anything reads all of it."""
        tables = self._tables()
        others = [existing(path) for path in (self.samples, self.gmt) if path]
        formats = set(map(format_of, tables))
        for option, fitting in _FORMATS_OF.items():
            of_sheet = self.samples and option in ("decimal", "encoding")
            if getattr(self, option) not in (None, [], False) and formats.isdisjoint(fitting) and not of_sheet:
                raise InputError(f"data.{option} does not apply to the format of {self.path}. Leave it out.")
        for path in tables:
            check_size(path, self)
        return [file for path in tables for file in (path, *companions(path).values())] + others

    def load(self) -> Dataset:
        from layerwise.data.readers.dataset import read_dataset

        self.files()
        return read_dataset(self, *self._tables())

    def load_new(self, path: Path, features: list[str], notes: list[str] | None = None) -> Table:
        """Rows for a trained model. A feature that the file lacks is NaN. Remarks are added to `notes`."""
        from layerwise.data.readers.dataset import read_new

        return read_new(self, train_and_test(path)[-1], features, [] if notes is None else notes)

    def _tables(self) -> list[Path]:
        found = train_and_test(self.path)
        return [found[0], train_and_test(self.test_path)[-1]] if self.test_path else found
