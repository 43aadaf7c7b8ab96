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
MOST_WHITENED = 128
SHRINKAGES = (1.0, 0.1, 0.001)  # added to the noise's variance in every direction, as a share of its mean
WORTHWHILE = 0.95  # a choice must bring the score under this share of the best so far


@dataclass(frozen=True)
class Metric:
    units: Tensor  # of each feature
    weighs_relevance: bool = False
    shrinkage: float | None = None  # none: no whitening

    def scaler(self, moments: Moments, rows: Tensor, classes: Tensor) -> Scaler:
        """`rows` are a sample of those that `moments` describe. A typical scaled row has a root mean square of 1."""
        scaler = Scaler.of(moments.mean, self.units / _relevance(moments) if self.weighs_relevance else self.units)
        if self.shrinkage is not None:
            noise = scaler(rows) - scaler(moments.class_means.float())[classes]
            scaler.directions, scaler.damping = _whitening(noise, self.shrinkage)
        typical = scaler(rows).square().mean(1).median().sqrt()
        scaler.spread = (scaler.spread * (typical if typical > 0 else 1)).clamp(max=3e38)
        return scaler


@dataclass(frozen=True)
class Scores:
    """Held-out Brier scores of two classifiers."""

    nearest_rows: float
    nearest_centroid: float

    @property
    def best(self) -> float:
        return min(self.nearest_rows, self.nearest_centroid)


def learn_scaler(train: Rows, classes: Tensor, moments: Moments) -> tuple[Scaler, Scores]:
    places = train.sample(min(MOST_ROWS, max(100, MOST_VALUES // train.width)))
    rows, classes = train[places], classes[places]
    folds = list(_folds(rows, classes))
    deviation, *others = _units(moments, rows)
    metric = Metric(deviation)
    scores = _scores(metric, folds)
    changes: list[dict] = [{"units": units} for units in others]
    changes += [{"weighs_relevance": True}] + [{"shrinkage": level} for level in SHRINKAGES]
    for change in changes:
        trial = replace(metric, **change)
        trial_scores = _scores(trial, folds)
        if trial_scores.best < WORTHWHILE * scores.best - 0.1 / len(rows):
            metric, scores = trial, trial_scores
    return metric.scaler(moments, rows, classes), scores


Fold = tuple[Moments, Tensor, Tensor, Tensor, Tensor]


def _units(moments: Moments, rows: Tensor) -> list[Tensor]:
    deviation = moments.variance.sqrt()
    span = moments.high.double() - moments.low
    without_outliers = (rows - rows.median(0).values).double().abs().mean(0).clamp(min=0.01 * deviation)
    return [deviation, span, deviation.mean().expand_as(span), without_outliers]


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


def _scores(metric: Metric, folds: list[Fold]) -> Scores:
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
    return Scores(*(totals.amin(1) / max(count, 1)).tolist())


def _relevance(moments: Moments) -> Tensor:
    """One less each feature's false discovery rate, by an F-test of its class means; never quite zero."""
    rows, classes, between = int(moments.class_sizes.sum()), len(moments.class_sizes), moments.between_class_variance
    freedom = max(classes - 1, 1), max(rows - classes, 1)
    ratio = (between / freedom[0] / ((moments.variance - between).clamp(min=0) / freedom[1])).nan_to_num()
    p_values, order = torch.from_numpy(fdtrc(*freedom, ratio.cpu().numpy())).to(ratio).sort()
    rates = p_values * len(order) / torch.arange(1, len(order) + 1, device=order.device)
    return (1.02 - rates.flip(0).cummin(0).values.flip(0))[order.argsort()]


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
