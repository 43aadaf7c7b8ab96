"""Random changes to a batch. None reads from the device, so each can be captured in a graph."""

import math
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from layerwise.config.protocol import ResolvedRecipe

POOL = 2**18
# The largest distortion of each kind.
ROTATION, STRETCH, SHEAR, SHIFT = math.radians(10), 0.1, 0.1, 0.06


class Augmentation:
    def __init__(self, recipe: ResolvedRecipe, width: int, generator: torch.Generator) -> None:
        self.recipe, self.width, self.generator = recipe, width, generator
        # Drawing a number for every input costs a CPU as much as a small network's step. So each row reads a random
        # window of a pool that is drawn once.
        size, device = POOL + width, generator.device
        if recipe.mask:
            self._kept = (self.uniform(size) >= recipe.mask).float().unfold(0, width, 1)
        if recipe.noise:
            self._normal = (recipe.noise * torch.randn(size, generator=generator, device=device)).unfold(0, width, 1)

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self.generator, device=self.generator.device)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self.generator, device=self.generator.device)

    def corrupt(self, inputs: Tensor) -> Tensor:
        """Mask and add noise to a network's inputs. Its targets stay clean."""
        if self.recipe.mask:
            inputs = self._windows(self._kept, *inputs.shape).mul_(inputs)
        if self.recipe.noise:
            inputs = self._windows(self._normal, *inputs.shape).add_(inputs)
        return inputs

    def recombine(self, rows: Tensor, low: Tensor, high: Tensor, strength: Tensor) -> Tensor:
        """New rows from the batch's own, within each feature's range. They are their own targets."""
        if self.recipe.blend:
            shares = self.recipe.blend * self.uniform(len(rows), 1)
            rows = torch.addcmul(rows, rows.roll(2, 0) - rows.roll(3, 0), shares).clamp_(low, high)
        if self.recipe.splice:
            start, stop, chance = self.uniform(3, len(rows), 1)
            stop = torch.where(chance < strength * self.recipe.splice, stop, start)
            rows = torch.lerp(rows, rows.roll(1, 0), self._before(start).sub_(self._before(stop)).abs_())
        return rows

    def distort(self, rows: Tensor, shape: tuple[int, ...], strength: float) -> Tensor:
        """Turn, stretch, shear and shift each image a little."""
        angle, wide, tall, shear, right, down = strength * (2 * self.uniform(6, len(rows)) - 1)
        cos, sin = (ROTATION * angle).cos(), (ROTATION * angle).sin()
        wide, tall = 1 + STRETCH * wide, 1 + STRETCH * tall
        # The grid spans 2, from -1 to 1.
        maps = torch.stack([wide * cos, SHEAR * shear - sin, 2 * SHIFT * right, sin, tall * cos, 2 * SHIFT * down], 1)
        images = rows.view(len(rows), *shape[:2], -1).movedim(-1, 1)
        grid = functional.affine_grid(maps.view(-1, 2, 3), list(images.shape), align_corners=False)
        images = functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
        return images.movedim(1, -1).flatten(1)

    def _before(self, cuts: Tensor) -> Tensor:
        """Ones up to each row's cut, then zeros."""
        return self._steps.index_select(0, (cuts[:, 0] * self.width).long())

    @cached_property
    def _steps(self) -> Tensor:
        ones_then_zeros = torch.arange(2 * self.width, device=self.generator.device) < self.width
        return ones_then_zeros.float().unfold(0, self.width, 1)

    def _windows(self, pool: Tensor, count: int, width: int) -> Tensor:
        starts = torch.randint(POOL, (count,), generator=self.generator, device=pool.device)
        return pool[:, :width].index_select(0, starts)
