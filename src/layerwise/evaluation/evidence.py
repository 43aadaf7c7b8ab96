"""Is a held-out error better than luck? Its interval, the chance level and a permutation test."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from layerwise.common.results import SIGNIFICANCE

PERMUTATIONS = 999
MOST_CELLS = 3000  # plenty to reach the smallest p-value; more only cost time


@dataclass(frozen=True)
class Predictions:
    """One entry a held-out row. `groups` number the independent units: the rows themselves, if nothing joins them."""

    truth: np.ndarray
    predicted: np.ndarray
    groups: np.ndarray
    folds: np.ndarray


def error_interval(held: Predictions) -> tuple[float, float]:
    """Wilson's 95% interval, on as many independent rows as the groups are worth."""
    wrong = held.truth != held.predicted
    error, sizes = wrong.mean(), np.bincount(held.groups)
    sizes, excess = sizes[sizes > 0], np.bincount(held.groups, wrong - error)
    variance = (excess**2).sum() / len(wrong) ** 2
    count = np.clip(error * (1 - error) / variance, len(sizes), len(wrong)) if variance > 1e-12 else len(sizes)
    z = NormalDist().inv_cdf(1 - SIGNIFICANCE / 2)
    middle, half = error + z**2 / (2 * count), z * np.sqrt(error * (1 - error) / count + z**2 / (4 * count**2))
    return max(0.0, (middle - half) / (1 + z**2 / count)), min(1.0, (middle + half) / (1 + z**2 / count))


def p_value(held: Predictions, seed: int) -> float:
    """How often permuted held-out labels agree with the predictions as well as the real ones do, class by class.

    A cell is one group's rows of one class, and its label moves as a whole: among the groups that have one class, or
    among the cells of its own group. So rows that merely resemble each other are no evidence.
    """
    random, classes = np.random.default_rng(seed), max(held.truth.max(), held.predicted.max()) + 1
    cells, cell_of_row = np.unique(held.groups * classes + held.truth, return_inverse=True)
    groups, labels = np.divmod(cells, classes)
    strata = np.where(np.bincount(groups)[groups] > 1, groups, -1)
    # Whole groups are left out of a large test, at random; rows of a rare class go last.
    order = np.lexsort(
        (groups, (random.random(groups.max() + 1)[groups] * np.where(strata < 0, np.bincount(labels)[labels], 1)))
    )
    chosen = order[:MOST_CELLS]
    chosen = chosen[np.argsort(strata[chosen], kind="stable")]
    place = np.full(len(cells), len(chosen))
    place[chosen] = np.arange(len(chosen))
    shares = np.zeros((len(chosen) + 1, classes))
    np.add.at(shares, (place[cell_of_row], held.predicted), 1 / np.bincount(cell_of_row)[cell_of_row])
    labels, strata = labels[chosen], strata[chosen]
    shares = shares[:-1] / np.bincount(labels, minlength=classes).clip(min=1)

    permuted = np.tile(labels, (PERMUTATIONS, 1))
    for stratum in np.split(permuted, np.flatnonzero(np.diff(strata)) + 1, axis=1):
        random.permuted(stratum, axis=1, out=stratum)
    rows = np.arange(len(labels))
    observed, null = shares[rows, labels].sum(), shares[rows, permuted].sum(1)
    if len(np.unique(held.folds)) > 1:
        # Two rows in different folds each help to predict the other, so their chance likeness counts twice. That
        # doubles the variance, which permuting labels against fixed predictions cannot see.
        null = null.mean() + np.sqrt(2) * (null - null.mean())
    return float(1 + (null >= observed - 1e-9).sum()) / (1 + PERMUTATIONS)


def verdict(error: float, interval: tuple[float, float], chance: float, p: float) -> str:
    figures = (
        f"On held-out rows the error is {error:.1%} (95% interval {interval[0]:.1%} to {interval[1]:.1%}), where "
        f"always guessing the largest class gives {chance:.1%}; the permutation test gives p = {p:.3f}"
    )
    if p > SIGNIFICANCE:
        return f"{figures}, so there is no evidence of separation."
    caveat = "" if error < chance else ", though too weak to beat that guess"
    return f"{figures}, so the separation is unlikely to be luck{caveat}."
