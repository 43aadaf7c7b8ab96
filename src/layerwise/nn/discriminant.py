"""Shrunken linear discriminant analysis: a closed form, which few rows or many features serve better than a network."""

import torch
from torch import Tensor, nn

from layerwise.nn.fitted import Fitted
from layerwise.nn.products import gram
from layerwise.nn.rows import Rows

MOST_ROWS, FEWEST_ROWS, MOST_VALUES = 5000, 500, 2**23  # of the sample that gives the covariance
LEAST_SHRINKAGE = 0.1


class Discriminant(Fitted):
    """From scaled rows to each class's log-likelihood, up to a constant. The classes' shares play no part."""

    weight: Tensor
    bias: Tensor

    def forward(self, scaled: Tensor) -> Tensor:
        return torch.addmm(self.bias, scaled, self.weight)

    @classmethod
    @torch.no_grad()
    def fit(cls, rows: Rows, scaler: nn.Module, classes: Tensor, weights: Tensor) -> "Discriminant":
        totals = classes.bincount(weights)
        means = torch.zeros(len(totals), rows.width, device=rows.device)
        for block in rows.blocks():
            means.index_add_(
                0, classes[block], scaler(rows[block]) * (weights[block] / totals[classes[block]])[:, None]
            )
        places = rows.sample(min(MOST_ROWS, max(FEWEST_ROWS, MOST_VALUES // rows.width)))
        shares = weights[places] / weights[places].sum()
        noise = (scaler(rows[places]) - means[classes[places]]) * shares.sqrt()[:, None]
        variance = noise.square().sum() / rows.width + 1e-4 * means.square().mean() + 1e-12
        # The fewer rows there are for each feature, the less their covariance can be trusted.
        ridge = (LEAST_SHRINKAGE + rows.width / len(places)) * variance
        weight = _solve(noise, ridge, means.T).contiguous()
        return cls(weight=weight, bias=-(means.T * weight).sum(0) / 2)


def _solve(noise: Tensor, ridge: Tensor, targets: Tensor) -> Tensor:
    """(noiseᵀ noise + ridge)⁻¹ targets, on the shorter side of `noise` by Woodbury's identity."""
    wide = noise.shape[1] > len(noise)
    system = gram(noise)
    system.diagonal().add_(ridge)
    if wide:
        return (targets - noise.T @ torch.linalg.solve(system, noise @ targets)) / ridge
    return torch.linalg.solve(system, targets)
