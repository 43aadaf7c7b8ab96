"""What the stages that train an encoder by backpropagation have in common."""

import torch
from torch import Tensor
from torch.nn import functional

from layerwise.core.network import ACTIVATIONS, AnchoredLayer
from layerwise.core.objectives import activity, crowding
from layerwise.stages.base import Batch, Stage
from layerwise.stages.problem import Problem

OFFSET_WEIGHT = 0.2


def encode(stage: Stage, batch: Batch, *, use_labels: bool) -> tuple[Tensor, Tensor | float]:
    """The batch's noisy codes at the stage's depth, and the penalties that arise on the way there."""
    network, last = stage.model.network, stage.model.network.encoder[stage.depth - 1]
    penalty: Tensor | float = 0.0
    if use_labels and isinstance(last, AnchoredLayer) and stage.start < stage.depth and batch.classes is not None:
        hidden = network.encode(batch.inputs, stage.start, stage.depth - 1)
        logits, offsets = last.membership(hidden), last.offsets(hidden)
        # Membership learns from the labels alone, so that the decoder cannot bend it.
        codes = ACTIVATIONS[last.activation](last.place(logits.detach(), offsets))
        penalty = class_loss(stage.problem, logits, batch.classes) + crowding(last.anchors)
        if batch.offsets is not None:
            penalty = penalty + OFFSET_WEIGHT * functional.mse_loss(offsets, batch.offsets)
    else:
        codes = network.encode(batch.inputs, stage.start, stage.depth)
    if stage.record.phase == "pretrain" and (weight := sparsity_at(stage.problem, stage.depth)):
        penalty = penalty + weight * activity(codes)
    if batch.code_noise is not None:
        codes = torch.addcmul(codes, batch.code_noise, codes.detach().var(0, correction=0).mean().sqrt())
    return codes, penalty


def class_loss(problem: Problem, logits: Tensor, classes: Tensor) -> Tensor:
    return functional.cross_entropy(logits, classes, label_smoothing=problem.settings.protocol.label_smoothing)


def sparsity_at(problem: Problem, depth: int) -> float:
    """Alternate-layer sparsity falls on the first, third, ... hidden layers, and never on the code."""
    return problem.settings.pretrain.sparsity if depth % 2 and depth < problem.network.depth else 0.0
