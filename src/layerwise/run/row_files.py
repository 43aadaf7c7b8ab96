"""A CSV file with a line for each row of the data."""

from pathlib import Path

import numpy as np
import pyarrow
from pyarrow import csv

from layerwise.common.files import atomically
from layerwise.report.escape import spreadsheet_text


def code_columns(codes: np.ndarray) -> dict[str, np.ndarray]:
    return {f"code_{place}": column for place, column in enumerate(codes.T, 1)}


def write_csv(path: Path, columns: dict[str, np.ndarray]) -> None:
    cells = {
        spreadsheet_text(name): column
        if column.dtype.kind in "biuf"
        else [spreadsheet_text(str(cell)) for cell in column]
        for name, column in columns.items()
    }
    plain = all(name.isidentifier() for name in cells)
    with atomically(path) as scratch:
        csv.write_csv(pyarrow.table(cells), scratch, csv.WriteOptions(quoting_header="none" if plain else "needed"))
