"""Formats that hold a matrix of numbers: npy, npz and IDX."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from scipy import sparse

from layerwise.common.errors import InputError
from layerwise.data.idx import read_idx
from layerwise.data.memory import require_memory
from layerwise.data.readers.grid import Grid, by_sample, gather, row_blocks
from layerwise.data.readers.identifiers import find_ids
from layerwise.data.readers.names import Lookup, listing, positional
from layerwise.data.readers.paths import companions
from layerwise.data.readers.selection import Selection
from layerwise.data.table import Matrix, compact

_NAMINGS = "features", "feature_names", "genes", "columns"


def read_npy(path: Path, selection: Selection) -> Grid:
    return _read_array(path, selection, np.load(path, mmap_mode="r", allow_pickle=False), {})


def read_npz(path: Path, selection: Selection) -> Grid:
    with np.load(path, allow_pickle=False) as archive:
        if {"format", "shape", "data"} <= set(archive):
            return _read_array(path, selection, sparse.csr_array(sparse.load_npz(path)), {})
        arrays = dict(archive)
    matrices = [name for name, array in arrays.items() if array.ndim > 1 and array.size > len(array)] or list(arrays)
    name, layer = matrices[0], selection.settings.layer
    if len(matrices) > 1 and layer is None:
        raise InputError(f"{path} holds several arrays: {listing(matrices)}. Name that of the rows with data.layer.")
    if layer and (len(matrices) > 1 or path == selection.settings.path):
        name = matrices[Lookup(matrices).require(layer, f"data.layer: {path} has no array {layer!r}.")]
    return _read_array(path, selection, arrays.pop(name), arrays)


def read_images(path: Path, selection: Selection) -> Grid:
    """An IDX file of images, with the labels that lie beside it."""
    images, beside = read_idx(path), companions(path)
    labels = {"label": read_idx(beside["labels"]).astype(int)} if beside else {}
    if labels and labels["label"].shape != (len(images),):
        raise InputError(f"{beside['labels']} does not hold one label for each of the {len(images):,} images.")
    grid = _read_array(path, selection, images, labels)
    if images.dtype == np.uint8:
        np.divide(grid.values, 255, out=grid.values)
        selection.notes.append("The bytes of IDX images are divided by 255, as MNIST's are.")
    return replace(grid, label="label" if labels else None)


def _read_array(path: Path, selection: Selection, array: Any, others: dict[str, np.ndarray]) -> Grid:
    if array.ndim < 2 or 0 in array.shape or array.dtype.kind not in "biuf":
        raise InputError(
            f"{path} holds {array.dtype} of shape {array.shape}; it needs rows × features of real numbers."
        )
    matrix = array.reshape(array.shape[0], math.prod(array.shape[1:]))
    matrix = matrix.T if selection.settings.transpose else matrix
    length, width = matrix.shape
    keys = [
        key for key in others if key in (*_NAMINGS, selection.settings.feature_id) and others[key].shape == (width,)
    ]
    namings = {key: others.pop(key).astype(str).tolist() for key in keys} or {"position": positional(width)}
    annotations = {key: other.ravel() for key, other in others.items() if other.shape in ((length,), (length, 1))}
    grid = read_matrix(path, selection, matrix, namings, by_sample(annotations, np.arange(1, length + 1)))
    sides = tuple(side for side in array.shape[1:] if side > 1)
    is_image = len(sides) == 2 or (len(sides) == 3 and sides[2] == 3)
    if is_image and len(grid.features) == width and not selection.settings.transpose:
        return replace(grid, image_shape=sides)
    return find_ids(grid, {}, selection)


def read_matrix(path: Path, selection: Selection, matrix: Any, namings: dict, annotations: pd.DataFrame) -> Grid:
    """`matrix` is sparse, or anything that gives an array when its rows are sliced."""
    names = selection.name(path, namings)
    roles = Lookup(names).find(name for name in selection.settings.roles if not Lookup([*annotations]).find([name]))
    chosen = selection.choose(path, names, roles)
    for column in roles:
        entries = matrix[:, [column]]
        annotations[names[column]] = (entries.toarray() if sparse.issparse(entries) else entries).ravel()
    features = list(chosen.values())
    return Grid(
        path=path,
        values=_columns(path, matrix, list(chosen)),
        features=features,
        names=names,
        annotations=annotations,
        locate=lambda row, feature: f"{path}, row {row + 1}, column {features[feature]!r}",
    )


def _columns(path: Path, matrix: Any, columns: list[int]) -> Matrix:
    is_whole = columns == list(range(matrix.shape[1]))
    if sparse.issparse(matrix):
        matrix.check_format()  # SciPy trusts the stored indices
        values = sparse.csr_array(matrix if is_whole else matrix[:, columns])
        values.sum_duplicates()
        return compact(values)
    if (
        is_whole
        and isinstance(matrix, np.memmap)
        and matrix.flags.c_contiguous
        and np.can_cast(matrix.dtype, np.float32)
    ):
        too_large = 8 * matrix.size > psutil.virtual_memory().available
        if matrix.dtype == np.float32 or too_large:
            return matrix
    require_memory(path, matrix.shape[0] * len(columns))
    return gather(path, lambda: (block if is_whole else block[:, columns] for block in row_blocks(matrix)))
