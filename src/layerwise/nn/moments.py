"""Each feature's statistics, gathered a block at a time so that no copy of the data is made."""

from dataclasses import dataclass

import torch
from torch import Tensor

from layerwise.nn.rows import Rows

CACHED_VALUES = 2**18  # a larger float64 copy would be fresh memory each time, which is thrice as slow


@dataclass(frozen=True)
class Moments:
    low: Tensor
    high: Tensor
    mean: Tensor  # float64, like those below
    variance: Tensor
    class_sizes: Tensor  # one class where there are no labels
    class_means: Tensor

    @classmethod
    def of(cls, rows: Rows, classes: Tensor | None = None) -> "Moments":
        if classes is None:
            classes = torch.zeros(len(rows), dtype=torch.long, device=rows.device)
        sizes = classes.bincount()
        low = high = origin = rows[:1][0]  # sums about a real row keep their precision whatever the offset
        sums = torch.zeros(len(sizes), rows.width, dtype=torch.float64, device=rows.device)
        squares = torch.zeros_like(sums[0])
        for block in rows.blocks():
            values = rows[block]
            low, high = low.minimum(values.amin(0)), high.maximum(values.amax(0))
            pieces = 1 + values.numel() // CACHED_VALUES if values.is_cpu else 1
            for part, numbers in zip(values.chunk(pieces), classes[block].chunk(pieces), strict=True):
                offsets = part.to(torch.float64, copy=True).sub_(origin)
                sums.index_add_(0, numbers, offsets)
                squares += offsets.square_().sum(0)
        offset = sums.sum(0) / len(rows)
        variance = (squares / len(rows) - offset.square()).clamp(min=0)
        return cls(low, high, origin + offset, variance, sizes, origin + sums / sizes[:, None])

    @property
    def in_unit_interval(self) -> bool:
        return bool(self.low.min() >= 0 and self.high.max() <= 1)

    @property
    def nearly_binary(self) -> bool:
        """Values gather at 0 and 1, as ink does: they vary at least a third as much as coins with their means would."""
        return self.in_unit_interval and bool(3 * self.variance.sum() > (self.mean * (1 - self.mean)).sum())

    @property
    def between_class_variance(self) -> Tensor:
        return (self.class_sizes / self.class_sizes.sum()).double() @ (self.class_means - self.mean).square()
