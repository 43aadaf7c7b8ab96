"""`layerwise apply`: a trained model on the rows of a new file."""

import csv
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field

from layerwise.common.errors import InputError
from layerwise.common.files import atomically, check_output
from layerwise.common.schema import Schema
from layerwise.data.eeg import Eeg
from layerwise.data.file import File
from layerwise.nn.model import Model
from layerwise.nn.refine import refined_codes
from layerwise.report.escape import spreadsheet_text


class _Reading(Schema):
    data: File | Eeg = Field(discriminator="name")


@torch.no_grad()
def apply(run: Path, file: Path, output: Path, refine: int = 0, reading: dict[str, Any] | None = None) -> None:
    """Write each row's id and code, its label if the model classifies, and its error if the model is an autoencoder.

    The file is read as the training file was, but for the `data` settings in `reading`.
    """
    model = Model.load(run)
    card = model.card
    if refine and card.target != "input":
        raise InputError(f"--refine improves an autoencoder's codes, and this model has target={card.target}.")
    check_output(output, ".csv", inputs=[run, file])
    stored = card.source or File(path=file).plain()
    source = _Reading.parse({"data": stored | (reading or {})}).data
    table = source.load_new(file, card.features or [f"x{place}" for place in range(card.architecture.encoder[0])])

    header = ["id", *(f"code_{place + 1}" for place in range(card.architecture.encoder[-1]))]
    header += ["label", "probability"] * bool(card.architecture.classes) + ["reconstruction_error"] * (
        card.target == "input"
    )
    labels, rows = np.array([spreadsheet_text(str(label)) for label in card.classes]), model.rows(table.values)
    with atomically(output) as scratch, scratch.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(header)
        for block in rows.blocks():
            values = rows[block]
            codes = refined_codes(model, values, refine)
            if not (finite := codes.isfinite().all(1).numpy()).all():
                raise InputError(
                    f"{file}, row {table.ids[block][~finite][0]}: a value is far too large for this model."
                )
            columns = [[spreadsheet_text(str(name)) for name in table.ids[block]], *codes.numpy().T.astype(str)]
            if card.architecture.classes:
                probabilities, classes = model.probabilities(codes).max(1)
                columns += [labels[classes.numpy()], probabilities.numpy().astype(str)]
            if card.target == "input":
                columns.append([f"{error:.7g}" for error in model.row_errors(values, codes).tolist()])
            writer.writerows(zip(*columns, strict=True))
