"""From a recipe to a torch optimizer, in its fastest form, and to the schedule of its rate."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import nn
from torch.optim.lr_scheduler import LRScheduler

from layerwise.common.errors import InputError
from layerwise.config.component import Component
from layerwise.config.protocol import Scheduler
from layerwise.nn.scg import SCG
from layerwise.stages.budget import Budget

FUSED = (torch.optim.Adam, torch.optim.AdamW, torch.optim.SGD)
WARM_UP = 0.15  # of a stage's steps


def build_optimizer(
    named: Component, parameters: list[nn.Parameter], *, fixed_objective: bool, spared: Iterable[nn.Parameter] = ()
) -> torch.optim.Optimizer:
    kind = named.resolve()
    if not (isinstance(kind, type) and issubclass(kind, torch.optim.Optimizer)):
        raise InputError(f"{named.path} is not a torch optimizer.")
    groups: list[dict[str, Any]] = [{"params": parameters}]
    if named.options.get("weight_decay"):  # which is for weights: a bias holds the data's mean
        spared = {*spared, *(p for p in parameters if p.ndim == 1)}
        groups = [
            {"params": [p for p in parameters if p not in spared]},
            {"params": [p for p in parameters if p in spared], "weight_decay": 0},
        ]
    fastest = {"fused": True, "capturable": parameters[0].is_cuda} if kind in FUSED else {}
    return named.build([group for group in groups if group["params"]], fixed_objective=fixed_objective, **fastest)


def build_scheduler(named: Scheduler, optimizer: torch.optim.Optimizer, budget: Budget) -> LRScheduler:
    """One that needs to know the stage's length is told it."""
    if "lr" not in optimizer.defaults:
        raise InputError(f"{named.path} sets a learning rate, and {type(optimizer).__name__} has none.")
    length = budget.steps if named.interval == "step" else budget.epochs
    return named.build(optimizer, T_max=length, total_steps=length)


def compares_losses(named: Component) -> bool:
    """Whether the optimizer evaluates the loss at trial points, and so needs it exact."""
    kind = named.resolve()
    return isinstance(kind, type) and issubclass(kind, SCG | torch.optim.LBFGS)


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
