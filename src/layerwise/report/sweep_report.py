"""A sweep's report, as a page, Markdown, LaTeX and CSV, with its figures."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from PIL import Image
from plotly.offline import get_plotlyjs

from layerwise.common.files import atomically, write_text
from layerwise.report import sweep_tables
from layerwise.report.charts import Pictures, draw_scores, draw_trends
from layerwise.report.comparison import Comparison
from layerwise.report.conclusion import compare_methods, conclude
from layerwise.report.curves import draw_curves
from layerwise.report.escape import latex_text, spreadsheet_text
from layerwise.report.metrics import BEFORE_FINETUNING, sections_of
from layerwise.report.pages import PAGE, PLOTLY, render
from layerwise.report.sheets import captioned
from layerwise.report.study import Study, with_collapses

MOST_COMPARED = 12
SHEETS = {
    "reconstructions.png": ("Reconstructions", {"reconstructions.png": ""}),
    "filters.png": (
        "First-layer filters",
        {"filters_epoch_1.png": "epoch 1", "filters_epoch_10.png": "epoch 10", "filters.png": "trained"},
    ),
}


def write_sweep_report(directory: Path, study: Study) -> list[Path]:
    """Return the files written."""
    overall = Comparison(study, study.task_axes, study.headline)
    paired = Comparison(study, study.setting_axes, study.headline) if study.method_axes else overall
    conclusions = [conclude(overall, group) for group in overall.groups]
    details = compare_methods(paired) if paired.fixed != overall.fixed else []
    best = [overall.ranked(group)[0] for group in overall.groups if len(group) > 1]

    tables = [sweep_tables.means_table(study, *section, best) for section in sections_of(study.metrics).items()]
    tables.append(sweep_tables.paired_table(paired))
    if earlier := BEFORE_FINETUNING.get(study.headline):
        tables.append(sweep_tables.paired_table(Comparison(study, paired.fixed, earlier)))
    tables += [sweep_tables.published_table(study), sweep_tables.cost_table(study)]
    tables = [table for table in tables if table.rows]
    remarks = [f"{study.description}.", *conclusions, *details[:1], *study.cautions, *study.failure_lines]
    latex = [
        "% Needs the booktabs and graphicx packages.",
        *map(latex_text, remarks),
        *(each.latex() for each in tables),
    ]
    texts = {
        "report.tex": "\n\n".join(latex) + "\n",
        "report.csv": _csv(sweep_tables.mean_records(study)),
        "runs.csv": _csv(sweep_tables.run_records(study)),
        PLOTLY: get_plotlyjs(),
    }
    for name, text in texts.items():
        write_text(directory / name, text)

    charts = [*draw_scores(study, directory), *draw_trends(study, directory)]
    pictures = [*draw_curves(study, directory), *_join_sheets(study, directory)]
    context = {
        "title": directory.resolve().name,
        "study": study,
        "cautions": study.cautions,
        "conclusions": conclusions,
        "details": details,
        "tables": tables,
        "charts": charts,
        "pictures": pictures,
    }
    return [
        render("sweep.html", directory / PAGE, runs=sweep_tables.run_table(study, directory), **context),
        render("sweep.md", directory / "report.md", **context),
        *(directory / name for name in texts),
        *(path for path, _ in charts + pictures),
    ]


def _csv(records: Iterable[dict[str, object]]) -> str:
    rows = [{spreadsheet_text(key): spreadsheet_text(str(cell)) for key, cell in row.items()} for row in records]
    return pd.DataFrame(rows).to_csv(index=False)


def _join_sheets(study: Study, directory: Path) -> Pictures:
    """Set the pictures of each condition's first run side by side."""
    firsts = [condition.runs[0] for condition in study.conditions]
    for name, (subject, files) in SHEETS.items():
        rows = []
        for run in firsts[:MOST_COMPARED]:
            label = with_collapses(study.label(run, study.axes), [run])
            found = {run.folder / file: when for file, when in files.items() if (run.folder / file).is_file()}
            rows.append({", ".join(filter(None, [label, when])): _picture(path) for path, when in found.items()})
        if any(rows):
            with atomically(directory / name) as scratch:
                captioned(list(filter(None, rows))).save(scratch, compress_level=1)
            which = f"the first {MOST_COMPARED} conditions" if len(firsts) > MOST_COMPARED else "the conditions"
            yield directory / name, f"{subject}, from one run of each of {which}."


def _picture(path: Path) -> Image.Image:
    with Image.open(path) as picture:
        return picture.copy()
