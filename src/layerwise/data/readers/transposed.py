"""Tables with a feature in each row: telling genes from decoys, summaries and rows that describe the samples."""

import numpy as np
import pandas as pd

from layerwise.data.memory import require_memory
from layerwise.data.readers import vocabulary
from layerwise.data.readers.cells import Cells, to_text
from layerwise.data.readers.grid import Grid, by_sample
from layerwise.data.readers.names import Lookup, listing
from layerwise.data.readers.notation import NUMBER, fits, places
from layerwise.data.readers.sample_columns import SampleColumns
from layerwise.data.readers.selection import Selection
from layerwise.data.readers.summaries import is_total
from layerwise.data.table import compact


def read_transposed(cells: Cells, selection: Selection, first_sample: int = 0) -> Grid:
    header, notes, columns = cells.header, selection.notes, SampleColumns(cells, selection, first_sample)
    samples, namings, flags = columns.samples(), columns.namings(), places(header, vocabulary.DECOY_FLAG)
    notes.append(f"{cells.path.name} is read with features in rows and samples in columns.")
    text = cells.text(sorted({*namings, *flags}))
    namings.sort(key=lambda column: fits(text[column], NUMBER).all())  # row numbers come last
    names = selection.name(cells.path, {header[column]: text[column].tolist() for column in namings})

    annotations = {words[columns.corner]: [words[column] for column in samples] for words in cells.subheaders.values()}
    if annotations:
        notes.append(f"These rows describe the samples, and are not features: {listing(annotations)}.")
    roles = Lookup(names).find(selection.settings.roles)
    for block in cells.blocks() if roles else ():
        for row in roles.intersection(text.index.get_indexer(block.rows)):
            annotations[names[row]] = to_text(block.only(block.rows == text.index[row]).pick(samples)).tolist()

    chosen = selection.choose(cells.path, names, roles, [*header, *annotations])
    decoys = text[flags].isin(["+", "TRUE", "True"]).any(axis=1) | fits(text[namings[0]], vocabulary.DECOY)
    chosen = selection.without(chosen, np.flatnonzero(decoys).tolist(), "decoys and contaminants")
    chosen = dict(sorted(selection.without(chosen, places(names, vocabulary.MEAN), "summaries").items()))
    rows, ids = text.index[list(chosen)].to_numpy(), np.array([header[column] for column in samples])
    grid = Grid(
        path=cells.path,
        values=_read(cells, rows, samples),
        features=list(chosen.values()),
        names=names,
        annotations=by_sample(annotations, ids),
        ids=None if cells.nameless else ids,
        locate=lambda sample, feature: cells.locate(rows[feature], samples[sample]),
    )
    if is_total(grid.values.T):
        grid = grid.with_features(np.isin([*chosen], [*selection.without(chosen, [max(chosen)], "a total")]))
    if not selection.sheet and (odd := _unlike_the_rest(grid.values)).any():
        notes.append(f"Unlike the other columns: {listing(ids[odd])}. If they are not samples, set data.drop.")
    return grid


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
