"""Algorithm 2 of the thesis: a softmax layer on the frozen encoder, then fine-tuning of both."""

import torch
from torch import Tensor
from torch.nn import functional

from layerwise.nn.moments import Moments
from layerwise.nn.rows import Index, Rows
from layerwise.stages.base import Batch
from layerwise.stages.encoding import EncodingStage
from layerwise.stages.inputs import Inputs
from layerwise.stages.problem import Problem


class ClassifierStage(EncodingStage):
    def __init__(self, problem: Problem, *, frozen: bool) -> None:
        network, protocol = problem.network, problem.protocol
        assert network.head is not None
        if frozen:
            super().__init__(
                problem, "softmax", "softmax", protocol.softmax, [network.head], network.depth, network.depth
            )
        else:
            layers = [*network.encoder, network.head]
            super().__init__(problem, "classifier", "classifier", protocol.classifier, layers, 0, network.depth)
        self.head = network.head

    def begin(self, generator: torch.Generator) -> None:
        super().begin(generator)
        if self.start and self.problem.protocol.informed_start:
            self._set_head_from_class_means()

    def end(self) -> None:
        super().end()
        if self.model.info.architecture.anchors and not self.start:  # the head cannot keep up with the moving codes
            self._set_head_from_class_means()

    def loss(self, batch: Batch) -> Tensor:
        assert batch.classes is not None
        codes, penalty = self.encode(batch)
        if self.model.info.architecture.anchors:  # the code layer learns the classes itself, and the head reads them
            return functional.cross_entropy(self.head(codes.detach()), batch.classes) + penalty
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
