"""Formats that hold a matrix of numbers: npy, npz, IDX and AnnData."""

import math
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from layerwise.common.errors import InputError
from layerwise.common.imports import import_extra
from layerwise.data.file import File
from layerwise.data.idx import read_idx
from layerwise.data.readers.grid import BLOCK_CELLS, Cells, Grid, require_memory, to_float32, to_text
from layerwise.data.readers.names import Lookup, listing, numbered, positional


@dataclass(kw_only=True)
class Arrays(Grid):
    matrix: Any  # sparse, or anything that gives an array when its rows are sliced
    divisor: int = 1

    def read(self, numbers: list[int], text: list[int]) -> Cells:
        values = self._sparse(numbers) if sparse.issparse(self.matrix) else self._dense(numbers)
        columns: Any = self.matrix[:, text] if text else np.empty((0, 0))
        columns = columns.toarray() if sparse.issparse(columns) else columns
        return Cells(values, dict(zip(text, map(to_text, columns.T), strict=True)), self._locate)

    def _locate(self, row: int, column: int) -> str:
        return f"{self.path}, row {row + 1}, column {self.names[column]!r}"

    def _dense(self, columns: list[int]) -> np.ndarray:
        require_memory(self.path, self.matrix.shape[0] * len(columns))
        values = np.empty((self.matrix.shape[0], len(columns)), np.float32)
        step = BLOCK_CELLS // len(self.names) + 1
        for start in range(0, len(values), step):

            def locate(position: int, start: int = start) -> str:
                return self._locate(start + position // len(columns), columns[position % len(columns)])

            values[start : start + step] = to_float32(self.matrix[start : start + step][:, columns], locate)
        values /= self.divisor
        return values

    def _sparse(self, columns: list[int]) -> sparse.csr_array:
        values = sparse.csr_array(self.matrix[:, columns])
        values.sum_duplicates()

        def locate(position: int) -> str:
            row = int(np.searchsorted(values.indptr, position, side="right")) - 1
            return self._locate(row, columns[values.indices[position]])

        values.data = to_float32(values.data, locate)
        return values


def open_npy(path: Path, source: File) -> Arrays:
    return _nameless(path, source, np.load(path, mmap_mode="r", allow_pickle=False))


def open_npz(path: Path, source: File) -> Arrays:
    with np.load(path, allow_pickle=False) as archive:
        require_memory(path, sum(member.file_size for member in archive.zip.infolist()) // 4)
        if {"format", "shape", "data"} <= set(archive):
            matrix = sparse.csr_array(sparse.load_npz(path))
            matrix.check_format()  # SciPy trusts the stored indices
            return _nameless(path, source, matrix)
        arrays = dict(archive)
    matrices = [name for name, array in arrays.items() if array.ndim > 1 and array.size > len(array)] or list(arrays)
    if len(matrices) > 1 and source.layer is None:
        raise InputError(f"{path} holds several arrays: {listing(matrices)}. Name that of the rows with data.layer.")
    name = matrices[0]
    if source.layer and (len(matrices) > 1 or path == source.path):
        name = matrices[Lookup(matrices).require(source.layer, f"data.layer: {path} has no array {source.layer!r}.")]
    grid = _nameless(path, source, arrays.pop(name))
    length = grid.matrix.shape[0]
    grid.annotations = {key: array.ravel() for key, array in arrays.items() if array.shape in ((length,), (length, 1))}
    return grid


def open_idx(path: Path, source: File) -> Arrays:
    """An IDX file of images, with the labels that lie beside it."""
    images = read_idx(path)
    grid = _nameless(path, source, images)
    if images.dtype == np.uint8:
        grid.divisor = 255
        grid.notes.append("The bytes of IDX images are divided by 255, as MNIST's are.")
    prefix, _, _ = path.name.rpartition("images")
    for file in sorted(path.parent.iterdir()):
        if "images" in path.name and file.name.startswith(f"{prefix}labels"):
            labels = read_idx(file)
            if labels.shape != (len(images),):
                raise InputError(f"{file} does not hold one label for each of the {len(images):,} images.")
            grid.annotations, grid.label = {"label": labels.tolist()}, "label"
    return grid


def open_h5ad(path: Path, source: File) -> Arrays:
    anndata, h5py = import_extra("anndata", "anndata"), import_extra("h5py", "anndata")
    with h5py.File(path) as file:  # layers are loaded on opening; X and raw are loaded on request
        parts = [file[key] for key in ("layers", "raw/X" if source.layer == "raw" else "X") if key in file]
        require_memory(path, sum(_stored_numbers(part) for part in parts if isinstance(part, h5py.Group)))
    with warnings.catch_warnings(action="ignore"):  # about old layouts and repeated names, which are handled
        data = anndata.read_h5ad(path, backed="r")
    layers = ["X", *(["raw"] if data.raw is not None else []), *filter(None, data.layers)]
    asked = source.layer or "X"
    layer = layers[Lookup(layers).require(asked, f"data.layer: {path} has no layer {asked!r}.")]
    holder = data.raw if layer == "raw" else data
    matrix = holder.X if layer in ("X", "raw") else data.layers[layer]
    notes: list[str] = []
    return Arrays(
        path=path,
        names=numbered(list(map(str, holder.var_names)), notes),
        ids=to_text(data.obs_names),
        annotations=dict(data.obs.items()),
        notes=notes,
        matrix=matrix.to_memory() if hasattr(matrix, "to_memory") else matrix,
    )


def _stored_numbers(part: Any) -> int:
    return part.size if hasattr(part, "size") else sum(map(_stored_numbers, part.values()))


def _nameless(path: Path, source: File, array: Any) -> Arrays:
    if array.ndim < 2 or 0 in array.shape or array.dtype.kind not in "biuf":
        raise InputError(
            f"{path} holds {array.dtype} of shape {array.shape}; it needs rows × features of real numbers."
        )
    matrix = array.reshape(array.shape[0], math.prod(array.shape[1:]))
    matrix = matrix.T if source.transpose else matrix
    sides = [side for side in array.shape[1:] if side > 1]
    return Arrays(
        path=path,
        names=positional(matrix.shape[1]),
        nameless=True,
        image_shape=(sides[0], sides[1]) if len(sides) == 2 and not source.transpose else None,
        matrix=matrix,
    )
