"""Which condition is better: paired tests over the replicates that two conditions share."""

from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from layerwise.common.results import SIGNIFICANCE
from layerwise.report.metrics import higher_is_better, on_validation
from layerwise.report.statistics import holm, paired_p_value
from layerwise.report.study import Condition, Study, Value, split_by, with_collapses


@dataclass(frozen=True)
class PairedTest:
    better: Condition  # on average, over the replicates that both have
    worse: Condition
    differences: list[float]  # better minus worse
    p_value: float  # corrected for all tests in the comparison


class Comparison:
    """Conditions that agree on the `fixed` axes form a group, and are tested against each other."""

    def __init__(self, study: Study, fixed: list[str], metric: str) -> None:
        self.study, self.fixed, self.metric = study, fixed, metric
        self.varied = [axis for axis in study.axes if axis not in fixed]
        self.sign = -1 if higher_is_better(metric) else 1
        self.groups = split_by(fixed, study.having(metric))
        found = []
        for group in self.groups:
            for one, other in _neighbours(group, self.varied):
                if len(differences := self._differences(one, other)) > 1:
                    better, worse = (one, other) if self.sign * fmean(differences) <= 0 else (other, one)
                    found.append((better, worse, self._differences(better, worse)))
        p_values = holm([paired_p_value(differences) for *_, differences in found])
        self.tests = [PairedTest(*pair, p_value) for pair, p_value in zip(found, p_values, strict=True)]

    def chosen_by(self, group: list[Condition]) -> str:
        """Choosing on test rows would flatter the choice, so validation rows decide where all conditions have them."""
        validation = on_validation(self.metric)
        return validation if all(condition.values(validation) for condition in group) else self.metric

    def ranked(self, group: list[Condition]) -> list[Condition]:
        metric = self.chosen_by(group)
        return sorted(group, key=lambda condition: self.sign * condition.mean(metric))

    def winner(self, group: list[Condition]) -> Condition | None:
        return next((condition for condition in group if not self.unbeaten_by(condition, group)), None)

    def unbeaten_by(self, leader: Condition, group: list[Condition]) -> list[Condition]:
        """The conditions to which no chain of significant wins leads."""
        wins = [test for test in self.tests if test.p_value < SIGNIFICANCE]
        reached, newest = {leader}, {leader}
        while newest:
            newest = {win.worse for win in wins if win.better in newest} - reached
            reached |= newest
        return [condition for condition in group if condition not in reached]

    def name(self, condition: Condition) -> str:
        return with_collapses(self.study.label(condition, self.varied), condition.runs)

    def _differences(self, one: Condition, other: Condition) -> list[float]:
        twins = ((run, other.replicates[key]) for key, run in one.replicates.items() if key in other.replicates)
        return [
            run.metrics[self.metric] - twin.metrics[self.metric]
            for run, twin in twins
            if self.metric in run.metrics and self.metric in twin.metrics
        ]


def _neighbours(group: list[Condition], axes: list[str]) -> list[tuple[Condition, Condition]]:
    """Pairs that differ in one axis; or in several, where the sweep has no condition part of the way between."""
    places = {condition.at(axes): condition for condition in group}

    def has_step(start: tuple[Value, ...], end: tuple[Value, ...]) -> bool:
        steps = ((*start[:index], value, *start[index + 1 :]) for index, value in enumerate(end))
        return any(step in places and step not in (start, end) for step in steps)

    return [(places[a], places[b]) for a, b in combinations(places, 2) if not has_step(a, b) and not has_step(b, a)]
