"""Tables with a feature in each row: telling samples from what describes the genes, and genes from summaries."""

from pathlib import Path

import numpy as np
import pandas as pd

from layerwise.common.errors import InputError
from layerwise.data.memory import require_memory
from layerwise.data.readers import vocabulary
from layerwise.data.readers.cells import Cells, to_text
from layerwise.data.readers.delimited import open_delimited
from layerwise.data.readers.grid import Grid, by_sample
from layerwise.data.readers.names import Lookup, counted, listing, loosely, repeated
from layerwise.data.readers.notation import NUMBER, fits, places
from layerwise.data.readers.paths import open_text
from layerwise.data.readers.selection import Selection
from layerwise.data.readers.settings import FileSettings
from layerwise.data.readers.upright import is_total
from layerwise.data.table import compact


def read_gct(path: Path, selection: Selection) -> Grid:
    """A version, the numbers of genes, samples and (in 1.3) their descriptions, and then the table."""
    with open_text(path, selection.settings.encoding) as text:
        _, sizes = text.readline(), list(map(int, text.readline().split()))
    about_genes, about_samples = sizes[2:] or (1, 0)
    layout = selection.settings.model_copy(update={"header_row": 3})
    cells = open_delimited(path, layout, "\t", about_samples)
    cells.notes.clear()
    return read_transposed(cells, selection, first_sample=1 + about_genes, length=sizes[0])


def read_transposed(cells: Cells, selection: Selection, first_sample: int = 0, length: int | None = None) -> Grid:
    """A format may state where its samples start, and its number of genes."""
    settings, header, notes = selection.settings, cells.header, selection.notes
    dropped = Lookup(header).matching_any(settings.drop)
    about = list(range(first_sample)) or _about_genes(cells, selection)
    samples = _samples(cells, selection, about)
    if selection.features is None:
        notes.append(f"{cells.path.name} is read with features in rows and samples in columns.")

    flags = places(header, vocabulary.DECOY_FLAG)
    naming = _naming_columns(cells, sorted(set(about).difference(flags, dropped)), settings)
    text = cells.text(sorted({*naming, *flags}))
    if length is not None and len(text) + len(settings.skip_rows) != length:
        raise InputError(f"{cells.path} announces {length:,} genes but has {len(text):,}. It may be cut short.")
    naming.sort(key=lambda column: fits(text[column], NUMBER).all())  # row numbers come last
    namings = {header[column]: text[column].tolist() for column in naming}
    names = selection.name(cells.path, namings)

    roles = {row for row in map(Lookup(names).get, (name for _, name in settings.roles)) if row is not None}
    annotations = {words[_corner(cells)]: [words[column] for column in samples] for words in cells.subheaders.values()}
    for block in cells.blocks() if roles else ():
        for row in roles.intersection(text.index.get_indexer(block.rows)):
            annotations[names[row]] = to_text(block.only(block.rows == text.index[row]).pick(samples)).tolist()
    if unused := [name for name in annotations if name not in dict(settings.roles).values() and not first_sample]:
        notes.append(f"These rows describe the samples, and are not features: {listing(unused)}.")

    chosen = selection.choose(cells.path, names, roles, [*header, *annotations])
    decoys = text[flags].isin(["+", "TRUE", "True"]).any(axis=1) | fits(text[naming[0]], vocabulary.DECOY)
    chosen = selection.without(chosen, np.flatnonzero(decoys).tolist(), "decoys and contaminants")
    chosen = dict(sorted(selection.without(chosen, places(names, vocabulary.MEAN), "summaries").items()))
    rows = text.index[list(chosen)]
    values = _read(cells, rows.to_numpy(), samples)

    ids = np.array([header[column] for column in samples])
    grid = Grid(
        path=cells.path,
        values=values,
        features=list(chosen.values()),
        names=names,
        annotations=by_sample(annotations, ids),
        ids=None if cells.nameless else ids,
        locate=lambda sample, feature: cells.locate(rows[feature], samples[sample]),
    )
    if is_total(values.T):
        kept = selection.without(chosen, [max(chosen)], "a total")
        grid = grid.with_features(np.isin(list(chosen), list(kept)))
    if not selection.sheet and (odd := _unlike_the_rest(grid.values)).any():
        notes.append(f"Unlike the other columns: {listing(ids[odd])}. If they are not samples, set data.drop.")
    return grid


