"""Rows in memory, whatever they were read from."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import psutil

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Matrix: TypeAlias = "np.ndarray | csr_array"  # or a RowView, of an array that is larger than memory

FEWEST_STEPS = 1000  # of float32, from a column's least value to its greatest
_PER_ROW = ("ids", "labels", "groups", "outcome", "weights", "unlabelled", "depths", "trials")


def compact(values: Matrix) -> Matrix:
    """As float32, unless that would erase a column's variation, as of a signal on an offset of 1e9: then float64."""
    if np.can_cast(values.dtype, np.float32) or not values.size:
        return values.astype(np.float32, copy=False)
    if isinstance(values, np.ndarray):
        low, high = np.fmin.reduce(values).astype(float), np.fmax.reduce(values).astype(float)
    else:
        low, high = (ends.toarray().astype(float) for ends in (values.nanmin(axis=0), values.nanmax(axis=0)))
    single, size = np.finfo(np.float32), np.maximum(-low, high)
    with np.errstate(invalid="ignore", over="ignore"):
        varies = high - low > 8 * np.spacing(size)  # by more than the rounding of float64
        erased = varies & (high - low < FEWEST_STEPS * np.maximum(size * single.eps, single.tiny))
    return values.astype(np.float64 if (erased | (size > single.max)).any() else np.float32, copy=False)


@dataclass(frozen=True, eq=False)
class RowView:
    """Some rows of an array on disk, which are read only when they are indexed."""

    array: np.ndarray
    rows: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.array.shape[1]

    @property
    def dtype(self) -> np.dtype:
        return self.array.dtype

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        return np.asarray(self.array[self.rows[rows]])


@dataclass(frozen=True, kw_only=True)
class Table:
    values: Matrix  # rows × features, as `compact` leaves them; NaN where a value is missing
    features: list[str]
    ids: np.ndarray
    labels: np.ndarray | None = None
    groups: np.ndarray | None = None  # rows of one group never straddle a split
    outcome: np.ndarray | None = None  # a number to predict
    weights: np.ndarray | None = None  # how much each row counts in training
    unlabelled: np.ndarray | None = None  # true where a row's label is to be ignored
    depths: np.ndarray | None = None  # each row's total count, before any feature was left out
    counts: bool = False  # the values are raw counts
    image_shape: tuple[int, ...] | None = None  # height, width and, for colour, channels
    channels: list[str] | None = None  # EEG: a row is these channels' windows, one after another
    rate: float | None = None  # EEG: samples a second
    band_power: bool = False  # EEG: the model is to see the windows' band power, not their samples
    trials: np.ndarray | None = None  # EEG: the trial that each window was cut from
    factors: dict[str, np.ndarray] = field(default_factory=dict)  # known causes of each row, to colour codes by

    def __len__(self) -> int:
        return self.values.shape[0]

    @property
    def labelled(self) -> np.ndarray:
        """True where a row's label counts."""
        return np.ones(len(self), bool) if self.unlabelled is None else ~self.unlabelled

    def take(self, rows: np.ndarray | slice) -> Table:
        columns = {name: column[rows] for name in _PER_ROW if (column := getattr(self, name)) is not None}
        factors = {name: factor[rows] for name, factor in self.factors.items()}
        return replace(self, values=_take(self.values, rows), factors=factors, **columns)


def _take(values: Matrix, rows: np.ndarray | slice) -> Any:
    if isinstance(values, RowView):
        return RowView(values.array, values.rows[rows])
    if isinstance(values, np.memmap) and values.nbytes > psutil.virtual_memory().total / 4:
        return RowView(values, np.arange(len(values))[rows])
    return values[rows]


@dataclass(frozen=True)
class Dataset:
    """A source's rows. Where it has no test rows of its own, the run holds some out."""

    train: Table
    validation: Table | None = None
    test: Table | None = None
    notes: list[str] = field(default_factory=list)  # what the user should know of how the rows were read

    @property
    def parts(self) -> dict[str, Table]:
        parts = {"train": self.train, "validation": self.validation, "test": self.test}
        return {name: part for name, part in parts.items() if part is not None}
