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


def class_loss(logits: Tensor, classes: Tensor, smoothing: float) -> Tensor:
    """Cross-entropy. torch's own label smoothing would take a fifth of a small network's step."""
    weights = torch.full_like(logits, -smoothing / logits.numel(), dtype=torch.float32)
    weights.scatter_(1, classes[:, None], (smoothing - 1) / len(logits) - smoothing / logits.numel())
    return torch.dot(logits.log_softmax(1, torch.float32).flatten(), weights.flatten())


def without_gaps(
    outputs: Tensor, targets: Tensor, gaps: Tensor | None, activation: Activation
) -> tuple[Tensor, Tensor]:
    """Outputs and targets that agree, and are constant, wherever a value is missing: so any loss skips it."""
    if gaps is None:
        return outputs, targets
    return outputs.masked_fill(gaps, 0), torch.where(gaps, activate(targets.new_zeros(()), activation), targets)


def activity(codes: Tensor) -> Tensor:
    return codes.abs().sum() / len(codes)


def squared_distances(rows: Tensor, others: Tensor) -> Tensor:
    """Row by row, skipping what `others` lack. In float64, as huge values overflow float32 when squared."""
    differences = rows - others
    if (gaps := others.isnan()).any():
        differences = differences.masked_fill(gaps, 0)
    return torch.linalg.vector_norm(differences, dim=1, dtype=torch.float64).square()
