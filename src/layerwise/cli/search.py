"""`hydra/sweeper=optuna`: a search, by Optuna's ask and tell, that is judged on validation rows.

Nothing is stored but the runs. The sampler is seeded and is told each batch in order, so the same command proposes the
same trials again, finds the finished ones in their folders, and goes on from there.
"""

from __future__ import annotations

import math
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import yaml
from hydra.core.override_parser.types import IntervalSweep, Override, RangeSweep
from pydantic import Field, PositiveInt

from layerwise.cli.compose import Composer, Request, Sweep
from layerwise.cli.overrides import MOST_RUNS, Axis, parse
from layerwise.cli.values import resolved
from layerwise.common.errors import InputError
from layerwise.common.files import write_text
from layerwise.common.imports import import_extra
from layerwise.common.results import Result
from layerwise.common.schema import Schema
from layerwise.config.component import Component
from layerwise.config.run import RunConfig
from layerwise.report.metrics import format_value, headline_of, higher_is_better, on_validation
from layerwise.sweep.runs import Run

if TYPE_CHECKING:
    import optuna

BEST = "optimization_results.yaml"
VALIDATION_SHARE = 0.2
DIGITS = 5  # of a value from an interval, which a user may want to type again
FUTILE_TRIALS = 8  # after so many without a score, the fault is not in the values
# The best of these would be the luckiest draw, or the easiest rows.
NOT_SEARCHABLE = ("seed", "data", "data.path", "data.chunk", "data.split_seed", "data.validation", "folds")

Train = Callable[[list[tuple[RunConfig, dict[str, str]]]], list[Run]]


class SearchSettings(Schema):
    params: Any
    n_trials: int = Field(ge=1, le=MOST_RUNS)
    n_jobs: PositiveInt
    metric: str | None
    direction: Literal["minimize", "maximize"] | None
    sampler: Component


@dataclass(frozen=True)
class Candidate:
    """A trial that has a score."""

    run: Run
    values: list[Override]
    score: float
    loss: float  # the score, with the sign that makes lower better


class Search:
    def __init__(self, sweep: Sweep, composer: Composer) -> None:
        self._sweep, self._composer = sweep, composer
        self._settings = settings = SearchSettings.parse(resolved(sweep.hydra.sweeper, sweep.hydra))
        _check(sweep, settings)
        optuna = import_extra("optuna", "optuna")
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._study = optuna.create_study(sampler=settings.sampler.build())
        self._metric = settings.metric
        self._candidates: list[Candidate] = []
        self._refusals: list[InputError] = []
        self._added: list[Override] = []

    def propose(self) -> tuple[optuna.Trial, Request]:
        trial = self._study.ask()
        return trial, self._sweep.request([_suggest(trial, axis) for axis in self._sweep.axes])

    def run(self, train: Train) -> None:
        total, at_once = self._settings.n_trials, self._settings.n_jobs
        for done in range(0, total, at_once):
            if done >= FUTILE_TRIALS and not self._candidates:
                break
            batch = [self.propose() for _ in range(min(at_once, total - done))]
            valid = [(trial, request, config) for trial, request in batch if (config := self._config(trial, request))]
            runs = train([(config, request.swept) for _, request, config in valid])
            for (trial, request, _), run in zip(valid, runs, strict=True):
                self._tell(trial, request, run)
        if len(self._refusals) == len(self._study.trials):
            raise self._refusals[0]

    def conclusion(self) -> tuple[Run, str] | None:
        """The best run and a paragraph about it. The same is written beside the runs."""
        if not self._candidates:
            return None
        best = min(self._candidates, key=lambda candidate: candidate.loss)
        record = {
            "metric": self._metric,
            "best_value": best.score,
            "best_params": {override.key_or_group: override.value() for override in best.values},
            "run": str(best.run.folder),
        }
        write_text(best.run.folder.parent / BEST, yaml.safe_dump(record, sort_keys=False, allow_unicode=True))
        lines = [f"The best of {len(self._candidates)} trials has {self._described(best.score)}:"]
        lines.append(f"  {_words([*best.values, *self._added])}")
        if self._refusals:
            lines.append(f"{len(self._refusals)} more had settings that are refused, such as: {self._refusals[0]}")
        return best.run, "\n".join(lines)

    def _config(self, trial: optuna.Trial, request: Request) -> RunConfig | None:
        """None for values that do not go together."""
        settings = self._composer.settings(request)
        try:
            config = RunConfig.parse(settings)
        except InputError as error:
            self._refusals.append(error)
            self._study.tell(trial, math.inf)
            return None
        if config.data.has_validation:
            return config
        if not self._added:
            self._added = [parse(f"data.validation={VALIDATION_SHARE}")]
            print(f"A search is judged on validation rows, so this one sets {_words(self._added)}.", flush=True)
        return RunConfig.parse(settings | {"data": settings["data"] | {"validation": VALIDATION_SHARE}})

    def _tell(self, trial: optuna.Trial, request: Request, run: Run) -> None:
        values = [value for axis, value in zip(self._sweep.axes, request.overrides, strict=True) if axis.is_swept]
        if run.finished:
            candidate = Candidate(run, values, *self._judge(Result.read(run.folder)))
            self._candidates.append(candidate)
            self._study.tell(trial, candidate.loss)
            verdict = self._described(candidate.score)
        else:  # Optuna learns nothing from a trial that is marked as failed, and would go back there
            self._study.tell(trial, math.inf)
            verdict = "failed"
        print(f"Trial {trial.number + 1} of {self._settings.n_trials}: {verdict} with {_words(values)}", flush=True)

    def _judge(self, result: Result) -> tuple[float, float]:
        metric = self._settings.metric or on_validation(headline_of(result))
        if metric not in result.metrics:
            known = ", ".join(key for key in result.metrics if _is_on_validation(key)) or "none"
            raise InputError(f"The runs have no {metric} to be judged by. Their validation metrics are: {known}.")
        if self._metric not in (None, metric):
            raise InputError(f"Some trials have {self._metric} and others {metric}: set hydra.sweeper.metric.")
        self._metric, direction = metric, self._settings.direction
        if self._settings.metric is None:
            natural: Literal["minimize", "maximize"] = "maximize" if higher_is_better(metric) else "minimize"
            if direction not in (None, natural):
                raise InputError(f"hydra.sweeper.direction={direction} would seek the worst {metric}: leave it out.")
            direction = natural
        score = result.metrics[metric]
        return score, -score if direction == "maximize" else score

    def _described(self, score: float) -> str:
        return f"{self._metric} {format_value(str(self._metric), score)}"


