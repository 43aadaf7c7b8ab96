"""Finding the table among rows of text: below any title, between blank rows, and without empty edges."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from layerwise.common.errors import InputError
from layerwise.data.file import File
from layerwise.data.readers.names import positional
from layerwise.data.readers.notation import Notation, decimal_mark, is_fraction, is_number, is_text
from layerwise.data.readers.tabular import Block, Tabular

Row = list[str]
Chunks = Callable[[], Iterator[pa.ListArray]]  # every row of a file from its first, as lists of cells
HEAD = 200  # the layout is told from this many rows, or from as many as hold a million cells


def find_table(path: Path, source: File, chunks: Chunks, length: int, delimiter: str = "") -> Tabular:
    head = _head(chunks(), source.header_row or 1)
    if not head:
        raise InputError(f"{path} has no rows" + (f" from row {source.header_row} on." if source.header_row else "."))
    header_row = _header_row(head) if source.header_row is None else source.header_row
    body = [row for number, row in head.items() if number > header_row]
    if not body or (header_row and header_row not in head):
        raise InputError(f"{path} has no header in row {header_row} with data below it. Check data.header_row.")

    header = head[header_row] if header_row else positional(max(map(len, body)))
    if _has_row_names(header, body):
        header = ["", *header]
    first_row = (body[0] + [""] * len(header))[: len(header)]
    notes = [f"The header of {path.name} is taken to be row {header_row}."] if header_row > min(head) else []
    if delimiter and not source.decimal:
        notation = Notation(decimal_mark([cell for row in body for cell in row[:200]], delimiter, notes))
    else:
        notation = Notation.named(source.decimal)
    return Tabular(
        path=path,
        names=[name or f"Unnamed: {column}" for column, name in enumerate(header)],
        nameless=header_row == 0,
        header_in_doubt=source.header_row is None and _looks_like_data(header, first_row),
        first_row=first_row,
        notes=notes,
        blocks=lambda: _blocks(path, chunks(), header_row, len(header), ragged=not delimiter),
        length=length,
        notation=notation,
    )


def _head(chunks: Iterator[pa.ListArray], start: int) -> dict[int, Row]:
    """The first rows that hold anything, by their number, without their empty ends."""
    head: dict[int, Row] = {}
    rows = (row for chunk in chunks for row in chunk)
    for number, cells in islice(enumerate(rows, 1), start - 1, None):
        row = [cell.strip() for cell in cells.as_py()]
        while row and not row[-1]:
            row.pop()
        if row:
            head[number] = row
        if len(head) >= HEAD or len(head) * len(row) > 1_000_000:
            break
    return head


def _header_row(head: dict[int, Row]) -> int:
    """The first row that spans the table, unless a fuller row of names follows it."""
    filled = {number: sum(map(bool, row)) for number, row in head.items()}
    widest = max(filled.values())
    spanning = [number for number in head if filled[number] > widest / 2]
    for number, below in pairwise(spanning):
        unnamed_index = not head[number][0] and filled[below] == filled[number] + 1
        if filled[below] <= filled[number] or unnamed_index or any(map(is_number, head[below])):
            return number
    return spanning[-1]


def _has_row_names(header: Row, body: list[Row]) -> bool:
    """R's write.table gives the column of row names no cell in the header."""
    starts = [row[0] for row in body]
    longer = sum(len(row) == len(header) + 1 for row in body) > len(body) / 2
    return longer and len(set(starts)) == len(starts) and not any(map(is_fraction, starts))


def _looks_like_data(header: Row, first_row: Row) -> bool:
    above_numbers = [name for name, cell in zip(header, first_row, strict=True) if is_number(cell)]
    numbers = [name for name in header if is_number(name)]
    counts_columns = len(numbers) > 1 and numbers == [str(column) for column in range(len(numbers))]  # as pandas does
    return bool(numbers) and not counts_columns and not any(map(is_text, above_numbers))


def _blocks(path: Path, chunks: Iterator[pa.ListArray], header_row: int, width: int, ragged: bool) -> Iterator[Block]:
    """In `ragged` formats, a row may end early without its cells having shifted."""
    seen = 0
    for chunk in chunks:
        rows = np.arange(len(chunk)) + seen + 1
        seen += len(chunk)
        cells, offsets = chunk.values, chunk.offsets.to_numpy()
        starts, ends = offsets[:-1], offsets[1:]
        blank = pc.or_(pc.utf8_is_space(cells), pc.equal(pc.binary_length(cells), 0))
        filled_before = np.append(0, np.cumsum(~blank.to_numpy(zero_copy_only=False)))
        kept = (rows > header_row) & (filled_before[ends] > filled_before[starts])
        too_long = filled_before[ends] > filled_before[np.minimum(starts + width, ends)]
        too_short = (ends - starts < width) & (not ragged)
        for row in np.flatnonzero(kept & (too_long | too_short))[:1]:
            raise InputError(
                f"{path}, row {rows[row]}: the table has {width} columns, but this row has {ends[row] - starts[row]}. "
                "Correct or remove the row, or give the row of the header with data.header_row."
            )
        if kept.any():
            yield Block(rows[kept], partial(_pick, cells, starts[kept], ends[kept]))


def _pick(cells: pa.Array, starts: np.ndarray, ends: np.ndarray, columns: Sequence[int]) -> pa.Array:
    positions = np.add.outer(starts, columns)
    return cells.take(pa.array(positions.ravel(), mask=(positions >= ends[:, None]).ravel()))
