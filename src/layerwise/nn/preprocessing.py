"""What a row undergoes before it is scaled: the logarithm, filling its gaps, and taking away a large offset.

Errors are measured in the units that it leaves, which the rest of the code calls the data's units.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from layerwise.common.errors import InputError
from layerwise.data.table import Matrix
from layerwise.nn.fitted import Fitted
from layerwise.nn.rows import CPU, Rows, as_tensor

Normalization = Literal["none", "log", "counts"]

DEPTH = 1e4  # counts a cell, after normalising


class Preprocessing(Fitted):
    origin: Tensor  # float64; only for values whose variation float32 would erase
    means: Tensor  # which stand in for missing values

    def __init__(self, normalize: Normalization = "none") -> None:
        super().__init__()
        self.normalize = normalize

    @classmethod
    def fit(cls, values: Matrix, normalize: Normalization) -> "Preprocessing":
        steps, rows = cls(normalize), Rows(values)
        totals, counts = torch.zeros(2, rows.width, dtype=torch.float64)
        for block in rows.blocks():
            normalized = steps._normalized(steps._checked(rows[block]))
            sums, present = normalized.sum(0), torch.tensor(len(normalized))
            if not sums.isfinite().all():
                sums, present = normalized.double().nansum(0), normalized.isfinite().sum(0)
            totals, counts = totals + sums, counts + present
        steps.means = totals / counts.clamp(min=1)
        if values.dtype == np.float64:
            steps.origin = steps.means.clone()
        return steps

    def forward(self, rows: Tensor) -> Tensor:
        rows = self._normalized(rows)
        rows = torch.where(rows.isnan(), self.means.to(rows.dtype), rows)
        return (rows - self.origin if len(self.origin) else rows).float()

    def inverse(self, rows: Tensor) -> Tensor:
        """Counts come back at equal depth."""
        rows = rows + self.origin if len(self.origin) else rows
        return rows if self.normalize == "none" else (rows * self._log_of_base).expm1()

    def apply_to(self, values: Matrix) -> Any:
        """Of a whole matrix, which stays uncopied where nothing changes, and on disk or sparse where it was so."""
        if self.normalize == "none" and not len(self.origin) and values.dtype == np.float32 and not has_gaps(values):
            return values
        if isinstance(values, np.ndarray) and not isinstance(values, np.memmap):
            return Rows(values, self.means.device).map(lambda rows: self(self._checked(rows))).numpy()
        if hasattr(values, "tocsr") and not len(self.origin):
            from scipy import sparse

            lazy = _Lazy(values, self)
            return sparse.vstack([sparse.csr_array(lazy[block]) for block in Rows(values).blocks()], "csr")
        return _Lazy(values, self)

    @property
    def _log_of_base(self) -> float:
        return math.log(2) if self.normalize == "log" else 1.0

    def _normalized(self, rows: Tensor) -> Tensor:
        if self.normalize == "none":
            return rows
        if self.normalize == "counts":
            rows = rows * (DEPTH / rows.nansum(1, keepdim=True).clamp(min=1e-30))
        if torch.compiler.is_exporting():  # ONNX has only log(1 + x), in which a tiny x is lost
            return (
                torch.where(rows < 1e-2, rows * (1 - rows / 2 + rows * rows / 3), (1 + rows).log()) / self._log_of_base
            )
        return rows.log1p() / self._log_of_base

    def _checked(self, rows: Tensor) -> Tensor:
        if self.normalize != "none" and (rows < 0).any():
            raise InputError(
                f"normalize={self.normalize} is for counts, but a value is negative: these may be logarithms already."
            )
        return rows


def has_gaps(values: Matrix) -> bool:
    if hasattr(values, "tocsr"):
        return bool(np.isnan(values.data).any())
    rows = Rows(values)
    return any(rows[block].amax().isnan() for block in rows.blocks())


@dataclass(frozen=True, eq=False)
class _Lazy:
    values: Any
    steps: Preprocessing
    dtype = np.dtype(np.float32)

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    def __getitem__(self, index: np.ndarray | slice) -> np.ndarray:
        rows = as_tensor(self.values[index]).to(self.steps.means.device)
        return self.steps(self.steps._checked(rows)).to(CPU).numpy()
