"""Which method won: paired differences over shared replicates, and the sentence that sums them up."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from layerwise.common.results import SIGNIFICANCE
from layerwise.report.inference import holm, paired_p_value
from layerwise.report.metrics import ACCURACY, MEASURES, written
from layerwise.report.study import Condition, Study, Value, split_by
from layerwise.report.tables import flagged


@dataclass(frozen=True)
class Pair:
    better: Condition  # on average, over the replicates that both have
    worse: Condition
    differences: list[float]  # better minus worse
    p_value: float  # corrected for all pairs in the study


class Comparison:
    def __init__(self, study: Study, metric: str | None = None) -> None:
        self.study, self.metric = study, metric or study.headline
        self._sign = -1 if self.metric.endswith(ACCURACY) else 1
        settings = split_by(study.setting_axes, study.having(self.metric))
        self.contests = [rivals for rivals in settings if len(rivals) > 1]
        found = []
        for rivals in self.contests:
            for one, other in _neighbours(rivals, study.method_axes):
                if len(differences := self._differences(one, other)) > 1:
                    better, worse = (one, other) if self._sign * fmean(differences) <= 0 else (other, one)
                    found.append((better, worse, self._differences(better, worse)))
        p_values = holm([paired_p_value(differences) for *_, differences in found])
        self.pairs = [Pair(*pair, p_value) for pair, p_value in zip(found, p_values, strict=True)]

    @property
    def sentence(self) -> str:
        measure = MEASURES[self.metric]
        if not self.contests:
            return f"No methods are compared here{self._range()}."
        if not self.pairs:
            return f"No difference is shown: a test needs two seeds or chunks that the methods share{self._range()}."
        if not any(pair.p_value < SIGNIFICANCE for pair in self.pairs):
            return f"No difference in {measure} is shown between the methods (paired t-tests, Holm-corrected, at 5%)."
        if len(self.contests) == 1:
            return self._outcome(self.contests[0])
        wins = Counter(self._name(winner) for rivals in self.contests if (winner := self._winner(rivals)))
        if not wins:
            return f"No single method won on {measure} in any setting, though some pairs differ."
        tally = "; ".join(f"{name} won in {count}" for name, count in wins.most_common())
        rest = "" if wins.total() == len(self.contests) else "; the others have no single winner"
        return f"Of {len(self.contests)} settings compared on {measure}, {tally}{rest}."

    @property
    def outcomes(self) -> list[str]:
        """A sentence for each setting, if there are several."""
        if len(self.contests) < 2 or not self.pairs:
            return []
        return list(map(self._outcome, self.contests))

    def _outcome(self, rivals: list[Condition]) -> str:
        setting = self.study.label(rivals[0], self.study.setting_axes)
        best = self._winner(rivals) or self._best(rivals)
        score = f"mean {MEASURES[self.metric]} of {written(self.metric, self._mean(best))}"
        if unbeaten := self._unbeaten_by(best, rivals):
            opening = f"At {setting}, no" if setting else "No"
            names = " or ".join(map(self._name, unbeaten)) if len(unbeaten) < 4 else f"{len(unbeaten)} other methods"
            return f"{opening} method won: {self._name(best)} leads with a {score}, but is not shown to beat {names}."
        opening = f"At {setting}, " if setting else ""
        second = self._best([rival for rival in rivals if rival is not best])
        against = f"{written(self.metric, self._mean(second))} for the next best, {self._name(second)}"
        return f"{opening}{self._name(best)} won, with a {score} against {against}."

    def _winner(self, rivals: list[Condition]) -> Condition | None:
        return next((rival for rival in rivals if not self._unbeaten_by(rival, rivals)), None)

    def _unbeaten_by(self, leader: Condition, rivals: list[Condition]) -> list[Condition]:
        """The rivals to which no chain of significant wins leads."""
        reached, newest = {leader}, {leader}
        while newest:
            newest = {
                pair.worse for pair in self.pairs if pair.better in newest and pair.p_value < SIGNIFICANCE
            } - reached
            reached |= newest
        return [rival for rival in rivals if rival not in reached]

    def _range(self) -> str:
        means = sorted(map(self._mean, self.study.having(self.metric)))
        if not means:
            return ""
        low, high = written(self.metric, means[0]), written(self.metric, means[-1])
        return f"; the mean {MEASURES[self.metric]} " + (f"is {low}" if low == high else f"runs from {low} to {high}")

    def _differences(self, one: Condition, other: Condition) -> list[float]:
        twins = ((run, other.replicates[key]) for key, run in one.replicates.items() if key in other.replicates)
        return [
            run.metrics[self.metric] - twin.metrics[self.metric]
            for run, twin in twins
            if self.metric in run.metrics and self.metric in twin.metrics
        ]

    def _best(self, rivals: list[Condition]) -> Condition:
        return min(rivals, key=lambda rival: self._sign * self._mean(rival))

    def _mean(self, condition: Condition) -> float:
        return fmean(condition.values(self.metric))

    def _name(self, condition: Condition) -> str:
        return flagged(self.study.label(condition, self.study.method_axes), condition.runs)


def _neighbours(rivals: list[Condition], axes: list[str]) -> list[tuple[Condition, Condition]]:
    """Pairs that differ in one axis; or in several, where the sweep has no condition part of the way between."""
    places = {rival.at(axes): rival for rival in rivals}

    def has_step(start: tuple[Value, ...], end: tuple[Value, ...]) -> bool:
        steps = ((*start[:index], value, *start[index + 1 :]) for index, value in enumerate(end))
        return any(step in places and step not in (start, end) for step in steps)

    return [(places[a], places[b]) for a, b in combinations(places, 2) if not has_step(a, b) and not has_step(b, a)]
