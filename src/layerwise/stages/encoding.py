"""What the stages that train an encoder by backpropagation have in common."""

import torch
from torch import Tensor
from torch.nn import functional

from layerwise.nn.objectives import activity
from layerwise.stages.base import Batch, Stage


class EncodingStage(Stage):
    def encode(self, batch: Batch) -> tuple[Tensor, Tensor | float]:
        """The batch's noisy codes at the stage's depth, and the penalty on their activity."""
        codes = self.model.network.encode(batch.inputs, self.start, self.depth)
        penalty = self.sparsity * activity(codes) if self.sparsity else 0.0
        if batch.code_noise is not None:
            codes = torch.addcmul(codes, batch.code_noise, codes.detach().var(0, correction=0).mean().sqrt())
        return codes, penalty

    def class_loss(self, logits: Tensor, classes: Tensor | None) -> Tensor:
        assert classes is not None
        return functional.cross_entropy(logits, classes, label_smoothing=self.problem.protocol.label_smoothing)
