"""Layer freeze (thesis, section 3.2): each new pair learns the final target through the frozen outer pairs."""

from collections.abc import Iterator

from layerwise.stages.autoencoder import TargetStage
from layerwise.stages.base import Stage
from layerwise.stages.problem import Problem


def freeze(problem: Problem, depth: int) -> Iterator[Stage]:
    yield TargetStage.growing(problem, depth, frozen=True)
