"""`scaling=learned`: the scaling under which the classes are easiest to tell apart.

Tables differ in what their features' sizes mean, in how many features matter, and in how noise runs across them. Each
choice is tried on cheap classifiers, by cross-validation within the training rows, and kept only if it helps.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from scipy.special import fdtrc
from torch import Tensor
from torch.nn import functional

from layerwise.nn.moments import Moments
from layerwise.nn.rows import Rows
from layerwise.nn.scaler import Scaler

FOLDS = 5
MOST_ROWS, MOST_VALUES, ENOUGH_HELD_OUT = 1500, 2**23, 250
MOST_WHITENED, MOST_PAIRED = 128, 256
SHRINKAGES = (1.0, 0.1, 0.001)  # added to the noise's variance in every direction, as a share of its mean
WORTHWHILE = 0.95  # a choice must bring the score under this share of the best so far


@dataclass(frozen=True)
class Metric:
    units: Tensor  # of each feature
    weighs_relevance: bool = False
    shrinkage: float | None = None  # none: no whitening

    def scaler(self, moments: Moments, rows: Tensor, classes: Tensor) -> Scaler:
        """`rows` are a sample of those that `moments` describe. A typical scaled row has a root mean square of 1."""
        units = self.units / _relevance(moments, rows, classes) if self.weighs_relevance else self.units
        scaler = Scaler.of(moments.mean, units)
        if self.shrinkage is not None:
            noise = scaler(rows) - scaler(moments.class_means.float())[classes]
            scaler.directions, scaler.damping = _whitening(noise, self.shrinkage)
        typical = scaler(rows).square().mean(1).median().sqrt()
        scaler.spread = (scaler.spread * (typical if typical > 0 else 1)).clamp(max=3e38)
        return scaler


def learn_scaler(train: Rows, all_classes: Tensor, moments: Moments) -> Scaler:
    places = train.sample(min(MOST_ROWS, max(100, MOST_VALUES // train.width)))
    rows, classes = train[places], all_classes[places]
    folds = list(_folds(rows, classes))
    deviation, *others = _units(moments)
    metric = Metric(deviation)
    score = _score(metric, folds)
    changes: list[dict] = [{"units": units} for units in others]
    changes += [{"weighs_relevance": True}] + [{"shrinkage": level} for level in SHRINKAGES]
    for change in changes:
        trial = replace(metric, **change)
        trial_score = _score(trial, folds)
        if trial_score < WORTHWHILE * score - 0.1 / len(rows):
            metric, score = trial, trial_score
    if metric.weighs_relevance:  # a faint interaction shows only in many rows
        places = train.sample(max(len(rows), MOST_VALUES // train.width))
    return metric.scaler(moments, train[places], all_classes[places])


Fold = tuple[Moments, Tensor, Tensor, Tensor, Tensor]


def _units(moments: Moments) -> list[Tensor]:
    deviation = moments.variance.sqrt()
    span = moments.high.double() - moments.low
    return [deviation, span, deviation.mean().expand_as(span)]


def _folds(rows: Tensor, classes: Tensor) -> Iterator[Fold]:
    """A class's first row is never held out, so that every fold knows every class."""
    classes = classes.unique(return_inverse=True)[1]
    order = classes.argsort(stable=True)
    rows, classes = rows[order], classes[order]
    first = functional.pad(classes.diff() > 0, (1, 0), value=True)
    fold_of = torch.where(first, -1, torch.arange(len(rows), device=rows.device) % FOLDS)
    for fold in range(min(FOLDS, 1 + FOLDS * ENOUGH_HELD_OUT // len(rows))):
        if (held := fold_of == fold).any():
            known = rows[~held], classes[~held]
            yield Moments.of(Rows(known[0], rows.device), known[1]), *known, rows[held], classes[held]


def _score(metric: Metric, folds: list[Fold]) -> float:
    """The held-out Brier score of nearest rows or of the nearest centroid, whichever is better."""
    widths = torch.logspace(-7, 2, 10, base=2, device=metric.units.device)[:, None, None]
    totals, count = torch.zeros(2, len(widths), device=widths.device), 0
    for moments, known, known_classes, held, held_classes in folds:
        scaler = metric.scaler(moments, known, known_classes)
        held, sizes = scaler(held), moments.class_sizes
        to_rows = torch.cdist(held, scaler(known)).square() / held.shape[1]
        to_centroids = torch.cdist(held, scaler(moments.class_means.float())).square() / held.shape[1]
        sharpness = held.shape[1] ** 0.5 / widths  # distances concentrate as the features grow in number
        # Without the clamp most weights are denormal numbers, on which a CPU crawls.
        by_rows = (sharpness * (to_rows.amin(1, keepdim=True) - to_rows)).clamp_(min=-30).softmax(
            2
        ) @ functional.one_hot(known_classes).float()
        by_centroids = (sizes.log() - sharpness * to_centroids).softmax(2)
        totals += (
            (torch.stack([by_rows, by_centroids]) - functional.one_hot(held_classes, len(sizes))).square().sum((2, 3))
        )
        count += len(held)
    return totals.min().item() / max(count, 1)


def _relevance(moments: Moments, rows: Tensor, classes: Tensor) -> Tensor:
    """One less each feature's false discovery rate, by an F-test of its class means; never quite zero.

    Where the rows allow it, its products with each feature are tested too: some features matter only together.
    """
    count, width = len(moments.class_sizes), rows.shape[1]
    p_values = _f_test(moments.between_class_variance / moments.variance, int(moments.class_sizes.sum()), count)
    if width <= min(MOST_PAIRED, len(rows) / 2):
        standard = Scaler.of(moments.mean, moments.variance.sqrt())(rows)
        paired = width * _f_test(_explained_in_products(standard, classes), len(rows), count)
        p_values = (2 * p_values.minimum(paired)).clamp(max=1)  # Bonferroni's correction
    p_values, order = p_values.sort()
    rates = p_values * width / torch.arange(1, width + 1, device=order.device)
    return (1.02 - rates.flip(0).cummin(0).values.flip(0))[order.argsort()]


def _explained_in_products(rows: Tensor, classes: Tensor) -> Tensor:
    """For each feature, the largest share of variance that the classes explain in its product with any feature."""
    means = rows.T @ rows / len(rows)
    variances = rows.square().T @ rows.square() / len(rows) - means.square()
    members = (rows[classes == number] for number in classes.unique())
    between = sum(len(part) / len(rows) * (part.T @ part / len(part) - means).square() for part in members)
    return (between / (variances + 1e-3)).amax(1)


def _f_test(explained: Tensor, rows: int, classes: int) -> Tensor:
    """The p-values of the shares of variance that the classes explain."""
    freedom, explained = (max(classes - 1, 1), max(rows - classes, 1)), explained.double().nan_to_num().clamp(0, 1)
    ratio = explained / freedom[0] / ((1 - explained) / freedom[1])
    return torch.from_numpy(fdtrc(*freedom, ratio.cpu().numpy())).to(ratio)


def _whitening(noise: Tensor, shrinkage: float) -> tuple[Tensor, Tensor]:
    """The directions in which rows vary most within their class, and how much of each to take out."""
    count = min(MOST_WHITENED, *noise.shape)
    wide = noise.shape[1] > len(noise)
    variances, vectors = torch.linalg.eigh((noise @ noise.T if wide else noise.T @ noise).double() / len(noise))
    variances, vectors = variances.clamp(min=0), vectors[:, -count:].T.float()
    floor = shrinkage * variances.sum() / noise.shape[1] + 1e-12
    rest = variances[0] if count == noise.shape[1] else variances[:-count].sum() / (noise.shape[1] - count)
    kept = ((rest + floor) / (variances[-count:] + floor)).sqrt().clamp(max=1)
    return functional.normalize(vectors @ noise) if wide else vectors, 1 - kept.float()
