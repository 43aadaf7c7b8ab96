"""Logarithms of counts."""

import math
from typing import Literal

import torch
from torch import Tensor

Normalization = Literal["none", "log", "counts"]

DEPTH = 1e4  # counts a cell, after normalising
LARGEST_LOGARITHM = 20.0  # above log2 of a million


def normalized(rows: Tensor, kind: Normalization) -> Tensor:
    if kind == "none":
        return rows
    if kind == "counts":
        logged = _are_logarithms(rows)
        if torch.compiler.is_exporting() or logged.any():
            rows = torch.where(logged, _unlogged(rows.clamp(max=LARGEST_LOGARITHM)), rows)
        rows = rows * (DEPTH / rows.nan_to_num(0).sum(1, keepdim=True).clamp(min=1e-30))
    if torch.compiler.is_exporting():  # ONNX has only log(1 + x), in which a tiny x is lost
        return torch.where(rows < 1e-2, rows * (1 - rows / 2 + rows * rows / 3), (1 + rows).log()) / _log_of_base(kind)
    return rows.log1p() / _log_of_base(kind)


def denormalized(rows: Tensor, kind: Normalization) -> Tensor:
    """Counts come back at equal depth."""
    if kind == "none":
        return rows
    rows = rows * _log_of_base(kind)
    return torch.where(rows.abs() < 1e-2, rows * (1 + rows / 2 + rows * rows / 6), rows.exp() - 1)


def _unlogged(rows: Tensor) -> Tensor:
    """The logarithms are natural, unless base 2 gives a customary total, or base e one that no cell has."""
    natural, binary = rows.exp() - 1, (rows * math.log(2)).exp() - 1
    natural_total, total = (values.nan_to_num(0).sum(1, keepdim=True) for values in (natural, binary))
    customary = ((total / 1e4 - 1).abs() < 2e-3) | ((total / 1e6 - 1).abs() < 2e-3)
    return torch.where(customary | (natural_total > 2e6), binary, natural)


def _log_of_base(kind: Normalization) -> float:
    return math.log(2) if kind == "log" else 1.0


def _are_logarithms(rows: Tensor) -> Tensor:
    """Which rows are normalised already. Counts lie at or near whole numbers, or else are estimates, some large."""
    values = rows.nan_to_num(0)
    fractional, present = (
        each.float().sum(1, keepdim=True) for each in ((values - values.round()).abs() > 0.2, values > 0)
    )
    return (fractional > 0.05 * present) & (values.amax(1, keepdim=True) < LARGEST_LOGARITHM)
