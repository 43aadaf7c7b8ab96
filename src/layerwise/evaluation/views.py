"""Samples of codes, for pictures."""

from dataclasses import dataclass, replace

import numpy as np

from layerwise.common.results import Points, View
from layerwise.data.table import Table

MOST_POINTS = 2500


@dataclass(frozen=True)
class Placed:
    """Rows of a table, and what one model makes of them."""

    table: Table
    codes: np.ndarray
    predicted: np.ndarray | None = None
    unknown: np.ndarray | None = None


def view(title: str, train: Placed, held_out: Placed) -> View:
    """A code of more than three numbers is shown by its first two principal components."""
    if (width := train.codes.shape[1]) > 3:
        known = train.codes[sample_of(len(train.codes))]
        mean = known.mean(0)
        plane = np.linalg.eigh((known - mean).T @ (known - mean)).eigenvectors[:, :-3:-1]
        title = f"{title} (2 of {width} axes)"
        train, held_out = (replace(part, codes=(part.codes - mean) @ plane) for part in (train, held_out))
    return View(title=title, train=_points(train), held_out=_points(held_out))


def aligned(codes: np.ndarray, shared: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """`codes` turned, mirrored, scaled and shifted as brings `shared`, from the same model, nearest to `reference`."""
    from scipy.linalg import orthogonal_procrustes

    centre, goal = shared.mean(0), reference.mean(0)
    rotation, _ = orthogonal_procrustes(shared - centre, reference - goal)
    scale = np.linalg.norm(reference - goal) / max(float(np.linalg.norm(shared - centre)), 1e-30)
    return (codes - centre) @ rotation * scale + goal


def sample_of(rows: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(rows, min(MOST_POINTS, rows), replace=False))


def _points(placed: Placed) -> Points:
    table, shown = placed.table, sample_of(len(placed.codes))
    factors = table.factors | ({} if table.outcome is None else {"outcome": table.outcome})
    labels = None if table.labels is None else np.where(table.labelled, table.labels.astype(str), "unlabelled")
    return Points(
        codes=placed.codes[shown].astype(float).round(6).tolist(),
        ids=table.ids[shown].astype(str).tolist(),
        labels=None if labels is None else labels[shown].tolist(),
        predicted=None if placed.predicted is None else placed.predicted[shown].astype(str).tolist(),
        unknown=None if placed.unknown is None else placed.unknown[shown].tolist(),
        factors={name: factor[shown].tolist() for name, factor in factors.items()},
        total=len(table),
    )
