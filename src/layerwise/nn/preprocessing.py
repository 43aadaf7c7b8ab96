"""What a row undergoes before it is scaled: the logarithm, the panel, a large offset, its gaps, and spatial filters.

Errors are measured in the units that it leaves, which the rest of the code calls the data's units.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from layerwise.common.errors import InputError
from layerwise.data.table import Matrix, Table
from layerwise.nn.filling import Filling
from layerwise.nn.fitted import Fitted
from layerwise.nn.normalization import Normalization, denormalized, normalized
from layerwise.nn.rows import Rows, as_tensor
from layerwise.nn.spatial import SpatialFilters

FILLING_ROWS, FILLING_VALUES = 2000, 2**21  # at the most, from which filling is learned


class Preprocessing(Fitted):
    panel: Tensor  # the places of the features that are kept, unless all are
    origin: Tensor  # float64; only for values whose variation float32 would erase

    def __init__(self, normalize: Normalization = "none", filters: SpatialFilters | None = None) -> None:
        super().__init__()
        self.normalize, self.filling, self.filters = normalize, Filling(), filters

    @classmethod
    def fit(cls, values: Matrix, normalize: Normalization, panel: Tensor | None = None) -> "Preprocessing":
        steps, rows = cls(normalize), Rows(values)
        steps.panel = steps.panel if panel is None else panel.cpu()
        sample = steps._checked(rows[rows.sample(min(FILLING_ROWS, max(100, FILLING_VALUES // rows.width)))])
        if values.dtype == np.float64:
            steps.origin = steps._kept(sample).nanmedian(0).values.nan_to_num(0)
        sample = steps(sample, fill=False)
        steps.filling = Filling.fit(sample, sample.nanmean(0, dtype=torch.float64).nan_to_num(0).float())
        return steps

    def forward(self, rows: Tensor, *, fill: bool = True) -> Tensor:
        rows = self._kept(rows)
        rows = (rows - self.origin if len(self.origin) else rows).float()
        if self.filters is not None:
            return self.filters(self.filling(rows))
        return self.filling(rows) if fill else rows

    def filled(self, rows: Tensor) -> Tensor:
        """Of rows that were preprocessed without filling."""
        return self.filling(rows) if self.filters is None else rows

    def inverse(self, rows: Tensor) -> Tensor:
        """Gives only a panel's features, and leaves band powers as they are."""
        if self.filters is not None:
            return rows
        return denormalized(rows + self.origin if len(self.origin) else rows, self.normalize)

    def names(self, features: list[str]) -> list[str]:
        """Of the columns that it gives."""
        if self.filters is not None:
            return [f"band power {number + 1}" for number in range(self.filters.width)]
        return [features[place] for place in self.panel] if features and len(self.panel) else features

    def table(self, table: Table) -> Table:
        shape = None if len(self.panel) else table.image_shape
        return replace(
            table, values=self.apply_to(table.values), features=self.names(table.features), image_shape=shape
        )

    def apply_to(self, values: Matrix, *, fill: bool = True) -> Any:
        """Of a whole matrix, which stays uncopied where nothing changes, and on disk or sparse where it was so."""
        idle = self.normalize == "none" and self.filters is None and not (len(self.origin) or len(self.panel))
        if idle and values.dtype == np.float32 and not (fill and has_gaps(values)):
            return values
        step = partial(self._step, fill=fill)
        if isinstance(values, np.ndarray) and not isinstance(values, np.memmap):
            return Rows(values).map(step).numpy()
        lazy = _Lazy(values, step)
        if hasattr(values, "tocsr") and not len(self.origin):
            from scipy import sparse

            return sparse.vstack([sparse.csr_array(lazy[block]) for block in Rows(values).blocks()], "csr")
        return lazy

    def _step(self, rows: Tensor, *, fill: bool) -> Tensor:
        return self(self._checked(rows).to(self.origin.device), fill=fill)

    def _kept(self, rows: Tensor) -> Tensor:
        rows = normalized(rows, self.normalize)
        return rows[:, self.panel] if len(self.panel) else rows

    def _checked(self, rows: Tensor) -> Tensor:
        if self.normalize != "none" and (rows < 0).any():
            raise InputError(
                f"normalize={self.normalize} is for counts, but a value is negative: these may be scaled already. "
                "Give the raw counts, such as those of data.layer=raw."
            )
        return rows


def has_gaps(values: Matrix) -> bool:
    if hasattr(values, "tocsr"):
        return bool(np.isnan(values.data).any())
    rows = Rows(values)
    return any(rows[block].amax().isnan() for block in rows.blocks())


class _Lazy:
    dtype = np.dtype(np.float32)

    def __init__(self, values: Any, step: Callable[[Tensor], Tensor]) -> None:
        self.values, self.step = values, step
        self.shape = values.shape[0], self[:1].shape[1]

    def __getitem__(self, index: np.ndarray | slice) -> np.ndarray:
        return self.step(as_tensor(self.values[index])).cpu().numpy()
