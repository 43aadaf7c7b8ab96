"""A CSV file with a line for each row of the data."""

from pathlib import Path

import numpy as np
import pyarrow
from pyarrow import csv

from layerwise.common.files import atomically
from layerwise.report.escape import spreadsheet_text


def code_columns(codes: np.ndarray) -> dict[str, np.ndarray]:
    return {f"code_{place}": column for place, column in enumerate(codes.T, 1)}


def write_csv(path: Path, columns: dict[str, np.ndarray]) -> None:
    cells = {spreadsheet_text(name): _cells(column) for name, column in columns.items()}
    plain = all(name.isidentifier() for name in cells)
    table = pyarrow.Table.from_arrays(list(cells.values()), list(cells))
    with atomically(path) as scratch:
        csv.write_csv(table, scratch, csv.WriteOptions(quoting_header="none" if plain else "needed"))


def _cells(column: np.ndarray) -> pyarrow.Array:
    """From buffers, since `pyarrow.array` imports pandas, which costs each worker 35 MB."""
    buffers: list[np.ndarray | bytes]
    if column.dtype == bool:
        kind, buffers = pyarrow.bool_(), [np.packbits(column, bitorder="little")]
    elif column.dtype.kind in "iuf":
        kind, buffers = (
            pyarrow.from_numpy_dtype(column.dtype),
            [np.ascontiguousarray(column, column.dtype.newbyteorder("="))],
        )
    else:
        texts = [spreadsheet_text(str(cell)).encode() for cell in column]
        kind, buffers = pyarrow.large_string(), [np.cumsum([0, *map(len, texts)], dtype=np.int64), b"".join(texts)]
    return pyarrow.Array.from_buffers(kind, len(column), [None, *map(pyarrow.py_buffer, buffers)])
