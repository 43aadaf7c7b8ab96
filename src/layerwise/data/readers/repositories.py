"""GCT files and GEO series matrices: lines that describe a table, and then the table, with genes in rows."""

import csv
from dataclasses import replace
from pathlib import Path

from layerwise.common.errors import InputError
from layerwise.data.readers.delimited import open_delimited
from layerwise.data.readers.grid import Grid
from layerwise.data.readers.paths import open_text
from layerwise.data.readers.selection import Selection
from layerwise.data.readers.transposed import read_transposed


def read_gct(path: Path, selection: Selection) -> Grid:
    """The second line counts the genes and the samples and, in version 1.3, the descriptions of each."""
    with open_text(path, selection.settings.encoding) as text:
        _, (genes, _, *descriptions) = text.readline(), map(int, text.readline().split())
    of_genes, of_samples = descriptions or (1, 0)
    cells = open_delimited(path, selection.settings.model_copy(update={"header_row": 3}), "\t", of_samples)
    grid = read_transposed(cells, selection, first_sample=1 + of_genes)
    if len(grid.names) + len(selection.settings.skip_rows) < genes:
        raise InputError(f"{path} announces {genes:,} genes but has {len(grid.names):,}. It may be cut short.")
    return grid


def is_geo(path: Path, encoding: str | None) -> bool:
    with open_text(path, encoding) as text:
        return text.read(8) in ("!Series_", "!Sample_")


def read_geo(path: Path, selection: Selection) -> Grid:
    with open_text(path, selection.settings.encoding) as text:
        remarks = {number: line for number, line in enumerate(text, 1) if line.startswith("!")}
    rows = {line.strip(): number for number, line in remarks.items()}
    begin, end = rows.get("!series_matrix_table_begin"), rows.get("!series_matrix_table_end")
    if begin and not end:
        raise InputError(f"{path} ends in the middle of its table. Download it again.")
    if not begin or not end or end - begin < 3:
        raise InputError(
            f"{path} has no table of values, as is usual for sequencing studies. "
            "Give the series' supplementary file of counts as data.path, and its labels as data.samples."
        )
    layout = {"header_row": begin + 1, "decimal": "point", "skip_rows": [*selection.settings.skip_rows, end]}
    cells = open_delimited(path, selection.settings.model_copy(update=layout), "\t", subheaders=0)
    grid = read_transposed(cells, selection, first_sample=1)

    characteristics: dict[str, dict[str, str]] = {}
    fields: dict[str, dict[str, str]] = {}
    for field, *entries in csv.reader((line for line in remarks.values() if line[:8] == "!Sample_"), delimiter="\t"):
        for sample, entry in zip(cells.header[1:], entries, strict=False):
            # One line can hold different characteristics for different samples, so each cell names its own.
            name, colon, value = entry.partition(":")
            if colon and field.startswith("!Sample_characteristics"):
                characteristics.setdefault(name.strip(), {}).setdefault(sample, value)
            else:
                fields.setdefault(field.removeprefix("!Sample_"), {}).setdefault(sample, entry)
    described = {name: grid.annotations.index.map(entries) for name, entries in (fields | characteristics).items()}
    return replace(grid, annotations=grid.annotations.assign(**described))
