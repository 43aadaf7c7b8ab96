"""Greedy supervised training (Bengio et al. 2007): each new layer learns the classes through a head of its own."""

from collections.abc import Iterator

from torch import Tensor, nn
from torch.nn import functional

from layerwise.common.errors import InputError
from layerwise.nn.rows import Index
from layerwise.stages.base import Batch, Stage
from layerwise.stages.encoding import EncodingStage
from layerwise.stages.inputs import Inputs
from layerwise.stages.problem import Problem


class LocalHeadStage(EncodingStage):
    def __init__(self, problem: Problem, depth: int) -> None:
        head = nn.Linear(problem.network.widths[depth], len(problem.model.info.classes))
        layers = [problem.network.encoder[depth - 1], head]
        super().__init__(problem, f"pretrain_{depth}", "pretrain", problem.protocol.pretrain, layers, depth - 1, depth)
        self.head = head

    def loss(self, batch: Batch) -> Tensor:
        codes, penalty = self.encode(batch)
        return self.class_loss(self.head(codes), batch.classes) + penalty

    def errors(self, source: Inputs, index: Index) -> Tensor:
        assert source.split.classes is not None
        logits = self.head(self.model.network.encode(source[index], self.start, self.depth))
        return functional.cross_entropy(logits, source.split.classes[index], reduction="none")


def supervised(problem: Problem, depth: int) -> Iterator[Stage]:
    if problem.train.classes is None:
        raise InputError("pretrain=supervised learns from the labels: set classify=true or target=centroid.")
    yield LocalHeadStage(problem, depth)
