"""The formats of single-cell studies: AnnData, loom, and 10x Genomics' folders and HDF5 files."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from layerwise.common.errors import InputError
from layerwise.common.imports import import_extra
from layerwise.data.readers.arrays import read_matrix
from layerwise.data.readers.cells import to_text
from layerwise.data.readers.grid import Grid, by_sample, row_blocks, stored_in
from layerwise.data.readers.names import Lookup, counted, listing, positional
from layerwise.data.readers.paths import companions
from layerwise.data.readers.selection import Selection

_LARGEST_LOG = 30  # logarithms of counts stay below it, and fractional counts exceed it


def read_h5ad(path: Path, selection: Selection) -> Grid:
    with warnings.catch_warnings(action="ignore"):  # about old layouts and repeated names, which are handled
        data = import_extra("anndata", "anndata").read_h5ad(path, backed="r")
    layer = _layer(path, selection, ["X", *["raw"] * (data.raw is not None), *filter(None, data.layers)])
    holder = data.raw if layer == "raw" else data
    matrix = holder.X if layer in ("X", "raw") else data.layers[layer]
    genes = {"var_names": holder.var_names, **dict(holder.var.select_dtypes(exclude=["number", "bool"]).items())}
    matrix = matrix.to_memory() if hasattr(matrix, "to_memory") else matrix
    return _read_cells(path, selection, matrix, genes, data.obs_names, dict(data.obs.reset_index(drop=True).items()))


def read_loom(path: Path, selection: Selection) -> Grid:
    with import_extra("h5py", "anndata").File(path) as file:
        layer = _layer(path, selection, ["X", *file.get("layers", [])])
        stored = file["matrix" if layer == "X" else f"layers/{layer}"]
        matrix = sparse.vstack([sparse.csr_array(block) for block in row_blocks(stored)]).T
        genes, cells = (
            {name: column[()] for name, column in file[part].items() if column.ndim == 1}
            for part in ("row_attrs", "col_attrs")
        )
    usual = sorted(genes, key=lambda name: name not in ("Gene", "var_names"))
    genes = {name: genes[name] for name in usual if genes[name].dtype.kind in "SO"}
    return _read_cells(path, selection, matrix, genes, cells.get("CellID", cells.get("obs_names")), cells)


def read_10x(path: Path, selection: Selection) -> Grid:
    with import_extra("h5py", "anndata").File(path) as file:
        found = [group for group in file.values() if hasattr(group, "keys") and {"barcodes", "indptr"} <= set(group)]
        if len(found) != 1:
            raise InputError(f"{path} is not one count matrix of Cell Ranger's. If it holds AnnData, name it .h5ad.")
        (group,) = found
        matrix = sparse.csr_array(
            tuple(group[part][()] for part in ("data", "indices", "indptr")), group["shape"][()][::-1]
        )
        # The second of each pair is Cell Ranger 2's.
        places = {
            "name": ("features/name", "gene_names"),
            "id": ("features/id", "genes"),
            "feature_type": ("features/feature_type",),
        }
        genes = {name: group[key][()] for name, keys in places.items() for key in keys if key in group}
        return _read_cells(path, selection, matrix, genes, group["barcodes"][()], {})


def read_mtx(path: Path, selection: Selection) -> Grid:
    """Beside 10x's lists of features and barcodes, genes are in rows. A matrix without them is read as it lies."""
    from scipy.io import mmread

    options = {"sep": "\t", "header": None, "dtype": str, "na_filter": False}
    lists = {part: pd.read_csv(file, **options) for part, file in companions(path).items()}
    transpose = bool(lists) if selection.settings.transpose is None else selection.settings.transpose
    matrix = sparse.csr_array(mmread(path).T if transpose else mmread(path))
    for axis, part in enumerate(("barcodes", "features")):
        if part in lists and len(lists[part]) != matrix.shape[axis]:
            raise InputError(f"{path} has {matrix.shape[axis]:,} {part}, but their list has {len(lists[part]):,}.")
    if not lists and selection.settings.transpose is None:
        selection.notes.append(
            f"The rows of {path.name} are taken as samples. If they are genes, set data.transpose=true."
        )
    columns = lists.get("features", {})
    genes = {name: columns[place] for name, place in (("name", 1), ("id", 0), ("feature_type", 2)) if place in columns}
    return _read_cells(path, selection, matrix, genes, lists["barcodes"][0] if "barcodes" in lists else None, {})


def _layer(path: Path, selection: Selection, layers: list[str]) -> str:
    asked = selection.settings.layer or "X"
    return layers[Lookup(layers).require(asked, f"data.layer: {path} has no layer {asked!r}.")]


def _read_cells(path: Path, selection: Selection, matrix: Any, genes: dict, barcodes: Any, cells: dict) -> Grid:
    namings: dict[str, Any] = {name: to_text(np.asarray(column)) for name, column in genes.items()}
    kinds = namings.pop("feature_type", np.array([]))
    if (is_gene := kinds == "Gene Expression").any() and not is_gene.all() and sparse.issparse(matrix):
        others = f"{counted((~is_gene).sum(), 'feature')} of the types {listing(np.unique(kinds[~is_gene]))}"
        selection.notes.append(f"Only gene expression is read, and not {others}.")
        matrix, namings = matrix[:, is_gene], {name: column[is_gene] for name, column in namings.items()}
    namings = namings or {"position": positional(matrix.shape[1])}
    ids = None if barcodes is None else to_text(np.asarray(barcodes)).astype(str)
    annotations = by_sample(cells, np.arange(1, matrix.shape[0] + 1) if ids is None else ids)
    return replace(read_matrix(path, selection, matrix, namings, annotations), ids=ids, depths=_depths(matrix))


def _depths(matrix: Any) -> np.ndarray | None:
    """Each cell's total, if the values look like raw counts: none is negative, and they are not logarithms."""
    totals, are_whole, largest = [], True, 0.0
    for block in [matrix] if sparse.issparse(matrix) else row_blocks(matrix):
        stored = stored_in(block)
        if not stored.min(initial=0) >= 0:
            return None
        are_whole &= stored.dtype.kind != "f" or bool((stored == np.floor(stored)).all())
        largest = max(largest, stored.max(initial=0))
        totals.append(np.asarray(block.sum(axis=1), float).ravel())
    return np.concatenate(totals) if are_whole or largest > _LARGEST_LOG else None
