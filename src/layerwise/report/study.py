"""A set of runs, sorted into conditions and their replicates by the keys in which their configs differ."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

from layerwise.common.errors import InputError
from layerwise.common.results import RESULT, SIGNIFICANCE, Result, failure_in
from layerwise.common.schema import dotted
from layerwise.report.metrics import EVALUATIONS, P_VALUE, SECONDS, baselines_of, headline_of

Value = str | int | float
Subject = TypeVar("Subject", "FinishedRun", "Condition")

ABSENT = "–"
IGNORED = ("out", "device", "published", "experiment", "checkpoint_seconds", "logger")
REPLICATES = ("data.chunk", "data.split_seed", "seed")
VERSIONS = CODE_VERSION, DATA_VERSION = "code version", "data version"
SIZES = ("network.hidden", "network.bottleneck", "network.decoder", "select", "data.labels_per_class")
EVALUATION = ("refine", "folds", "ignore_classes", "compare_autoencoder", "probe")
MAIN_KEYS = ("protocol", "data", "data.label", "data.outcome", "pretrain", "target", *SIZES[:2], "effort")


def flattened(config: dict[str, Any]) -> Iterator[tuple[str, Value]]:
    """Yield dotted keys, with values as typed on the command line. A group's own key holds its name."""
    for key, value in dotted(config):
        if type(value) in (str, int, float):
            yield key.removesuffix(".name"), value
        else:
            yield key, json.dumps(value, separators=(",", ":"), ensure_ascii=False)


class FinishedRun:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.result = result = Result.read(folder)
        self.options = dict(flattened({key: value for key, value in result.config.items() if key not in IGNORED}))
        # A user's own method is compared with ours, though it adds its module to the fingerprint.
        self.options[CODE_VERSION], _, self.options["pretrain.version"] = result.fingerprints.code.partition("+")
        # A run on all the rows is no replicate of a run on a chunk.
        self.options["data.chunked"] = json.dumps(isinstance(self.options.get("data.chunk"), int))
        evaluations = sum(stage.gradient_evaluations for stage in result.stages)
        self.metrics = result.metrics | {EVALUATIONS: evaluations, SECONDS: result.seconds}

    def at(self, keys: Iterable[str]) -> tuple[Value, ...]:
        return tuple(self.options.get(key, ABSENT) for key in keys)

    @property
    def has_evidence(self) -> bool:
        return not self.result.collapsed and self.metrics.get(P_VALUE, 0) <= SIGNIFICANCE

    @property
    def verdict(self) -> str | None:
        if self.result.collapsed and self.result.verdict:
            return "This run COLLAPSED, so its scores are no evidence of separation."
        return self.result.verdict


@dataclass(eq=False)
class Condition:
    """Runs that differ in their replicate alone."""

    replicates: dict[tuple[Value, ...], FinishedRun]

    @property
    def runs(self) -> list[FinishedRun]:
        return list(self.replicates.values())

    def at(self, keys: Iterable[str]) -> tuple[Value, ...]:
        return self.runs[0].at(keys)

    def values(self, metric: str) -> list[float]:
        return [run.metrics[metric] for run in self.runs if metric in run.metrics]

    def mean(self, metric: str) -> float:
        return fmean(self.values(metric))

    def baselines(self, metric: str) -> dict[str, float]:
        """Each baseline's mean score, by its name."""
        scores = [baselines_of(run.metrics, metric) for run in self.runs]
        return {name: fmean(each[name] for each in scores if name in each) for name in scores[0]}


