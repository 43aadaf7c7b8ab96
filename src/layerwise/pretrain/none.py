"""No pre-training."""

from collections.abc import Iterator

from layerwise.stages.base import Stage
from layerwise.stages.problem import Problem


def none(problem: Problem, depth: int) -> Iterator[Stage]:
    yield from ()