def _check(sweep: Sweep, settings: SearchSettings) -> None:
    searched = [axis for axis in sweep.axes if axis.is_swept]
    if not searched:
        raise InputError("There is nothing to search: write KEY='interval(0,1)', KEY='range(1,9)' or KEY=A,B,C.")
    for axis in searched:
        space = axis.override.value()
        if axis.key in NOT_SEARCHABLE:
            raise InputError(f"A search over {axis.key} would pick the luckiest draw or the easiest rows: give one.")
        if getattr(space, "tags", set()) - ({"log"} if isinstance(space, IntervalSweep | RangeSweep) else set()):
            raise InputError(f"{axis.override.input_line}: the only tag is log, on an interval or a range.")
    if settings.metric and not _is_on_validation(settings.metric):
        raise InputError(f"hydra.sweeper.metric={settings.metric} is not on validation rows, as validation/sse is.")
    if settings.metric and not settings.direction:
        raise InputError("hydra.sweeper.metric needs hydra.sweeper.direction=minimize or maximize.")
    if settings.sampler.options.get("seed") is None:
        raise InputError("hydra.sweeper.sampler.seed needs a number, or the search could not resume.")


def _suggest(trial: optuna.Trial, axis: Axis) -> Override:
    space = axis.override.value()
    if not axis.is_swept:
        return axis.override
    if not isinstance(space, IntervalSweep | RangeSweep):
        choices = {choice.get_value_string(): choice for choice in axis.values}
        return choices[trial.suggest_categorical(axis.key, list(choices))]
    log = "log" in space.tags
    try:
        if isinstance(space, IntervalSweep):
            assert space.start is not None and space.end is not None
            if isinstance(space.start, int) and isinstance(space.end, int):  # int(interval(...))
                return axis.at(trial.suggest_int(axis.key, space.start, space.end, log=log))
            return axis.at(float(f"{trial.suggest_float(axis.key, space.start, space.end, log=log):.{DIGITS}g}"))
        if isinstance(whole := space.range(), range):
            low, high = sorted((whole[0], whole[-1]))
            return axis.at(trial.suggest_int(axis.key, low, high, step=abs(whole.step), log=log))
        if log:
            raise ValueError("a range of fractions has no logarithmic form")
    except (ValueError, IndexError) as error:
        raise InputError(f"{axis.override.input_line} cannot be searched: {error}") from error
    steps = sorted(axis.values, key=lambda step: float(step.get_value_string()))
    return steps[trial.suggest_int(axis.key, 0, len(steps) - 1)]


def _is_on_validation(metric: str) -> bool:
    return "validation" in metric.split("/")


def _words(overrides: list[Override]) -> str:
    return shlex.join(str(override.input_line) for override in overrides)
