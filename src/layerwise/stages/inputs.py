"""A stage's inputs: the rows, scaled and passed through the part of the encoder that the stage leaves frozen."""

import torch
from torch import Tensor

from layerwise.nn.model import Model
from layerwise.nn.products import product
from layerwise.nn.rows import Index, Rows
from layerwise.nn.split import Split

CACHE_VALUES = 2**26  # codes are kept if they take no more than this, or than the dense rows themselves
SCALED_VALUES = 2**22


class Inputs:
    """With a `basis`, they are the coordinates along it."""

    def __init__(self, model: Model, depth: int, split: Split, basis: Tensor | None = None, *, cache: bool) -> None:
        self.model, self.depth, self.split, self.basis = model, depth, split, basis
        self._cache = Rows(split.rows.map(self.encode), model.device) if cache and self._fits() else None

    def __getitem__(self, index: Index) -> Tensor:
        return self.encode(self.split.rows[index]) if self._cache is None else self._cache[index]

    @property
    def resident(self) -> bool:
        return self.split.resident and (self._cache is None or self._cache.resident)

    @torch.no_grad()
    def encode(self, rows: Tensor) -> Tensor:
        codes = self.model.activations(rows, self.depth)
        return codes if self.basis is None else product(codes, self.basis)

    def _fits(self) -> bool:
        rows = self.split.rows
        width = self.model.network.widths[self.depth] if self.basis is None else self.basis.shape[1]
        if self.depth == 0 and self.basis is None:  # a second copy of the rows, which saves only their scaling
            return len(rows) * width <= SCALED_VALUES
        return len(rows) * width <= CACHE_VALUES or (rows.resident and width <= rows.width)
