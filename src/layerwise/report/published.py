"""The figures that an experiment quotes from a paper, matched to the runs that they speak of."""

from dataclasses import dataclass

from layerwise.report.study import Condition, Run, flattened, grouped


@dataclass(frozen=True)
class Quote:
    source: str
    metric: str
    value: float


def quotes_for(condition: Condition) -> dict[Quote, list[float]]:
    """Each published figure, with our values of the same metric."""
    matches = [(quote, run) for run in condition.runs for quote in _quotes(run)]
    return {
        quote: [run.metrics[quote.metric] for _, run in group if quote.metric in run.metrics]
        for quote, group in grouped(matches, lambda match: match[0]).items()
    }


def _quotes(run: Run) -> list[Quote]:
    return [
        Quote(str(entry["source"]), entry["metric"], entry["value"])
        for entry in run.result.config.get("published") or []
        if all(run.options.get(key) == value for key, value in flattened(entry.get("where") or {}))
    ]
