"""`scaling=learned`: the scaling under which the classes are easiest to tell apart.

Tables differ in what their features' sizes mean, in how many features matter, and in how noise runs across them. Each
choice is tried on cheap classifiers, by cross-validation within the training rows, and kept only if it helps.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from layerwise.nn.moments import Moments
from layerwise.nn.products import gram, product
from layerwise.nn.rows import Rows
from layerwise.nn.scaler import Scaler
from layerwise.tuning.relevance import feature_relevance

FOLDS = 5
MOST_ROWS, MOST_VALUES, ENOUGH_HELD_OUT = 1500, 2**23, 250
FEWEST_ROWS, FULL_EFFORT = 300, 0.25  # under that effort, the sample shrinks
MOST_WHITENED, CACHED_VALUES = 128, 2**17
SHRINKAGES = (1.0, 0.1, 0.001)  # added to the noise's variance in every direction, as a share of its mean
WORTHWHILE = 0.95  # a choice must bring the score under this share of the best so far


@dataclass(frozen=True)
class Metric:
    units: Tensor  # of each feature
    weighs_relevance: bool = False
    shrinkage: float | None = None  # none: no whitening


class Sample:
    """Some of the rows that `moments` describe. It keeps what several metrics need."""

    def __init__(self, moments: Moments, rows: Tensor, classes: Tensor) -> None:
        self.moments, self.rows, self.classes = moments, rows, classes
        self._spectra: dict[tuple[int, bool], Spectrum] = {}

    def scaled(self, metric: Metric) -> tuple[Scaler, Tensor]:
        """The scaler, and the rows under it. A typical one has a root mean square of 1."""
        units = metric.units / self._relevance if metric.weighs_relevance else metric.units
        scaler = Scaler.of(self.moments.mean, units)
        if metric.shrinkage is not None:
            if (key := (id(metric.units), metric.weighs_relevance)) not in self._spectra:
                means = scaler(self.moments.class_means.float())
                self._spectra[key] = Spectrum.of(scaler(self.rows) - means[self.classes])
            spectrum = self._spectra[key]
            scaler.directions, scaler.damping = spectrum.directions, spectrum.damping(metric.shrinkage)
        rows = scaler(self.rows)
        typical = rows.square().mean(1).median().sqrt().item() or 1.0
        scaler.spread = (scaler.spread * typical).clamp(max=3e38)
        return scaler, rows.div_(typical)

    @cached_property
    def _relevance(self) -> Tensor:
        return feature_relevance(self.moments, self.rows, self.classes)


class Spectrum(NamedTuple):
    """The directions in which rows vary most within their class."""

    directions: Tensor
    variances: Tensor  # along them
    rest: Tensor  # along a direction that is not among them
    mean: Tensor  # along any

    @classmethod
    def of(cls, noise: Tensor) -> "Spectrum":
        count, width = min(MOST_WHITENED, *noise.shape), noise.shape[1]
        variances, vectors = torch.linalg.eigh(gram(noise).double() / len(noise))
        variances, vectors = variances.clamp(min=0), vectors[:, -count:].T.float()
        rest = variances[0] if count == width else variances[:-count].sum() / (width - count)
        directions = functional.normalize(vectors @ noise) if width > len(noise) else vectors
        return cls(directions, variances[-count:], rest, variances.sum() / width)

    def damping(self, shrinkage: float) -> Tensor:
        """How much of each direction to take out."""
        floor = shrinkage * self.mean + 1e-12
        return 1 - ((self.rest + floor) / (self.variances + floor)).sqrt().clamp(max=1).float()


Fold = tuple[Sample, Tensor, Tensor]  # the known rows; the held ones, and their classes as one-hot rows


def learn_scaler(train: Rows, all_classes: Tensor, moments: Moments, effort: float) -> Scaler:
    affordable = max(FEWEST_ROWS, round(MOST_ROWS * min(1, effort / FULL_EFFORT) ** 0.5))
    places = train.sample(min(affordable, max(100, MOST_VALUES // train.width)))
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
    return Sample(moments, train[places], all_classes[places]).scaled(metric)[0]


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
            known = Sample(Moments.of(Rows(rows[~held], rows.device), classes[~held]), rows[~held], classes[~held])
            yield known, rows[held], functional.one_hot(classes)[held].float()


def _score(metric: Metric, folds: list[Fold]) -> float:
    """The held-out Brier score of nearest rows or of the nearest centroid, whichever is better."""
    widths = torch.logspace(-7, 2, 10, base=2, device=metric.units.device)[:, None, None]
    totals, count = torch.zeros(2, len(widths), device=widths.device), 0
    for known, held, truth in folds:
        scaler, rows = known.scaled(metric)
        held, moments = scaler(held), known.moments
        sharpness = held.shape[1] ** -0.5 / widths  # distances concentrate as the features grow in number
        to_centroids = _closeness(held, scaler(moments.class_means.float()))
        by_centroids = (moments.class_sizes.log() + sharpness * to_centroids).softmax(2)
        by_rows = _votes(_closeness(held, rows), sharpness, functional.one_hot(known.classes).float())
        totals += (torch.stack([by_rows, by_centroids]) - truth).square().sum((2, 3))
        count += len(held)
    return totals.min().item() / max(count, 1)


def _closeness(rows: Tensor, others: Tensor) -> Tensor:
    """Minus the squared distances, less that to the nearest of the `others`."""
    closeness = product(2 * rows, others.T, -others.square().sum(1))
    return closeness.sub_(closeness.amax(1, keepdim=True))


def _votes(closeness: Tensor, sharpness: Tensor, members: Tensor) -> Tensor:
    """For each sharpness. A few rows at a time stay in the cache, and the clamp spares a CPU denormal numbers."""
    parts = closeness.split(max(1, CACHED_VALUES // len(sharpness) // len(members)))
    votes = torch.cat([(sharpness * part).clamp_(min=-30).exp_() @ members for part in parts], 1)
    return votes / votes.sum(2, keepdim=True)
