"""The stacked autoencoder (Bengio et al. 2007): each new pair reconstructs the previous layer's codes."""

from collections.abc import Iterator

from layerwise.stages.autoencoder import ShallowStage
from layerwise.stages.base import Stage
from layerwise.stages.problem import Problem


def stacked(problem: Problem, depth: int) -> Iterator[Stage]:
    yield ShallowStage(problem, depth, problem.protocol.pretrain)
