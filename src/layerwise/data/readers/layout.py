"""Finding the table among rows of text: below any title, between blank rows, and without empty edges."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice, pairwise, takewhile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from layerwise.common.errors import InputError
from layerwise.data.readers.cells import HEAD, Block, Cells
from layerwise.data.readers.names import positional
from layerwise.data.readers.notation import FRACTION, MARKS, NUMBER, decimal_mark, fits, is_missing
from layerwise.data.readers.settings import FileSettings

Row = list[str]
Chunks = Callable[[], Iterator[pa.ListArray]]  # every row of a file from its first, as lists of cells


def find_table(
    path: Path, settings: FileSettings, chunks: Chunks, delimiter: str = "", subheaders: int | None = None
) -> Cells:
    """A sheet has no `delimiter`. `subheaders` is their number, where the format states it."""
    head = _head(chunks(), settings)
    if not head:
        raise InputError(
            f"{path} has no rows" + (f" from row {settings.header_row} on." * bool(settings.header_row) or ".")
        )
    header_row = _header_row(head) if settings.header_row is None else settings.header_row
    body = {number: row for number, row in head.items() if number > header_row}
    if not body or (header_row and header_row not in head):
        raise InputError(f"{path} has no header in row {header_row} with data below it. Check data.header_row.")

    header = head[header_row] if header_row else positional(max(map(len, body.values())))
    if _has_row_names(header, list(body.values())):
        header = ["", *header]
    body = {number: (row + [""] * len(header))[: len(header)] for number, row in body.items()}
    rows = list(body.values())
    above = _count_subheaders(rows) if subheaders is None else subheaders
    start = max([header_row, *list(body)[:above]])
    notes = [f"The header of {path.name} is taken to be row {header_row}."] * (header_row > min(head))
    sample = [cell for row in rows for cell in row[:200]]
    return Cells(
        path=path,
        header=[name or f"Unnamed: {column}" for column, name in enumerate(header)],
        blocks=lambda: _blocks(path, chunks(), start, settings.skip_rows, len(header), ragged=not delimiter),
        subheaders=dict(islice(body.items(), above)),
        nameless=header_row == 0,
        header_in_doubt=settings.header_row is None and _looks_like_data(header, rows[0]),
        mark=MARKS[settings.decimal] if settings.decimal else decimal_mark(sample * bool(delimiter), delimiter, notes),
        mark_stated=settings.decimal is not None,
        notes=notes,
    )


def _head(chunks: Iterator[pa.ListArray], settings: FileSettings) -> dict[int, Row]:
    """The first rows that hold anything, by their number, without their empty ends."""
    head: dict[int, Row] = {}
    for number, cells in enumerate((row for chunk in chunks for row in chunk), 1):
        if number < (settings.header_row or 1) or number in settings.skip_rows:
            continue
        row = pc.utf8_trim_whitespace(cells.values).to_pylist()
        while row and not row[-1]:
            row.pop()
        if row:
            head[number] = row
        if len(head) >= HEAD or (len(head) - 4) * len(row) > 100_000:
            break
    return head


def _header_row(head: dict[int, Row]) -> int:
    """The first row that spans the table, unless a fuller row of names follows it."""
    filled = {number: sum(map(bool, row)) for number, row in head.items()}
    spanning = [number for number in head if filled[number] > max(filled.values()) / 2]
    for number, below in pairwise(spanning):
        names, names_below = (len(set(head[row]) - {""}) for row in (number, below))
        unnamed_index = not head[number][0] and names_below == names + 1
        if names_below <= names or unnamed_index or fits(head[below], NUMBER).any():
            return number
    return spanning[-1]


def _has_row_names(header: Row, body: list[Row]) -> bool:
    """R's write.table gives the column of row names no cell in the header."""
    starts = [row[0] for row in body]
    longer = sum(len(row) == len(header) + 1 for row in body) > len(body) / 2
    return longer and len(set(starts)) == len(starts) and not fits(starts, FRACTION).any()


def _count_subheaders(body: list[Row]) -> int:
    """The first rows that have words, and no number, above the table's numbers."""
    numeric = np.any([fits(row, NUMBER) for row in body[-3:]], axis=0)
    above = takewhile(lambda row: not (fits(row, NUMBER) | is_missing(row))[numeric].all(), body)
    return len(list(takewhile(lambda row: not fits(row, NUMBER)[numeric].any(), above)))


def _looks_like_data(header: Row, first_row: Row) -> bool:
    numbers = fits(header, NUMBER)
    named = [name for name, number in zip(header, numbers, strict=True) if number]
    counts_columns = len(named) > 1 and named == [str(column) for column in range(len(named))]  # as pandas does
    return bool(named) and not counts_columns and (numbers | is_missing(header))[fits(first_row, NUMBER)].all()


def _blocks(
    path: Path, chunks: Iterator[pa.ListArray], start: int, skipped: list[int], width: int, ragged: bool
) -> Iterator[Block]:
    """The rows after `start`. In `ragged` formats, a row may end early without its cells having shifted."""
    seen = 0
    for chunk in chunks:
        rows = np.arange(len(chunk)) + seen + 1
        seen += len(chunk)
        cells, offsets = chunk.values, chunk.offsets.to_numpy()
        starts, ends = offsets[:-1], offsets[1:]
        blank = pc.or_(pc.utf8_is_space(cells), pc.equal(pc.binary_length(cells), 0))
        filled_before = np.append(0, np.cumsum(~blank.to_numpy(zero_copy_only=False)))
        kept = (rows > start) & (filled_before[ends] > filled_before[starts]) & ~np.isin(rows, skipped)
        too_long = filled_before[ends] > filled_before[np.minimum(starts + width, ends)]
        too_short = (ends - starts < width) & (not ragged)
        for row in np.flatnonzero(kept & (too_long | too_short))[:1]:
            raise InputError(
                f"{path}, row {rows[row]}: the table has {width} columns, but this row has {ends[row] - starts[row]}. "
                f"Correct it, set data.skip_rows=[{rows[row]}], or give the row of the header with data.header_row."
            )
        if kept.any():
            yield Block(rows[kept], partial(_pick, cells, starts[kept], ends[kept]))


def _pick(cells: pa.Array, starts: np.ndarray, ends: np.ndarray, columns: Sequence[int]) -> pa.Array:
    positions = np.add.outer(starts, columns)
    absent = (positions >= ends[:, None]).ravel()
    return cells.take(pa.array(positions.ravel(), mask=absent if absent.any() else None))
