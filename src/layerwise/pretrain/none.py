"""No pre-training."""

from collections.abc import Iterator

from layerwise.problem import Problem

from layerwise.stages.base import Stage


def none(problem: Problem, depth: int) -> Iterator[Stage]:
    yield from ()
