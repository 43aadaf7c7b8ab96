"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from layerwise.common.imports import import_extra
from layerwise.data.file import File
from layerwise.data.readers.layout import HEAD, find_table
from layerwise.data.readers.names import Lookup, listing
from layerwise.data.readers.tabular import Tabular


def open_excel(path: Path, source: File) -> Tabular:
    with _workbook(path) as workbook:
        titles = [sheet.title for sheet in workbook.worksheets]
        if len(titles) == 1 and (source.sheet is None or path != source.path):
            title = titles[0]
        elif source.sheet is None:
            visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
            title = max(visible, key=_leading_cells).title
        else:
            title = titles[Lookup(titles).require(source.sheet, f"data.sheet: {path} has no sheet {source.sheet!r}.")]

    def chunks() -> Iterator[pa.ListArray]:
        with _workbook(path) as workbook:
            workbook[title].reset_dimensions()  # some programs state a size that cuts the table short
            rows = ([_shown(cell, source) for cell in row] for row in workbook[title].rows)
            while chunk := list(islice(rows, HEAD)):
                yield pa.array(chunk, pa.list_(pa.string()))

    table = find_table(path, source, chunks, length=0)
    if source.sheet is None and len(titles) > 1:
        table.notes.append(f"Of the sheets {listing(titles)}, {title!r} is read. data.sheet chooses another.")
    return table


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not matter here
        workbook = import_extra("openpyxl", "excel").load_workbook(path, read_only=True, data_only=True)
    with closing(workbook):
        yield workbook


def _leading_cells(sheet: Any) -> int:
    return sum(value is not None for row in islice(sheet.values, HEAD) for value in row)


def _shown(cell: Any, source: File) -> str:
    if isinstance(cell.value, int) and set(cell.number_format) == {"0"}:  # an id whose zeros are only formatting
        return str(cell.value).zfill(len(cell.number_format))
    if isinstance(cell.value, float) and source.decimal == "comma":
        return str(cell.value).replace(".", ",")
    return "" if cell.value is None else str(cell.value)
