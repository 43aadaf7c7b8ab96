"""Missing values and logarithms, for dense and sparse values alike."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from layerwise.common.errors import InputError
from layerwise.data.table import Matrix

Locate = Callable[[int, int], str]  # a row and a column of the values


def flag(values: Matrix, test: Callable[[np.ndarray], np.ndarray]) -> Matrix:
    """Which cells pass a test that zero fails."""
    if isinstance(values, np.ndarray):
        return test(values)
    return sparse.csr_array((test(values.data), values.indices, values.indptr), shape=values.shape, copy=True)


def incomplete(values: Matrix, axis: int) -> np.ndarray:
    """Which columns (axis 0) or rows (axis 1) lack a value."""
    return flag(values, np.isnan).sum(axis=axis) > 0


def refuse(flags: Matrix, locate: Locate, problem: str, way_out: str) -> None:
    if count := int(flags.sum()):
        row = int(np.argmax(flags.sum(axis=1) > 0))
        others = f", as {'is 1 other' if count == 2 else f'are {count - 1:,} others'}" if count > 1 else ""
        raise InputError(
            f"{locate(row, int(flags[[row]].nonzero()[1].min()))}: the value is {problem}{others}. {way_out}"
        )


def take_logarithm(values: Matrix, locate: Locate) -> None:
    """Replace each x with log2(1 + x), which leaves zeros as they are."""
    refuse(flag(values, lambda x: x < 0), locate, "negative", "data.log=true is for counts; these may be logs already.")
    stored = values if isinstance(values, np.ndarray) else values.data
    np.log1p(stored, out=stored)
    stored /= np.log(np.float32(2))
