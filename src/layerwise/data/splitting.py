"""Holding rows out: evenly across classes, and never dividing a group."""

import numpy as np

from layerwise.common.errors import InputError
from layerwise.data.labels import classes_of
from layerwise.data.table import Table

FOLDS = 5
MOST_CROSS_VALIDATED = 2000  # rows, or groups; with more, one split is no longer a matter of luck

Parts = tuple[np.ndarray, np.ndarray]  # the places of the rows that are kept, and of those held out


def trials(table: Table, folds: int | None, seed: int, *, by_class: bool) -> list[Parts]:
    """The splits on which a run is scored: those of a cross-validation, or one fifth held out."""
    units = _units(table)
    count = units.max() + 1
    if count < 2:
        kind = "row" if table.groups is None else f"group, '{table.groups[0]}'"
        raise InputError(f"There is only one {kind}, so nothing can be held out. Add data, or give data.test_path.")
    if by_class:
        _check_classes_can_be_split(table, units)
    if folds == 1 or (folds is None and count > MOST_CROSS_VALIDATED):
        return [hold_out(table, seed, by_class=by_class)]
    fold = _deal(table, units, folds or FOLDS, seed, by_class)
    return [_parts(table, units, fold == number, by_class) for number in np.unique(fold)]


def hold_out(table: Table, seed: int, *, by_class: bool) -> Parts:
    units = _units(table)
    return _parts(table, units, _deal(table, units, FOLDS, seed, by_class) == 0, by_class)


def _units(table: Table) -> np.ndarray:
    return np.arange(len(table)) if table.groups is None else np.unique(table.groups, return_inverse=True)[1]


def _deal(table: Table, units: np.ndarray, folds: int, seed: int, by_class: bool) -> np.ndarray:
    """Each row's fold. Units are dealt in turn, class by class; a unit of several classes counts as its rarest."""
    kinds = np.zeros(units.max() + 1, int)
    if by_class and table.labels is not None:
        _, numbers, sizes = np.unique(table.labels, return_inverse=True, return_counts=True)
        np.maximum.at(kinds, units, (-sizes).argsort(kind="stable").argsort()[numbers])
    order = np.lexsort((np.random.default_rng(seed).random(len(kinds)), kinds))
    return (order.argsort() % folds)[units]


def _parts(table: Table, units: np.ndarray, held: np.ndarray, by_class: bool) -> Parts:
    if by_class and table.labels is not None:  # a class that would go whole stays, with its groups
        stranded = ~np.isin(table.labels, np.unique(table.labels[~held]))
        held = held & ~np.isin(units, units[stranded])
    if held.all() or not held.any():
        raise InputError(
            f"These {len(table)} rows cannot be split with every class left to train on. Add rows or groups."
        )
    return np.flatnonzero(~held), np.flatnonzero(held)


def _check_classes_can_be_split(table: Table, units: np.ndarray) -> None:
    classes, kind = classes_of(table.labels), "row" if table.groups is None else "group"
    numbers = np.searchsorted(classes, np.asarray(table.labels))
    lone = classes[np.bincount(np.unique(units * len(classes) + numbers) % len(classes)) < 2]
    if len(lone) > 10:
        raise InputError(
            f"{len(lone)} classes, such as '{lone[0]}', have only one {kind}. Is data.label the right column?"
        )
    if len(lone):
        raise InputError(
            f"The class '{lone[0]}' has only one {kind}, so it cannot be both trained on and held out. "
            f'Merge it with another, or leave it out with ignore_classes="{lone.tolist()}".'
        )
