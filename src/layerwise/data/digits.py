"""Reading and splitting MNIST."""

from pathlib import Path

import numpy as np

from layerwise.data.idx import read_idx
from layerwise.data.table import Dataset, Table

CHUNKS = 10
ROWS_A_DIGIT = 300  # in each half of a chunk


def load_digits(folder: Path, chunk: int | None, validation: int, seed: int) -> Dataset:
    labels = _labels(folder, "train")
    random = np.random.default_rng(seed)
    if chunk is None:
        held, kept = map(np.sort, np.split(random.permutation(len(labels)), [validation]))
    else:
        kept, held = chunk_rows(labels, chunk, random)
    both, test = _table(folder, "train", np.union1d(kept, held)), _table(folder, "t10k")
    if not len(held):
        return Dataset(train=both, test=test)
    train, validating = (both.take(both.ids.searchsorted(rows)) for rows in (kept, held))
    return Dataset(train=train, validation=validating, test=test)


def chunk_rows(labels: np.ndarray, chunk: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A chunk's training and validation rows.

    Most digits have fewer than the 6,000 rows that ten disjoint chunks need. So the training halves are disjoint, and
    the validation halves go round the remaining rows, repeating some only where a digit runs short.
    """
    places = np.arange(ROWS_A_DIGIT) + chunk * ROWS_A_DIGIT
    train, validation = [], []
    for digit in range(10):
        for_training, rest = np.split(random.permutation(np.flatnonzero(labels == digit)), [CHUNKS * ROWS_A_DIGIT])
        train.append(for_training[places])
        validation.append(rest.take(places, mode="wrap"))
    return np.sort(np.concatenate(train)), np.sort(np.concatenate(validation))


def _labels(folder: Path, part: str) -> np.ndarray:
    return read_idx(folder / f"{part}-labels-idx1-ubyte.gz").astype(np.int64)


def _table(folder: Path, part: str, rows: np.ndarray | None = None) -> Table:
    images, labels = read_idx(folder / f"{part}-images-idx3-ubyte.gz", rows), _labels(folder, part)
    rows = np.arange(len(labels)) if rows is None else rows
    return Table(
        values=np.divide(images.reshape(len(rows), -1), 255, dtype=np.float32),
        features=[f"x{pixel}" for pixel in range(images[0].size)],
        ids=rows,
        labels=labels[rows],
        image_shape=(28, 28),
    )
