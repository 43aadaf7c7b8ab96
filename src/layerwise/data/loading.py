"""Loading a source once for all the runs that a process trains on it."""

from dataclasses import replace

import numpy as np

from layerwise.common.errors import InputError
from layerwise.data.copies import row_hashes
from layerwise.data.counts import OTHER_GENES, with_other_genes
from layerwise.data.source import Source
from layerwise.data.splitting import set_aside
from layerwise.data.table import Dataset
from layerwise.data.unlabelled import with_mark

_last: dict[tuple[str, str, tuple[str, ...]], Dataset] = {}


def load_dataset(source: Source, fingerprint: str, ignored_classes: tuple[str, ...]) -> Dataset:
    key = source.model_dump_json(), fingerprint, ignored_classes
    if key not in _last:
        _last.clear()  # first, so that two data sets are never in memory together
        _last[key] = _load(source, ignored_classes)
    return _last[key]


def _load(source: Source, ignored_classes: tuple[str, ...]) -> Dataset:
    dataset = source.load()
    if OTHER_GENES in (train := with_other_genes(dataset.train)).features:
        test = dataset.test and with_other_genes(replace(dataset.test, features=train.features))
        dataset = replace(dataset, train=train, test=test)
    needing_labels = {
        "ignore_classes": ignored_classes or None,
        "data.unlabelled": source.unlabelled,
        "data.labels_per_class": source.labels_per_class,
    }
    for setting, value in needing_labels.items():
        if value is not None and dataset.train.labels is None:
            raise InputError(f"{setting} needs labels: name their column with data.label.")
    if ignored_classes:
        dataset = _without(dataset, ignored_classes)
    if source.unlabelled is not None:
        dataset = with_mark(dataset, source.unlabelled)
    dataset = _noting_repeats(dataset)
    if source.validation and dataset.validation is None:
        kept, held = set_aside(dataset.train, source.validation, source.split_seed)
        notes = [*dataset.notes, f"{len(held):,} rows are set aside for validation; no model trains on them."]
        dataset = Dataset(dataset.train.take(kept), dataset.train.take(held), dataset.test, notes)
    return dataset


def _without(dataset: Dataset, classes: tuple[str, ...]) -> Dataset:
    labels = {name: part.labels.astype(str) for name, part in dataset.parts.items() if part.labels is not None}
    known = np.unique(np.concatenate(list(labels.values()))).tolist()
    if unknown := set(classes) - set(known):
        raise InputError(f"ignore_classes names '{min(unknown)}', which is not a class. Choose from: {known[:30]}.")
    kept = {name: dataset.parts[name].take(np.flatnonzero(~np.isin(labels[name], classes))) for name in labels}
    if not all(kept.values()):
        raise InputError("ignore_classes leaves no rows.")
    count = sum(map(len, labels.values())) - sum(map(len, kept.values()))
    return replace(
        dataset, **kept, notes=[*dataset.notes, f"Left out {count:,} rows, of the classes {', '.join(classes)}."]
    )


def _noting_repeats(dataset: Dataset) -> Dataset:
    if dataset.test is None:
        return dataset
    repeats = np.isin(row_hashes(dataset.test.values), row_hashes(dataset.train.values)).sum()
    note = f"{repeats:,} of the {len(dataset.test):,} test rows repeat a training row, which may flatter the scores."
    return replace(dataset, notes=[*dataset.notes, note]) if repeats else dataset