class Study:
    """Its axes are the swept keys. Scores are comparable within a task: one data set, one way to score, one version.

    A setting is a task at one size, such as the code's width. Methods are tested against each other within a setting.
    """

    def __init__(self, runs: list[FinishedRun], failures: dict[Path, str]) -> None:
        self.failures = failures
        _mark_changed_data(runs)
        axes = _swept_keys(runs)
        self.replicate_axes = [key for key in REPLICATES if key in axes]
        self.distorted = any(run.result.config.get("distort") for run in runs)
        # Distortions lead every label and every ordering, swept or not.
        axes = ["distort"] * self.distorted + [key for key in axes if key not in (*REPLICATES, "distort")]
        self.task_axes = [key for key in axes if _changes_task(key)]
        self.setting_axes = self.task_axes + [key for key in axes if key in SIZES]
        self.method_axes = [key for key in axes if key not in self.setting_axes]
        self.axes = self.setting_axes + self.method_axes
        order = self.axes + self.replicate_axes
        self.runs = sorted(runs, key=lambda run: [(isinstance(value, str), value) for value in run.at(order)])
        self.conditions = [
            Condition({run.at(REPLICATES): run for run in group}) for group in split_by(self.axes, self.runs)
        ]

    @cached_property
    def headline(self) -> str:
        """Of the runs' own headline metrics, the one that most of them have."""
        return max(sorted({headline_of(run.result) for run in self.runs}), key=lambda key: len(self.having(key)))

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(metric for run in self.runs for metric in run.metrics))

    def having(self, metric: str) -> list[Condition]:
        return [condition for condition in self.conditions if condition.values(metric)]

    def short_name(self, axis: str) -> str:
        ending = axis.rpartition(".")[2]
        return axis if any(key != axis and key.rpartition(".")[2] == ending for key in self.axes) else ending

    def cells(self, subject: FinishedRun | Condition, axes: list[str]) -> list[str]:
        texts = (str(float(f"{value:.6g}") if isinstance(value, float) else value) for value in subject.at(axes))
        return [text[:8] if axis in VERSIONS else text for axis, text in zip(axes, texts, strict=True)]

    def label(self, subject: FinishedRun | Condition, axes: list[str]) -> str:
        pairs = zip(axes, self.cells(subject, axes), strict=True)
        return ", ".join(f"{self.short_name(axis)}={cell}" for axis, cell in pairs if cell != ABSENT)

    @property
    def description(self) -> str:
        """The main choices that all runs share."""
        shared = [key for key in MAIN_KEYS if key not in self.axes and self.runs[0].at([key]) != ("null",)]
        return self.label(self.runs[0], shared)

    @property
    def cautions(self) -> list[str]:
        collapsed = sum(run.result.collapsed for run in self.runs)
        repeats = len(self.runs) - sum(len(condition.runs) for condition in self.conditions)
        cautions = {
            "COLLAPSED marks a run that did no better than predicting the mean.": collapsed,
            "distort=true marks training on distorted images, which is not comparable with the rest.": self.distorted,
            "The runs come from different versions of layerwise, which are kept apart.": CODE_VERSION in self.axes,
            "The data changed between runs; its versions are kept apart.": DATA_VERSION in self.axes,
            f"Runs that repeat another run count once ({repeats} here).": repeats,
        }
        return [caution for caution, applies in cautions.items() if applies]

    @property
    def failure_lines(self) -> list[str]:
        return [f"{folder.name} failed: {reason}" for folder, reason in self.failures.items()]


def split_by(axes: list[str], subjects: Iterable[Subject]) -> list[list[Subject]]:
    groups: dict[tuple[Value, ...], list[Subject]] = {}
    for subject in subjects:
        groups.setdefault(subject.at(axes), []).append(subject)
    return list(groups.values())


def read_study(folders: list[Path]) -> Study:
    runs, failures = [], {}
    for folder in folders:
        if (folder / RESULT).is_file():
            try:
                runs.append(FinishedRun(folder))
            except InputError as error:
                failures[folder] = str(error)
        elif (reason := failure_in(folder)) is not None:
            failures[folder] = reason
    return Study(runs, failures)


def collapse_remark(runs: list[FinishedRun]) -> str:
    collapsed = sum(run.result.collapsed for run in runs)
    if not collapsed:
        return ""
    return "COLLAPSED" if len(runs) == 1 else f"{collapsed} of {len(runs)} COLLAPSED"


def with_collapses(label: str, runs: list[FinishedRun]) -> str:
    return f"{label} ({remark})".lstrip() if (remark := collapse_remark(runs)) else label


def _changes_task(key: str) -> bool:
    return key not in SIZES and (key in (*EVALUATION, "distort", *VERSIONS) or key.partition(".")[0] == "data")


def _swept_keys(runs: list[FinishedRun]) -> list[str]:
    """A key inside a named group counts only if it varies while the group's name does not."""
    versions = split_by([CODE_VERSION], runs)

    def varies(key: str) -> bool:
        group = [key.partition(".")[0]] if "." in key else []
        # A key that only a later version has was not swept.
        aware = [run for version in versions if any(key in run.options for run in version) for run in version]
        return len({run.at([*group, key]) for run in aware}) > len({run.at(group) for run in aware})

    return [key for key in dict.fromkeys(key for run in runs for key in run.options) if varies(key)]


def _mark_changed_data(runs: list[FinishedRun]) -> None:
    """Each chunk has its own fingerprint, so a fingerprint is an axis only where one config has read two."""
    keys = [key for key in _swept_keys(runs) if key not in ("seed", CODE_VERSION)]
    changed = {
        same[0].at(["data", "data.path"])
        for same in split_by(keys, runs)
        if len({run.result.fingerprints.data for run in same}) > 1
    }
    for run in runs:
        if run.at(["data", "data.path"]) in changed:
            run.options[DATA_VERSION] = run.result.fingerprints.data
