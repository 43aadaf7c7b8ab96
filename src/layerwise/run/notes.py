"""What the user should know of how a model treats their values."""

import numpy as np

from layerwise.data.readers.names import counted, listing
from layerwise.data.table import Table
from layerwise.nn.bounds import wild_cells
from layerwise.nn.normalization import DEPTH
from layerwise.nn.rows import Rows

MOST_NAMED = 5


def value_notes(table: Table, normalize: str | None) -> list[str]:
    if normalize == "counts" or (normalize is None and table.counts):
        return [f"The values are counts: each row is scaled to a total of {DEPTH:,.0f}, and x replaced by ln(1 + x)."]
    if normalize == "log" or table.channels or not len(wild := wild_cells(Rows(table.values)).numpy()):
        return []
    cells = [
        f"{table.features[column]} of row {table.ids[row]} ({Rows(table.values[np.array([row])])[:][0, column]:g})"
        for row, column in wild[:MOST_NAMED]
    ]
    return [f"Far beyond their columns, and perhaps errors, lie {counted(len(wild), 'value')}: {listing(cells)}."]
