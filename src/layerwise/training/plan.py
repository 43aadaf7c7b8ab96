"""Which stages a training has, in order."""

from collections.abc import Iterator

import torch
from pydantic import ConfigDict, ValidationError, validate_call

from layerwise.common.errors import InputError
from layerwise.common.schema import one_line
from layerwise.stages.autoencoder import TargetStage
from layerwise.stages.base import Stage
from layerwise.stages.classifier import ClassifierStage
from layerwise.stages.optimizers import build_optimizer
from layerwise.stages.problem import Problem


def plan(problem: Problem) -> list[Stage]:
    """Every stage, checked, so that a fault in the last is found before the first has trained."""
    stages = [*_pretraining(problem), *_finetuning(problem)]
    for stage in stages:
        stand_ins = [torch.nn.Parameter(torch.zeros([1] * parameter.ndim)) for parameter in stage.trained]
        build_optimizer(stage.recipe.optimizer, stand_ins, fixed_objective=False)
    return stages


def _pretraining(problem: Problem) -> Iterator[Stage]:
    method = problem.settings.pretrain
    grow = validate_call(config=ConfigDict(arbitrary_types_allowed=True))(method.resolve())
    for depth in range(1, problem.network.depth + 1):
        try:
            yield from grow(problem, depth, **method.options)
        except ValidationError as error:
            raise InputError("pretrain." + one_line(error, method.options)) from None
        # The first pair is the whole stack already, and the last is followed by fine-tuning.
        if method.intermediate_finetune and 1 < depth < problem.network.depth:
            yield TargetStage.growing(problem, depth, frozen=False, name="intermediate")


def _finetuning(problem: Problem) -> Iterator[Stage]:
    settings, network = problem.settings, problem.network
    protocol, depth, decodes = settings.protocol, network.depth, settings.target != "none"
    if decodes:
        yield TargetStage(problem, "finetune", "finetune", protocol.finetune, network.pairs(depth), 0, depth)
    if settings.classify:
        if decodes or settings.pretrains:
            yield ClassifierStage(problem, frozen=True)
        yield ClassifierStage(problem, frozen=False)
        if decodes:  # the codes have moved, so the decoder must catch up; tied weights are the encoder's to set
            catching_up = TargetStage(
                problem, "decoder", "classifier", protocol.pretrain, network.decoder, depth, depth
            )
            if protocol.tied:
                catching_up.trained = [layer.bias for layer in network.decoder]
            yield catching_up
