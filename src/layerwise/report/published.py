"""The figures that an experiment quotes from a paper, matched to the runs that they speak of."""

from dataclasses import dataclass

from layerwise.report.study import Condition, FinishedRun, flattened


@dataclass(frozen=True)
class PublishedValue:
    source: str
    metric: str
    value: float


def published_for(condition: Condition) -> dict[PublishedValue, list[float]]:
    """Each published figure, with our values of the same metric."""
    ours: dict[PublishedValue, list[float]] = {}
    for run in condition.runs:
        for value in _published(run):
            ours.setdefault(value, []).extend([run.metrics[value.metric]] if value.metric in run.metrics else [])
    return ours


def _published(run: FinishedRun) -> list[PublishedValue]:
    return [
        PublishedValue(str(entry["source"]), entry["metric"], entry["value"])
        for entry in run.result.config.get("published") or []
        if all(run.options.get(key) == value for key, value in flattened(entry.get("where") or {}))
    ]
