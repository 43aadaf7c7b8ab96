"""Sample sheets: a second table that describes the samples, and tells which way the first one lies."""

from pathlib import Path

import numpy as np

from layerwise.common.errors import InputError
from layerwise.data.file import File
from layerwise.data.readers.formats import open_grid
from layerwise.data.readers.grid import Grid, require_memory
from layerwise.data.readers.names import Lookup, counted, listing, repeated
from layerwise.data.readers.tabular import Tabular, transpose


class SampleSheet:
    def __init__(self, path: Path, source: File) -> None:
        grid = open_grid(path, File(path=path, encoding=source.encoding))
        text = grid.read([], list(range(len(grid.names)))).text
        self.path = path
        self.columns = {name: text[column] for column, name in enumerate(grid.names)}
        stated = Lookup(grid.names).get(source.id)
        self._keys = list(self.columns) if stated is None else [grid.names[stated]]

    def key(self, ids: list[str]) -> tuple[str, int]:
        """The column that holds the most of these ids, and how many."""
        wanted = set(ids)
        found = {name: len(wanted.intersection(self.columns[name].tolist())) for name in self._keys}
        return max(found.items(), key=lambda item: item[1])

    def describe(self, ids: np.ndarray | None, length: int, notes: list[str]) -> dict[str, np.ndarray]:
        """The sheet's columns in the order of the samples, empty for a sample that it lacks."""
        listed = len(next(iter(self.columns.values())))
        if ids is None:
            if listed != length:
                raise InputError(
                    f"{self.path} has {listed:,} rows for {length:,} samples, which have no ids to match them by. "
                    "Name their column with data.id, or set data.transpose=true if the samples are in columns."
                )
            notes.append(f"The samples have no ids, so the rows of {self.path.name} are matched to them in order.")
            return self.columns
        key, found = self.key(ids.tolist())
        if not found:
            raise InputError(
                f"No column of {self.path} holds the samples' ids ({listing(ids, 3)}). "
                "Check data.id, and data.transpose if the samples are in columns."
            )
        entries = self.columns[key].tolist()
        if twice := sorted(set(repeated(entries)).intersection(ids.tolist())):
            raise InputError(f"{self.path}, column {key!r} lists {listing(twice)} more than once. Keep one row each.")
        if listed > found:
            notes.append(f"{counted(listed - found, 'row')} of {self.path.name} had no sample in the data.")
        position = {entry: row for row, entry in enumerate(entries)}
        rows = [position.get(sample, listed) for sample in ids.tolist()]
        return {name: np.append(cells, "")[rows] for name, cells in self.columns.items()}


def orient(grid: Grid, source: File, sheet: SampleSheet | None) -> Grid:
    """Put the samples in rows."""
    if not isinstance(grid, Tabular) or source.transpose is False:
        return grid
    in_header = sheet.key(grid.names)[1] if sheet else 0
    if not source.transpose and in_header < max(len(grid.names) / 2, 2):
        return grid
    if not (source.columns or source.pathway):  # before a pass through the whole file for the genes' names
        require_memory(grid.path, grid.length * len(grid.names))
    turned = transpose(grid, source.drop)
    if sheet and not source.transpose and len(turned.names) <= sheet.key(turned.names)[1] >= in_header:
        raise InputError(
            f"The ids in {sheet.path} fit both the rows and the columns of {grid.path}. "
            "Set data.transpose=true if the samples are in columns, or else data.transpose=false."
        )
    return turned
