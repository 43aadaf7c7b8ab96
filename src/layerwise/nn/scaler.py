"""From the data's units to the network's."""

import torch
from torch import Tensor

from layerwise.nn.fitted import Fitted
from layerwise.nn.moments import Moments
from layerwise.nn.products import product

SHARED_DEVIATION = 0.5  # of an average feature


class Scaler(Fitted):
    low: Tensor  # with `high`, the bounds that each feature is held within, if there are any
    high: Tensor
    center: Tensor
    spread: Tensor
    directions: Tensor
    damping: Tensor  # the share of each direction that is taken out

    @classmethod
    def of(cls, center: Tensor, spread: Tensor | None = None) -> "Scaler":
        """A feature without spread is only centred."""
        spread = torch.ones_like(center) if spread is None else torch.where(spread > 1e-30, spread.clamp(max=3e38), 1)
        return cls(center=center.to(torch.float32, copy=True), spread=spread.float()).to(center.device)

    @classmethod
    def shared(cls, moments: Moments) -> "Scaler":
        """One unit for all features, so that squared error stays in proportion to that in the data's own units."""
        return cls.of(moments.mean, (moments.variance.mean().sqrt() / SHARED_DEVIATION).expand_as(moments.mean))

    def forward(self, rows: Tensor) -> Tensor:
        return self.scale(self.bounded(rows))

    def scale(self, bounded: Tensor) -> Tensor:
        scaled = (bounded - self.center).div_(self.spread)
        if not len(self.damping):
            return scaled
        return scaled - product(product(scaled, self.directions.T) * self.damping, self.directions)

    def bounded(self, rows: Tensor) -> Tensor:
        return rows.clamp(self.low, self.high) if len(self.low) else rows

    def restore(self, scaled: Tensor) -> Tensor:
        """The inverse, where nothing is bounded or damped."""
        return torch.addcmul(self.center, scaled, self.spread)
