"""Columns that name or number the rows. In a file sorted by class, such a column would give the class away."""

import shlex
from dataclasses import replace

import numpy as np
import pandas as pd

from layerwise.data.readers.grid import Grid
from layerwise.data.readers.notation import FRACTION, NUMBER, fits, is_missing
from layerwise.data.readers.selection import Selection

_ENOUGH_ROWS = 8  # with fewer, measurements count up by chance


def are_codes(entries: pd.Series, name: str, selection: Selection) -> bool:
    """Whether they are distinct names, or distinct whole numbers that are padded with zeros or always rise."""
    cells = entries.tolist()
    if not entries.is_unique or fits(cells, FRACTION).any():
        return False
    if not fits(cells, r"\d+").all():
        return not (fits(cells[:1], NUMBER) | is_missing(cells[:1])).any()
    if fits(cells, r"0\d+").any() or (len(cells) >= _ENOUGH_ROWS and entries.astype(float).is_monotonic_increasing):
        return True
    if len(cells) >= 3 * _ENOUGH_ROWS and selection.features is None:
        selection.notes.append(f"Column {name!r} holds distinct whole numbers. If they are ids, set data.id.")
    return False


def find_ids(grid: Grid, suspects: dict[str, pd.Series], selection: Selection) -> Grid:
    """Take the `suspects` and any row numbers out of the features. The first distinct one names the rows."""
    found = dict(suspects)
    for column in _row_numbers(grid.values):
        if not selection.insists(name := grid.features[column]):
            found.setdefault(name, pd.Series(grid.values[:, column].astype(int).astype(str), dtype=object))
    found = {name: entries for name, entries in found.items() if entries.any()}
    naming = [name for name, entries in found.items() if entries.is_unique and entries.all()]
    for name, entries in found.items() if selection.features is None else ():
        way_back = f" ({shlex.quote(f'data.columns=[*,{name}]')} keeps it as one)" * entries.iloc[0].isdecimal()
        advice = " Its values repeat: if rows share a subject, set data.group." * (name not in naming)
        selection.notes.append(f"Column {name!r} looks like ids and is not a feature{way_back}.{advice}")
    grid = grid.with_features(np.array([name not in found for name in grid.features], bool))
    return replace(grid, ids=found[naming[0]].to_numpy(str) if naming else None)


def _row_numbers(values: np.ndarray) -> list[int]:
    """The columns that hold each of n consecutive whole numbers once, in any order."""
    if not isinstance(values, np.ndarray) or len(values) < _ENOUGH_ROWS:
        return []
    lowest = values.min(axis=0).astype(float)
    with np.errstate(invalid="ignore"):
        spanning = np.flatnonzero((values.max(axis=0) - lowest == len(values) - 1) & (np.floor(lowest) == lowest))
    return [int(at) for at in spanning if (np.sort(values[:, at]) - lowest[at] == np.arange(len(values))).all()]
