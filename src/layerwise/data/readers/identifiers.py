"""Columns that name or number the rows. In a file sorted by class, such a column would give the class away."""

import re
import shlex
from typing import NamedTuple

import numpy as np

from layerwise.data.readers.grid import Cells, Grid
from layerwise.data.readers.notation import is_fraction, is_text
from layerwise.data.table import Matrix

_UNNAMED = re.compile(r"Unnamed: [\d.]+|\.\.\.\d+|__index_level_\d+__")
_NAMED = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].*|idx|index|name|barcode|cellid|"
    r"(row|sample|subject|patient|participant|record)[\W_]?(id|no\.?|nr|num|number|names?)?)|.*[a-z]I[Dd]"
)
_ENOUGH_ROWS = 8  # with fewer, measurements count up by chance


class Separated(NamedTuple):
    cells: Cells
    features: list[int]  # the columns of `cells.values`
    ids: np.ndarray | None


def by_heading(grid: Grid) -> list[int]:
    """Identifiers that the header and the first row show, the likeliest ids first."""
    columns = list(enumerate(zip(grid.names, grid.first_row, strict=False)))
    named = [column for column, (name, cell) in columns if _NAMED.fullmatch(name) and not is_fraction(cell)]
    return named + [column for column, (name, _) in columns if _UNNAMED.fullmatch(name)]


def read_apart(grid: Grid, numbers: list[int], text: list[int], settled: set[int], notes: list[str]) -> Separated:
    """Read cells, taking identifiers out of `numbers`. Columns in `settled` are never taken for identifiers."""
    if grid.ids is not None:
        return Separated(grid.read(numbers, text), numbers, grid.ids)

    suspects = [column for column in by_heading(grid) if column not in settled]
    leading = [column for column, cell in enumerate(grid.first_row) if cell][:1]
    leading = [c for c in leading if c not in settled and c not in suspects and not is_fraction(grid.first_row[c])]
    not_numbers = {*suspects, *(column for column in leading if is_text(grid.first_row[column]))}
    read = [column for column in numbers if column not in not_numbers]
    cells = grid.read(read, [*text, *suspects, *leading])

    found = {column: cells.text[column] for column in suspects}
    found |= {column: cells.text[column] for column in leading if _are_codes(cells.text[column])}
    for at in _row_numbers(cells.values):
        if read[at] not in settled:
            found.setdefault(read[at], cells.values[:, at].astype(int).astype(str))
    for column in set(leading).intersection(numbers).difference(found):
        if column in not_numbers:
            grid.read([column], [])  # fails at its first cell, as any other column of text does
        elif len(cells.values) >= 3 * _ENOUGH_ROWS and _are_whole(cells.text[column]) and _distinct(cells.text[column]):
            name = grid.names[column]
            notes.append(f"Column {name!r}, a feature, holds distinct whole numbers. If they are ids, set data.id.")

    naming = [column for column, entries in found.items() if _distinct(entries) and (entries != "").all()]
    for column, entries in found.items():
        if (entries != "").any():
            notes.append(_note(grid.names[column], str(entries[0]), column in naming))
    kept = [at for at, column in enumerate(read) if column not in found]
    if len(kept) < len(read):
        cells = cells._replace(values=np.take(cells.values, kept, axis=1))
    return Separated(cells, [read[at] for at in kept], found[naming[0]] if naming else None)


def _note(name: str, first: str, names_rows: bool) -> str:
    way_back = "" if is_text(first) else f" ({shlex.quote(f'data.columns=[*,{name}]')} keeps it as one)"
    note = f"Column {name!r} looks like ids and is not a feature{way_back}."
    return note if names_rows else f"{note} Its values repeat: if rows share a subject, set data.group."


def _distinct(entries: np.ndarray) -> bool:
    return len(np.unique(entries)) == len(entries)


def _are_whole(entries: np.ndarray) -> bool:
    return bool(np.char.isdecimal(entries).all())


def _are_codes(entries: np.ndarray) -> bool:
    """Whether they are distinct names, or distinct whole numbers that are padded with zeros or always rise."""
    if not _distinct(entries):
        return False
    if not _are_whole(entries):
        return is_text(entries[0]) and not any(map(is_fraction, entries))
    padded = (np.char.startswith(entries, "0") & (entries != "0")).any()
    return bool(padded or (len(entries) >= _ENOUGH_ROWS and (np.diff(entries.astype(float)) > 0).all()))


def _row_numbers(values: Matrix) -> list[int]:
    """The columns that hold each of n consecutive whole numbers once, in any order."""
    if not isinstance(values, np.ndarray) or len(values) < _ENOUGH_ROWS:
        return []
    lowest = values.min(axis=0).astype(float)
    spanning = np.flatnonzero((values.max(axis=0) - lowest == len(values) - 1) & (np.floor(lowest) == lowest))
    return [int(at) for at in spanning if (np.sort(values[:, at]) - lowest[at] == np.arange(len(values))).all()]
