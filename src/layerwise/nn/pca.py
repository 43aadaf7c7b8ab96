"""Principal components by subspace iteration, a block of rows at a time: any width, and sparse rows too."""

from dataclasses import dataclass

import torch
from torch import Tensor

from layerwise.nn.objectives import squared_distances
from layerwise.nn.products import product
from layerwise.nn.rows import Rows
from layerwise.nn.scaler import Scaler

SPARE_DIRECTIONS = 20
PASSES = 5


@dataclass(frozen=True)
class PCA:
    scaler: Scaler  # which must centre the rows
    components: Tensor  # features × width

    @classmethod
    def fit(cls, rows: Rows, scaler: Scaler, width: int) -> "PCA":
        count = min(width + SPARE_DIRECTIONS, rows.width)
        image = torch.randn(rows.width, count, generator=torch.Generator().manual_seed(0)).to(rows.device)
        for _ in range(1 if count == rows.width else PASSES):
            basis, image = torch.linalg.qr(image).Q, torch.zeros_like(image)
            for block in rows.blocks():
                scaled = scaler(rows[block])
                image += product(product(scaled, basis).T, scaled).T
        rotation = torch.linalg.eigh((basis.T @ image).double()).eigenvectors.flip(1)[:, :width]
        return cls(scaler, basis @ rotation.float())

    def encode(self, rows: Tensor) -> Tensor:
        return product(self.scaler(rows), self.components)

    def reconstruct(self, rows: Tensor) -> Tensor:
        return self.scaler.restore(product(self.encode(rows), self.components.T))

    def row_errors(self, rows: Tensor) -> Tensor:
        return squared_distances(self.reconstruct(rows), rows)
