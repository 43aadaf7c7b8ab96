"""A set of runs, sorted into conditions and their replicates by the keys in which their configs differ."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from layerwise.common.errors import InputError
from layerwise.common.results import RESULT, Result, failure_in
from layerwise.common.schema import dotted
from layerwise.report.metrics import EVALUATIONS, HEADLINES, SECONDS, headline_of

Value = str | int | float
Subject = TypeVar("Subject", "Run", "Condition")

ABSENT = "–"
IGNORED = ("out", "device", "published", "experiment", "checkpoint_seconds")
REPLICATES = ("data.chunk", "data.split_seed", "seed")
CODE_VERSION, DATA_VERSION = "code version", "data version"
WIDTHS = ("network", "network.hidden", "network.bottleneck", "network.decoder")
EVALUATION = ("refine", "folds", "ignore_classes", "compare_autoencoder")


def flattened(config: dict[str, Any]) -> Iterator[tuple[str, Value]]:
    """Yield dotted keys, with values as typed on the command line. A group's own key holds its name."""
    for key, value in dotted(config):
        if type(value) in (str, int, float):
            yield key.removesuffix(".name"), value
        else:
            yield key, json.dumps(value, separators=(",", ":"), ensure_ascii=False)


class Run:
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


@dataclass(eq=False)
class Condition:
    """Runs that differ in their replicate alone."""

    replicates: dict[tuple[Value, ...], Run]

    @property
    def runs(self) -> list[Run]:
        return list(self.replicates.values())

    def at(self, keys: Iterable[str]) -> tuple[Value, ...]:
        return self.runs[0].at(keys)

    def values(self, metric: str) -> list[float]:
        return [run.metrics[metric] for run in self.runs if metric in run.metrics]


class Study:
    """Methods are compared within a setting: one width, one data set, one version, with or without distortions."""

    def __init__(self, runs: list[Run], failures: dict[Path, str]) -> None:
        self.failures = failures
        _mark_changed_data(runs)
        axes = _swept_keys(runs)
        self.replicate_axes = [key for key in REPLICATES if key in axes]
        self.distorted = any(run.result.config.get("distort") for run in runs)
        # Distortions lead every label and every ordering, swept or not.
        axes = ["distort"] * self.distorted + [key for key in axes if key not in (*REPLICATES, "distort")]
        self.setting_axes = [key for key in axes if _is_setting(key)]
        self.method_axes = [key for key in axes if not _is_setting(key)]
        self.axes = self.setting_axes + self.method_axes
        order = self.axes + self.replicate_axes
        self.runs = sorted(runs, key=lambda run: [(isinstance(value, str), value) for value in run.at(order)])
        self.conditions = [
            Condition({run.at(REPLICATES): run for run in group}) for group in split_by(self.axes, self.runs)
        ]

    @cached_property
    def headline(self) -> str:
        """Of the runs' own headline metrics, the one that most of them have."""
        asked = {headline_of(run.result) for run in self.runs}
        return max((key for key in HEADLINES if key in asked), key=lambda key: len(self.having(key)))

    def having(self, metric: str) -> list[Condition]:
        return [condition for condition in self.conditions if condition.values(metric)]

    def short_name(self, axis: str) -> str:
        ending = axis.rpartition(".")[2]
        return axis if any(key != axis and key.rpartition(".")[2] == ending for key in self.axes) else ending

    def cells(self, subject: Run | Condition, axes: list[str]) -> list[str]:
        return [
            str(value)[:8] if axis in (CODE_VERSION, DATA_VERSION) else str(value)
            for axis, value in zip(axes, subject.at(axes), strict=True)
        ]

    def label(self, subject: Run | Condition, axes: list[str]) -> str:
        pairs = zip(axes, self.cells(subject, axes), strict=True)
        return ", ".join(f"{self.short_name(axis)}={cell}" for axis, cell in pairs if cell != ABSENT)

    @property
    def description(self) -> str:
        """The main choices that all runs share."""
        main = (
            "protocol",
            "data",
            "data.label",
            "pretrain",
            "target",
            "network.hidden",
            "network.bottleneck",
            "effort",
        )
        shared = [key for key in main if key not in self.axes and self.runs[0].at([key]) != ("null",)]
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
                runs.append(Run(folder))
            except InputError as error:
                failures[folder] = str(error)
        elif (reason := failure_in(folder)) is not None:
            failures[folder] = reason
    return Study(runs, failures)


def _is_setting(key: str) -> bool:
    return key in (*WIDTHS, *EVALUATION, "distort", CODE_VERSION, DATA_VERSION) or key.partition(".")[0] == "data"


def _swept_keys(runs: list[Run]) -> list[str]:
    """A key inside a named group counts only if it varies while the group's name does not."""

    def varies(key: str) -> bool:
        group = [key.partition(".")[0]] if "." in key else []
        return len({run.at([*group, key]) for run in runs}) > len({run.at(group) for run in runs})

    return [key for key in dict.fromkeys(key for run in runs for key in run.options) if varies(key)]


def _mark_changed_data(runs: list[Run]) -> None:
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
