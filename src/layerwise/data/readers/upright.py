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


def read_upright(cells: Cells, selection: Selection) -> Grid:
    header, leading, notes = cells.header, cells.leading, selection.notes
    named = [name for _, name in selection.settings.roles] + columns_behind(selection.features or [])
    roles = {column for column in map(Lookup(header).get, named) if column is not None}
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
    described = sorted({*roles, *suspects, *worded, *unsure})
    values, text = _read(cells, numbers, described)
    others = {"a total or summary of the others": _summaries(text, values)}
    if selection.features is None:
        others["holding no values"] = _remarks(text, values)
    if (skipped := np.any([*others.values()], axis=0)).any() and not skipped.all():
        for kind, rows in others.items():
            notes += [f"Left out as {kind}: row {', '.join(map(str, text.index[rows][:20]))}."] * int(rows.any())
        values, text = _read(cells, numbers, described, text.index[skipped])  # a total can hide a need for float64
    for row, words in cells.subheaders.items():
        notes.append(f"Row {row} has no numbers, and is skipped: {listing(filter(None, words), 3)}.")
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


def _read(
    cells: Cells, numbers: list[int], text: list[int], skipped: Sequence[int] = ()
) -> tuple[np.ndarray, pd.DataFrame]:
    """Both in one pass through the file."""
    parts = {}

    def blocks() -> Iterator[np.ndarray]:
        for block in cells.blocks():
            block = block.only(~np.isin(block.rows, skipped))
            if len(block.rows):
                parts[block.rows[0]] = block.text(text)
                yield cells.numbers(block, numbers)

    return gather(cells.path, blocks), pd.concat(parts.values())


def _summaries(text: pd.DataFrame, values: np.ndarray) -> np.ndarray:
    """A word such as Mean marks a summary only where it occurs once, for it may also be a class or a name."""
    found, spreads = np.zeros((2, len(text)), bool)
    for _, column in text.items():
        for marks, pattern in (found, vocabulary.SUMMARY), (spreads, vocabulary.SPREAD):
            fitting = fits(column, pattern)
            marks[fitting] |= ~column[fitting].duplicated(keep=False).to_numpy()
    found[-1] |= is_total(values)
    found[-10:] |= spreads[-10:] & found[-10:].any()
    return found


def _remarks(text: pd.DataFrame, values: np.ndarray) -> np.ndarray:
    """Rows without a number and with one cell of text at most, such as footnotes."""
    found = np.isnan(values[:, :1]).any(axis=1)
    found[found] = np.isnan(values[found]).all(axis=1) & ((text[found] != "").sum(axis=1) <= 1)
    return found


def is_total(values: np.ndarray) -> bool:
    """Whether the last row is the sum of the others, whatever it is called."""
    others, last = values[:-1], values[-1:]
    if len(others) < 4 or np.count_nonzero(last) < 2:
        return False
    columns = np.flatnonzero(last)[:20]
    are_sums = (np.isclose(np.nansum(others[:, column], dtype=float), last[0, column], 1e-3) for column in columns)
    return all(are_sums) and np.count_nonzero(others[:, columns], axis=0).max() > 2


def _refuse_genes(cells: Cells, text: pd.DataFrame) -> None:
    has_tests = places(cells.header, vocabulary.STATISTIC) and len(places(cells.header, vocabulary.ABOUT_GENES)) > 1
    for column in set(cells.textual).intersection(text) if len(text) >= 10 else ():
        entries, is_heading = text[column], vocabulary.GENE_HEADING.fullmatch(cells.header[column])
        if (has_tests or is_heading or fits(entries, vocabulary.GENE).any()) and entries.nunique() > len(text) / 2:
            raise InputError(
                f"The rows of {cells.path} look like genes ({listing(entries, 3)}), not samples. Set "
                "data.transpose=true or data.samples if the samples are its columns, or else data.transpose=false."
            )
