"""How a model fares on rows that it has not seen, learned from shorter trainings on part of its rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from layerwise.data.splitting import Parts, folds_of, quarters, units
from layerwise.data.table import Table
from layerwise.nn.stack import Stack

FOLDS = 4
ENOUGH_ROWS, ENOUGH_UNITS = 500, 5  # held out in all, and of each class
MOST_LOGITS = 2**22
PLENTY_ROWS, PLENTY_OF_A_CLASS = 8000, 100

# Trains on the known rows with a share of the usual effort, and gives the held rows' rows × classes × classifiers.
InnerFit = Callable[[Table, Table, float], Tensor]


@dataclass(frozen=True)
class InnerFolds:
    """Up to four, and one where rows are many. There are none if no class has two different rows."""

    parts: list[Parts]
    independent: int  # observations among the held rows: a group, or a row with its copies, that has one label is one

    @classmethod
    def of(cls, table: Table, classes: np.ndarray | None) -> "InnerFolds":
        by_class, classes = classes is not None, np.zeros(len(table), int) if classes is None else classes
        unit, count = units(table), classes.max() + 1
        candidates = folds_of(table, FOLDS, 0, by_class, unit) if by_class else quarters(table, unit)
        if not candidates and table.groups is not None:  # each class lies within one group
            return cls.of(replace(table, groups=None), classes if by_class else None)
        most = np.full(count, max(ENOUGH_UNITS, MOST_LOGITS // count**2))
        parts, seen, pairs = [], np.empty(0, int), np.empty(0, int)
        for known, held in candidates:
            parts.append((known, _capped(held, classes, most)))
            seen = np.r_[seen, parts[-1][1]]
            pairs = np.unique(unit[seen] * count + classes[seen])
            if len(seen) >= ENOUGH_ROWS and np.bincount(pairs % count, minlength=count).min() >= ENOUGH_UNITS:
                break
        labels = np.bincount(pairs // count)  # of each unit
        return cls(parts, int((labels == 1).sum() + (labels[unit[seen]] > 1).sum()))

    @property
    def held(self) -> np.ndarray:
        return np.concatenate([np.empty(0, int), *(held for _, held in self.parts)])


def calibrate(
    fit: InnerFit, table: Table, folds: InnerFolds, classes: Tensor, weights: Tensor, effort: float
) -> tuple[Stack, Tensor]:
    """The stack, and its logits for the rows `folds.held`."""
    sizes = classes.bincount()
    stack, logits = Stack.of_first(len(sizes), 2), torch.zeros(0, len(sizes), 2)
    if folds.parts:
        share, held = min(0.5, max(0.25, 1000 / len(table))), torch.from_numpy(folds.held)
        # A training too short to reach all of many rows need not prepare them.
        kept = (sizes * max(2 * effort, PLENTY_ROWS / len(table))).clamp(min=PLENTY_OF_A_CLASS).numpy()
        parts = [(_capped(known, classes.numpy(), kept), held) for known, held in folds.parts]
        logits = torch.cat([fit(table.take(known), table.take(held), share) for known, held in parts])
        stack = Stack.fit(logits, classes[held], weights[held], sizes, folds.independent)
    stack.bias += (classes.bincount(weights) / sizes).log()  # by Bayes' rule, to weigh a class is to change its share
    return stack, stack(logits)


def _capped(places: np.ndarray, classes: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Up to `most[number]` of each class, in the rows' order."""
    places = np.random.default_rng(0).permutation(places)
    places = places[classes[places].argsort(stable=True)]
    ranks = np.arange(len(places)) - classes[places].searchsorted(classes[places])
    return np.sort(places[ranks < most[classes[places]]])
