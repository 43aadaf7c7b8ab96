"""A matrix that hands out dense batches on the device, wherever it is kept."""

import copy
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

BLOCK_VALUES = 2**21  # of a block's input
BLOCK_ROWS = 1024  # which bounds its hidden layers
CPU = torch.device("cpu")

Index = Tensor | slice


def as_tensor(values: Any) -> Tensor:
    """Of a dense or sparse matrix: float64 as it is, and any other type as float32."""
    dense = values if isinstance(values, np.ndarray) else values.toarray()
    kind = np.float64 if dense.dtype == np.float64 else np.float32
    if min(dense.strides) < 0:
        dense = dense.copy()
    with warnings.catch_warnings(action="ignore"):  # that the array may be read-only: nothing writes to it
        return torch.from_numpy(np.ascontiguousarray(dense, kind))


class Rows:
    """Dense rows live on the device if they fit there. Others stay where they are, and move batch by batch.

    `values` is a tensor, an array, or anything with a shape whose rows are one of these or a sparse matrix.
    """

    def __init__(self, values: Any, device: torch.device = CPU) -> None:
        self.device, self.width = device, values.shape[1]
        self.block_size = max(1, min(BLOCK_ROWS, BLOCK_VALUES // self.width))
        if isinstance(values, np.ndarray) and not isinstance(values, np.memmap):
            values = as_tensor(values)
        if isinstance(values, Tensor) and (
            device.type == "cpu" or values.nbytes < torch.cuda.mem_get_info(device)[0] / 3
        ):
            values = values.to(device)
        self._values = values
        self._bounds: tuple[Tensor, Tensor] | None = None

    def __len__(self) -> int:
        return self._values.shape[0]

    def __getitem__(self, index: Index) -> Tensor:
        return self._dense(index).clamp(*self._bounds) if self._bounds else self._dense(index)

    def within(self, low: Tensor, high: Tensor) -> "Rows":
        """The same rows, uncopied, with each feature held between its bounds. Empty bounds hold nothing."""
        bounded = copy.copy(self)
        bounded._bounds = (low, high) if len(low) else self._bounds
        return bounded

    def _dense(self, index: Index) -> Tensor:
        values = self._values
        if not isinstance(values, Tensor):
            return as_tensor(values[index if isinstance(index, slice) else index.cpu().numpy()]).to(self.device)
        rows = values[index] if isinstance(index, slice) else values.index_select(0, index.to(values.device))
        return rows.to(self.device)

    @property
    def resident(self) -> bool:
        return isinstance(self._values, Tensor) and self._values.device.type == self.device.type

    def blocks(self) -> Iterator[slice]:
        return (slice(start, start + self.block_size) for start in range(0, len(self), self.block_size))

    @torch.no_grad()
    def map(self, function: Callable[[Tensor], Tensor], onto: torch.device = CPU) -> Tensor:
        """`function` of every row, a block at a time."""
        result = None
        for block in self.blocks():
            part = function(self[block])
            if result is None:
                result = torch.empty(len(self), *part.shape[1:], dtype=part.dtype, device=onto)
            result[block] = part
        assert result is not None
        return result

    def sample(self, most: int) -> Tensor:
        """The places of up to `most` rows, the same every time."""
        places = np.random.default_rng(0).choice(len(self), min(most, len(self)), replace=False)
        return torch.from_numpy(np.sort(places)).to(self.device)
