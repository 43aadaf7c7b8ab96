"""CSV and its relatives, compressed or not."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from layerwise.common.errors import InputError
from layerwise.data.file import File
from layerwise.data.readers.layout import HEAD, find_table
from layerwise.data.readers.tabular import Tabular

_CHUNK = 2**21  # characters


def open_delimited(path: Path, source: File) -> Tabular:
    with open_text(path, source.encoding) as text:
        start = (source.header_row or 1) - 1
        delimiter = _delimiter(_take(islice(text, start, start + HEAD), 2 * _CHUNK))

    def chunks() -> Iterator[pa.ListArray]:
        with open_text(path, source.encoding) as text:
            yield from split_lines(path, text, delimiter)

    return find_table(path, source, chunks, estimate_lines(path), delimiter)


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[IO[str]]:
    with path.open("rb") as stored, io.TextIOWrapper(_unpacked(stored, path), encoding or "utf-8-sig") as text:
        yield text


def estimate_lines(path: Path) -> int:
    with path.open("rb") as stored, _unpacked(stored, path) as content:
        start = content.read(4 * _CHUNK)
        scale = path.stat().st_size / stored.tell() if len(start) == 4 * _CHUNK else 1
        return round(start.count(b"\n") * scale)


def split_lines(path: Path, text: Iterator[str], delimiter: str) -> Iterator[pa.ListArray]:
    seen = 0
    while lines := _take(text, _CHUNK):
        if delimiter == " " or any('"' in line for line in lines):
            # A quoted cell may run on past these lines. Unless the reader is strict, a stray quote swallows rows.
            rows, reader = [], _reader(chain(lines, text), delimiter, strict=True)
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


def _unpacked(stored: IO[bytes], path: Path) -> Any:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        archive = zipfile.ZipFile(stored)
        members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(members) != 1:
            raise InputError(f"{path} holds {len(members)} files. Unpack it, and name the table.")
        return archive.open(members[0])
    library = {".gz": gzip, ".bz2": bz2, ".xz": lzma}.get(suffix)
    return library.open(stored) if library else stored


def _take(text: Iterator[str], characters: int) -> list[str]:
    lines = []
    for line in text:
        lines.append(line)
        if (characters := characters - len(line)) <= 0:
            break
    return lines


def _reader(lines: Iterator[str], delimiter: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _delimiter(lines: list[str]) -> str:
    """The one that gives the most rows the same width. Commas lose ties, since they also mark decimals."""

    def agreement(delimiter: str) -> int:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):  # under the wrong delimiter, a long line is one overlong cell
            widths.update(len(row) for row in _reader(iter(lines), delimiter) if len(row) > 1)
        return max(widths.values(), default=0)

    scores = {delimiter: agreement(delimiter) for delimiter in "\t;,|"}
    best = max(scores, key=scores.__getitem__)
    return " " if scores[best] < 2 <= agreement(" ") else best
