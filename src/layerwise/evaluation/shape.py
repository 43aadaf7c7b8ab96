"""How much of the data's shape a picture keeps, by comparing distances in the two."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import squareform
from scipy.stats import rankdata

from layerwise.data.table import Matrix

MOST_ROWS, MOST_VALUES, TRIPLETS = 1000, 2**23, 50_000
FEWEST_MEMBERS, MOST_MEMBERS = 6, 150


class Shape(NamedTuple):
    """Each is 1 at best, and None where there is too little to compare."""

    triplets: float | None  # how often the picture agrees on which of two rows is nearer to a third; 0.5 by chance
    layout: float | None  # the rank correlation of the distances between class centroids
    within: float | None  # that of the distances inside a class, averaged over the classes


def measure_shape(values: Matrix, codes: np.ndarray, labels: np.ndarray) -> Shape:
    """On a sample of the rows, the same every time."""
    random = np.random.default_rng(0)
    chosen = random.permutation(len(codes))[: np.clip(MOST_VALUES // values.shape[1], 200, MOST_ROWS)]
    true, drawn = _squared_distances(values[chosen]), _squared_distances(codes[chosen])
    members = np.unique(labels[chosen])[:, None] == labels[chosen]

    row, near, far = random.integers(len(chosen), size=(3, TRIPLETS))
    gaps = true[row, far] - true[row, near], drawn[row, far] - drawn[row, near]
    telling = (row != near) & (row != far) & (gaps[0] != 0)
    triplets = (1 + np.sign(gaps[0]) * np.sign(gaps[1]))[telling] / 2

    means = members / members.sum(1, keepdims=True)
    layout = _rank_correlation(*(_from_products(means @ squares @ means.T / -2) for squares in (true, drawn)))

    classes = (np.flatnonzero(rows)[:MOST_MEMBERS] for rows in members if rows.sum() >= FEWEST_MEMBERS)
    inside = (_rank_correlation(true[np.ix_(rows, rows)], drawn[np.ix_(rows, rows)]) for rows in classes)
    return Shape(_mean(triplets), layout, _mean(np.array([value for value in inside if value is not None])))


def _squared_distances(values: Matrix) -> np.ndarray:
    values = values.astype(np.float64)
    if not isinstance(values, np.ndarray):
        return _from_products((values @ values.T).toarray())
    values -= values[0].copy()  # an offset would cost precision
    return _from_products(values @ values.T)


def _from_products(products: np.ndarray) -> np.ndarray:
    """Squared distances from inner products."""
    return products.diagonal() + products.diagonal()[:, None] - 2 * products


def _rank_correlation(true: np.ndarray, drawn: np.ndarray) -> float | None:
    ours, theirs = (rankdata(squareform(squares, checks=False)) for squares in (drawn, true))
    if len(np.unique(theirs)) < 2:
        return None
    return float(np.corrcoef(ours, theirs)[0, 1]) if np.ptp(ours) else 0.0


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None