def _corner(cells: Cells) -> int:
    """The first column names the genes, unless a sample comes first and all the text comes last."""
    ends_in_text = cells.textual and cells.textual[0] + len(cells.textual) == len(cells.header)
    is_headed = any(pattern.fullmatch(cells.header[cells.leading]) for pattern in vocabulary.CORNERS)
    return cells.textual[0] if ends_in_text and not is_headed else cells.leading


def _about_genes(cells: Cells, selection: Selection) -> list[int]:
    """The first column, those of text, and those whose heading says that they describe genes."""
    header, leading = cells.header, _corner(cells)
    listed = selection.sheet.match(header)[1] if selection.sheet else {}
    has_tests = any(map(vocabulary.STATISTIC.fullmatch, header))
    patterns = vocabulary.ABOUT_GENES, vocabulary.DECOY_FLAG, *[vocabulary.LETTER_STATISTIC] * has_tests
    headed = [column for pattern in patterns for column in places(header, pattern)]
    found = {leading, *cells.textual, *headed, Lookup(header).get(selection.settings.feature_id) or leading}
    return sorted(column for column in found if column == leading or listed.get(header[column]) != header[column])


def possible_samples(cells: Cells, selection: Selection) -> list[int]:
    header, sheet = cells.header, selection.sheet
    unwanted = Lookup(header).matching_any(selection.settings.drop).union(places(header, vocabulary.UNNAMED))
    columns = set(range(len(header))) - unwanted - {_corner(cells)}
    if sheet and sheet.table.isin(header).any(axis=None):
        return sorted(columns)
    quantities = (columns.intersection(places(header, kind)) for kind in vocabulary.QUANTITIES)
    return sorted(next(filter(None, quantities), columns))


def _samples(cells: Cells, selection: Selection, about: list[int]) -> list[int]:
    header, sheet = cells.header, selection.sheet
    samples = sorted(set(possible_samples(cells, selection)).difference(about))
    if sheet and selection.settings.unlabelled != "" and (listed := sheet.match([header[c] for c in samples])[1]):
        samples = [column for column in samples if header[column] in listed]
    if not samples:
        raise InputError(
            f"{cells.path} has no columns of samples, only {listing(header)}. Give a table of all samples."
        )
    if twice := repeated(header[column] for column in samples):
        raise InputError(
            f"{cells.path} has more than one column {listing(twice)}. Rename them, or check data.header_row."
        )
    expected = {
        *samples,
        about[0],
        *cells.textual,
        *places(header, vocabulary.UNNAMED),
        *Lookup(header).matching_any(selection.settings.drop),
    }
    if left_out := [header[column] for column in range(len(header)) if column not in expected]:
        of_sheet = f" of {sheet.path.name}" if sheet else ""
        selection.notes.append(
            f"Left out {counted(len(left_out), 'column')} as not samples{of_sheet}: {listing(left_out)}."
        )
    return samples


def _naming_columns(cells: Cells, about: list[int], settings: FileSettings) -> list[int]:
    """Of the columns that describe the genes, those that could name them."""

    def could_name(column: int) -> bool:
        name = cells.header[column]
        is_other = column not in cells.textual or vocabulary.ABOUT_GENES.fullmatch(name)
        return bool(
            not is_other or vocabulary.NAMING.fullmatch(name) or loosely(name) == loosely(settings.feature_id or "")
        )

    return [column for column in about if column == _corner(cells) or could_name(column)] or [_corner(cells)]


def _read(cells: Cells, rows: np.ndarray, samples: list[int]) -> np.ndarray:
    require_memory(cells.path, len(rows) * len(samples))
    values, start = np.empty((len(samples), len(rows)), np.float32), 0
    for block in cells.blocks():
        kept = np.isin(block.rows, rows[start : start + len(block.rows)])
        part = compact(cells.numbers(block.only(kept), samples).T)
        values = values.astype(np.result_type(values, part), copy=False)
        values[:, start : start + part.shape[1]] = part
        start += part.shape[1]
    return values


def _unlike_the_rest(values: np.ndarray) -> np.ndarray:
    """The samples that do not rank the genes at all as the others do."""
    if len(values) < 4 or values.shape[1] < 20 or len(values) > 2000:
        return np.zeros(len(values), bool)
    ranks = pd.DataFrame(values[:, :: values.shape[1] // 200 + 1].T).rank()
    with np.errstate(all="ignore"):
        agreement = np.corrcoef(ranks.fillna(ranks.mean()).T)
    typical = np.median(np.nan_to_num(agreement), axis=1)
    return (typical < 0.3) & (np.median(typical) > 0.7)
