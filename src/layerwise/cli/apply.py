"""`layerwise apply`: a trained model on the rows of a new file."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from layerwise.cli.applied import FORMATS, is_ours, write_applied
from layerwise.common.errors import InputError
from layerwise.common.files import check_output
from layerwise.common.schema import Schema
from layerwise.data.counts import OTHER_GENES, with_other_genes
from layerwise.data.file import File
from layerwise.data.readers.names import counted, listing
from layerwise.data.sources import AnySource
from layerwise.data.table import Matrix, Table
from layerwise.nn.model import Model
from layerwise.nn.novelty import UNKNOWN
from layerwise.nn.refine import refined_codes
from layerwise.nn.rows import Rows
from layerwise.nn.storage import load_model

MOST_LACKING = 0.25  # of the features' importance
OF_THE_TRAINING_FILE = ("where", "skip_rows")  # settings that say nothing of another file


class _Reading(Schema):
    data: AnySource


def apply(
    run: Path,
    file: Path,
    output: Path,
    refine: int = 0,
    reading: dict[str, Any] | None = None,
    *,
    overwrite: bool = False,
    anyway: bool = False,
    trusted: Collection[str] = (),
) -> list[str]:
    """Write each row's id and what the model makes of it, and return what the user should know.

    The file is read as the training file was, but for the `data` settings in `reading`.
    """
    model = load_model(run, trusted)
    info, notes = model.info, list[str]()
    if refine and not info.reconstructs:
        raise InputError(f"--refine improves an autoencoder's codes, and this model has target={info.target}.")
    stored = {key: value for key, value in (info.source or {}).items() if key not in OF_THE_TRAINING_FILE}
    source = _Reading.parse({"data": (stored or {"name": "file", "path": file}) | (reading or {})}).data
    trained_on = [Path(path) for key, path in stored.items() if key.endswith("path") and isinstance(path, str)]
    check_output(output, FORMATS, [run, file, *trained_on], lambda path: overwrite or is_ours(path))

    table = source.load_new(file, info.features or [f"x{place}" for place in range(info.n_features)], notes)
    table = with_other_genes(table) if OTHER_GENES in table.features else table
    notes += _check_features(model, table, file, anyway)
    codes, columns = _results(model, table.values, refine)
    if "novelty" in columns:
        notes += _check_novelty(model, table, columns["novelty"], file, anyway)
    write_applied(output, file if isinstance(source, File) else None, table, codes, columns)
    return notes


def _results(model: Model, values: Matrix, refine: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    info = model.info

    def results(rows: Tensor) -> Tensor:
        codes, filled = refined_codes(model, rows, refine), model.preprocessing.filled(rows)
        parts = list(model.probabilities(filled).max(1)) if info.classifies else []
        parts += [model.outcome(filled)] if info.regresses else []
        parts += [model.row_errors(rows, codes)] if info.reconstructs else []
        parts += [model.novelty(rows)] if model.strangeness.is_fitted else []
        return torch.column_stack([codes.double(), *parts])

    names = ["probability", "label"] * info.classifies + ["outcome"] * info.regresses
    names += ["reconstruction_error"] * info.reconstructs + ["novelty"]
    codes, others = np.split(model.map(results, values, fill=False), [model.code_width], axis=1)
    columns = dict(zip(names, others.T, strict=False))
    columns |= {name: columns[name].astype(np.float32) for name in columns.keys() & {"probability", "novelty"}}
    if info.classifies:
        columns = {"label": np.array(info.classes).astype(str)[columns.pop("label").astype(int)]} | columns
    return codes.astype(np.float32), columns | (
        {"unknown": columns["novelty"] > UNKNOWN} if "novelty" in columns else {}
    )


def _check_features(model: Model, table: Table, file: Path, anyway: bool) -> list[str]:
    rows, importances = Rows(table.values), model.feature_importances()
    lacking = (importances > 0) & rows[:1][0].isnan()
    for block in rows.blocks() if lacking.any() else ():
        lacking &= rows[block].isnan().all(0)
    counts = model.info.normalize == "counts" and len(model.preprocessing.panel)
    if counts and rows[:1].isnan().float().mean() > 0.5 and not anyway:
        raise InputError(f"{file} lacks most of the genes outside the panel, which give a cell's depth: add them.")
    if not lacking.any():
        return []
    share, names = importances[lacking].sum().item(), [table.features[place] for place in lacking.nonzero()[:, 0]]
    finding = f"{file} lacks {counted(len(names), 'feature')} of the model ({listing(names)}), "
    finding += f"with {share:.1%} of the importance."
    if share > MOST_LACKING and not anyway:
        raise InputError(f"{finding} Add or rename those columns, train without them, or add --anyway.")
    return [f"{finding} They are filled in."]


def _check_novelty(model: Model, table: Table, novelty: np.ndarray, file: Path, anyway: bool) -> list[str]:
    unknown = (novelty > UNKNOWN).sum()
    if unknown > len(table) / 2 and not anyway:
        rows = model.rows(table.values)
        ratio = model.strangeness.scale_of(rows, torch.from_numpy(novelty))
        if ratio is not None:
            size = f"{max(ratio, 1 / ratio):.3g} times {'larger' if ratio > 1 else 'smaller'}"
            raise InputError(
                f"Most rows of {file} are on another scale: about {size} than the training rows. Are they in other "
                "units, or counts where those were logarithms, or the reverse? Convert them, or add --anyway."
            )
        if model.info.normalize != "counts" and (places := model.strangeness.features_in_other_units(rows)):
            names = model.preprocessing.names(table.features)
            raise InputError(
                f"Most rows of {file} are unlike any known, and these features are on another scale: "
                f"{listing([names[place] for place in places])}. If their units differ, convert them; or add --anyway."
            )
    return [f"Marked as unknown, being unlike any known row: {unknown:,} of {len(table):,}."] if unknown else []
