"""The picture of a continuous outcome. It is linear in the row and in its prediction, so it can open no gaps."""

import torch
from torch import Tensor

from layerwise.nn.fitted import Fitted
from layerwise.nn.pca import PCA
from layerwise.nn.rows import Rows
from layerwise.nn.scaler import Scaler


class Continuum(Fitted):
    """The first code is the predicted outcome. The others are the principal components of what the outcome leaves.

    As far as the outcome cannot be predicted, one more component takes its place: so with a random one, this is PCA.
    """

    center: Tensor
    projection: Tensor  # features × width
    trend: Tensor  # how far each component moves with the outcome
    explained: Tensor  # the share of the outcome's variance, on held-out rows

    def forward(self, rows: Tensor, predicted: Tensor) -> Tensor:
        """`predicted` is a column, in deviations from the mean."""
        rest = (rows - self.center) @ self.projection - predicted * self.trend
        return torch.cat([predicted + (1 - self.explained) * rest[:, -1:], rest[:, :-1]], 1)

    @classmethod
    def fit(cls, rows: Tensor, outcome: Tensor, width: int) -> "Continuum":
        """`outcome` is standardised."""
        center = rows.double().mean(0)
        unit = (rows - center).square().mean().sqrt().clamp(min=1e-30)
        centred = (rows - center) / unit
        trend = outcome @ centred / len(rows)
        rest = Rows((centred - outcome.outer(trend)).float(), rows.device)
        pca = PCA.fit(rest, Scaler.of(torch.zeros_like(center)), width)
        size = rest.map(pca.encode)[:, 0].square().mean().sqrt().clamp(min=1e-2).item()
        axes = torch.nn.functional.pad(pca.components, (0, width - pca.components.shape[1])) / size
        return cls(
            center=center.float(),
            projection=axes / unit.float(),
            trend=trend.float() @ axes,
            explained=axes.new_zeros(()),
        )
