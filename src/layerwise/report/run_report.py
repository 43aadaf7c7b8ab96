"""The page of one run."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from plotly.offline import get_plotlyjs

from layerwise.common.results import PREDICTIONS, VIEWS, Result, StageRecord, Views
from layerwise.report.comparison import Comparison
from layerwise.report.conclusion import conclude
from layerwise.report.metrics import COST, EVALUATIONS, SECONDS, format_value, sections_of
from layerwise.report.pages import PAGE, PLOTLY, render
from layerwise.report.palette import COLOURS, classes_of, colour_scale, style_of
from layerwise.report.study import FinishedRun, Study
from layerwise.report.sweep_tables import means_table, published_table
from layerwise.report.tables import TextTable, ungrouped

MOST_RANKED = 25
MOST_MISCLASSIFIED = 200
CAPTIONS = {
    "reconstructions": "Rows and their reconstructions",
    "scalp_maps": "Decoded variance for each task",
    "decoded_plane": "A grid of the code's plane, decoded",
    "filters_epoch_1": "First-layer filters after one epoch",
    "filters_epoch_10": "First-layer filters after ten epochs",
    "filters": "First-layer filters after training",
    "embedding": "The codes of training and held-out rows",
    "confusion": "Held-out rows by true and predicted class",
}


def write_run_report(run: FinishedRun, label: str, home: str | None) -> Path:
    """`home` is the address of the sweep's folder. Without one, the page holds its own copy of Plotly."""
    study, folder, result = Study([run], failures={}), run.folder, run.result
    tables = [means_table(study, *section, best=[]) for section in sections_of(study.metrics).items()]
    comparison = Comparison(study, study.axes, study.headline)
    pictures = {path.stem: path for path in sorted(folder.glob("[!.]*.png"))}
    cautions = study.cautions

    def read(name: str, reader: Callable[[Path], object]) -> object:
        try:
            return reader(folder / name) if (folder / name).is_file() else None
        except (ValueError, LookupError):  # one run's file must not cost a sweep its report
            cautions.append(f"{name} is damaged, so this page leaves it out.")
            return None

    embedding = read(VIEWS, _embedding)
    misclassified = read(PREDICTIONS, _misclassified) if result.classes else None
    return render(
        "run.html",
        folder / PAGE,
        title=f"{_data_name(result)}: {label}" if label and home else _data_name(result),
        home=home,
        study=study,
        cautions=cautions,
        result=result,
        conclusions=[run.verdict] if run.verdict else [conclude(comparison, group) for group in comparison.groups],
        tables=[table for table in (*tables, published_table(study)) if table.rows],
        stages=_stage_table(result),
        curves=[chart for stage in result.stages for chart in _curves(stage)],
        embedding=embedding,
        misclassified=misclassified,
        ranking=list(result.ranking.items())[:MOST_RANKED] if run.has_evidence else [],
        unrecognised=[result.classes[at] for at, row in enumerate(result.confusion) if any(row) and not row[at]],
        pictures=[(pictures[stem], CAPTIONS.get(stem, stem)) for stem in CAPTIONS | pictures if stem in pictures],
        settings=yaml.safe_dump(
            result.model_dump(include={"config", "resolved", "seeds", "fingerprints", "versions", "commit"}),
            sort_keys=False,
            allow_unicode=True,
        ),
        colours=COLOURS,
        plotly=f"{home}/{PLOTLY}" if home else get_plotlyjs(),
    )


def _data_name(result: Result) -> str:
    data = result.config["data"]
    named = data.get("path") or data.get("_target_") or data["name"]
    name = Path(named[0] if isinstance(named, list) else named).name
    column = data.get("label") or data.get("outcome")
    return f"{name} by {column}" if isinstance(column, str) else name


def _stage_table(result: Result) -> TextTable:
    rows = [
        [
            stage.name,
            stage.stop_reason,
            f"{max(stage.history.get('epoch', []), default=0):,.1f}".removesuffix(".0"),
            format_value(EVALUATIONS, stage.gradient_evaluations),
            format_value(SECONDS, stage.seconds),
        ]
        for stage in result.stages
    ]
    note = f"The whole run took {result.seconds:,.1f} seconds on {result.hardware}."
    return TextTable("Stages", [*ungrouped("stage", "why it stopped", "epochs"), *COST.values()], rows, 2, note)


def _curves(stage: StageRecord) -> list[dict[str, Any]]:
    """A chart for each unit. Only the errors on training and validation rows share one."""
    history = {key: list(zip(stage.history["epoch"], each, strict=False)) for key, each in stage.history.items()}
    charts = [
        ("error", {rows: history[rows] for rows in ("training", "validation") if history.get(rows)}),
        ("training loss", {"loss": history["loss"]} if history.get("loss") else {}),
        *((name, {name: points}) for name, points in stage.logged.items()),
    ]
    return [{"stage": stage.name, "unit": unit, "lines": lines} for unit, lines in charts if lines]


def _embedding(path: Path) -> dict[str, Any]:
    views = Views.model_validate_json(path.read_bytes())
    return {
        "views": [view.model_dump() for view in views.models + views.baselines],
        "classes": [[name, *style_of(index)] for index, name in enumerate(classes_of(views))],
        "factors": [[name, colour_scale(name, values)] for name, values in views.models[0].held_out.factors.items()],
    }


def _misclassified(path: Path) -> TextTable:
    names = ["id", "label", "prediction", "probability"]
    rows = pd.read_csv(path, dtype=str, keep_default_na=False, usecols=lambda name: name in names)
    wrong = rows[rows["label"] != rows["prediction"]].reindex(columns=names)
    wrong["probability"] = pd.to_numeric(wrong["probability"])
    shown = wrong.sort_values("probability", ascending=False, kind="stable").head(MOST_MISCLASSIFIED)
    shown["probability"] = shown["probability"].map("{:.1%}".format, na_action="ignore")
    note = f"{len(wrong):,} of {len(rows):,} held-out rows are misclassified, with the most confident mistakes first."
    note += f" These are the first {len(shown)}." * (len(shown) < len(wrong)) + f" {PREDICTIONS} holds every row."
    return TextTable("Misclassified rows", ungrouped(*names), shown.fillna("").to_numpy().tolist(), 3, note)
