"""The tables of a sweep's report: for reading, and at full precision for other programs."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from layerwise.common.results import SIGNIFICANCE
from layerwise.report.comparison import Comparison
from layerwise.report.metrics import COST, P_VALUE, Heading, format_value, is_fraction, name_of, on_validation, range_of
from layerwise.report.pages import PAGE, link
from layerwise.report.published import published_for
from layerwise.report.statistics import confidence_interval
from layerwise.report.study import Condition, Study, collapse_remark
from layerwise.report.summary import mean_cell, run_cells
from layerwise.report.tables import TextTable, ungrouped


def means_table(study: Study, title: str, columns: dict[str, Heading], best: list[Condition]) -> TextTable:
    conditions = [condition for condition in study.conditions if any(map(condition.values, columns))]
    rows = [
        [
            *study.cells(condition, study.axes),
            collapse_remark(condition.runs),
            str(len(condition.runs)) if len(study.runs) > 1 else "",
            *(_estimate(metric, condition.values(metric)) for metric in columns),
        ]
        for condition in conditions
    ]
    headings = [*ungrouped(*map(study.short_name, study.axes), "", "runs"), *columns.values()]
    bold_rows = [row for row, condition in enumerate(conditions) if condition in best]
    note = _interval_note(study) + " The best condition is bold." * bool(bold_rows)
    return TextTable(title, headings, rows, len(study.axes) + 1, note.strip(), bold_rows)


def cost_table(study: Study) -> TextTable:
    table = means_table(study, "Cost of a run", COST, best=[])
    table.note += f" Measured on {'; '.join(sorted({run.result.hardware for run in study.runs}))}."
    return table


def paired_table(comparison: Comparison) -> TextTable:
    study, metric = comparison.study, comparison.metric
    rows = [
        [
            *study.cells(test.better, comparison.fixed),
            *map(comparison.name, (test.better, test.worse)),
            str(len(test.differences)),
            _estimate(metric, test.differences, is_difference=True),
            format_value(P_VALUE, test.p_value),
            "yes" if test.p_value < SIGNIFICANCE else "no",
        ]
        for test in comparison.tests
    ]
    labels = ungrouped(*map(study.short_name, comparison.fixed), "ahead", "behind")
    headings = labels + ungrouped("pairs", "difference", "Holm p", "significant")
    note = (
        f"Ahead minus behind{', in percentage points' * is_fraction(metric)}, over the same chunks and seeds, "
        f"± half its 95% interval. The p-values are corrected for all comparisons ({len(rows)}); the intervals are not."
    )
    return TextTable(f"Paired differences in {name_of(metric)}", headings, rows, len(labels), note)


def published_table(study: Study) -> TextTable:
    rows = [
        [
            *study.cells(condition, study.axes),
            published.source,
            published.metric,
            format_value(published.metric, published.value),
            _estimate(published.metric, ours),
            collapse_remark(condition.runs),
        ]
        for condition in study.conditions
        for published, ours in published_for(condition).items()
    ]
    labels = ungrouped(*map(study.short_name, study.axes), "source", "metric")
    headings = labels + ungrouped("published", "here", "")
    return TextTable("Published figures", headings, rows, len(labels), _interval_note(study))


def run_table(study: Study, directory: Path) -> TextTable:
    axes = study.axes + study.replicate_axes
    columns = {metric: ("", name_of(metric)) for metric in (on_validation(study.headline), study.headline)}
    columns |= {"test/refined_sse": ("", "with refined codes")} | COST
    rows = [
        [str(number), *study.cells(run, axes), *run_cells(run, columns), collapse_remark([run])]
        for number, run in enumerate(study.runs, 1)
    ]
    labels = ungrouped("run", *map(study.short_name, axes))
    links = [link(directory, run.folder / PAGE) for run in study.runs]
    headings = [*labels, *columns.values(), *ungrouped("")]
    return TextTable("Every run", headings, rows, len(labels), "Each row leads to its run's page.", links=links)


def mean_records(study: Study) -> Iterator[dict[str, object]]:
    for condition in study.conditions:
        record: dict[str, object] = dict(zip(study.axes, condition.at(study.axes), strict=True))
        record |= {"runs": len(condition.runs), "collapsed": sum(run.result.collapsed for run in condition.runs)}
        for metric in study.metrics:
            if (values := condition.values(metric)) and metric != P_VALUE:
                record[metric] = fmean(values)
                if len(values) > 1:
                    record[f"{metric} low"], record[f"{metric} high"] = confidence_interval(values, range_of(metric))
        yield record


def run_records(study: Study) -> Iterator[dict[str, object]]:
    axes = study.axes + study.replicate_axes
    for run in study.runs:
        options = dict(zip(axes, run.at(axes), strict=True))
        yield {"folder": run.folder.name, **options, "collapsed": int(run.result.collapsed), **run.metrics}


def _interval_note(study: Study) -> str:
    return "Means over the runs, with their 95% intervals." if len(study.runs) > len(study.conditions) else ""


def _estimate(metric: str, values: list[float], *, is_difference: bool = False) -> str:
    """Mean ± half its interval; or its ends, where it is cut to the values that the metric can take."""
    text = mean_cell(metric, values)
    if len(set(values)) < 2 or metric == P_VALUE:
        return text
    mean, (low, high), (least, most) = fmean(values), confidence_interval(values), range_of(metric)
    if is_difference or least <= low <= high <= most:
        return f"{text.removesuffix('%')} ± {format_value(metric, high - mean, like=mean)}"
    return f"{text} ({'–'.join(format_value(metric, end, like=mean) for end in (max(low, least), min(high, most)))})"
