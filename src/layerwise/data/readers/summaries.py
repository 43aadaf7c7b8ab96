"""Rows that people add to a table: totals, means and footnotes."""

import numpy as np
import pandas as pd

from layerwise.data.readers import vocabulary
from layerwise.data.readers.notation import fits


def find_summaries(text: pd.DataFrame, values: np.ndarray) -> np.ndarray:
    """A word such as Mean marks a summary only where it occurs once, for it may also be a class or a name."""
    found, spreads = np.zeros((2, len(text)), bool)
    for _, column in text.items():
        for marks, pattern in (found, vocabulary.SUMMARY), (spreads, vocabulary.SPREAD):
            fitting = fits(column, pattern)
            marks[fitting] |= ~column[fitting].duplicated(keep=False).to_numpy()
    found[-1] |= is_total(values)
    found[-10:] |= spreads[-10:] & found[-10:].any()
    return found


def find_remarks(text: pd.DataFrame, values: np.ndarray) -> np.ndarray:
    """Rows without a number and with one cell of text at most, such as footnotes."""
    found = np.isnan(values[:, :1]).any(axis=1)
    found[found] = np.isnan(values[found]).all(axis=1) & ((text[found] != "").sum(axis=1) <= 1)
    return found


def is_total(values: np.ndarray) -> bool:
    """Whether the last row is the sum of the others, whatever it is called."""
    others, last = values[:-1], values[-1:]
    if len(others) < 4 or np.count_nonzero(last) < 2:
        return False
    columns = np.flatnonzero(last)[:20]
    are_sums = (np.isclose(np.nansum(others[:, column], dtype=float), last[0, column], 1e-3) for column in columns)
    return all(are_sums) and np.count_nonzero(others[:, columns], axis=0).max() > 2
