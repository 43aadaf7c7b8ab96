"""The stacked denoising autoencoder (Vincent et al. 2010): each new pair restores clean codes from corrupted ones."""

from collections.abc import Iterator
from typing import Literal

from pydantic import NonNegativeFloat

from layerwise.common.errors import InputError
from layerwise.stages.autoencoder import ShallowStage
from layerwise.stages.base import Stage
from layerwise.stages.problem import Problem


def denoising(
    problem: Problem, depth: int, corruption: Literal["masking", "gaussian"], level: NonNegativeFloat
) -> Iterator[Stage]:
    if corruption == "masking" and level >= 1:
        raise InputError(f"pretrain.level={level} would mask every input: it must be under 1.")
    noise = {"mask": level, "noise": 0} if corruption == "masking" else {"mask": 0, "noise": level}
    yield ShallowStage(problem, depth, problem.protocol.pretrain.model_copy(update=noise))
