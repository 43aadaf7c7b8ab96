"""Is a held-out error better than luck? Its interval, the chance level and a permutation test."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from layerwise.common.results import SIGNIFICANCE

PERMUTATIONS = 999
MOST_CELLS = 3000  # plenty to reach the smallest p-value; more only cost time
# Two rows in different folds each help to predict the other, so their chance likeness counts twice. That doubles the
# variance of a cross-validated score, which nothing computed from fixed predictions can see.
CROSS_VALIDATED_VARIANCE = 2


@dataclass(frozen=True)
class Predictions:
    """One entry a held-out row. `groups` number the independent units: the rows themselves, if nothing joins them."""

    truth: np.ndarray
    predicted: np.ndarray
    groups: np.ndarray
    folds: np.ndarray

    @property
    def variance_factor(self) -> int:
        return CROSS_VALIDATED_VARIANCE if np.ptp(self.folds) else 1


def error_interval(held: Predictions) -> tuple[float, float]:
    """Wilson's 95% interval, on as many independent rows as the held-out rows are worth."""
    wrong, z = held.truth != held.predicted, special.ndtri(1 - SIGNIFICANCE / 2)
    error, count = float(wrong.mean()), _effective_count(wrong, held.groups) / held.variance_factor
    middle, half = error + z**2 / (2 * count), z * np.sqrt(error * (1 - error) / count + z**2 / (4 * count**2))
    return max(0.0, (middle - half) / (1 + z**2 / count)), min(1.0, (middle + half) / (1 + z**2 / count))


def _effective_count(wrong: np.ndarray, groups: np.ndarray) -> float:
    """From a jackknife over the groups, and less where they are too few to trust it (after Korn and Graubard)."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rows, error = len(wrong), wrong.mean()
    fewest = rows**2 / (sizes**2).sum()  # if each group's rows are all right or all wrong together
    shifts = np.bincount(groups, wrong - error) / np.maximum(rows - sizes, 1)
    variance = (shifts**2).sum() * (1 - 1 / len(sizes))
    if variance < 1e-15:
        return fewest
    level = 1 - SIGNIFICANCE / 2
    trust = (special.ndtri(level) / special.stdtrit(max(fewest - 1, 1), level)) ** 2
    return max(fewest, trust * min(rows, error * (1 - error) / variance))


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
    return _tail(shares[rows, labels].sum(), shares[rows, permuted].sum(1), held)


def outcome_p_value(held: Predictions, seed: int) -> float:
    """How often permuted held-out outcomes covary with the predictions as much as the real ones do.

    Every group counts alike. Its mean outcome moves among the groups, and its rows' departures from that mean change
    sign together. So rows that merely resemble each other are no evidence.
    """
    random = np.random.default_rng(seed)
    _, groups, sizes = np.unique(held.groups, return_inverse=True, return_counts=True)
    truth, predicted = ((values - values.mean()) / (values.std() or 1) for values in (held.truth, held.predicted))
    means, predictions, products = (
        np.bincount(groups, values) / sizes for values in (truth, predicted, truth * predicted)
    )
    chosen = random.permutation(len(sizes))[:MOST_CELLS]
    means, predictions, within = means[chosen], predictions[chosen], (products - means * predictions)[chosen]
    permuted = random.permuted(np.tile(means, (PERMUTATIONS, 1)), axis=1)
    null = permuted @ predictions + random.choice([-1, 1], permuted.shape) @ within
    return _tail(means @ predictions + within.sum(), null, held)


def _tail(observed: float, null: np.ndarray, held: Predictions) -> float:
    null = null.mean() + np.sqrt(held.variance_factor) * (null - null.mean())
    return float(1 + (null >= observed - 1e-9).sum()) / (1 + PERMUTATIONS)


def trial_error(held: Predictions, trials: np.ndarray) -> float:
    """The share of trials whose own class does not get the most of their windows' votes. A tie is a guess."""
    _, first, numbers = np.unique(trials, return_index=True, return_inverse=True)
    votes = np.zeros((len(first), max(held.truth.max(), held.predicted.max()) + 1), int)
    np.add.at(votes, (numbers, held.predicted), 1)
    leading = votes == votes.max(1, keepdims=True)
    return float(1 - (leading[np.arange(len(first)), held.truth[first]] / leading.sum(1)).mean())


def verdict(
    error: float,
    interval: tuple[float, float],
    chance: float,
    p: float,
    collapsed: bool = False,
    recalls: Sequence[float] = (),
) -> str:
    """`recalls` are those of the held-out classes. With a rare class, they show what the error hides."""
    figures = (
        f"On held-out rows the error is {error:.1%} (95% interval {interval[0]:.1%} to {interval[1]:.1%}), where "
        f"always guessing the largest class gives {chance:.1%}; the permutation test gives p = {p:.3f}"
    )
    sentence = figures + conclusion(p, collapsed, "separation")
    if collapsed or p > SIGNIFICANCE:
        return f"{sentence}."
    caveat = "" if error < chance else ", though too weak to beat that guess"
    if caveat and len(recalls) and np.mean(recalls) > 1 / len(recalls):
        caveat = (
            f": that guess finds only one class, for a balanced accuracy of {1 / len(recalls):.1%}, "
            f"and the model's is {np.mean(recalls):.1%}"
        )
    missed = sum(recall == 0 for recall in recalls)
    never = f" No held-out row is recognised in {missed} of the {len(recalls)} classes." if missed else ""
    return f"{sentence}{caveat}.{never}"


def conclusion(p: float, collapsed: bool, finding: str) -> str:
    """The end of a sentence that gives `p`."""
    if collapsed:
        return f", but the model collapsed, so there is no evidence of {finding}"
    return (
        f", so there is no evidence of {finding}" if p > SIGNIFICANCE else f", so the {finding} is unlikely to be luck"
    )
