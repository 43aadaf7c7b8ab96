"""A table as it lies in its file, read a block of rows at a time, before anything is known of its meaning."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from layerwise.data.readers.notation import FRACTION, NUMBER, fits, is_missing, to_numbers

HEAD = 200  # the layout is told from at most this many rows


class Block(NamedTuple):
    rows: np.ndarray  # as the user sees them numbered
    pick: Callable[[Sequence[int]], pa.Array]  # the cells of some columns, row after row

    def only(self, kept: np.ndarray) -> "Block":
        if kept.all():
            return self
        return Block(self.rows[kept], lambda columns: self.pick(columns).filter(kept.repeat(len(columns))))

    def text(self, columns: Sequence[int]) -> pd.DataFrame:
        cells = {column: to_text(self.pick([column])) for column in columns}
        return pd.DataFrame(cells, pd.Index(self.rows, name="row"), dtype=object)


@dataclass(kw_only=True)
class Cells:
    path: Path
    header: list[str]
    blocks: Callable[[], Iterator[Block]]
    subheaders: dict[int, list[str]] = field(default_factory=dict)  # rows under the header, such as units
    typed: set[int] = field(default_factory=set)  # columns that the format declares to be numbers
    nameless: bool = False  # the header is ours: x0, x1, ...
    header_in_doubt: bool = False  # it looks like a row of data
    mark: str = "."
    mark_stated: bool = False
    notes: list[str] = field(default_factory=list)

    @cached_property
    def head(self) -> Block:
        first = next(self.blocks())
        return first.only(np.arange(len(first.rows)) < HEAD)

    @cached_property
    def leading(self) -> int:
        """The first column that holds anything."""
        return next((column for column in range(len(self.header)) if any(self.first_cells(column))), 0)

    def first_cells(self, column: int) -> list[str]:
        return to_text(self.head.pick([column])).tolist()

    @cached_property
    def textual(self) -> list[int]:
        """The columns of text. One that also holds measurements, such as 0.3, <0.1 or 12%, is one of faulty numbers."""
        columns = [column for column in range(len(self.header)) if column not in self.typed]
        if not columns:
            return []
        cells = self.head.pick(columns)
        kinds = is_missing(cells), fits(cells, NUMBER), fits(cells, rf"[<>(~$€£\s]*{FRACTION}\D*|[\d.,]+\s?%")
        missing, numbers, measured = (kind.reshape(-1, len(columns)).sum(axis=0) for kind in kinds)
        words = len(self.head.rows) - missing - numbers
        return [columns[place] for place in np.flatnonzero((words > numbers) & (measured == 0))]

    def text(self, columns: Sequence[int]) -> pd.DataFrame:
        return pd.concat(block.text(columns) for block in self.blocks())

    def numbers(self, block: Block, columns: list[int]) -> np.ndarray:
        def locate(place: int) -> str:
            return self.locate(block.rows[place // len(columns)], columns[place % len(columns)])

        values = to_numbers(block.pick(columns), self.mark, self.mark_stated, locate) if columns else np.empty(0)
        return values.reshape(len(block.rows), len(columns))

    def locate(self, row: int, column: int) -> str:
        return f"{self.path}, row {row}, column {self.header[column]!r}"


def to_text(column: Any) -> np.ndarray:
    """Cells as Python strings without padding; only a cell that holds nothing is empty."""
    cells = column if isinstance(column, pa.Array) else pa.array(column, from_pandas=True)
    return pc.utf8_trim(pc.utf8_trim_whitespace(cells.cast(pa.string()).fill_null("")), "\0").to_numpy(False)
