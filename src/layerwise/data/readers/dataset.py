"""What `data=file` loads: training rows, test rows, and new rows for a trained model."""

import math
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from layerwise.common.errors import InputError
from layerwise.data.file import File
from layerwise.data.readers.cleaning import incomplete
from layerwise.data.readers.formats import open_grid, train_and_test
from layerwise.data.readers.grid import Grid
from layerwise.data.readers.names import counted, listing, positional
from layerwise.data.readers.notation import is_number
from layerwise.data.readers.rows import RowReader
from layerwise.data.readers.samples import SampleSheet, orient
from layerwise.data.readers.tabular import Tabular, transpose
from layerwise.data.table import Dataset, Table


def read_dataset(source: File) -> Dataset:
    path, test_path = train_and_test(source.path)
    if source.test_path:
        test_path = _test_file(source.test_path)
    sheet = SampleSheet(source.samples, source) if source.samples else None
    grid = orient(open_grid(path, source), source, sheet)
    _check_header(grid, source)
    reader = RowReader(source, sheet, notes=[])
    tables = [reader.read(grid)]
    if test_path:
        tables.append(reader.read(_open_like(test_path, source, tables[0].features), tables[0].features))
        _check_test_rows(*tables)
    if source.missing == "drop_columns":
        tables = _complete_columns(tables, reader.notes)
    if source.image_shape:
        if math.prod(source.image_shape) != len(tables[0].features):
            shape, width = list(source.image_shape), len(tables[0].features)
            raise InputError(f"data.image_shape={shape} needs {math.prod(shape):,} features, but there are {width:,}.")
        tables = [replace(table, image_shape=source.image_shape) for table in tables]
    if source.log:
        reader.notes.append("Each value x is replaced by log2(1 + x).")
    return Dataset(tables[0], test=tables[1] if test_path else None, notes=list(dict.fromkeys(reader.notes)))


def read_new(source: File, path: Path, features: list[str]) -> Table:
    grid = _open_like(_test_file(path), source, features)
    return RowReader(source, None, notes=[], labelled=False).read(grid, features)


def _test_file(path: Path) -> Path:
    train, test = train_and_test(path)
    return test or train


def _open_like(path: Path, source: File, features: list[str]) -> Grid:
    """Open a second file, which may be laid out otherwise than the first, so that it shows the features."""

    def shows_features(grid: Grid) -> bool:
        return any(grid.lookup.get(feature) is not None for feature in features)

    def opened(header_row: int | None) -> Grid:
        return open_grid(path, source.model_copy(update={"header_row": header_row}))

    grid = opened(None)
    if not isinstance(grid, Tabular) or shows_features(grid):
        return grid
    by_position = features == positional(len(features)) and not (source.transpose or source.samples)
    if source.header_row == 0 or by_position:
        return opened(0) if grid.header_in_doubt else grid
    if source.header_row and shows_features(grid := opened(source.header_row)):
        return grid
    if isinstance(grid, Tabular) and len(grid.names) > 1 and shows_features(turned := transpose(grid, source.drop)):
        return turned
    return grid


def _check_header(grid: Grid, source: File) -> None:
    named = any(
        name and not is_number(name) and grid.lookup.get(name) is not None for name in (source.label, source.id)
    )
    if grid.header_in_doubt and not named and not source.samples:
        raise InputError(
            f"The header of {grid.path} ({listing(grid.names, 3)}) looks like data. If there is none, set "
            "data.header_row=0, which names the columns x0, x1, ...; otherwise give its row, as in data.header_row=1. "
            "For genes in rows, set data.samples or data.transpose=true."
        )


def _check_test_rows(train: Table, test: Table) -> None:
    if train.groups is not None and test.groups is not None:
        shared = np.intersect1d(train.groups, test.groups)
        if len(shared):
            raise InputError(
                f"The training and the test rows share {counted(len(shared), 'group')} of data.group: "
                f"{listing(shared)}. Keep each group in one file, or leave out data.test_path."
            )
    if train.labels is not None and test.labels is None:
        raise InputError("The training images have labels, but the test images have no file of labels beside them.")


def _complete_columns(tables: list[Table], notes: list[str]) -> list[Table]:
    lacking = np.any([incomplete(table.values, axis=0) for table in tables], axis=0)
    names = tables[0].features
    if lacking.all():
        raise InputError("Every column lacks a value. Try data.missing=drop_rows.")
    if not lacking.any():
        return tables
    notes.append(f"data.missing leaves out {counted(lacking.sum(), 'feature')}: {listing(compress(names, lacking))}.")
    kept, features = np.flatnonzero(~lacking), list(compress(names, ~lacking))

    def narrowed(table: Table) -> Table:
        values = table.values.take(kept, axis=1) if isinstance(table.values, np.ndarray) else table.values[:, kept]
        return replace(table, values=values, features=features, image_shape=None)

    return [narrowed(table) for table in tables]
