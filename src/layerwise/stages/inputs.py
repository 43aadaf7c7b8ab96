"""A stage's inputs: the rows, scaled and passed through the part of the encoder that the stage leaves frozen."""

import torch
from torch import Tensor

from layerwise.nn.model import Model
from layerwise.nn.rows import Index, Rows
from layerwise.nn.split import Split

CACHE_VALUES = 2**26  # codes are kept if they take no more than this, or than the dense rows themselves


class Inputs:
    def __init__(self, model: Model, depth: int, split: Split, *, cache: bool) -> None:
        self.model, self.depth, self.split = model, depth, split
        self._cache = Rows(split.rows.map(self.encode), model.device) if cache and depth and self._fits() else None

    def __getitem__(self, index: Index) -> Tensor:
        return self.encode(self.split.rows[index]) if self._cache is None else self._cache[index]

    @property
    def resident(self) -> bool:
        return self.split.resident and (self._cache is None or self._cache.resident)

    @torch.no_grad()
    def encode(self, rows: Tensor) -> Tensor:
        return self.model.activations(rows, self.depth)

    def _fits(self) -> bool:
        rows, width = self.split.rows, self.model.network.widths[self.depth]
        return len(rows) * width <= CACHE_VALUES or (rows.resident and width <= rows.width)
