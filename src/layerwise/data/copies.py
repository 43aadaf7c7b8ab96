"""Finding rows that are copies of each other, and so cannot test each other."""

from collections.abc import Iterator

import numpy as np

from layerwise.data.table import Matrix

BLOCK_VALUES = 2**20
SAMPLE_ROWS = 128  # from which the frequency of a column's values is estimated


def row_hashes(values: Matrix) -> np.ndarray:
    """Equal for equal rows, within one process."""
    return np.fromiter(map(hash, _contents(values)), np.int64, values.shape[0])


def originals(values: Matrix, coincidences: float = 1) -> np.ndarray:
    """For each row, the place of the first row that it is a copy of, or else its own.

    Rows of a few discrete values are equal by chance, and new rows will be too. So a row counts as copied only if
    its columns, drawn independently, would give it fewer than `coincidences` times in a table of this size.
    """
    _, first, pattern, sizes = np.unique(row_hashes(values), return_index=True, return_inverse=True, return_counts=True)
    copied = sizes > 1
    if copied.any():
        chance = _log_probabilities(values, first[copied], np.sort(first))
        copied[copied] = chance < np.log(coincidences / len(pattern))
    return np.where(copied[pattern], first[pattern], np.arange(len(pattern)))


def _contents(values: Matrix) -> Iterator[bytes]:
    step = BLOCK_VALUES // values.shape[1] + 1
    for start in range(0, values.shape[0], step):
        block = values[start : start + step]
        if isinstance(block, np.ndarray):
            yield from map(np.ndarray.tobytes, block + 0)  # which turns -0.0 into 0.0
        else:
            block.sum_duplicates()
            block.eliminate_zeros()
            for row in map(slice, block.indptr, block.indptr[1:]):
                yield block.indices[row].astype(np.int64).tobytes() + block.data[row].tobytes()


def _log_probabilities(values: Matrix, rows: np.ndarray, distinct: np.ndarray) -> np.ndarray:
    sample = _dense(values, distinct[:: len(distinct) // SAMPLE_ROWS + 1])
    logs = []
    for places in np.array_split(rows, len(rows) * values.shape[1] // BLOCK_VALUES + 1):
        block = _dense(values, places)
        matches = np.zeros(block.shape, np.uint8)
        for row in sample:
            matches += block == row
        log = np.log(np.maximum(matches / len(sample), 1 / len(distinct))).sum(1)
        logs.append(np.where((block == block[:, :1]).all(1), 0, log))  # blank rows, as of a dead sensor, just recur
    return np.concatenate(logs)


def _dense(values: Matrix, rows: np.ndarray) -> np.ndarray:
    block = values[rows]
    return np.nan_to_num(block if isinstance(block, np.ndarray) else block.toarray(), nan=np.inf)
