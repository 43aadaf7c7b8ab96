"""Columns of text as features: each value of a column becomes a feature `column=value` that is 1 or 0."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from layerwise.common.errors import InputError
from layerwise.data.labels import spelled_alike
from layerwise.data.memory import require_memory
from layerwise.data.readers import vocabulary
from layerwise.data.readers.cells import to_text
from layerwise.data.readers.grid import Grid
from layerwise.data.readers.names import Lookup, listing
from layerwise.data.readers.selection import Selection

MOST_VALUES, MOST_ASKED_FOR = 20, 1000
_UNKNOWN = ["", "na", "n/a", "<na>", "nan", "null", "?", "#n/a"]  # "none" and "-" are often categories


def columns_behind(features: list[str]) -> list[str]:
    """The columns that such features may have been made from."""
    return [name[:place] for name in features if "=" in name for place, letter in enumerate(name) if letter == "="]


def find_categories(grid: Grid, labels: np.ndarray | None, selection: Selection) -> list[str]:
    """The features that a training file's columns of text give."""
    features, supervised = [], labels is not None or bool(selection.settings.outcome)
    for name in grid.categories:
        entries = pd.Series(to_text(grid.annotations[name]))
        entries = entries[~entries.str.lower().isin(_UNKNOWN)]
        if (
            entries.nunique() <= MOST_ASKED_FOR and entries.str.len().max() > 2
        ):  # in genotypes, such as Aa, case matters
            entries[:] = spelled_alike(entries.to_numpy(), selection.notes, symbols=False)
        values = sorted(set(entries))
        if selection.insists(name) and len(values) > MOST_ASKED_FOR:
            raise InputError(f"data.columns: {name!r} holds text with {len(values):,} values, too many for features.")
        if kind := "" if selection.insists(name) else _other_kind(grid, name, entries, labels, supervised):
            selection.without({0: name}, [0], kind)
        else:
            advice = "" if supervised else " If they are classes, set data.label or data.drop."
            selection.notes.append(f"Column {name!r} becomes a feature for each value: {listing(values)}.{advice}")
            features += [f"{name}={value}" for value in values]
    return features


def _other_kind(grid: Grid, name: str, entries: pd.Series, labels: np.ndarray | None, supervised: bool) -> str:
    """What a column is, if it is no measurement."""
    count = entries.nunique()
    if vocabulary.BOOKKEEPING.fullmatch(name) or not 1 < count <= min(MOST_VALUES, len(entries) / 2):
        return "an annotation"
    place = grid.names.index(name)
    is_at_an_end = set(grid.features).isdisjoint(grid.names[:place]) or name == grid.names[-1]
    if vocabulary.LABEL.fullmatch(name) or (not supervised and is_at_an_end and name == grid.categories[-1]):
        return "a label" if supervised else "a label, which data.label would use"
    if labels is not None and len(classes := set(labels[entries.index])) > 1:
        pairs = len(set(zip(entries, labels[entries.index], strict=True)))
        if pairs in (count, len(classes)):
            return "a finer or coarser form of the label"
    return ""


def with_all(grid: Grid, features: list[str], notes: list[str]) -> Grid:
    """Give a grid exactly these features: its own, those of its categories, and NaN for any that it lacks."""
    if grid.features == features:
        return grid
    own, lookup = set(grid.features), Lookup(list(grid.annotations))
    added = {name: np.full(1, np.nan) for name in features if name not in own}
    by_column: dict[int, dict[str, str]] = {}
    for name in added:
        for column in columns_behind([name]):
            if (place := lookup.get(column)) is not None:
                by_column.setdefault(place, {})[name] = name[len(column) + 1 :]
    for place, values in by_column.items():
        entries = pd.Series(to_text(grid.annotations.iloc[:, place]))
        unknown, known = entries.str.lower().isin(_UNKNOWN), Lookup(list(values.values()))
        codes = entries.map({entry: known.get(entry) for entry in set(entries)}).to_numpy(float)
        added |= {name: np.where(unknown, np.nan, codes == code) for code, name in enumerate(values)}
        if unseen := sorted(set(entries[np.isnan(codes) & ~unknown])):
            notes.append(f"Column {lookup.names[place]!r} has values that the training rows lack: {listing(unseen)}.")

    length = grid.values.shape[0]
    require_memory(grid.path, length * len(added))
    extra = np.empty((length, len(added)), np.float32)
    for place, name in enumerate(added):
        extra[:, place] = added[name]
    order = pd.Index([*grid.features, *added]).get_indexer(features)
    if sparse.issparse(grid.values):
        values = sparse.hstack([grid.values, sparse.csr_array(extra)], format="csr")[:, order]
    else:
        values = (np.hstack([grid.values, extra]) if added else grid.values).take(order, axis=1)
    return replace(grid, values=values, features=features, image_shape=None if added else grid.image_shape)
