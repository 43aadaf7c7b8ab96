"""RBM pre-training (Hinton and Salakhutdinov 2006): each new pair is an unrolled RBM on the previous layer's codes."""

from collections.abc import Iterator

from pydantic import PositiveInt

from layerwise.stages.base import Stage
from layerwise.stages.boltzmann import RBMStage
from layerwise.stages.problem import Problem


def rbm(problem: Problem, depth: int, gibbs_steps: PositiveInt, persistent: bool) -> Iterator[Stage]:
    yield RBMStage(problem, depth, gibbs_steps, persistent)
