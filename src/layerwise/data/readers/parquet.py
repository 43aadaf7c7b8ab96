"""Parquet files."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from layerwise.common.errors import InputError
from layerwise.data.file import File
from layerwise.data.readers.grid import BLOCK_CELLS, require_memory
from layerwise.data.readers.notation import Notation
from layerwise.data.readers.tabular import Block, Tabular


def open_parquet(path: Path, source: File) -> Tabular:
    with ParquetFile(path) as file:
        schema, length = file.schema_arrow, file.metadata.num_rows
    if not length:
        raise InputError(f"{path} has no rows of data.")
    # pandas stores its index last, and shows it first.
    index = [name for name in (schema.pandas_metadata or {}).get("index_columns", []) if isinstance(name, str)]
    names = sorted(schema.names, key=lambda name: name not in index)

    def blocks() -> Iterator[Block]:
        seen = 0
        for batch in _batches(path, names, length):
            yield Block(np.arange(len(batch)) + seen + 1, partial(_pick, batch))
            seen += len(batch)

    first = next(_batches(path, names, length))
    return Tabular(
        path=path,
        names=[name.strip() for name in names],
        first_row=[str(column[0]).strip() for column in first.columns],
        blocks=blocks,
        length=length,
        notation=Notation.named(source.decimal),
    )


def _batches(path: Path, names: list[str], length: int) -> Iterator[pa.RecordBatch]:
    with ParquetFile(path, buffer_size=2**16, pre_buffer=False) as file:
        if length > len(names):
            yield from file.iter_batches(max(BLOCK_CELLS // len(names), 256), columns=names, use_threads=False)
            return
        # Each open column costs tens of kilobytes, so a wide file is read a part of its columns at a time.
        require_memory(path, length * len(names))
        parts = (file.read(names[start : start + 1000], use_threads=False) for start in range(0, len(names), 1000))
        yield from pa.table([column for part in parts for column in part.columns], names).to_batches(64)


def _pick(batch: pa.RecordBatch, columns: Sequence[int]) -> pa.Array:
    parts = [batch.column(column) for column in columns]
    numeric = all(pa.types.is_floating(p.type) or pa.types.is_integer(p.type) or p.type == pa.bool_() for p in parts)
    if numeric and len(parts) == 1:  # a long id would lose digits as a float
        return parts[0]
    cells = pa.concat_arrays([part.cast(pa.float64(), safe=False) if numeric else _as_text(part) for part in parts])
    return cells.take(np.arange(len(cells)).reshape(len(parts), -1).T.ravel())


def _as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):  # harmless until asked for as numbers
        return pa.array([f"<{column.type}>"] * len(column))
    return column.cast(pa.string())
