"""Labels for unlabelled rows, from a classifier of the labelled ones and from a graph of all.

The graph's vote is Poisson learning (Calder, Cook, Thorpe and Slepčev 2020). Held-out labelled rows decide how much
say it has beside the classifier: much where labels are few and classes form clusters, and none where they do not.
"""

from dataclasses import replace

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from layerwise.data.table import Table
from layerwise.nn.model import Model
from layerwise.nn.moments import Moments
from layerwise.nn.pca import PCA
from layerwise.nn.rows import Rows
from layerwise.nn.scaler import Scaler
from layerwise.nn.split import HeldOut
from layerwise.nn.stack import Stack

MOST_NODES, MOST_PCA_ROWS, COMPONENTS, NEIGHBOURS, STEPS, FOLDS = 25_000, 4000, 50, 10, 150, 4


def with_pseudo_labels(table: Table, model: Model, held_out: HeldOut) -> Table:
    """`model` was trained on the labelled rows, among which `held_out` has its places."""
    labelled, names, rows = np.flatnonzero(table.labelled), np.array(model.info.classes), model.rows(table.values)
    classes = np.searchsorted(names, np.asarray(table.labels)[labelled])
    graph = _Graph(_principal_scores(rows), labelled)
    logits = rows.map(model.logits)
    if len(held := held_out.places.numpy()):
        votes = torch.zeros(held_out.logits.shape)
        for fold in range(FOLDS):
            known = ~np.isin(np.arange(len(labelled)), held[fold::FOLDS])
            votes[fold::FOLDS] = graph.votes(labelled[known], classes[known], len(names))[labelled[held[fold::FOLDS]]]
        truth, both = torch.from_numpy(classes), torch.stack([held_out.logits, votes], 2)
        stack = Stack.fit(both, truth[held], torch.ones(len(held)), truth.bincount(), len(held))
        logits = stack(torch.stack([logits, graph.votes(labelled, classes, len(names))], 2))
    return replace(table, labels=np.where(table.labelled, np.asarray(table.labels), names[logits.argmax(1).numpy()]))


def _principal_scores(rows: Rows) -> Tensor:
    sample = Rows(rows[rows.sample(min(MOST_PCA_ROWS, 8 * rows.block_size))], rows.device)
    return rows.map(PCA.fit(sample, Scaler.shared(Moments.of(sample)), COMPONENTS).encode)


class _Graph:
    """Joins every row to its nearest nodes, which are a sample of the rows, so that time grows linearly."""

    def __init__(self, points: Tensor, labelled: np.ndarray) -> None:
        order = np.random.default_rng(0).permutation(len(points))
        self.nodes = np.sort(order[np.argsort(~np.isin(order, labelled), kind="stable")][:MOST_NODES])
        nodes, count = points[self.nodes], min(NEIGHBOURS + 1, len(self.nodes))
        sizes = nodes.square().sum(1)
        nearest = [torch.addmm(sizes, part, nodes.T, alpha=-2).topk(count, largest=False) for part in points.split(512)]
        squares, columns = map(torch.cat, zip(*nearest, strict=True))
        squares = (squares + points.square().sum(1, keepdim=True)).clamp(min=1e-12)
        weights, starts = (-4 * squares / squares[:, -1:]).exp(), np.arange(0, columns.numel() + 1, count)
        self.links = sparse.csr_array((weights.flatten(), columns.flatten(), starts), (len(points), len(nodes)))
        among_nodes = self.links[self.nodes]
        among_nodes.setdiag(1e-6)
        self.edges = among_nodes + among_nodes.T

    def votes(self, known: np.ndarray, classes: np.ndarray, count: int) -> Tensor:
        """For every row and class, from sources of heat at the rows `known`."""
        sources, members = np.zeros((self.links.shape[0], count), np.float32), np.eye(count)[classes]
        sources[known] = members - members.mean(0)
        heat, degrees = np.zeros((len(self.nodes), count), np.float32), self.edges.sum(1)[:, None]
        for _ in range(STEPS):
            heat = (sources[self.nodes] + self.edges @ heat) / degrees
        votes = torch.from_numpy(self.links @ heat).float()
        return torch.nn.functional.normalize(votes)
