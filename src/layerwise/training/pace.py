"""How far a training has come, and how long it will take."""

import time
from functools import cache

import torch

from layerwise.common.progress import Listener, Progress, duration
from layerwise.stages.autoencoder import TargetStage
from layerwise.stages.base import Stage
from layerwise.training.orchestrator import Orchestrator

STEP_SECONDS = {"cpu": 1e-3, "cuda": 3e-4}  # apart from its matrix products
WORTH_SAYING_SECONDS = 60


class Pace:
    """A watcher of `trainings` trainings in a row. It assumes that no stopping rule cuts a stage short."""

    def __init__(self, listener: Listener, trainings: int = 1) -> None:
        self.listener, self.trainings = listener, trainings
        self.training = 0  # which of them is under way
        self._first: tuple[float, float] | None = None

    def __call__(self, orchestrator: Orchestrator, stage: Stage) -> None:
        costs, restarts = (
            [_expected_seconds(each) for each in orchestrator.stages],
            orchestrator.problem.settings.restarts,
        )
        number = len(orchestrator.records)
        done = (self.training * restarts + orchestrator.restart) * sum(costs) + sum(costs[:number])
        done += costs[number] * stage.rounds_done / stage.budget.rounds
        total, note = self.trainings * restarts * sum(costs), None
        may_stop = any(each.recipe.may_stop_early for each in orchestrator.stages)
        if self._first is None:
            self._first = time.monotonic(), done
            if may_stop or total > WORTH_SAYING_SECONDS:
                note = f"A run should take about {duration(total)}" + (
                    ", or less if a stopping rule ends it." if may_stop else "."
                )
        # The estimate counts for ten seconds of evidence, beside the pace seen since.
        slowness = (time.monotonic() - self._first[0] + 10) / (done - self._first[1] + 10)
        self.listener(Progress(stage.record.name, done / total, (total - done) * slowness, note))


def printing() -> Listener:
    """A listener that prints a line for each stage."""
    shown = [""]

    def show(progress: Progress) -> None:
        if progress.stage != shown[0]:
            shown[0] = progress.stage
            print(f"{progress.stage}: about {duration(progress.seconds_left or 0)} left in all", flush=True)

    return show


def _expected_seconds(stage: Stage) -> float:
    recipe, budget, problem, device = stage.recipe, stage.budget, stage.problem, stage.model.device
    trained = sum(parameter.numel() for parameter in stage.trained)
    passed = trained
    if isinstance(stage, TargetStage):  # through the frozen decoder too
        layers = problem.network.pairs(stage.depth)[stage.start :]
        passed = sum(parameter.numel() for layer in layers for parameter in layer.parameters())
    conjugate = recipe.optimizer.target.endswith("SCG")
    evaluations = (1.33 * recipe.optimizer.options.get("max_iter", 1) if conjugate else 1) + bool(recipe.adversarial)
    operations = budget.steps * budget.batch_size * evaluations * (4 * passed + 2 * trained)
    if recipe.patience and problem.validation:
        operations += budget.rounds * len(problem.validation) * 2 * passed
    return operations / _operations_a_second(device) + budget.steps * STEP_SECONDS[device.type]


@cache
def _operations_a_second(device: torch.device) -> float:
    size, fastest = 2048 if device.type == "cuda" else 384, float("inf")
    matrix = torch.ones(size, size, device=device)
    for _ in range(5):
        began = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        fastest = min(fastest, time.perf_counter() - began)
    return 0.8 * 2 * size**3 / fastest  # the rest of a step takes about a fifth
