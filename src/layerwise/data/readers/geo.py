"""GEO series matrices: lines that describe the samples, then a table with genes in rows."""

import csv
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

import pyarrow as pa

from layerwise.common.errors import InputError
from layerwise.data.file import File
from layerwise.data.readers.delimited import estimate_lines, open_text, split_lines
from layerwise.data.readers.grid import Grid
from layerwise.data.readers.layout import find_table
from layerwise.data.readers.tabular import transpose


def is_geo(path: Path, source: File) -> bool:
    with open_text(path, source.encoding) as text:
        return text.read(8) in ("!Series_", "!Sample_")


def open_geo(path: Path, source: File) -> Grid:
    with open_text(path, source.encoding) as text:
        preamble = list(takewhile(lambda line: not line.startswith("!series_matrix_table_begin"), text))
        header, first = text.readline(), text.readline()
    if not header or first.startswith("!"):
        raise InputError(
            f"{path} has no table of values, as is usual for sequencing studies. "
            "Give the series' supplementary file of counts as data.path, and its labels as data.samples."
        )

    def chunks() -> Iterator[pa.ListArray]:
        with open_text(path, source.encoding) as text:
            # Submitters' descriptions may hold stray quotes; blank lines keep the rows' numbers.
            lines = ("" if line.startswith("!") else line for line in _up_to_end(path, text))
            yield from split_lines(path, lines, "\t")

    layout = source.model_copy(update={"header_row": len(preamble) + 2, "decimal": "point"})
    table = find_table(path, layout, chunks, estimate_lines(path), "\t")
    grid = transpose(table, source.drop)
    grid.annotations = {
        name: [cells.get(column, "") for column in grid.samples] for name, cells in _descriptions(preamble).items()
    }
    return grid


def _up_to_end(path: Path, text: Iterator[str]) -> Iterator[str]:
    for line in text:
        if line.startswith("!series_matrix_table_end"):
            return
        yield line
    raise InputError(f"{path} ends in the middle of its table. Download it again.")


def _descriptions(preamble: list[str]) -> dict[str, dict[int, str]]:
    """Each characteristic, then each other field, by the sample's column."""
    characteristics: dict[str, dict[int, str]] = {}
    fields: dict[str, dict[int, str]] = {}
    for field, *cells in csv.reader((line for line in preamble if line.startswith("!Sample_")), delimiter="\t"):
        for column, cell in enumerate(cells, 1):
            # One line can hold different characteristics for different samples, so each cell names its own.
            name, colon, value = cell.partition(":")
            if colon and field.startswith("!Sample_characteristics"):
                characteristics.setdefault(name.strip(), {}).setdefault(column, value)
            else:
                fields.setdefault(field.removeprefix("!Sample_"), {}).setdefault(column, cell)
    return characteristics | {name: cells for name, cells in fields.items() if name not in characteristics}
