"""An opened file of any format: its columns are known, and its cells are read on request."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
import pyarrow as pa
from rich.filesize import decimal

from layerwise.common.errors import InputError
from layerwise.data.readers.names import Lookup
from layerwise.data.table import Matrix

BLOCK_CELLS = 2**18  # how many cells are converted at a time


class Cells(NamedTuple):
    values: Matrix  # float32, NaN where a value is missing
    text: dict[int, np.ndarray]  # by column
    locate: Callable[[int, int], str]  # a row and a column, as the user finds them in the file


@dataclass(kw_only=True)
class Grid(ABC):
    """Rows are samples. Columns are addressed by their position in `names`."""

    path: Path
    names: list[str]
    nameless: bool = False  # the names are ours: x0, x1, ...
    header_in_doubt: bool = False  # the names look like a row of data
    first_row: list[str] = field(default_factory=list)  # for formats whose columns may hold text
    ids: np.ndarray | None = None  # where the format names its rows
    annotations: dict[str, Any] = field(default_factory=dict)  # columns that describe rows and are never features
    label: str | None = None  # the annotation that the format itself calls the label
    skipped: list[str] = field(default_factory=list)  # what data.drop has already removed
    image_shape: tuple[int, int] | None = None
    notes: list[str] = field(default_factory=list)

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.names)

    @abstractmethod
    def read(self, numbers: list[int], text: list[int]) -> Cells: ...


def to_text(column: Any) -> np.ndarray:
    """Cells as text without padding; only a cell that holds nothing is empty."""
    cells = column if isinstance(column, pa.Array) else pa.array(column, from_pandas=True)
    return np.array([(cell or "").strip() for cell in cells.cast(pa.string()).to_pylist()], dtype=str)


def to_float32(values: np.ndarray, locate: Callable[[int], str]) -> np.ndarray:
    """`locate` takes a position in the flattened values."""
    with np.errstate(over="ignore"):
        narrowed = values.astype(np.float32, copy=False)
    if (infinite := np.isinf(narrowed)).any():
        first = int(infinite.argmax())
        raise InputError(
            f"{locate(first)}: {values.flat[first]:g} is beyond ±3.4e38, the range of 32-bit numbers. "
            "Correct or rescale it, or leave the column out with data.drop."
        )
    return narrowed


def require_memory(path: Path, numbers: int) -> None:
    """A run holds the numbers twice: as read, and as split and scaled."""
    size, free = 4 * numbers, psutil.virtual_memory().available
    if 2 * size > free:
        raise InputError(
            f"{path} holds about {decimal(size)} as 32-bit numbers. A run needs twice that, and "
            f"{decimal(free)} of memory is free. Use fewer rows, or fewer features."
        )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report a library's failure on a file in one line. Damaged files raise exceptions of every kind."""
    try:
        yield
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"{path} is not text in the expected encoding. Save it as UTF-8, or name its encoding: "
            "data.encoding=cp1252 or data.encoding=utf-16 for files from Windows."
        ) from error
    except Exception as error:
        reason = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"{path} cannot be read; it may be damaged or of another format ({reason}).") from error
