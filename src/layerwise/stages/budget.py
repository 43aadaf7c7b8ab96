"""How a recipe divides into steps."""

import math
from dataclasses import dataclass
from functools import cached_property

from layerwise.config.protocol import ResolvedRecipe

SHORT_EPOCH = 16  # steps; shorter epochs share a point, to spread its cost


@dataclass(frozen=True)
class Budget:
    rows: int
    batch_size: int  # all batches have one size, as a CUDA graph needs: the rows left over differ from epoch to epoch
    steps: int
    each_epoch: bool  # whether a rule needs a point of the history for every epoch
    curve_points: int = 20  # at the least, where there are as many steps

    @classmethod
    def of(cls, recipe: ResolvedRecipe, rows: int, effort: float) -> "Budget":
        batches = 1 if recipe.batch_size == "all" else max(1, round(rows / recipe.batch_size))
        return cls(rows, rows // batches, max(1, round(recipe.epochs * effort * batches)), recipe.may_stop_early)

    @property
    def steps_per_epoch(self) -> int:
        return self.rows // self.batch_size

    @property
    def epochs(self) -> int:
        return math.ceil(self.steps / self.steps_per_epoch)

    @cached_property
    def points(self) -> list[int]:
        """The numbers of steps after which the history gets a point: whole epochs, or equal parts of one."""
        epoch, wanted = self.steps_per_epoch, max(1, self.steps // self.curve_points)
        stride: float = epoch
        if not self.each_epoch:
            stride = epoch * min(wanted // epoch, math.ceil(SHORT_EPOCH / epoch)) or epoch / math.ceil(epoch / wanted)
        return sorted({*(round(stride * point) for point in range(1, math.ceil(self.steps / stride))), self.steps})
