"""What `data=file` loads: training rows, test rows, and new rows for a trained model."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
from scipy import sparse

from layerwise.common.errors import InputError
from layerwise.data.readers.categories import columns_behind, find_categories, with_all
from layerwise.data.readers.formats import read_grid
from layerwise.data.readers.grid import Grid, columns_of, row_blocks, stored_in
from layerwise.data.readers.names import counted, listing
from layerwise.data.readers.roles import Roles, with_one_spelling
from layerwise.data.readers.samples import SampleSheet
from layerwise.data.readers.selection import Selection
from layerwise.data.readers.settings import FileSettings
from layerwise.data.table import Dataset, Matrix, Table

_LARGEST = float(np.finfo(np.float32).max)


def read_dataset(settings: FileSettings, path: Path, test_path: Path | None = None) -> Dataset:
    notes: list[str] = []
    sheet = SampleSheet(settings.samples, settings) if settings.samples else None
    tables = [_read(path, Selection(settings, notes, sheet))]
    if test_path:
        whole = settings.model_copy(update={"skip_rows": []})
        tables.append(_read(test_path, Selection(whole, notes, sheet, tables[0].features)))
    tables = with_one_spelling(tables, settings, notes)
    if test_path:
        _check_test_rows(*tables)
    tables = _without_incomplete_features(tables, settings, notes)
    if shape := settings.image_shape:
        if math.prod(shape) != (width := len(tables[0].features)):
            raise InputError(
                f"data.image_shape={list(shape)} needs {math.prod(shape):,} features, but there are {width:,}."
            )
        tables = [replace(table, image_shape=shape) for table in tables]
    if settings.log:
        notes.append("Each value x is replaced by log2(1 + x).")
    return Dataset(tables[0], test=tables[1] if test_path else None, notes=list(dict.fromkeys(notes)))


def read_new(settings: FileSettings, path: Path, features: list[str], notes: list[str]) -> Table:
    """These rows need no label, and none is dropped for its missing values."""
    return _read(path, Selection(settings, notes, features=features), labelled=False)


def _read(path: Path, selection: Selection, labelled: bool = True) -> Table:
    settings, notes = selection.settings, selection.notes
    grid = read_grid(path, selection)
    _check_values(grid, settings.log)
    roles = Roles(grid, selection)
    kept = roles.wanted()
    labels = roles.labels() if labelled else None
    if selection.features is None:
        described = replace(grid, annotations=grid.annotations[kept])
        features = grid.features + find_categories(described, None if labels is None else labels[kept], selection)
        if not features:
            raise InputError(f"{path} has no columns left for features. Name them with data.columns.")
    else:
        _check_features(grid, features := selection.features, all_needed=labelled)
    grid = with_all(grid, features, [] if selection.features is None else notes)
    table = Table(
        values=grid.values,
        features=features,
        ids=roles.ids,
        counts=grid.depths is not None,
        depths=grid.depths,
        image_shape=grid.image_shape,
    )
    if labelled:
        gaps = _count_missing(table.values, axis=1)
        kept &= ~roles.leave_out(kept & (gaps == len(features)), "no values")
        table, blank = roles.assign(table, labels, kept)
        if settings.missing == "drop_rows":
            kept &= ~roles.leave_out(kept & (blank | (gaps > 0)), "data.missing=drop_rows")
        if not kept.any():
            raise InputError(f"Every row of {path} lacks a value. Leave out data.missing, or check the file.")
    return table if kept.all() else table.take(np.flatnonzero(kept))


def _flag(values: Matrix, test: Callable[[np.ndarray], np.ndarray]) -> Matrix:
    """Which cells pass a test that zero fails."""
    if isinstance(values, np.ndarray):
        return test(values)
    return sparse.csr_array((test(values.data), values.indices, values.indptr), shape=values.shape, copy=True)


def _count_missing(values: Matrix, axis: int) -> np.ndarray:
    """In each column (axis 0) or row (axis 1)."""
    if sparse.issparse(values):
        return _flag(values, np.isnan).sum(axis=axis)
    counts = (np.count_nonzero(np.isnan(block), axis=axis) for block in row_blocks(values))
    return np.concatenate([*counts]) if axis else sum(counts, np.zeros(values.shape[1], int))


def _check_values(grid: Grid, log: bool) -> None:
    low, high = (float(end.reduce(stored_in(grid.values), axis=None, initial=0)) for end in (np.fmin, np.fmax))
    if max(-low, high) > _LARGEST:
        flags = _flag(grid.values, lambda x: abs(x) > _LARGEST)
        problem = "is beyond ±3.4e38, the range of 32-bit numbers. Correct it, or empty the cell if it is missing"
    elif log and low < 0:
        flags = _flag(grid.values, lambda x: x < 0)
        problem = "is negative. data.log=true is for counts; these may be logarithms already"
    else:
        return
    row, column = (int(places[0]) for places in flags.nonzero())
    raise InputError(f"{grid.locate(row, column)}: {grid.values[row, column]:g} {problem}.")


def _check_features(grid: Grid, features: list[str], all_needed: bool) -> None:
    own, described = set(grid.features), {name.casefold() for name in grid.annotations}
    absent = [name for name in features if name not in own and described.isdisjoint(columns_behind([name.casefold()]))]
    if absent and (all_needed or len(absent) == len(features)):
        raise InputError(
            f"{grid.path} lacks {counted(len(absent), 'feature')} of the training rows: {listing(absent)}. "
            f"Add or rename columns; it has {listing(grid.names)}."
        )


def _check_test_rows(train: Table, test: Table) -> None:
    if (
        train.groups is not None
        and test.groups is not None
        and len(shared := np.intersect1d(train.groups, test.groups))
    ):
        raise InputError(
            f"The training and the test rows share {counted(len(shared), 'group')} of data.group: "
            f"{listing(shared)}. Keep each group in one file, or leave out data.test_path."
        )
    if train.labels is not None and test.labels is None:
        raise InputError("The training images have labels, but the test images have no file of labels beside them.")


def _without_incomplete_features(tables: list[Table], settings: FileSettings, notes: list[str]) -> list[Table]:
    names, gaps = tables[0].features, np.array([_count_missing(table.values, axis=0) for table in tables])
    drops = settings.missing == "drop_columns"
    lacking = gaps.sum(axis=0) > 0 if drops else gaps[0] == len(tables[0])
    reason = "data.missing=drop_columns" if drops else "no values"
    if lacking.all():
        raise InputError("Every column lacks a value. Leave out data.missing.")
    if count := gaps[:, ~lacking].sum():
        share = count / (sum(map(len, tables)) * (~lacking).sum())
        where = listing(compress(names, gaps.any(axis=0) & ~lacking), 4)
        notes.append(f"{counted(count, 'value')} ({share:.2%}) {'is' if count == 1 else 'are'} missing, in {where}.")
    if not lacking.any():
        return tables
    notes.append(f"Left out {counted(lacking.sum(), 'feature')} ({reason}): {listing(compress(names, lacking))}.")
    features = list(compress(names, ~lacking))
    return [replace(t, values=columns_of(t.values, ~lacking), features=features, image_shape=None) for t in tables]
