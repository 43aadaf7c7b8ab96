"""Opening a table of any format: text, a workbook, Parquet or ARFF."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from layerwise.common.errors import InputError
from layerwise.common.imports import import_extra
from layerwise.data.readers.cells import HEAD, Block, Cells
from layerwise.data.readers.delimited import open_delimited
from layerwise.data.readers.layout import find_table
from layerwise.data.readers.names import Lookup, listing
from layerwise.data.readers.notation import MARKS
from layerwise.data.readers.paths import format_of, open_text
from layerwise.data.readers.settings import FileSettings

Columns = list[pa.Array]


def open_table(path: Path, settings: FileSettings) -> Cells:
    match format_of(path):
        case "workbook":
            return _open_workbook(path, settings)
        case "parquet":
            return _open_parquet(path, settings)
        case "arff":
            return _open_arff(path, settings)
        case "text":
            return open_delimited(path, settings)
    raise InputError(f"{path} is not a table. A CLS file belongs in data.samples, and a matrix in data.path.")


def _open_workbook(path: Path, settings: FileSettings) -> Cells:
    calamine = import_extra("python_calamine", "excel")
    with path.open("rb") as stored:
        workbook = calamine.load_workbook(stored)
    titles = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    if settings.sheet and (len(titles) > 1 or path == settings.path):
        chosen = [
            titles[Lookup(titles).require(settings.sheet, f"data.sheet: {path} has no sheet {settings.sheet!r}.")]
        ]
    else:
        hidden = {
            sheet.name for sheet in workbook.sheets_metadata if sheet.visible != calamine.SheetVisibleEnum.Visible
        }
        chosen = [title for title in titles if title not in hidden]
    sheets = (workbook.get_sheet_by_name(title, load_merged_cells=False) for title in chosen)
    sheet = max(sheets, key=lambda sheet: sum(cell != "" for row in sheet.to_python(nrows=HEAD) for cell in row))

    def shown(cell: Any) -> str:
        if isinstance(cell, float):
            return str(cell).removesuffix(".0").replace(".", MARKS[settings.decimal or "point"])
        return str(cell)

    def chunks() -> Iterator[pa.ListArray]:
        rows = (list(map(shown, row)) for row in (sheet.iter_rows() if sheet.height else []))
        while chunk := list(islice(rows, HEAD)):
            yield pa.array(chunk, pa.list_(pa.string()))

    cells = find_table(path, settings, chunks)
    if len(chosen) > 1:
        cells.notes.append(f"Of the sheets {listing(chosen)}, {sheet.name!r} is read. data.sheet chooses another.")
    return cells


def _open_parquet(path: Path, settings: FileSettings) -> Cells:
    file = ParquetFile(path, buffer_size=2**16, pre_buffer=False)
    schema = file.schema_arrow
    # pandas stores its index last, and shows it first.
    index = [name for name in (schema.pandas_metadata or {}).get("index_columns", []) if isinstance(name, str)]
    names = sorted(schema.names, key=lambda name: name not in index)
    if file.metadata.num_rows > len(names):
        batches = partial(file.iter_batches, max(2**18 // len(names), 256), columns=names, use_threads=False)
        return _from_columns(path, settings, names, lambda: (batch.columns for batch in batches()))
    # Each open column costs tens of kilobytes, so a wide file is read a part of its columns at a time.
    parts = (file.read(names[start : start + 200], use_threads=False) for start in range(0, len(names), 200))
    columns = [column for part in parts for batch in part.combine_chunks().to_batches() for column in batch.columns]
    return _from_columns(path, settings, names, lambda: [columns])


def _open_arff(path: Path, settings: FileSettings) -> Cells:
    from scipy.io.arff import loadarff

    with open_text(path, settings.encoding) as text:
        try:
            records, attributes = loadarff(text)
        except (ValueError, NotImplementedError) as error:
            raise InputError(f"{path} is ARFF that SciPy does not read ({error}). Save it as CSV.") from error
    columns = [records[name] for name in attributes.names()]
    arrays = [pa.array(column, mask=column == b"?" if column.dtype.kind == "S" else None) for column in columns]
    arrays = [array.cast(pa.string()) if pa.types.is_binary(array.type) else array for array in arrays]
    return _from_columns(path, settings, attributes.names(), lambda: [arrays])


def _from_columns(
    path: Path, settings: FileSettings, names: list[str], batches: Callable[[], Iterable[Columns]]
) -> Cells:
    first = next(iter(batches()), [])
    if not first or not len(first[0]):
        raise InputError(f"{path} has no rows of data.")
    tests = pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal
    is_number = cache(lambda kind: any(test(kind) for test in tests))
    typed = {place for place, column in enumerate(first) if is_number(column.type)}

    def pick(batch: Columns, columns: Sequence[int]) -> pa.Array:
        if not typed.issuperset(columns):
            cells = pa.concat_arrays([_as_text(batch[column]) for column in columns])
            return cells.take(np.arange(len(cells)).reshape(len(columns), -1).T.ravel())
        if len(columns) == 1:  # a long id would lose digits as a float
            return batch[columns[0]]
        return pa.array(np.array([batch[column].to_numpy(False) for column in columns], float, order="F").ravel("F"))

    def blocks() -> Iterator[Block]:
        seen = 0
        for batch in batches():
            yield Block(np.arange(len(batch[0])) + seen + 1, partial(pick, batch))
            seen += len(batch[0])

    header, mark = [name.strip() for name in names], MARKS[settings.decimal or "point"]
    return Cells(path=path, header=header, blocks=blocks, typed=typed, mark=mark, mark_stated=bool(settings.decimal))


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
        return pa.array([f"<{column.type}>"] * len(column))
    return column.cast(pa.string())
