"""`layerwise apply`: a trained model on the rows of a new file."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from layerwise.common.errors import InputError
from layerwise.common.files import check_output
from layerwise.common.schema import Schema
from layerwise.data.file import File
from layerwise.data.sources import AnySource
from layerwise.data.table import Matrix
from layerwise.nn.model import Model
from layerwise.nn.refine import refined_codes
from layerwise.nn.storage import load_model
from layerwise.run.row_files import code_columns, write_csv

OUR_HEADER = re.compile(rb"id(,code_\d+)+(,label,probability)?(,reconstruction_error)?(,novelty,unknown)?\r?\n")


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
    info = model.info
    if refine and not info.reconstructs:
        raise InputError(f"--refine improves an autoencoder's codes, and this model has target={info.target}.")
    source = _Reading.parse({"data": (info.source or File(path=file).plain()) | (reading or {})}).data
    trained_on = [
        Path(path) for key, path in (info.source or {}).items() if key.endswith("path") and isinstance(path, str)
    ]
    check_output(output, [".csv"], [run, file, *trained_on], lambda path: overwrite or _is_ours(path))
    table = source.load_new(file, info.features or [f"x{place}" for place in range(model.n_features)])
    write_csv(output, {"id": table.ids} | _columns(model, table.values, refine))
    return []


def _columns(model: Model, values: Matrix, refine: int) -> dict[str, np.ndarray]:
    info = model.info
    columns = code_columns(model.map(lambda rows: refined_codes(model, rows, refine), values))
    if info.architecture.classes:
        probabilities = model.map(model.probabilities, values)
        columns |= {
            "label": np.array(info.classes).astype(str)[probabilities.argmax(1)],
            "probability": probabilities.max(1),
        }
    if info.reconstructs:
        columns["reconstruction_error"] = model.map(
            lambda rows: model.row_errors(rows, refined_codes(model, rows, refine)), values
        )
    return columns


def _is_ours(path: Path) -> bool:
    with path.open("rb") as content:
        return bool(OUR_HEADER.fullmatch(content.readline()))
