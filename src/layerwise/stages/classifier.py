"""Algorithm 2 of the thesis: a softmax layer on the frozen encoder, then fine-tuning of both."""

import torch
from torch import Tensor
from torch.nn import functional

from layerwise.common.results import Phase
from layerwise.nn.moments import Moments
from layerwise.nn.rows import Index, Rows
from layerwise.stages.base import Batch
from layerwise.stages.encoding import EncodingStage
from layerwise.stages.inputs import Inputs
from layerwise.stages.problem import Problem

OUTCOME = 8.0  # the weight of the readout's squared error, beside the cross-entropy of the outcome's bins


class ClassifierStage(EncodingStage):
    """In the phase `softmax` the encoder is frozen. Each phase has the recipe of its name."""

    def __init__(self, problem: Problem, phase: Phase) -> None:
        network, depth = problem.network, len(problem.network.encoder)
        assert network.head is not None
        start = depth if phase == "softmax" else 0
        layers = [*network.encoder[start:], network.head, *filter(None, [network.readout])]
        super().__init__(problem, phase, phase, getattr(problem.protocol, phase), layers, start, depth)
        self.head = network.head

    def begin(self, generator: torch.Generator) -> None:
        super().begin(generator)
        untrained = self.record.phase == "softmax" and not self.model.info.architecture.laid_out
        if untrained and self.problem.protocol.informed_start:
            self._set_head_from_class_means()

    def targets(self, source: Inputs, index: Index, inputs: Tensor, rows: Tensor | None) -> Tensor | None:
        regression, outcome = self.model.regression, source.split.outcome
        return None if regression is None or outcome is None else regression.standardised(outcome[index])

    def loss(self, batch: Batch) -> Tensor:
        assert batch.classes is not None
        codes, penalty = self.encode(batch)
        if (readout := self.model.network.readout) and batch.targets is not None:
            penalty = penalty + OUTCOME * functional.mse_loss(readout(codes), batch.targets)
        if codes.shape[1] < len(self.head.bias) - 1:  # smoothing wants all wrong classes equally far: there is no room
            return functional.cross_entropy(self.head(codes), batch.classes) + penalty
        return self.class_loss(self.head(codes), batch.classes) + penalty

    def errors(self, source: Inputs, index: Index) -> Tensor:
        assert source.split.classes is not None
        logits = self.head(self.model.network.encode(source[index], self.start))
        return functional.cross_entropy(logits, source.split.classes[index], reduction="none")

    @torch.no_grad()
    def _set_head_from_class_means(self) -> None:
        """The classifier of round Gaussian classes. From zero, a narrow code's steep boundaries take long to grow."""
        train = self.problem.train
        codes = Moments.of(Rows(train.rows.map(self.model.encode), self.model.device), train.classes)
        within = (codes.variance - codes.between_class_variance).mean() + 0.01 * codes.variance.mean() + 1e-12
        self.head.weight.copy_(codes.class_means.T / within)
        self.head.bias.copy_(codes.class_sizes.log() - codes.class_means.square().sum(1) / (2 * within))
