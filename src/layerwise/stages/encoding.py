"""What the stages that train an encoder by backpropagation have in common."""

import torch
from torch import Tensor

from layerwise.nn.objectives import activity, class_loss
from layerwise.stages.base import Batch, Stage


class EncodingStage(Stage):
    def codes(self, inputs: Tensor) -> Tensor:
        return self.model.network.encode(inputs, self.start, self.depth)

    def encode(self, batch: Batch) -> tuple[Tensor, Tensor | float]:
        """The batch's noisy codes at the stage's depth, and the penalty on their activity."""
        codes = self.codes(batch.inputs)
        penalty = self.sparsity * activity(codes) if self.sparsity else 0.0
        if batch.code_noise is not None:
            codes = torch.addcmul(codes, batch.code_noise, codes.detach().var(0, correction=0).mean().sqrt())
        return codes, penalty

    def class_loss(self, logits: Tensor, classes: Tensor | None) -> Tensor:
        assert classes is not None
        return class_loss(logits, classes, self.problem.protocol.label_smoothing)
