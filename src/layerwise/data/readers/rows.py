"""From an opened file to a table of features, ids, labels and groups."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from layerwise.common.errors import InputError
from layerwise.data.file import File
from layerwise.data.readers.cleaning import flag, incomplete, refuse, take_logarithm
from layerwise.data.readers.grid import Grid, reading, to_text
from layerwise.data.readers.identifiers import read_apart
from layerwise.data.readers.names import Lookup, counted, listing, loosely, repeated
from layerwise.data.readers.samples import SampleSheet
from layerwise.data.readers.selection import choose, dropped, match, roles
from layerwise.data.table import Table


@dataclass
class RowReader:
    source: File
    sheet: SampleSheet | None
    notes: list[str]
    labelled: bool = True  # rows for a trained model need no label or group, and none of them may be dropped

    def read(self, grid: Grid, features: list[str] | None = None) -> Table:
        """The given features, or else those that the options choose. With drop_columns, missing values stay NaN."""
        source = self.source
        self.notes += grid.notes
        if self.labelled:
            self._check_roles(grid)
        if features is None:
            columns = choose(grid, source, self.notes)
            settled = {column for column in map(grid.lookup.get, source.columns) if column is not None}
        else:
            columns = match(grid, source, features)
            settled = set(columns)
        text = roles(grid, source)
        if twice := set(repeated(grid.names)).intersection(grid.names[column] for column in columns + text):
            raise InputError(
                f"{grid.path} has more than one column {listing(sorted(twice))}. Rename or data.drop them."
            )

        with reading(grid.path):
            cells, columns, ids = read_apart(grid, columns, text, settled | {*text} | dropped(grid, source), self.notes)
        if not columns:
            raise InputError(f"{grid.path} has no columns left for features. Name them with data.columns.")
        own = {grid.names[column]: cells.text[column] for column in text} | grid.annotations
        if (position := Lookup(list(own)).get(source.id)) is not None:
            ids = to_text(list(own.values())[position])
        length = cells.values.shape[0]
        table = Table(
            values=cells.values,
            features=features or [grid.names[column] for column in columns],
            ids=np.arange(1, length + 1).astype(str) if ids is None else ids,
            image_shape=grid.image_shape if len(columns) == len(grid.names) else None,
        )

        def locate(row: int, feature: int) -> str:
            return cells.locate(row, columns[feature])

        if source.log:
            take_logarithm(table.values, locate)
        if not self.labelled:
            refuse(flag(table.values, np.isnan), locate, "missing", "Fill it in, or remove the row.")
            return table
        if source.missing is None:
            way_out = "Fill it in, or set data.missing=drop_rows or data.missing=drop_columns."
            refuse(flag(table.values, np.isnan), locate, "missing", way_out)

        described = self.sheet.describe(ids, length, self.notes) if self.sheet else {}

        def role(name: str | None) -> np.ndarray | None:
            if name is None:
                return None
            available = own | described
            name = list(available)[Lookup(list(available)).require(name, f"{grid.path} has no column {name!r}.")]
            entries = to_text(available[name])
            if self.sheet and name in described:
                self._check_filled(entries, lambda row: f"{source.samples}, sample '{table.ids[row]}', column {name!r}")
            elif name in grid.annotations:
                self._check_filled(entries, lambda row: f"{grid.path}, sample '{table.ids[row]}', column {name!r}")
            else:
                self._check_filled(entries, lambda row: cells.locate(row, grid.names.index(name)))
            return entries

        table = replace(table, labels=role(source.label or grid.label), groups=role(source.group))
        return self._complete_rows(table, grid) if source.missing == "drop_rows" else table

    def _check_roles(self, grid: Grid) -> None:
        lookup = Lookup(
            list(dict.fromkeys([*(self.sheet.columns if self.sheet else []), *grid.annotations, *grid.names]))
        )
        holder = f"{grid.path}, with {self.sheet.path}," if self.sheet else grid.path
        for option in ("label", "group", "id"):
            if (name := getattr(self.source, option)) is not None:
                lookup.require(name, f"data.{option}: {holder} has no column {name!r}.")

    def _check_filled(self, entries: np.ndarray, locate: Callable[[int], str]) -> None:
        empty = np.flatnonzero(entries == "")
        if len(empty) and self.source.missing != "drop_rows":
            raise InputError(
                f"{locate(empty[0])}: nothing is given ({counted(len(empty), 'such row')}). "
                "Fill it in, or set data.missing=drop_rows."
            )
        distinct = np.unique(entries).tolist()
        alike = set(repeated(map(loosely, distinct)))
        if alike:
            spellings = listing(entry for entry in distinct if loosely(entry) in alike)
            self.notes.append(f"{spellings} differ only in letter case or spacing, and are kept apart.")

    def _complete_rows(self, table: Table, grid: Grid) -> Table:
        lacking = incomplete(table.values, axis=1)
        for entries in (table.labels, table.groups):
            if entries is not None:
                lacking |= entries == ""
        if lacking.all():
            raise InputError(f"Every row of {grid.path} lacks a value. Try data.missing=drop_columns.")
        if not lacking.any():
            return table
        self.notes.append(
            f"data.missing leaves out {lacking.sum():,} of the {len(table):,} rows of {grid.path.name}, "
            f"with the ids {listing(table.ids[lacking])}."
        )
        return table.take(np.flatnonzero(~lacking))
