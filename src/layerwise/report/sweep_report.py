"""A sweep's report, as a page, Markdown, LaTeX and CSV, with its figures."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from layerwise.common.files import atomically, write_text
from layerwise.report import sweep_tables
from layerwise.report.charts import Pictures, draw_scores, draw_trends
from layerwise.report.comparison import Comparison
from layerwise.report.curves import draw_curves
from layerwise.report.escape import latex_text, spreadsheet_text
from layerwise.report.metrics import BEFORE_FINETUNING
from layerwise.report.pages import PAGE, render
from layerwise.report.sheets import captioned
from layerwise.report.study import Study
from layerwise.report.summary import sections_of
from layerwise.report.tables import flagged

MOST_COMPARED = 12
SHEETS = {
    "reconstructions.png": ("Reconstructions", {"reconstructions.png": ""}),
    "filters.png": (
        "First-layer filters",
        {"filters_epoch_1.png": "epoch 1", "filters_epoch_10.png": "epoch 10", "filters.png": "trained"},
    ),
}


def write_sweep_report(directory: Path, study: Study) -> Path:
    directory.mkdir(parents=True, exist_ok=True)
    comparison = Comparison(study)
    tables = [sweep_tables.means_table(study, *section) for section in sections_of(study).items()]
    tables.append(sweep_tables.paired_table(comparison))
    if earlier := BEFORE_FINETUNING.get(study.headline):
        tables.append(sweep_tables.paired_table(Comparison(study, earlier)))
    tables += [sweep_tables.published_table(study), sweep_tables.cost_table(study)]
    tables = [table for table in tables if table.rows]
    remarks = [f"{study.description}.", comparison.sentence, *study.cautions, *study.failure_lines]
    latex = [
        "% Needs the booktabs and graphicx packages.",
        *map(latex_text, remarks),
        *(table.latex() for table in tables),
    ]
    write_text(directory / "report.tex", "\n\n".join(latex) + "\n")
    _write_csv(directory / "report.csv", sweep_tables.mean_records(study))
    _write_csv(directory / "runs.csv", sweep_tables.run_records(study))

    context = {
        "title": directory.resolve().name,
        "study": study,
        "comparison": comparison,
        "tables": tables,
        "charts": [*draw_scores(study, directory), *draw_trends(study, directory)],
        "pictures": [*draw_curves(study, directory), *_join_sheets(study, directory)],
    }
    render("sweep.md", directory / "report.md", **context)
    return render("sweep.html", directory / PAGE, runs=sweep_tables.run_table(study), **context)


def _write_csv(path: Path, records: Iterable[dict[str, object]]) -> None:
    rows = [{spreadsheet_text(key): spreadsheet_text(str(cell)) for key, cell in row.items()} for row in records]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows(rows)
    write_text(path, text.getvalue())


def _join_sheets(study: Study, directory: Path) -> Pictures:
    """Set the pictures of each condition's first run side by side."""
    firsts = [condition.runs[0] for condition in study.conditions]
    for name, (subject, files) in SHEETS.items():
        rows = []
        for run in firsts[:MOST_COMPARED]:
            label = flagged(study.label(run, study.axes), [run])
            found = {run.folder / file: when for file, when in files.items() if (run.folder / file).is_file()}
            rows.append({", ".join(filter(None, [label, when])): _picture(path) for path, when in found.items()})
        if any(rows):
            with atomically(directory / name) as scratch:
                captioned(list(filter(None, rows))).save(scratch, compress_level=1)
            which = f"the first {MOST_COMPARED} conditions" if len(firsts) > MOST_COMPARED else "the conditions"
            yield directory / name, f"{subject}, from one run of each of {which}."


def _picture(path: Path) -> Image.Image:
    with Image.open(path) as picture:
        return picture.convert("L")
