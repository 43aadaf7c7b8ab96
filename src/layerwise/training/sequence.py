"""Which stages a training has, in order."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

from pydantic import ConfigDict, ValidationError, validate_call

from layerwise.common.errors import InputError
from layerwise.common.schema import one_line
from layerwise.config.settings import MethodChoice, ResolvedSettings
from layerwise.stages.autoencoder import FinetuneStage, TargetStage
from layerwise.stages.base import Stage
from layerwise.stages.classifier import ClassifierStage
from layerwise.stages.decoder import DecoderStage
from layerwise.stages.optimizers import build_scheduler
from layerwise.stages.problem import Problem
from layerwise.stages.subspace import SubspaceStage


def stages_of(
    problem: Problem, settings: ResolvedSettings, *, pretrain: bool = True, fresh: bool = True
) -> list[Stage]:
    """Every stage, checked, so that a fault in the last is found before the first has trained."""
    # Layers are pre-trained as their method defines it, so the shortcut joins them only for fine-tuning.
    bare = replace(problem, model=problem.model.without_shortcut())
    growing = list(_pretraining(bare, settings.pretrain)) if pretrain else []
    final = list(_finetuning(problem, pretrained=bool(growing) or not pretrain, fresh=fresh))
    stages, names = growing + final, Counter[str]()
    share = sum(stage.operations for stage in final) / sum(stage.operations for stage in stages)
    for stage in stages:
        names[name := stage.record.name] += 1
        stage.record.name += f"_{names[name]}" * (names[name] > 1)
        if settings.budget == "equal":
            stage.budget = replace(stage.budget, steps=max(1, round(share * stage.budget.steps)))
        optimizer = stage.build_optimizer()
        if stage.recipe.scheduler:
            build_scheduler(stage.recipe.scheduler, optimizer, stage.budget)
    return stages


@cache
def _checking_arguments(method: Callable[..., Iterator[Stage]]) -> Callable[..., Iterator[Stage]]:
    return validate_call(config=ConfigDict(arbitrary_types_allowed=True))(method)


def _pretraining(problem: Problem, method: MethodChoice) -> Iterator[Stage]:
    grow = _checking_arguments(method.resolve())
    for depth in range(1, len(problem.network.encoder) + 1):
        try:
            yield from grow(problem, depth, **method.options)
        except ValidationError as error:
            raise InputError("pretrain." + one_line(error, method.options)) from None
        # The first pair is the whole stack already, and the last is followed by fine-tuning.
        if method.intermediate_finetune and 1 < depth < problem.network.depth:
            yield TargetStage.growing(problem, depth, frozen=False, name="intermediate")


def _finetuning(problem: Problem, *, pretrained: bool, fresh: bool) -> Iterator[Stage]:
    info = problem.model.info
    decodes, laid_out = info.decodes_to is not None, info.architecture.laid_out
    whole = SubspaceStage if problem.subspace else ClassifierStage
    if decodes:
        yield whole(problem, "finetune") if laid_out else FinetuneStage(problem, fresh=fresh)
    if info.classifies:
        if decodes or pretrained:
            yield ClassifierStage(problem, "softmax")
        yield whole(problem, "classifier")
    if decodes and problem.network.head:
        yield DecoderStage(problem)
