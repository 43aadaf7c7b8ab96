"""The IDX format of MNIST and its relatives."""

import gzip
import math
import zlib
from pathlib import Path

import numpy as np

from layerwise.common.errors import InputError

BLOCK_ROWS = 4096
_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def read_idx(path: Path, rows: np.ndarray | None = None) -> np.ndarray:
    """All of it, or these rows, in the file's order. The others never pile up in memory."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        try:
            *_, code, dimensions = file.read(4)
            count, *shape = np.frombuffer(file.read(4 * dimensions), ">u4").tolist()
            kind, parts = np.dtype(_TYPES[code]), []
            for start in range(0, count, BLOCK_ROWS):
                places = np.arange(start, min(count, start + BLOCK_ROWS))
                content = file.read(len(places) * math.prod(shape) * kind.itemsize)
                block = np.frombuffer(content, kind).reshape(len(places), *shape)
                parts.append(block if rows is None else block[np.isin(places, rows)])
            if file.read(1):  # which also checks a gzip file's sum
                raise ValueError("it goes on past its last row")
            return np.concatenate(parts)
        except (OSError, EOFError, LookupError, ValueError, OverflowError, MemoryError, zlib.error) as error:
            raise InputError(f"{path} is not a whole IDX file.") from error
