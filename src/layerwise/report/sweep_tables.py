"""The tables of a sweep's report: for reading, and at full precision for other programs."""

from collections.abc import Iterator
from statistics import fmean

from layerwise.common.results import SIGNIFICANCE
from layerwise.report.comparison import Comparison
from layerwise.report.inference import half_interval
from layerwise.report.metrics import COST, HEADLINES, MEASURES, P_VALUE, Heading, is_fraction, written
from layerwise.report.published import quotes_for
from layerwise.report.study import Study
from layerwise.report.summary import mean_cell, run_cells
from layerwise.report.tables import TextTable, collapse_remark, flagged, ungrouped


def means_table(study: Study, title: str, columns: dict[str, Heading]) -> TextTable:
    rows = [
        [
            *study.cells(condition, study.axes),
            collapse_remark(condition.runs),
            str(len(condition.runs)) if len(study.runs) > 1 else "",
            *(_estimate(metric, condition.values(metric)) for metric in columns),
        ]
        for condition in study.conditions
        if any(map(condition.values, columns))
    ]
    headings = [*ungrouped(*map(study.short_name, study.axes), "", "runs"), *columns.values()]
    return TextTable(title, headings, rows, len(study.axes) + 1, _interval_note(study))


def cost_table(study: Study) -> TextTable:
    table = means_table(study, "Cost of a run", COST)
    table.note += f" Measured on {'; '.join(sorted({run.result.hardware for run in study.runs}))}."
    return table


def paired_table(comparison: Comparison) -> TextTable:
    study, metric = comparison.study, comparison.metric
    rows = [
        [
            *study.cells(pair.better, study.setting_axes),
            *(flagged(study.label(side, study.method_axes), side.runs) for side in (pair.better, pair.worse)),
            str(len(pair.differences)),
            _estimate(metric, pair.differences),
            written(P_VALUE, pair.p_value),
            "yes" if pair.p_value < SIGNIFICANCE else "no",
        ]
        for pair in comparison.pairs
    ]
    labels = ungrouped(*map(study.short_name, study.setting_axes), "ahead", "behind")
    headings = labels + ungrouped("pairs", "difference", "Holm p", "shown")
    note = (
        f"Ahead minus behind{', in percentage points' * is_fraction(metric)}, over the same chunks and seeds, "
        f"± half its 95% interval. The p-values are corrected for all comparisons ({len(rows)}); the intervals are not."
    )
    return TextTable(f"Paired differences in {MEASURES[metric]}", headings, rows, len(labels), note)


def published_table(study: Study) -> TextTable:
    rows = [
        [
            *study.cells(condition, study.axes),
            quote.source,
            quote.metric,
            written(quote.metric, quote.value),
            _estimate(quote.metric, ours),
            collapse_remark(condition.runs),
        ]
        for condition in study.conditions
        for quote, ours in quotes_for(condition).items()
    ]
    labels = ungrouped(*map(study.short_name, study.axes), "source", "metric")
    headings = labels + ungrouped("published", "here", "")
    return TextTable("Published figures", headings, rows, len(labels), _interval_note(study))


def run_table(study: Study) -> TextTable:
    axes = study.axes + study.replicate_axes
    columns = {study.headline: ("", HEADLINES[study.headline]), "test/refined_sse": ("", "with refined codes")} | COST
    rows = [
        [*study.cells(run, axes), run.folder.name, *run_cells(run, columns), collapse_remark([run])]
        for run in study.runs
    ]
    labels = ungrouped(*map(study.short_name, axes), "folder")
    return TextTable("Every run", [*labels, *columns.values(), *ungrouped("")], rows, len(labels))


def mean_records(study: Study) -> Iterator[dict[str, object]]:
    for condition in study.conditions:
        record: dict[str, object] = dict(zip(study.axes, condition.at(study.axes), strict=True))
        record |= {"runs": len(condition.runs), "collapsed": sum(run.result.collapsed for run in condition.runs)}
        for metric in dict.fromkeys(metric for run in condition.runs for metric in run.metrics if metric != P_VALUE):
            values = condition.values(metric)
            record[metric] = mean = fmean(values)
            if len(values) > 1:
                margin = half_interval(values)
                record |= {f"{metric} low": mean - margin, f"{metric} high": mean + margin}
        yield record


def run_records(study: Study) -> Iterator[dict[str, object]]:
    axes = study.axes + study.replicate_axes
    for run in study.runs:
        options = dict(zip(axes, run.at(axes), strict=True))
        yield {"folder": run.folder.name, **options, "collapsed": int(run.result.collapsed), **run.metrics}


def _interval_note(study: Study) -> str:
    return "Mean ± half its 95% interval, over the runs." if len(study.runs) > len(study.conditions) else ""


def _estimate(metric: str, values: list[float]) -> str:
    mean = mean_cell(metric, values)
    if len(set(values)) < 2 or metric == P_VALUE:
        return mean
    return f"{mean.removesuffix('%')} ± {written(metric, half_interval(values), like=fmean(values))}"
