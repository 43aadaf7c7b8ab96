"""The page of one run."""

from pathlib import Path
from typing import Any

import yaml
from plotly.offline import get_plotlyjs
from pydantic import ValidationError

from layerwise.common.errors import InputError
from layerwise.common.results import VIEWS, Result, Views
from layerwise.report.metrics import COST, EVALUATIONS, SECONDS, written
from layerwise.report.pages import PAGE, render
from layerwise.report.palette import COLOURS, angle_colours, classes_of, style_of
from layerwise.report.study import Run, Study
from layerwise.report.summary import sections_of
from layerwise.report.sweep_tables import means_table, published_table
from layerwise.report.tables import TextTable, ungrouped

MOST_RANKED = 25
MOST_TABULATED = 50  # classes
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


def write_run_report(folder: Path) -> Path:
    study = Study([Run(folder)], failures={})
    result = study.runs[0].result
    tables = [means_table(study, *section) for section in sections_of(study).items()] + [published_table(study)]
    pictures = {path.stem: path for path in sorted(folder.glob("[!.]*.png"))}
    return render(
        "run.html",
        folder / PAGE,
        title=folder.resolve().name,
        study=study,
        result=result,
        tables=[table for table in tables if table.rows],
        stages=_stage_table(result),
        curves=[{"name": stage.name, **stage.history} for stage in result.stages if stage.history.get("epoch")],
        embedding=_embedding(folder / VIEWS) if (folder / VIEWS).is_file() else None,
        ranking=list(result.ranking.items())[:MOST_RANKED],
        confusion=result.confusion if len(result.classes) <= MOST_TABULATED else [],
        pictures=[(pictures[stem], CAPTIONS.get(stem, stem)) for stem in CAPTIONS | pictures if stem in pictures],
        settings=yaml.safe_dump(
            result.model_dump(include={"config", "resolved", "seeds", "fingerprints", "versions"}),
            sort_keys=False,
            allow_unicode=True,
        ),
        colours=COLOURS,
        plotly=get_plotlyjs(),
    )


def _stage_table(result: Result) -> TextTable:
    rows = [
        [
            stage.name,
            stage.stop_reason,
            f"{max(stage.history.get('epoch', []), default=0):,.1f}".removesuffix(".0"),
            written(EVALUATIONS, stage.gradient_evaluations),
            written(SECONDS, stage.seconds),
        ]
        for stage in result.stages
    ]
    note = f"The whole run took {result.seconds:,.1f} seconds on {result.hardware}."
    return TextTable("Stages", [*ungrouped("stage", "why it stopped", "epochs"), *COST.values()], rows, 2, note)


def _embedding(path: Path) -> dict[str, Any]:
    try:
        views = Views.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(f"{path} is damaged. Delete it to get the page without the embedding.") from error
    return {
        "views": [view.model_dump() for view in views.models + views.baselines],
        "classes": [[name, *style_of(index)] for index, name in enumerate(classes_of(views))],
        "factors": [[name, angle_colours(degrees)] for name, degrees in views.models[0].train.factors.items()],
    }
