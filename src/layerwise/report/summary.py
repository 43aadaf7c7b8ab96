"""The table that a command prints when it ends."""

import textwrap
from pathlib import Path
from statistics import fmean, stdev

from layerwise.report.escape import one_line
from layerwise.report.metrics import COST, P_VALUE, SECONDS, Heading, format_value, sections_of
from layerwise.report.study import Condition, FinishedRun, Study, collapse_remark, read_study
from layerwise.report.tables import TextTable, ungrouped

MOST_RUN_ROWS = 40
TOP_FEATURES = 10


def closing_table(folders: list[Path]) -> str:
    study = read_study(folders)
    if not study.runs:
        return "No run finished."
    sections = sections_of(study.metrics)
    each_run = len(study.runs) * len(sections) <= MOST_RUN_ROWS
    remarks = study.cautions
    if len(study.runs) == 1:
        remarks += _findings(study.runs[0])
    elif not each_run and len(study.conditions) < len(study.runs):
        remarks.append(f"Each of the {len(study.runs)} runs has its own row in the report.")
    if study.failures:
        remarks.append(f"Failed runs are left out ({len(study.failures)} here).")

    blocks = [one_line(study.description)]
    for index, (title, columns) in enumerate(sections.items()):
        columns = columns if index else columns | {SECONDS: COST[SECONDS]}
        blocks.append(_table(study, title, columns, each_run).plain())
    blocks.append("\n".join(textwrap.fill(one_line(remark), 100) for remark in remarks))
    return "\n\n".join(filter(None, blocks))


def run_cells(run: FinishedRun, columns: dict[str, Heading]) -> list[str]:
    return [format_value(metric, run.metrics[metric]) if metric in run.metrics else "" for metric in columns]


def mean_cell(metric: str, values: list[float]) -> str:
    if not values:
        return ""
    if metric == P_VALUE and len(values) > 1:  # a mean of p-values means nothing
        return f"max {format_value(metric, max(values))}"
    return format_value(metric, fmean(values))


def _table(study: Study, title: str, columns: dict[str, Heading], each_run: bool) -> TextTable:
    rows = []
    for condition in study.conditions:
        if not any(map(condition.values, columns.keys() - COST.keys())):
            continue
        block = []
        if each_run or len(condition.runs) == 1:
            block += [
                [study.label(run, study.replicate_axes), *run_cells(run, columns), collapse_remark([run])]
                for run in condition.runs
            ]
        if len(condition.runs) > 1:
            block += _mean_and_spread(condition, columns)
        rows += [study.cells(condition, study.axes) + block[0]]
        rows += [[""] * len(study.axes) + row for row in block[1:]]
    labels = ungrouped(*map(study.short_name, study.axes), "")
    return TextTable(title, [*labels, *columns.values(), *ungrouped("")], rows, len(labels))


def _mean_and_spread(condition: Condition, columns: dict[str, Heading]) -> list[list[str]]:
    values = {metric: condition.values(metric) for metric in columns}
    means = [mean_cell(metric, each) for metric, each in values.items()]
    spreads = [
        format_value(metric, stdev(each), like=fmean(each)) if len(each) > 1 and metric != P_VALUE else ""
        for metric, each in values.items()
    ]
    return [[f"mean of {len(condition.runs)}", *means, collapse_remark(condition.runs)], ["std. dev.", *spreads, ""]]


def _findings(run: FinishedRun) -> list[str]:
    findings = [run.verdict] if run.verdict else []
    if run.result.ranking and run.has_evidence:  # otherwise it ranks noise
        strongest = [f"{name} ({100 * share:.3g}%)" for name, share in run.result.ranking.items()][:TOP_FEATURES]
        findings.append(f"Strongest features, with their shares: {', '.join(strongest)}.")
    return findings
