"""How a recipe divides into steps."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from layerwise.config.settings import Recipe

LEAST_ROUND = 16  # steps, to spread Lightning's cost for each `training_step`


@dataclass(frozen=True)
class Budget:
    """Steps run in rounds of whole epochs. A round is one `training_step`, and one point of the history."""

    rows: int
    batch_size: int
    steps: int
    steps_per_round: int

    @classmethod
    def of(cls, recipe: Recipe, rows: int, effort: float) -> "Budget":
        assert recipe.epochs is not None and recipe.batch_size is not None
        batches = 1 if recipe.batch_size == "all" else max(1, round(rows / recipe.batch_size))
        epochs_per_round = 1 if recipe.may_stop_early or recipe.early_momentum else math.ceil(LEAST_ROUND / batches)
        return cls(rows, rows // batches, max(1, round(recipe.epochs * effort * batches)), batches * epochs_per_round)

    @property
    def steps_per_epoch(self) -> int:
        return self.rows // self.batch_size

    @property
    def rounds(self) -> int:
        return math.ceil(self.steps / self.steps_per_round)

    def steps_of(self, round_: int) -> range:
        return range(round_ * self.steps_per_round, min(self.steps, (round_ + 1) * self.steps_per_round))

    def batches(self, count: int, generator: torch.Generator, *, shuffle: bool) -> Tensor:
        """The rows of `count` batches, all of one size as a graph needs. Those left over differ from epoch to epoch."""
        if not shuffle:
            return torch.arange(self.rows, device=generator.device).expand(count, -1)
        used = self.steps_per_epoch * self.batch_size
        orders = [
            torch.randperm(self.rows, generator=generator, device=generator.device)[:used]
            for _ in range(math.ceil(count / self.steps_per_epoch))
        ]
        return torch.cat(orders).view(-1, self.batch_size)[:count]
