"""How often the 95% interval holds the true error, in simulated studies that are scored as a run scores them.

The true error is that of the model which a run saves, on 4,000 new rows of new groups.
"""

from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from layerwise.data.splitting import trials
from layerwise.data.table import Table
from layerwise.evaluation.evidence import Predictions, error_interval

STUDIES, FEATURES, NEW_ROWS = 300, 10, 4000
DESIGNS = {  # the sizes of the groups, and whether a group holds both classes
    "40 rows": ([1] * 40, False),
    "200 rows": ([1] * 200, False),
    "12 even groups": ([10] * 12, False),
    "40 even groups": ([5] * 40, False),
    "12 uneven groups": ([2, 2, 3, 3, 5, 5, 8, 8, 15, 15, 40, 40], False),
    "40 uneven groups": ([1] * 20 + [4] * 12 + [12] * 6 + [50] * 2, False),
    "12 uneven groups of both classes": ([2, 2, 4, 4, 6, 6, 8, 8, 16, 16, 40, 40], True),
}
DISTANCES = (0, 1.5, 3.5)  # between the classes, in standard deviations

Learner = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def nearest_centroid(values: np.ndarray, labels: np.ndarray, new: np.ndarray) -> np.ndarray:
    return cdist(new, [values[labels == label].mean(0) for label in (0, 1)]).argmin(1)


def nearest_neighbour(values: np.ndarray, labels: np.ndarray, new: np.ndarray) -> np.ndarray:
    return labels[((values**2).sum(1) - 2 * new @ values.T).argmin(1)]


def study(design: str, distance: float, learner: Learner, seed: int, folds: int = 5) -> tuple[Predictions, float]:
    """The held-out predictions of one study, and its true error."""
    random, (sizes, mixed) = np.random.default_rng(seed), DESIGNS[design]

    def draw(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        labels = (np.arange(len(groups)) if mixed else groups) % 2
        shared, own = random.normal(size=(2, len(groups), FEATURES))
        values = (shared[groups] + own) / np.sqrt(2)
        values[:, 0] += distance * labels
        return values, labels

    groups = np.repeat(np.arange(len(sizes)), sizes)
    values, labels = draw(groups)
    table = Table(values=values, features=[], ids=groups, labels=labels, groups=groups)
    parts = trials(table, folds, seed, by_class=True)
    rows = np.concatenate([held for _, held in parts])
    predicted = np.concatenate([learner(values[kept], labels[kept], values[held]) for kept, held in parts])
    fold = np.repeat(range(len(parts)), [len(held) for _, held in parts])
    saved, (new, truth) = parts[0][0] if folds == 1 else slice(None), draw(np.arange(NEW_ROWS))
    error = (learner(values[saved], labels[saved], new) != truth).mean()
    return Predictions(labels[rows], predicted, groups[rows], fold), error


def coverage(design: str, distance: float, learner: Learner, studies: int, folds: int = 5) -> tuple[float, float]:
    """The share of intervals that hold the true error, and their mean width."""
    outcomes = [study(design, distance, learner, seed, folds) for seed in range(studies)]
    low, high, error = np.transpose([(*error_interval(held), error) for held, error in outcomes])
    return float(np.mean((low <= error) & (error <= high))), float(np.mean(high - low))


def measure(device: object, folder: Path | None) -> Iterator[str]:
    yield f"Coverage in {STUDIES} studies, with the mean width in brackets, by the distance between the classes.\n"
    yield "| Design | Folds | Learner | " + " | ".join(map(str, DISTANCES)) + " |"
    yield "| --- " * (3 + len(DISTANCES)) + "|"
    for folds, design, learner in product((5, 1), DESIGNS, (nearest_centroid, nearest_neighbour)):
        cells = ["{:.1%} ({:.2f})".format(*coverage(design, far, learner, STUDIES, folds)) for far in DISTANCES]
        yield f"| {design} | {folds} | {learner.__name__.replace('_', ' ')} | {' | '.join(cells)} |"
