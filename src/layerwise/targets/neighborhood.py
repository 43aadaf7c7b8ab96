"""Local centroids: each row's target is the mean of the nearby training rows of its class (thesis, section 6.3)."""

from dataclasses import replace

import numpy as np
import torch
from scipy import sparse

from layerwise.config.settings import Neighborhood
from layerwise.data.table import Matrix, Table
from layerwise.nn.rows import Rows
from layerwise.nn.split import Split
from layerwise.targets.centroid import Centroid
from layerwise.tuning.profile import Profile

MOST_CANDIDATES = 8192  # of a class; a larger one is sampled, so that time grows linearly with the rows
BLOCK = 1024


class LocalCentroid(Centroid):
    title, detail = "neighbourhood encoder", 3.0

    def prepare(self, split: Split, table: Table, train: Table, profile: Profile) -> Split:
        near, device = self.settings.neighborhood, split.rows.device
        scale = torch.ones(split.rows.width) if near.radius else profile.scaler.spread.cpu()
        centroids = Rows(local_centroids(table, train, scale, near), device)
        return replace(split, centroids=centroids, centroid_of_row=torch.arange(len(split), device=device))


def local_centroids(table: Table, train: Table, scale: torch.Tensor, near: Neighborhood) -> Matrix:
    """Nearness is measured after dividing by `scale`. A row with no neighbour within the radius takes its nearest."""
    values, is_sparse = table.values, sparse.issparse(train.values)
    centroids, parts, order = np.empty((0, 0) if is_sparse else values.shape, np.float32), [], []
    for label in np.unique(np.asarray(table.labels)):
        members = np.flatnonzero(train.labels == label)
        candidates = train.values[np.random.default_rng(0).permutation(members)[:MOST_CANDIDATES]]
        rows = np.flatnonzero(table.labels == label)
        for block in np.array_split(rows, -(-len(rows) // BLOCK)):
            means = _weights(_squared_distances(values[block], candidates, scale), near) @ candidates
            if is_sparse:
                parts.append(means)
                order.append(block)
            else:
                centroids[block] = means
    return sparse.vstack(parts, "csr")[np.argsort(np.concatenate(order))] if is_sparse else centroids


def _squared_distances(rows: Matrix, candidates: Matrix, scale: torch.Tensor) -> torch.Tensor:
    if isinstance(rows, np.ndarray) and isinstance(candidates, np.ndarray):
        origin = candidates[0]  # near the data, for float32's sake
        these, those = (torch.from_numpy(part - origin).div_(scale) for part in (rows, candidates))
        # torch.cdist would copy both again, and take roots that nothing needs.
        return torch.addmm(those.square().sum(1), these, those.T, alpha=-2).add_(these.square().sum(1, keepdim=True))
    from sklearn.metrics import euclidean_distances

    gains = sparse.diags_array(1 / scale.numpy())
    return torch.from_numpy(euclidean_distances(rows @ gains, candidates @ gains, squared=True))


def _weights(squares: torch.Tensor, near: Neighborhood) -> sparse.csr_array:
    if near.radius is None:
        columns = squares.topk(min(near.k, squares.shape[1]), largest=False, sorted=False).indices
        counts = torch.full((len(squares),), columns.shape[1])
    else:
        within = squares <= squares.amin(1, keepdim=True).clamp(min=near.radius**2)
        columns, counts = within.nonzero()[:, 1], within.sum(1)
    shares, starts = (1 / counts).repeat_interleave(counts).numpy(), np.r_[0, counts.cumsum(0).numpy()]
    return sparse.csr_array((shares, columns.flatten().numpy(), starts), shape=tuple(squares.shape))
