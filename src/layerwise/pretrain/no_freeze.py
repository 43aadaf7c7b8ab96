"""Growing without layer freeze (thesis, section 3.2): all the pairs so far learn the final target together."""

from collections.abc import Iterator

from layerwise.stages.autoencoder import TargetStage
from layerwise.stages.base import Stage
from layerwise.stages.problem import Problem


def no_freeze(problem: Problem, depth: int) -> Iterator[Stage]:
    yield TargetStage.growing(problem, depth, frozen=False)
