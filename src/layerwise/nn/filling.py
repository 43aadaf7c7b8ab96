"""A missing value is replaced by its expectation, given the rest of its row, under a low-rank Gaussian model."""

import torch
from torch import Tensor

from layerwise.nn.fitted import Fitted
from layerwise.nn.pca import PCA
from layerwise.nn.rows import Rows
from layerwise.nn.scaler import Scaler

RANK, ROUNDS, SOLVER_STEPS = 64, 3, 8
SHRINKAGE = 0.5  # of the total variance over the number of rows, added to the noise's


class Filling(Fitted):
    center: Tensor
    low: Tensor  # no filled value leaves the range that was seen
    high: Tensor
    loadings: Tensor  # features × rank: L, where the precision matrix is in proportion to I - LLᵀ

    @classmethod
    def fit(cls, rows: Tensor, center: Tensor) -> "Filling":
        """The gaps of `rows` start at `center`, and are filled anew by each round's model."""
        gaps = rows.isnan()
        filled = torch.where(gaps, center, rows)
        filling = cls(center=center, low=filled.amin(0), high=filled.amax(0))
        for _ in range(ROUNDS if gaps.any() else 1):
            scaled = Rows(filled).map(lambda block: filling._scaled(block).float())
            components = PCA.fit(Rows(scaled), Scaler.of(torch.zeros_like(center)), min(RANK, len(rows))).components
            variances, total = (scaled @ components).square().mean(0), scaled.square().sum(1).mean()
            left_over = (total - variances.sum()).clamp(min=0) / max(1, len(center) - len(variances))
            noise = left_over + SHRINKAGE * total / len(rows) + 1e-30
            filling.loadings = components * (variances / (variances + noise)).sqrt()
            filled = filling(rows)
        return filling

    def forward(self, rows: Tensor) -> Tensor:
        if torch.compiler.is_exporting():
            return torch.cond(rows.isnan().any(), self._filled, torch.clone, (rows,))
        incomplete = rows.sum(1).isnan()
        return rows.index_put((incomplete,), self._filled(rows[incomplete])) if incomplete.any() else rows

    def _scaled(self, rows: Tensor) -> Tensor:
        span = self.high.double() - self.low.double()
        return (rows.double() - self.center.double()) / torch.where(span > 0, span, torch.inf)

    def _filled(self, rows: Tensor) -> Tensor:
        """Solves (I - Lᵀ diag(gaps) L) factors = Lᵀ known for each row, by conjugate gradients: ONNX has no solver."""
        gaps, loadings, low, high = rows.isnan(), self.loadings.double(), self.low.double(), self.high.double()
        direction = residual = self._scaled(rows).masked_fill(gaps, 0) @ loadings
        factors, size = torch.zeros_like(residual), residual.square().sum(1, keepdim=True)
        for _ in range(SOLVER_STEPS):
            image = direction - torch.where(gaps, direction @ loadings.T, 0) @ loadings
            step = size / ((direction * image).sum(1, keepdim=True) + 1e-30)
            factors, residual = factors + step * direction, residual - step * image
            size, before = residual.square().sum(1, keepdim=True), size
            direction = residual + size / (before + 1e-30) * direction
        expected = self.center.double() + factors @ loadings.T * (high - low)
        return torch.where(gaps, expected.maximum(low).minimum(high).to(rows.dtype), rows)
