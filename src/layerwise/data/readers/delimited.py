"""CSV and its relatives. Rows are split as lists, since Arrow's and pandas' readers pay dearly for each column."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from layerwise.common.errors import InputError
from layerwise.data.readers.cells import HEAD, Cells
from layerwise.data.readers.layout import find_table
from layerwise.data.readers.paths import open_text
from layerwise.data.readers.settings import FileSettings

_CHUNK = 2**20  # characters


def open_delimited(path: Path, settings: FileSettings, delimiter: str = "", subheaders: int | None = None) -> Cells:
    with open_text(path, settings.encoding) as text:
        preamble = [text.readline() for _ in range(1, settings.header_row or 1)]
        lines = text.readlines(2**21)[:HEAD] or [""]
    if "\0" in lines[0]:
        raise UnicodeError
    delimiter = delimiter or _delimiter(lines)
    from_r = lines[0].startswith('"') and not re.search(f'^"[^"]*[{delimiter}]', lines[0])

    def chunks() -> Iterator[pa.ListArray]:
        with open_text(path, settings.encoding) as text, ThreadPoolExecutor(1) as ahead:
            yield pa.array([[] for _ in preamble if text.readline()], pa.list_(pa.string()))
            split = _split(path, text, len(preamble), delimiter, from_r)
            coming = ahead.submit(next, split, None)  # splitting takes about as long as parsing what is split
            while chunk := coming.result():
                coming = ahead.submit(next, split, None)
                yield chunk

    return find_table(path, settings, chunks, delimiter, subheaders)


def _split(path: Path, text: IO[str], seen: int, delimiter: str, from_r: bool) -> Iterator[pa.ListArray]:
    bare_na = re.compile(rf'("[^"]*")|(?<![^{delimiter}])NA(?![^{delimiter}\n])')
    while lines := text.readlines(_CHUNK):
        if from_r:  # which quotes all text, and so tells a missing label from the label "NA"
            lines = [bare_na.sub(lambda cell: cell[1] or '""', line) if "NA" in line else line for line in lines]
        if delimiter == " " or any('"' in line for line in lines):
            # A quoted cell may run on past these lines. Unless the reader is strict, a stray quote swallows rows.
            rows, reader = [], csv.reader(chain(lines, text), delimiter=delimiter, skipinitialspace=True, strict=True)
            try:
                while reader.line_num < len(lines):
                    rows.append(next(reader))
            except csv.Error as error:
                place = f"{path}, row {seen + len(rows) + 1}"
                raise InputError(f"{place}: a quotation mark is not closed at the end of its cell.") from error
            chunk = pa.array(rows, pa.list_(pa.string()))
        else:
            chunk = pc.split_pattern(pc.ascii_rtrim(pa.array(lines), "\n"), delimiter)
        seen += len(chunk)
        yield chunk


def _delimiter(lines: list[str]) -> str:
    """The one that gives the most rows the same width. Commas lose ties, since they also mark decimals."""

    def agreement(delimiter: str) -> int:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):  # under the wrong delimiter, a long line is one overlong cell
            widths.update(len(row) for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max("\t;,|", key=agreement)
    return " " if agreement(best) < 2 <= agreement(" ") else best
