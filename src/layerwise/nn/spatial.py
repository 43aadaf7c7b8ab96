"""Common spatial patterns (Ramoser, Müller-Gerking and Pfurtscheller, 2000), and the band power that they pass.

A filter is a mix of channels whose variance differs most between one class and the rest. Unlike the usual one
variance a filter, the power is taken twice: below and above the border of the alpha and beta rhythms.
The features are linear discriminants of the powers' logarithms, and their mean. On the powers themselves a network
learns to tell trials and subjects apart, since there are few of those however many windows there are.
"""

import warnings
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from layerwise.nn.fitted import Fitted

BETA = 14  # Hz, where that rhythm begins
FILTERS_AN_END = 3  # of a class's eigenvalues: those of its most, and of its least, relative variance
SHRINKAGE = 1e-3  # of a covariance, towards the identity
DISCRIMINANT_SHRINKAGE = 0.5  # far more than Ledoit and Wolf's rule, which takes the windows to be independent
NEGLIGIBLE = 1e-6  # of the greatest variance; a common reference or a flat channel leaves such a direction
FLOOR = 0.1  # of a mean power, added before the logarithm, since a short window may hold almost none
BLOCK_VALUES = 2**21
TINY = 1e-30


class SpatialFilters(Fitted):
    """Rows of one channel's window after another's, to features of band power."""

    filters: Tensor  # filters × channels
    patterns: Tensor  # filters × channels: how each filter's source shows on the scalp, the largest weight being 1
    slow_waves: Tensor  # samples × waves: an orthonormal basis of what lies below BETA
    floor: Tensor  # one a power: the filters' slow ones, then their fast ones
    weights: Tensor  # features × powers

    @classmethod
    def fit(cls, values: np.ndarray, classes: np.ndarray | None, channels: int, rate: float) -> Self:
        """Without classes, the features are each channel's own powers."""
        blocks = np.array_split(values, min(len(values), values.size // BLOCK_VALUES + 1))
        filters, patterns = torch.eye(channels), torch.eye(channels)
        if classes is not None:
            covariances = _covariances(blocks, classes, channels)
            filters, ranks = _common_spatial_filters(covariances)
            patterns = filters @ covariances.mean(0)
            patterns /= patterns.gather(1, patterns.abs().argmax(1, keepdim=True)) + TINY
        module = cls(
            filters=filters.float(),
            patterns=patterns.float(),
            slow_waves=_slow_waves(values.shape[1] // channels, rate).float(),
            weights=torch.eye(2 * len(filters)),
        )
        power = torch.cat([module.power(torch.tensor(block).float()) for block in blocks])
        module.floor = FLOOR * power.mean(0) + TINY
        if classes is not None:
            weights = _discriminants(log_power := (power + module.floor).log(), ranks.repeat(2), classes)
            deviations = (log_power @ weights.T).std(0, correction=0)[:, None]  # made equal, or a picture is a needle
            module.weights = weights / deviations.where(deviations > 1e-6, 1)
        return module

    @property
    def width(self) -> int:
        return len(self.weights)

    def forward(self, rows: Tensor) -> Tensor:
        return (self.power(rows) + self.floor).log() @ self.weights.T

    def power(self, rows: Tensor) -> Tensor:
        windows = rows.reshape(-1, self.filters.shape[1], self.slow_waves.shape[0])
        sources = self.filters @ (windows - windows.mean(2, keepdim=True))
        slow = (sources @ self.slow_waves).square().sum(2)
        return torch.cat([slow, (sources.square().sum(2) - slow).clamp(min=0)], 1)


def _covariances(blocks: list[np.ndarray], classes: np.ndarray, channels: int) -> Tensor:
    """Each class's, with every window scaled to one power, so that a blink counts as no more than any other."""
    _, numbers, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    sums = torch.zeros(len(sizes), channels, channels, dtype=torch.float64)
    for block, labels in zip(blocks, np.array_split(numbers, len(blocks)), strict=True):
        windows = torch.tensor(block).double().reshape(len(block), channels, -1)
        windows -= windows.mean(2, keepdim=True)
        windows /= torch.linalg.matrix_norm(windows, keepdim=True) + TINY
        for number in np.unique(labels):
            signal = windows[labels == number].transpose(0, 1).flatten(1)
            sums[number] += signal @ signal.T / sizes[number]
    return sums


def _common_spatial_filters(covariances: Tensor) -> tuple[Tensor, Tensor]:
    """With the rank of each: how far its eigenvalue lies from the nearer end."""
    variances, directions = torch.linalg.eigh(covariances.mean(0))
    real, ridge = variances >= NEGLIGIBLE * variances[-1], SHRINKAGE / len(variances)  # a covariance's trace is 1
    whitening = (directions / (variances + ridge).sqrt()).T[real]
    contrasts = covariances - covariances.mean(0)
    contrasts = contrasts[:1] if len(contrasts) == 2 else contrasts  # the second class mirrors the first
    filters = torch.linalg.eigh(whitening @ contrasts @ whitening.T).eigenvectors.mT @ whitening
    places = torch.arange(filters.shape[1])
    ranks = places.minimum(places.flip(0))
    kept = ranks < FILTERS_AN_END
    return filters[:, kept].flatten(0, 1), ranks[kept].repeat(len(filters))


def _discriminants(log_power: Tensor, ranks: Tensor, classes: np.ndarray) -> Tensor:
    """Each class's discriminant, or one for two classes; then the mean, which gives a picture its second axis.

    Few trials cannot tell how many filters are best, so the discriminants of each number of them are added up.
    """
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    analysis = LinearDiscriminantAnalysis("lsqr", shrinkage=DISCRIMINANT_SHRINKAGE)
    picks = [torch.eye(len(ranks))[ranks <= rank] for rank in ranks.unique()]
    with warnings.catch_warnings(action="ignore"):  # that a class has only one window
        parts = [
            torch.from_numpy(analysis.fit((log_power @ pick.T).numpy(), classes).coef_).float() @ pick for pick in picks
        ]
    return torch.cat([torch.stack(parts).sum(0), torch.full((1, len(ranks)), 1 / len(ranks))])


def _slow_waves(samples: int, rate: float) -> Tensor:
    cycles = torch.arange(samples // 2 + 1, dtype=torch.float64)
    cycles = cycles[cycles * rate / samples < min(BETA, rate / 4)]  # a slow recording's range is halved instead
    angles = 2 * torch.pi * torch.outer(torch.arange(samples) / samples, cycles)
    return nn.functional.normalize(torch.cat([angles.cos(), angles[:, 1:].sin()], 1), dim=0)
