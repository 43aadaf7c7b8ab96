"""Holding rows out: evenly across classes, and never dividing a group or the copies of a row."""

import warnings
from contextlib import suppress

import numpy as np

from layerwise.common.errors import InputError
from layerwise.data.copies import originals
from layerwise.data.labels import classes_of
from layerwise.data.table import Table

FOLDS = 5
MOST_CROSS_VALIDATED = 2000  # units; with more, one split is no longer a matter of luck

Parts = tuple[np.ndarray, np.ndarray]  # the places of the rows that are kept, and of those held out


def units(table: Table) -> np.ndarray:
    """Each row's independent unit, numbered from zero: its group, joined with any that holds a copy of its rows."""
    if table.groups is None:
        return np.unique(originals(table.values), return_inverse=True)[1]
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    names, groups = np.unique(table.groups, return_inverse=True)
    # One coincidence joins two whole groups, so there should be none in all the table.
    links = groups, groups[originals(table.values, coincidences=0.01 / len(table))]
    graph = coo_array((np.ones(len(table)), links), shape=(len(names), len(names)))
    return connected_components(graph, directed=False)[1].astype(int)[groups]


def trials(table: Table, folds: int | None, seed: int, *, by_class: bool) -> list[Parts]:
    """The splits on which a run is scored: those of a cross-validation, or one fifth held out."""
    unit = units(table)
    count = len(np.unique(unit[table.labelled]))
    if count < 2:
        raise InputError(
            f"There is only one {_unit_name(table, unit)}, so nothing can be held out. "
            "Add data, or give data.test_path."
        )
    if by_class:
        _check_classes_can_be_split(table, unit)
    elif table.labels is not None:  # so that an autoencoder holds out the same rows as a classifier started from it
        with suppress(InputError):
            _check_classes_can_be_split(table, unit)
            by_class = True
    once = folds == 1 or (folds is None and count > MOST_CROSS_VALIDATED)
    parts = folds_of(table, FOLDS if once else folds or FOLDS, seed, by_class, unit)
    return _required(parts[:1] if once else parts, table)


def hold_out(table: Table, seed: int, *, by_class: bool) -> Parts:
    return _required(folds_of(table, FOLDS, seed, by_class), table)[0]


def quarters(table: Table, unit: np.ndarray) -> list[Parts]:
    """Four folds, whatever the labels. This spares an autoencoder's process the import of scikit-learn."""
    shuffled = np.random.default_rng(0).permutation(np.unique(unit))
    parts = [_parts(table, unit, held, by_class=False) for held in np.array_split(shuffled, 4)]
    return [(kept, held) for kept, held in parts if len(kept) and len(held)]


def set_aside(table: Table, size: float, seed: int) -> Parts:
    """Validation rows: a share below 1 or a number of them, as nearly as whole units allow, evenly across classes."""
    unit, available = units(table), int(table.labelled.sum())
    eligible, strata = _strata(table, unit, by_class=True)
    wanted = size * available if size < 1 else size
    # Each class's units lie evenly between 0 and 1, so any beginning of this order has its share of each.
    random, places = np.random.default_rng(seed), np.zeros(len(strata))
    for stratum, count in zip(*np.unique(strata, return_counts=True), strict=True):
        places[strata == stratum] = (random.permutation(count) + 0.5) / count
    order = eligible[np.argsort(places, kind="stable")]
    last = np.abs(np.bincount(unit[table.labelled])[order].cumsum() - wanted).argmin()
    kept, held = _parts(table, unit, order[: last + 1], by_class=True)
    if last + 1 == len(order) or not len(held):
        raise InputError(
            f"data.validation={size} leaves too little of these {available:,} rows to train on. "
            "Ask for fewer rows, or add data."
        )
    return kept, held


def folds_of(table: Table, count: int, seed: int, by_class: bool, unit: np.ndarray | None = None) -> list[Parts]:
    """Up to `count` folds: fewer, or none, where the rows are too few. Unlabelled rows are never held out."""
    from sklearn.model_selection import StratifiedKFold

    unit = units(table) if unit is None else unit
    # Units are stratified, since StratifiedGroupKFold loops over its groups and takes minutes for many.
    eligible, strata = _strata(table, unit, by_class)
    count = min(count, np.bincount(strata, minlength=1).max())
    if count < 2:
        return []
    splitter = StratifiedKFold(count, shuffle=True, random_state=seed % 2**32)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # that a class is absent from some folds
        parts = [_parts(table, unit, eligible[held], by_class) for _, held in splitter.split(strata, strata)]
    return [(kept, held) for kept, held in parts if len(held)]


def _strata(table: Table, unit: np.ndarray, by_class: bool) -> tuple[np.ndarray, np.ndarray]:
    """The units that can be held out, and the class of each. A unit of several classes counts as its rarest."""
    eligible, place = np.unique(unit[table.labelled], return_inverse=True)
    strata = np.zeros(len(eligible), int)
    if by_class and table.labels is not None:
        _, numbers, sizes = np.unique(table.labels[table.labelled], return_inverse=True, return_counts=True)
        np.maximum.at(strata, place, (-sizes).argsort(kind="stable").argsort()[numbers])
    return eligible, strata


def _parts(table: Table, unit: np.ndarray, held_units: np.ndarray, by_class: bool) -> Parts:
    held, labelled = np.isin(unit, held_units), table.labelled
    if by_class and table.labels is not None:  # a class that would go whole stays, with its groups
        stranded = labelled & ~np.isin(table.labels, np.unique(table.labels[labelled & ~held]))
        held &= ~np.isin(unit, unit[stranded])
    return np.flatnonzero(~held), np.flatnonzero(held & labelled)


def _required(parts: list[Parts], table: Table) -> list[Parts]:
    if not parts:
        raise InputError(
            f"These {len(table)} rows cannot be split with every class left to train on. Add rows or groups."
        )
    return parts


def _unit_name(table: Table, unit: np.ndarray) -> str:
    if table.groups is None:
        return "row" if unit.max() + 1 == len(table) else "distinct row"
    joined = unit.max() + 1 < len(np.unique(table.groups))
    return "group (groups that share identical rows count as one)" if joined else "group"


def _check_classes_can_be_split(table: Table, unit: np.ndarray) -> None:
    labels = None if table.labels is None else table.labels[table.labelled]
    classes, kind = classes_of(labels), _unit_name(table, unit)
    numbers = np.searchsorted(classes, np.asarray(labels))
    lone = classes[np.bincount(np.unique(unit[table.labelled] * len(classes) + numbers) % len(classes)) < 2]
    if len(lone) > 10:
        raise InputError(
            f"{len(lone)} classes, such as '{lone[0]}', have only one {kind}. Is data.label the right column?"
        )
    if len(lone):
        raise InputError(
            f"The class '{lone[0]}' has only one {kind}, so it cannot be both trained on and held out. "
            f'Merge it with another, or leave it out with ignore_classes="{lone.tolist()}".'
        )
