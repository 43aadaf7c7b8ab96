"""From a recipe's `optimizer` to a torch optimizer, in its fastest form."""

import inspect
from collections.abc import Iterable
from typing import Any

import torch
from torch import nn

from layerwise.common.errors import InputError
from layerwise.config.settings import Component
from layerwise.nn.scg import SCG

FUSED = (torch.optim.Adam, torch.optim.AdamW, torch.optim.SGD)
WARM_UP = 0.15  # of a stage's steps


def build_optimizer(
    named: Component, parameters: list[nn.Parameter], *, fixed_objective: bool, spared: Iterable[nn.Parameter] = ()
) -> torch.optim.Optimizer:
    kind, options = named.resolve(), named.options
    if not (isinstance(kind, type) and issubclass(kind, torch.optim.Optimizer)):
        raise InputError(f"{named.target} is not a torch optimizer.")
    accepted = inspect.signature(kind).parameters
    if unknown := options.keys() - accepted.keys():
        choices = ", ".join(list(accepted)[1:])
        raise InputError(f"{named.target} has no option {min(unknown)}: set it to null. Its options are: {choices}.")
    if kind is SCG:
        options = {"fixed_objective": fixed_objective} | options
    elif kind in FUSED:
        options = {"fused": True} | options
        if parameters[0].is_cuda and "capturable" in accepted:
            options["capturable"] = True
    groups: list[dict[str, Any]] = [{"params": parameters}]
    if options.get("weight_decay"):  # which is for weights: a bias holds the data's mean
        spared = {*spared, *(p for p in parameters if p.ndim == 1)}
        groups = [
            {"params": [p for p in parameters if p not in spared]},
            {"params": [p for p in parameters if p in spared], "weight_decay": 0},
        ]
    try:
        return kind([group for group in groups if group["params"]], **options)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{named.target} cannot be used as set: {error}") from error


def can_replay(optimizer: torch.optim.Optimizer) -> bool:
    """Whether its step can be captured in a CUDA graph."""
    return isinstance(optimizer, SCG) or (type(optimizer) in FUSED and bool(optimizer.defaults["fused"]))


def set_rate(optimizer: torch.optim.Optimizer, step: int, steps: int) -> None:
    """The linear schedule: a short warm-up, then decay to zero."""
    if "lr" not in optimizer.defaults:
        return
    rate = optimizer.defaults["lr"] * min(1, (step + 1) / (WARM_UP * steps), (steps - step) / ((1 - WARM_UP) * steps))
    for group in optimizer.param_groups:
        if isinstance(group["lr"], torch.Tensor):
            group["lr"].fill_(rate)  # in place, where a captured graph reads it
        else:
            group["lr"] = rate
