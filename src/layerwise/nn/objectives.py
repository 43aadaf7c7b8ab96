"""Losses: summed over features, averaged over rows."""

import torch
from torch import Tensor
from torch.nn import functional

from layerwise.config.protocol import Activation, Loss
from layerwise.nn.layers import activate


def reconstruction_loss(outputs: Tensor, targets: Tensor, activation: Activation, loss: Loss) -> Tensor:
    """`outputs` are taken before their activation, from which cross-entropy is stable."""
    if loss == "cross_entropy":
        return functional.binary_cross_entropy_with_logits(outputs, targets, reduction="sum") / len(targets)
    return functional.mse_loss(activate(outputs, activation), targets, reduction="sum") / len(targets)


def crowding(anchors: Tensor) -> Tensor:
    """Zero once all anchors are at least 1 apart. Classes with like centroids would otherwise share a place."""
    return torch.relu(1 - torch.pdist(anchors)).square().sum()


def activity(codes: Tensor) -> Tensor:
    return codes.abs().sum() / len(codes)


def squared_distances(rows: Tensor, others: Tensor) -> Tensor:
    """Row by row, and in float64, as huge values overflow float32 when squared."""
    return torch.linalg.vector_norm(rows - others, dim=1, dtype=torch.float64).square()
