"""Samples of codes, for pictures."""

from collections.abc import Callable

import torch
from torch import Tensor

from layerwise.common.results import Points, View
from layerwise.data.table import Table
from layerwise.nn.model import Scaler
from layerwise.nn.pca import PCA
from layerwise.nn.rows import Rows

MOST_POINTS = 2500


def view(title: str, encode: Callable[[Tensor], Tensor], train: Table, held_out: Table, device: torch.device) -> View:
    """A code of more than three numbers is shown by its first two principal components."""
    parts = [table.take(Rows(table.values).sample(MOST_POINTS).numpy()) for table in (train, held_out)]
    codes = [Rows(part.values, device).map(encode) for part in parts]
    if (width := codes[0].shape[1]) > 3:
        plane = PCA.fit(Rows(codes[0]), Scaler.of(codes[0].mean(0), torch.ones(width)), 2)
        title, codes = f"{title} (2 of {width} axes)", [plane.encode(each) for each in codes]
    return View(title=title, train=_points(parts[0], codes[0]), held_out=_points(parts[1], codes[1]))


def _points(table: Table, codes: Tensor) -> Points:
    return Points(
        codes=codes.double().round(decimals=6).tolist(),
        ids=table.ids.astype(str).tolist(),
        labels=None if table.labels is None else table.labels.astype(str).tolist(),
        factors={name: factor.tolist() for name, factor in table.factors.items()},
    )
