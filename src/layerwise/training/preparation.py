"""From a table to rows that a stage can draw: preprocessed, numbered by class, and weighted."""

import numpy as np
import torch
from torch import Tensor

from layerwise.common.errors import InputError
from layerwise.config.settings import Settings
from layerwise.data.table import Table
from layerwise.nn.preprocessing import Preprocessing, has_gaps
from layerwise.nn.rows import CPU, Rows
from layerwise.nn.spatial import SpatialFilters
from layerwise.nn.split import Split
from layerwise.targets.base import Target
from layerwise.training.panel import choose_panel


def fit_preprocessing(settings: Settings, table: Table, target: Target, classes: np.ndarray) -> Preprocessing:
    """What it learns from labels, it learns from these rows alone."""
    normalize = settings.normalize or "none"
    preprocessing = Preprocessing.fit(table.values, normalize)
    if not (settings.select or table.band_power):
        return preprocessing
    known = table.take(np.flatnonzero(table.labelled))
    prepared, split = preprocessed(known, preprocessing, target, classes, CPU)
    if table.band_power and table.channels and table.rate:
        if settings.select:
            raise InputError("select chooses among a table's columns, and band powers have none: set data.channels.")
        labels = None if split.classes is None else split.classes.numpy()
        preprocessing.filters = SpatialFilters.fit(prepared.values, labels, len(table.channels), table.rate)
        return preprocessing
    assert split.classes is not None and settings.select
    weights = row_weights(settings, known, split, classes)
    panel = choose_panel(
        split.rows, split.classes, settings.select, weights=weights, seed=settings.seed, effort=settings.effort
    )
    return Preprocessing.fit(table.values, normalize, panel)


def preprocessed(
    table: Table, preprocessing: Preprocessing, target: Target, classes: np.ndarray | None, device: torch.device
) -> tuple[Table, Split]:
    """Without `classes`, the labels are left aside."""
    skips_gaps = target.settings.reconstructs and has_gaps(table.values)
    unfilled = Rows(preprocessing.apply_to(table.values, fill=False), device) if skips_gaps else None
    table, numbers = preprocessing.table(table), None if classes is None else target.class_numbers(table, classes)
    on_device = None if numbers is None else torch.from_numpy(numbers).to(device)
    outcome = torch.tensor(table.outcome, dtype=torch.float64, device=device) if target.settings.regresses else None
    return table, Split(Rows(table.values, device), on_device, outcome=outcome, unfilled=unfilled)


def row_weights(settings: Settings, table: Table, split: Split, classes: np.ndarray) -> Tensor:
    """Sample weights times class weights, with a mean of 1."""
    weights = np.ones(len(table)) if table.weights is None else table.weights
    if settings.class_weight and split.classes is not None:
        numbers, asked, names = split.classes.cpu().numpy(), settings.class_weight, classes.astype(str).tolist()
        if asked == "balanced":
            weights = weights / np.bincount(numbers, weights)[numbers]
        elif unknown := asked.keys() - names:
            raise InputError(f"class_weight names '{min(unknown)}', which is not a class. Choose from: {names[:30]}.")
        else:
            weights = weights * np.array([asked.get(name, 1.0) for name in names])[numbers]
    return torch.from_numpy(weights / weights.mean()).to(split.rows.device, torch.float32)


def odds_of(weights: Tensor, split: Split, calibrated: bool) -> Tensor | None:
    """How often each row is drawn. Where there is a calibration, it is that which weighs the classes."""
    if calibrated and split.classes is not None:
        weights = weights / (split.classes.bincount(weights.double()) / split.classes.bincount())[split.classes].float()
    return None if torch.allclose(weights, weights[0]) else weights
