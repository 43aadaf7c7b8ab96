"""The figures that an experiment quotes from a paper, matched to the runs that they speak of."""

from dataclasses import dataclass

from layerwise.report.study import Condition, Run, flattened


@dataclass(frozen=True)
class Quote:
    source: str
    metric: str
    value: float


def quotes_for(condition: Condition) -> dict[Quote, list[float]]:
    """Each published figure, with our values of the same metric."""
    ours: dict[Quote, list[float]] = {}
    for run in condition.runs:
        for quote in _quotes(run):
            ours.setdefault(quote, []).extend([run.metrics[quote.metric]] if quote.metric in run.metrics else [])
    return ours


def _quotes(run: Run) -> list[Quote]:
    return [
        Quote(str(entry["source"]), entry["metric"], entry["value"])
        for entry in run.result.config.get("published") or []
        if all(run.options.get(key) == value for key, value in flattened(entry.get("where") or {}))
    ]
