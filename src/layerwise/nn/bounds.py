"""Limits on each feature, so that no single cell can outweigh the rest of its column, or of its row."""

import torch
from torch import Tensor

from layerwise.nn.rows import Rows

MOST_ROWS, MOST_VALUES = 1000, 2**22
FENCE = 5  # times the distance from the median that 95% of cells keep within: 10 deviations of a normal feature
FEWEST_CELLS = 10  # away from the median, from which to tell what is usual
WILD = 10  # times as far as the fence


def bounds(rows: Rows) -> tuple[Tensor, Tensor]:
    """Each feature's range, widened by its own length on either side, but within its fences."""
    low = high = rows[:1][0]
    for block in rows.blocks():
        values = rows[block]
        low, high = low.minimum(values.amin(0)), high.maximum(values.amax(0))
    median, reach = _fences(rows)
    return (low - (high - low)).maximum(median - reach), (high + (high - low)).minimum(median + reach)


def wild_cells(rows: Rows) -> Tensor:
    """The row and the column of each cell that lies far beyond its feature's fences."""
    median, reach = _fences(rows)
    found = [(block.start, ((rows[block] - median).abs_() > WILD * reach).nonzero()) for block in rows.blocks()]
    return torch.cat([cells + cells.new_tensor([start, 0]) for start, cells in found])


def tamed(rows: Rows, wild: Tensor) -> Rows:
    """The rows, with each feature that has a `wild` cell held within its fences."""
    if not len(wild):
        return rows
    median, reach = _fences(rows)
    reach = reach.where(torch.isin(torch.arange(rows.width, device=rows.device), wild[:, 1]), torch.inf)
    return rows.within(median - reach, median + reach)


def _fences(rows: Rows) -> tuple[Tensor, Tensor]:
    """Cells at the median do not count, or a feature that is mostly zero would be cut down to zero."""
    sample = rows[rows.sample(min(MOST_ROWS, max(100, MOST_VALUES // rows.width)))].T.contiguous()
    median = sample.median(1).values
    distances = (sample - median[:, None]).abs()
    counts = distances.count_nonzero(1)
    ranks = (counts + 19) // 20
    usual = distances.topk(min(len(rows), int(ranks.max()) + 1)).values.gather(1, ranks[:, None])[:, 0]
    return median, torch.where(counts < FEWEST_CELLS, torch.inf, FENCE * usual)
