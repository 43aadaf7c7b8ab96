"""Tables that are read a block of rows at a time, upright or with their samples in columns."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from layerwise.common.errors import InputError
from layerwise.data.readers.grid import Cells, Grid, reading, require_memory, to_float32, to_text
from layerwise.data.readers.names import numbered
from layerwise.data.readers.notation import Notation


class Block(NamedTuple):
    rows: np.ndarray  # as the user sees them numbered
    pick: Callable[[Sequence[int]], pa.Array]  # the cells of some columns, row after row


@dataclass(kw_only=True)
class Tabular(Grid):
    blocks: Callable[[], Iterator[Block]]
    length: int  # estimated
    notation: Notation

    def read(self, numbers: list[int], text: list[int]) -> Cells:
        require_memory(self.path, self.length * len(numbers))
        content = bytearray()  # grows in place, where joining blocks would hold everything twice
        rows, texts = [], []
        with reading(self.path):
            for block in _one_ahead(self.blocks()):
                rows.append(block.rows)
                texts.append([to_text(block.pick([column])) for column in text])
                if numbers:
                    content += self.parse(block.pick(numbers), block.rows, numbers).tobytes()
        if not rows:
            raise InputError(f"{self.path} has no rows of data.")
        numbering = np.concatenate(rows)
        return Cells(
            np.frombuffer(content, np.float32).reshape(len(numbering), len(numbers)),
            {column: np.concatenate(parts) for column, *parts in zip(text, *texts, strict=True)},
            lambda row, column: self.locate(numbering[row], column),
        )

    def parse(self, cells: pa.Array, rows: np.ndarray, columns: list[int]) -> np.ndarray:
        def locate(position: int) -> str:
            return self.locate(rows[position // len(columns)], columns[position % len(columns)])

        return to_float32(self.notation.parse(cells, locate), locate).reshape(len(rows), len(columns))

    def locate(self, row: int, column: int) -> str:
        return f"{self.path}, row {row}, column {self.names[column]!r}"


@dataclass(kw_only=True)
class Transposed(Grid):
    """The first column of `table` names the features, and the other columns are the samples."""

    table: Tabular
    samples: list[int]

    def read(self, numbers: list[int], text: list[int]) -> Cells:
        width = len(self.samples)
        require_memory(self.path, width * len(numbers))
        values = np.empty((width, len(numbers)), np.float32)
        target = np.full(len(self.names), -1)
        target[numbers] = range(len(numbers))
        numbering = np.empty(len(self.names), int)
        texts: dict[int, np.ndarray] = {}
        start = 0
        with reading(self.path):
            for block in self.table.blocks():
                stop = start + len(block.rows)
                numbering[start:stop] = block.rows
                cells = block.pick(self.samples)
                texts |= {
                    row: to_text(cells.slice((row - start) * width, width)) for row in text if start <= row < stop
                }
                wanted = target[start:stop] >= 0
                parsed = self.table.parse(cells.filter(wanted.repeat(width)), block.rows[wanted], self.samples)
                values[:, target[start:stop][wanted]] = parsed.T
                start = stop
        return Cells(values, texts, partial(self._locate, numbering))

    def _locate(self, numbering: np.ndarray, sample: int, feature: int) -> str:
        return self.table.locate(numbering[feature], self.samples[sample])


def transpose(table: Tabular, drop: list[str]) -> Transposed:
    """`drop` may name samples, and columns that describe the genes."""
    dropped = {column for pattern in drop for column in table.lookup.matching(pattern)}
    heading = next((column for column, cell in enumerate(table.first_row) if cell), 0)
    samples = [column for column in range(heading + 1, len(table.names)) if column not in dropped]
    if not samples:
        raise InputError(f"{table.path} has no columns of samples.")
    notes = [*table.notes, f"{table.path.name} is read with features in rows and samples in columns."]
    return Transposed(
        path=table.path,
        names=numbered(table.read([], [heading]).text[heading].tolist(), notes),
        ids=np.array([table.names[column] for column in samples]),
        skipped=[table.names[column] for column in sorted(dropped)],
        notes=notes,
        table=table,
        samples=samples,
    )


def _one_ahead(blocks: Iterator[Block]) -> Iterator[Block]:
    """Split the next block into cells while this one is parsed. The two take about as long."""
    with ThreadPoolExecutor(1) as splitter:
        coming = splitter.submit(next, blocks, None)
        while block := coming.result():
            coming = splitter.submit(next, blocks, None)
            yield block
