"""Rows without a label: those that carry a mark, and those whose label is hidden."""

from dataclasses import replace

import numpy as np

from layerwise.common.errors import InputError
from layerwise.data.table import Dataset, Table


def with_mark(dataset: Dataset, mark: str) -> Dataset:
    """Training rows with this label become unlabelled. Others cannot be scored, and are left out."""
    train, notes = dataset.train, list(dataset.notes)
    unlabelled = _marked(train, mark) | ~train.labelled
    if unlabelled.all():
        raise InputError(f"Every training row has the label '{mark}', which data.unlabelled marks as none.")
    if not unlabelled.any():
        known = np.unique(np.asarray(train.labels)).tolist()
        raise InputError(f"data.unlabelled='{mark}' is the label of no training row. The labels are {known[:30]}.")
    notes.append(f"{unlabelled.sum():,} rows are unlabelled: they are trained on, and never scored.")
    parts = {"train": replace(train, unlabelled=unlabelled)}
    for name, part in dataset.parts.items():
        if name != "train" and part.labels is not None and (marked := _marked(part, mark)).any():
            if marked.all():
                raise InputError(f"Every {name} row is unlabelled, so none can be scored. Use layerwise apply on them.")
            parts[name] = part.take(np.flatnonzero(~marked))
            notes.append(f"Left out {marked.sum():,} unlabelled {name} rows.")
    return replace(dataset, **parts, notes=notes)


def hide_labels(table: Table, per_class: int | None, seed: int) -> Table:
    """All but `per_class` rows of each class become unlabelled. A larger number keeps the labels of a smaller one."""
    if per_class is None or table.labels is None:
        return table
    order = np.random.default_rng(seed).permutation(np.flatnonzero(table.labelled))
    labels = table.labels[order]
    shown = np.concatenate([order[labels == label][:per_class] for label in np.unique(labels)])
    hidden = ~np.isin(np.arange(len(table)), shown)
    # Overwritten, so that nothing can learn from them by mistake.
    return replace(table, labels=np.where(hidden, table.labels[shown[0]], table.labels), unlabelled=hidden)


def _marked(table: Table, mark: str) -> np.ndarray:
    labels = np.asarray(table.labels)
    return np.isin(labels.astype(str), [mark, f"{mark}.0"] if labels.dtype.kind == "f" else [mark])
