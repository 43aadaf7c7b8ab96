"""The file that `layerwise apply` writes."""

import re
from pathlib import Path

import numpy as np

from layerwise.common.files import atomically
from layerwise.common.imports import import_extra
from layerwise.data.table import Table
from layerwise.run.row_files import code_columns, write_csv

FORMATS = [".csv", ".h5ad"]
OUR_HEADER = re.compile(
    rb"id(,code_\d+)+(,label,probability|,outcome)?(,reconstruction_error)?(,novelty,unknown)?\r?\n"
)


def write_applied(
    output: Path, read: Path | None, table: Table, codes: np.ndarray, columns: dict[str, np.ndarray]
) -> None:
    if output.suffix.lower() == ".csv":
        return write_csv(output, {"id": table.ids} | code_columns(codes) | columns)
    anndata, ids = import_extra("anndata", "anndata"), table.ids.astype(str)
    if read and read.suffix.lower() == ".h5ad":  # with all that it holds
        cells = anndata.read_h5ad(read)
        cells = cells if len(cells) == len(table) else cells[cells.obs_names.isin(ids)].copy()
    else:
        cells = anndata.AnnData(table.values[:])
        cells.obs_names, cells.var_names = ids, table.features
    cells.obsm["X_layerwise"] = codes
    for name, column in columns.items():
        cells.obs[f"layerwise_{name}"] = column
    with atomically(output) as scratch:
        cells.write_h5ad(scratch)
    return None


def is_ours(path: Path) -> bool:
    """An h5ad never counts: whoever has opened it may have saved their own work in it."""
    with path.open("rb") as content:
        return bool(OUR_HEADER.fullmatch(content.readline(10**6)))
