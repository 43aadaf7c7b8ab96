"""Tables with a sample in each row: telling ids, annotations, summaries and features apart."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from layerwise.common.errors import InputError
from layerwise.data.readers import vocabulary
from layerwise.data.readers.categories import columns_behind
from layerwise.data.readers.cells import Cells
from layerwise.data.readers.grid import Grid, gather
from layerwise.data.readers.identifiers import are_codes, find_ids
from layerwise.data.readers.names import Lookup, listing, repeated
from layerwise.data.readers.notation import FRACTION, fits, places
from layerwise.data.readers.selection import Selection
from layerwise.data.readers.summaries import find_remarks, find_summaries

Columns = tuple[np.ndarray, pd.DataFrame]  # of numbers, and of text


def read_upright(cells: Cells, selection: Selection) -> Grid:
    header, leading, notes = cells.header, cells.leading, selection.notes
    roles = Lookup(header).find(selection.settings.roles + columns_behind(selection.features or []))
    headed = [column for column in places(header, vocabulary.ID) if not fits(cells.first_cells(column), FRACTION).any()]
    headed += places(header, vocabulary.UNNAMED)
    labels = places(header, vocabulary.LABEL)
    if selection.features is None:
        chosen = selection.choose(cells.path, header, roles)
        asked = {column for column in chosen if selection.insists(header[column])}
        worded = [column for column in cells.textual if column in chosen]
    else:
        chosen = selection.choose(cells.path, header, {*roles, *headed, *labels, *cells.textual})
        asked, worded, labels = set(chosen), [], []
    if twice := sorted(set(repeated(header)).intersection(header[column] for column in {*chosen, *roles})):
        way_out = "Rename or data.drop them, or check data.header_row."
        raise InputError(f"{cells.path} has more than one column {listing(twice)}. {way_out}")

    settled = asked | roles
    suspects = [column for column in headed if column not in settled]
    unsure = [leading] * (leading not in {*settled, *suspects} and not fits(cells.first_cells(leading), FRACTION).any())
    unmeasured = {*suspects, *worded}
    numbers = [column for column in chosen if column not in unmeasured]
    values, text = _read_samples(cells, numbers, sorted({*roles, *unmeasured, *unsure}), selection)
    for column in set(labels).intersection(numbers) - asked:
        notes.append(f"Column {header[column]!r} is a feature. If it holds classes, set data.label or data.drop.")
    if selection.features is None and selection.settings.transpose is None and not (selection.sheet or roles):
        _refuse_genes(cells, text)

    suspects += [column for column in unsure if are_codes(text[column], header[column], selection)]
    grid = Grid(
        path=cells.path,
        values=values,
        features=[chosen[column] for column in numbers],
        names=header,
        annotations=pd.DataFrame({header[column]: entries for column, entries in text.items()}, text.index),
        categories=[header[column] for column in worded if column not in suspects],
        locate=lambda row, feature: cells.locate(text.index[row], numbers[feature]),
    )
    return find_ids(grid, {header[column]: text[column] for column in suspects}, selection)


def _read_samples(cells: Cells, numbers: list[int], words: list[int], selection: Selection) -> Columns:
    for row, entries in cells.subheaders.items():
        selection.notes.append(f"Row {row} has no numbers, and is skipped: {listing(filter(None, entries), 3)}.")
    values, text = _read(cells, numbers, words)
    remarks = find_remarks(text, values) & (selection.features is None)
    skipped = []
    for kind, found in ("a total or summary", find_summaries(text, values)), ("holding no values", remarks):
        if found.any() and not found.all():
            skipped += (rows := text.index[found].tolist())
            selection.notes.append(
                f"Left out as {kind}: row {', '.join(map(str, rows[:20]))}{', ...' * (len(rows) > 20)}."
            )
    # Read again, since a total can hide a column's need for float64.
    return _read(cells, numbers, words, skipped) if skipped else (values, text)


def _read(cells: Cells, numbers: list[int], text: list[int], skipped: Sequence[int] = ()) -> Columns:
    """Both in one pass through the file."""
    parts = {}

    def blocks() -> Iterator[np.ndarray]:
        for block in cells.blocks():
            block = block.only(~np.isin(block.rows, skipped))
            if len(block.rows):
                parts[block.rows[0]] = block.text(text)
                yield cells.numbers(block, numbers)

    return gather(cells.path, blocks), pd.concat(parts.values())


def _refuse_genes(cells: Cells, text: pd.DataFrame) -> None:
    has_tests = places(cells.header, vocabulary.STATISTIC) and len(places(cells.header, vocabulary.ABOUT_GENES)) > 1
    for column in set(cells.textual).intersection(text) if len(text) >= 10 else ():
        entries, is_heading = text[column], vocabulary.GENE_HEADING.fullmatch(cells.header[column])
        if (has_tests or is_heading or fits(entries, vocabulary.GENE).any()) and entries.nunique() > len(text) / 2:
            raise InputError(
                f"The rows of {cells.path} look like genes ({listing(entries, 3)}), not samples. Set "
                "data.transpose=true or data.samples if the samples are its columns, or else data.transpose=false."
            )
