"""Reading and splitting MNIST."""

from functools import cache
from pathlib import Path

import numpy as np

from layerwise.data.idx import read_idx
from layerwise.data.table import Dataset, Table

CHUNKS = 10
ROWS_A_DIGIT = 300  # in each half of a chunk


def load_digits(folder: Path, chunk: int | None, validation: int, seed: int) -> Dataset:
    _, labels = _read(folder, "train")
    random = np.random.default_rng(seed)
    if chunk is None:
        held, kept = map(np.sort, np.split(random.permutation(len(labels)), [validation]))
    else:
        kept, held = chunk_rows(labels, chunk, random)
    return Dataset(
        train=_table(folder, "train", kept),
        validation=_table(folder, "train", held) if len(held) else None,
        test=_table(folder, "t10k", slice(None)),
    )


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


@cache
def _read(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    images = read_idx(folder / f"{part}-images-idx3-ubyte.gz")
    return images.reshape(len(images), -1), read_idx(folder / f"{part}-labels-idx1-ubyte.gz").astype(np.int64)


def _table(folder: Path, part: str, rows: np.ndarray | slice) -> Table:
    images, labels = _read(folder, part)
    return Table(
        values=np.divide(images[rows], 255, dtype=np.float32),
        features=[f"x{pixel}" for pixel in range(images.shape[1])],
        ids=np.arange(len(labels))[rows],
        labels=labels[rows],
        image_shape=(28, 28),
    )
