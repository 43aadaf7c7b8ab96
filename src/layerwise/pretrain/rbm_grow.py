"""The thesis's proposed mixture (section 6.3): each new pair starts from an RBM, then learns as in layer freeze."""

from collections.abc import Iterator

from pydantic import PositiveInt

from layerwise.stages.autoencoder import TargetStage
from layerwise.stages.base import Stage
from layerwise.stages.boltzmann import RBMStage
from layerwise.stages.problem import Problem


def rbm_grow(problem: Problem, depth: int, gibbs_steps: PositiveInt, persistent: bool) -> Iterator[Stage]:
    yield RBMStage(problem, depth, gibbs_steps, persistent)
    yield TargetStage.growing(problem, depth, frozen=True)
