"""Rows in memory, whatever they were read from."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Matrix: TypeAlias = "np.ndarray | csr_array"


@dataclass(frozen=True, kw_only=True)
class Table:
    values: Matrix  # rows × features, finite float32
    features: list[str]
    ids: np.ndarray
    labels: np.ndarray | None = None
    groups: np.ndarray | None = None  # rows of one group never straddle a split
    image_shape: tuple[int, int] | None = None
    channels: list[str] | None = None  # EEG: a row is these channels' windows, one after another
    factors: dict[str, np.ndarray] = field(default_factory=dict)  # known causes of each row, to colour codes by

    def __len__(self) -> int:
        return self.values.shape[0]

    def take(self, rows: np.ndarray | slice) -> Table:
        return replace(
            self,
            values=self.values[rows],
            ids=self.ids[rows],
            labels=None if self.labels is None else self.labels[rows],
            groups=None if self.groups is None else self.groups[rows],
            factors={name: factor[rows] for name, factor in self.factors.items()},
        )


@dataclass(frozen=True)
class Dataset:
    """A source's rows. Where it has no test rows of its own, the run holds some out."""

    train: Table
    validation: Table | None = None
    test: Table | None = None
    notes: list[str] = field(default_factory=list)  # what the user should know of how the rows were read
