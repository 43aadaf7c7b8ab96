"""Losses: summed over features, averaged over rows."""

import torch
from torch import Tensor
from torch.nn import functional

from layerwise.config.settings import Activation, Loss
from layerwise.nn.network import ACTIVATIONS


def reconstruction_loss(affine: Tensor, targets: Tensor, activation: Activation, loss: Loss | None) -> Tensor:
    """`affine` is the output before its activation, from which cross-entropy is stable."""
    if loss == "cross_entropy":
        return functional.binary_cross_entropy_with_logits(affine, targets, reduction="sum") / len(targets)
    return functional.mse_loss(ACTIVATIONS[activation](affine), targets, reduction="sum") / len(targets)


def crowding(anchors: Tensor) -> Tensor:
    """Zero once all anchors are at least 1 apart. Classes with like centroids would otherwise share a place."""
    return torch.relu(1 - torch.pdist(anchors)).square().sum()


def activity(codes: Tensor) -> Tensor:
    return codes.abs().sum() / len(codes)
