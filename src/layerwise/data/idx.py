"""The IDX format of MNIST and its relatives."""

import gzip
from pathlib import Path

import numpy as np

from layerwise.common.errors import InputError

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def read_idx(path: Path) -> np.ndarray:
    content = path.read_bytes()
    try:
        if path.suffix == ".gz":
            content = gzip.decompress(content)
        shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
        return np.frombuffer(content, _TYPES[content[2]], offset=4 + shape.nbytes).reshape(shape)
    except (OSError, EOFError, LookupError, ValueError) as error:
        raise InputError(f"{path} is not a whole IDX file.") from error
