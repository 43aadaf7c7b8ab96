"""What the reader of every format gives: samples in rows, and what is known of each."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from scipy import sparse

from layerwise.data.memory import require_memory
from layerwise.data.table import Matrix, compact


@dataclass(frozen=True, kw_only=True)
class Grid:
    path: Path
    values: Matrix  # NaN where a value is missing
    features: list[str]
    names: list[str]  # of every feature in the file, chosen or not
    annotations: pd.DataFrame  # one row a sample; its index, such as "row" 7, tells the user where to look
    locate: Callable[[int, int], str]  # a row and a column of the values as they were read
    ids: np.ndarray | None = None
    categories: list[str] = field(default_factory=list)  # annotations that may become features
    label: str | None = None  # the annotation that the format itself calls the label
    depths: np.ndarray | None = None  # where the values are raw counts
    image_shape: tuple[int, ...] | None = None

    def with_features(self, kept: np.ndarray) -> "Grid":
        if kept.all():
            return self
        columns, features = np.flatnonzero(kept), list(compress(self.features, kept))
        return replace(
            self,
            values=columns_of(self.values, kept),
            features=features,
            locate=lambda row, column: self.locate(row, columns[column]),
            image_shape=None,
        )


def columns_of(values: Matrix, kept: np.ndarray) -> Matrix:
    return compact(values[:, kept] if sparse.issparse(values) else np.asarray(values[:]).compress(kept, axis=1))


def row_blocks(matrix: Any) -> Iterator[Any]:
    step = 2**18 // max(matrix.shape[1], 1) + 1
    return (matrix[start : start + step] for start in range(0, matrix.shape[0], step))


def stored_in(values: Matrix) -> np.ndarray:
    """All the values but a sparse matrix's zeros."""
    return values if isinstance(values, np.ndarray) else values.data


def by_sample(columns: dict, ids: np.ndarray) -> pd.DataFrame:
    """Annotations from columns in the samples' order."""
    return pd.DataFrame(columns, None if columns else range(len(ids))).set_axis(pd.Index(ids, name="sample"))


def gather(path: Path, blocks: Callable[[], Iterable[np.ndarray]], dtype: type = np.float32) -> np.ndarray:
    """Join blocks of rows as `compact` would leave them. They are read again in the rare case that needs float64."""
    content, length, low, high = bytearray(), 0, np.nan, np.nan  # a bytearray grows without being held twice
    for block in blocks():
        if len(content) > psutil.virtual_memory().available:
            require_memory(path, len(content) // 4)
        length += len(block)
        low, high = np.fmin(low, np.fmin.reduce(block)), np.fmax(high, np.fmax.reduce(block))
        with np.errstate(over="ignore"):
            content += block.astype(dtype).tobytes()
    if compact(np.array([low, high], float)).itemsize > np.dtype(dtype).itemsize:
        del content
        return gather(path, blocks, np.float64)
    return np.frombuffer(content, dtype).reshape(length, np.size(low))
