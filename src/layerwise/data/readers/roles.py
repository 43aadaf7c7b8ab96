"""The columns that describe samples, in the file or in its sample sheet: ids, labels, outcomes and groups."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from layerwise.common.errors import InputError
from layerwise.data.labels import spelled_alike
from layerwise.data.readers.cells import to_text
from layerwise.data.readers.grid import Grid
from layerwise.data.readers.names import Lookup, counted, listing, loosely
from layerwise.data.readers.notation import decimal_mark, to_numbers
from layerwise.data.readers.selection import Selection
from layerwise.data.readers.settings import FileSettings
from layerwise.data.table import Table

_MANY = 20  # distinct numbers, beyond which labels may be measurements


class Roles:
    def __init__(self, grid: Grid, selection: Selection) -> None:
        self.grid, self.sheet, self.settings, self.notes = grid, selection.sheet, selection.settings, selection.notes
        own, length = grid.annotations, len(grid.annotations)
        place = Lookup(list(own)).get(self.settings.id)
        ids = grid.ids if place is None else to_text(own.iloc[:, place]).astype(str)
        self.described = self.sheet.describe(ids, length, grid.names, self.notes) if self.sheet else pd.DataFrame()
        ids = self.described.index.to_numpy(str) if self.described.index.name else ids
        self.ids = np.arange(1, length + 1).astype(str) if ids is None else ids
        self.columns = dict(own.items()) | dict(self.described.items())
        if self.settings.id and selection.features is None:
            self._find("id", self.settings.id)

    def wanted(self) -> np.ndarray:
        """The samples that the sample sheet lists and data.where keeps."""
        kept = np.ones(len(self.ids), bool)
        if self.sheet and self.settings.unlabelled != "":
            kept &= ~self.leave_out(self.described.isna().all(axis=1).to_numpy(), f"{self.sheet.path.name} lacks them")
        for name, values in (self.settings.where or {}).items():
            is_id = name == "id" and not Lookup([*self.columns]).find([name])
            entries = self.ids.astype(object) if is_id else to_text(self.columns[self._find("where", name)])
            known = Lookup(sorted(set(entries)))
            places = [known.require(value, f"data.where: no row has {value!r} as its {name!r}.") for value in values]
            alike = {loosely(known.names[place]) for place in places if len(known.names[place]) > 2}
            matching = [entry for place, entry in enumerate(known.names) if place in places or loosely(entry) in alike]
            kept &= pd.Index(entries).isin(matching)
        if self.settings.where:
            if not kept.any():
                raise InputError(f"No row of {self.grid.path} meets all the conditions of data.where.")
            self.notes.append(f"data.where keeps {kept.sum():,} of the {len(kept):,} rows of {self.grid.path.name}.")
        return kept

    def leave_out(self, rows: np.ndarray, reason: str) -> np.ndarray:
        if rows.any():
            share = f"{rows.sum():,} of the {len(rows):,} samples of {self.grid.path.name}"
            self.notes.append(f"Left out {share} ({reason}): {listing(self.ids[rows])}.")
        return rows

    def labels(self) -> np.ndarray | None:
        name = self.settings.label or (self.sheet and self.sheet.label) or self.grid.label
        if not name or self.settings.outcome:
            return None
        return to_text(self.columns[self._find("label", name)]).astype(str)

    def assign(self, table: Table, labels: np.ndarray | None, kept: np.ndarray) -> tuple[Table, np.ndarray]:
        """Also returns which rows lack an entry. Unless they are to be dropped, none of the `kept` may."""
        settings, blanks = self.settings, {}
        if labels is not None:
            _check_classes(labels[kept], settings, self.notes)
            table = replace(table, labels=labels)
            if settings.unlabelled != "" and settings.label:
                blanks[self._find("label", settings.label)] = labels == ""
        if settings.group:
            groups = to_text(self.columns[name := self._find("group", settings.group)]).astype(str)
            table, blanks[name] = replace(table, groups=groups), groups == ""
        if settings.outcome:
            name = self._find("outcome", settings.outcome)
            entries = pa.array(np.where(kept, to_text(self.columns[name]), ""), pa.string())
            mark = "," if settings.decimal == "comma" or (not settings.decimal and _has_commas(entries)) else "."
            outcome = to_numbers(entries, mark, bool(settings.decimal), lambda row: self._locate(row, name))
            table, blanks[name] = replace(table, outcome=outcome.copy()), ~np.isfinite(outcome)
        for name, blank in blanks.items():
            if (blank & kept).any() and settings.missing != "drop_rows":
                raise InputError(
                    f"{self._locate(int((blank & kept).argmax()), name)}: nothing is given "
                    f"({counted((blank & kept).sum(), 'such row')}). Fill it in, or set data.missing=drop_rows."
                )
        return table, np.any([np.zeros_like(kept), *blanks.values()], axis=0)

    def _find(self, option: str, name: str) -> str:
        if (place := Lookup(list(self.columns)).get(name)) is None:
            holder = f"{self.grid.path}, with {self.sheet.path}," if self.sheet else self.grid.path
            known = Lookup(list(dict.fromkeys([*self.columns, *self.grid.names])))
            raise known.unknown(name, f"data.{option}: {holder} has no column {name!r}.")
        return list(self.columns)[place]

    def _locate(self, row: int, name: str) -> str:
        if self.sheet and name in self.described:
            return f"{self.sheet.path}, sample '{self.ids[row]}', column {name!r}"
        index = self.grid.annotations.index
        return f"{self.grid.path}, {index.name} {index.tolist()[row]!r}, column {name!r}"


def _has_commas(entries: pa.Array) -> bool:
    return decimal_mark(entries[:1000].to_pylist(), "", []) == ","


def _check_classes(labels: np.ndarray, settings: FileSettings, notes: list[str]) -> None:
    sizes = pd.Series(labels).value_counts().drop(["", settings.unlabelled], errors="ignore")
    for name in sizes.index.intersection(["NA", "N/A", "NaN", "nan", "?"]):
        notes.append(
            f"{name!r} is a class of {counted(sizes[name], 'row')}. If it means no label, set data.unlabelled."
        )
        sizes = sizes.drop(name)
    numbers = pd.to_numeric(sizes.index.str.replace(",", "."), errors="coerce").to_numpy(float)
    if len(sizes) > _MANY / 2 and not np.isnan(numbers).any():
        scattered = (sizes <= 2).mean() > 0.1
        if ((numbers % 1 != 0).any() and (scattered or len(sizes) > _MANY)) or (scattered and len(sizes) > _MANY):
            raise InputError(
                f"data.label={settings.label} holds {len(sizes):,} different numbers, which look like measurements. "
                f"To predict them, set data.outcome={settings.label} instead. If they are classes, write them as text."
            )
        if len(sizes) > _MANY:
            notes.append(f"The label's {len(sizes):,} numbers are taken as classes. For a quantity, use data.outcome.")


def with_one_spelling(tables: list[Table], settings: FileSettings, notes: list[str]) -> list[Table]:
    """Of each class and each group, across the training and the test rows."""
    for role in "labels", "groups":
        parts = [getattr(table, role) for table in tables]
        if any(part is None for part in parts):
            continue
        entries = spelled_alike(np.concatenate(parts), notes, symbols=role == "labels")
        if role == "labels" and (mark := settings.unlabelled):
            marks = [label for label in np.unique(entries) if loosely(label) == loosely(mark)]
            entries = np.where(np.isin(entries, marks), mark, entries)
        spelled: list[Any] = np.split(entries, [len(tables[0])])
        tables = [replace(table, **{role: part}) for table, part in zip(tables, spelled, strict=False)]
    return tables
