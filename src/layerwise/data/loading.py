"""Loading a source once for all the runs that a process trains on it."""

from dataclasses import replace

import numpy as np

from layerwise.common.errors import InputError
from layerwise.data.source import Source
from layerwise.data.table import Dataset, Table

_last: dict[tuple[str, str, tuple[str, ...]], Dataset] = {}


def load_dataset(source: Source, fingerprint: str, ignored_classes: tuple[str, ...]) -> Dataset:
    key = source.model_dump_json(), fingerprint, ignored_classes
    if key not in _last:
        _last.clear()  # first, so that two data sets are never in memory together
        _last[key] = _without(source.load(), ignored_classes) if ignored_classes else source.load()
    return _last[key]


def _without(dataset: Dataset, classes: tuple[str, ...]) -> Dataset:
    parts = {name: part for name in ("train", "validation", "test") if (part := getattr(dataset, name))}
    labels = {name: _labels(part) for name, part in parts.items()}
    known = np.unique(np.concatenate(list(labels.values()))).tolist()
    if unknown := set(classes) - set(known):
        raise InputError(f"ignore_classes names '{min(unknown)}', which is not a class. Choose from: {known[:30]}.")
    kept = {name: part.take(np.flatnonzero(~np.isin(labels[name], classes))) for name, part in parts.items()}
    if not all(kept.values()):
        raise InputError("ignore_classes leaves no rows.")
    count = sum(map(len, parts.values())) - sum(map(len, kept.values()))
    return replace(
        dataset, **kept, notes=[*dataset.notes, f"Left out {count:,} rows, of the classes {', '.join(classes)}."]
    )


def _labels(table: Table) -> np.ndarray:
    if table.labels is None:
        raise InputError("ignore_classes needs labels: name their column with data.label.")
    return table.labels.astype(str)
