"""Which reader reads which file, and which way a table lies."""

from pathlib import Path

from layerwise.common.errors import InputError
from layerwise.data.readers import arrays, single_cell, vocabulary
from layerwise.data.readers.categories import columns_behind
from layerwise.data.readers.cells import Cells
from layerwise.data.readers.grid import Grid
from layerwise.data.readers.names import Lookup, listing, positional
from layerwise.data.readers.notation import NUMBER, fits
from layerwise.data.readers.paths import format_of, reading
from layerwise.data.readers.repositories import is_geo, read_gct, read_geo
from layerwise.data.readers.sample_columns import SampleColumns
from layerwise.data.readers.selection import Selection
from layerwise.data.readers.tables import open_table
from layerwise.data.readers.transposed import read_transposed
from layerwise.data.readers.upright import read_upright

_READERS = {
    "npy": arrays.read_npy,
    "npz": arrays.read_npz,
    "idx": arrays.read_images,
    "h5ad": single_cell.read_h5ad,
    "loom": single_cell.read_loom,
    "10x": single_cell.read_10x,
    "mtx": single_cell.read_mtx,
    "gct": read_gct,
}


def read_grid(path: Path, selection: Selection) -> Grid:
    kind = format_of(path)
    with reading(path):
        if kind in _READERS:
            return _READERS[kind](path, selection)
        if kind == "text" and is_geo(path, selection.settings.encoding):
            return read_geo(path, selection)
        if selection.features is None:
            cells = open_table(path, selection.settings)
            transposed = _lists_samples_in_header(cells, selection)
            _check_header(cells, selection, transposed)
        else:
            cells, transposed = _open_like_training(path, selection, selection.features)
        selection.notes += cells.notes
        return (read_transposed if transposed else read_upright)(cells, selection)


def _lists_samples_in_header(cells: Cells, selection: Selection) -> bool:
    sheet, settings = selection.sheet, selection.settings
    if settings.transpose is not None or settings.feature_id or not sheet:
        if settings.feature_id and settings.transpose is False:
            raise InputError("data.feature_id is for features in rows, and data.transpose=false says otherwise.")
        return bool(settings.transpose or settings.feature_id)

    def share(ids: list[str]) -> float:
        return len(sheet.match(ids)[1]) / min(len(ids), len(sheet.table))

    in_rows = max(share(cells.first_cells(column)) for column in (cells.leading, *cells.textual[:3]))
    samples = [cells.header[column] for column in SampleColumns(cells, selection).possible]
    in_header = share(samples) if len(samples) > 1 else 0
    if in_header >= 0.5 and in_rows >= in_header:
        raise InputError(
            f"The ids in {sheet.path} fit both the rows and the columns of {cells.path}. "
            "Set data.transpose=true if the samples are in columns, or else data.transpose=false."
        )
    return in_header > in_rows


def _check_header(cells: Cells, selection: Selection, transposed: bool) -> None:
    """Numbers can be a header, of wavelengths or of patients, if something else in it shows that it is one."""
    if not cells.header_in_doubt:
        return
    corner, sheet = cells.header[cells.leading], selection.sheet
    named = [cells.header[column] for column in Lookup(cells.header).find(selection.settings.roles)]
    if not (
        ((transposed or sheet) and vocabulary.CORNER.fullmatch(corner))
        or not fits(named, NUMBER).all()
        or (sheet and sheet.match(cells.header[1:] if transposed else cells.first_cells(cells.leading))[1])
    ):
        raise InputError(
            f"The header of {cells.path} ({listing(cells.header, 3)}) looks like data. If there is none, set "
            "data.header_row=0, which names the columns x0, x1, ...; otherwise give its row, as in data.header_row=1. "
            "For genes in rows, also set data.transpose=true."
        )


def _open_like_training(path: Path, selection: Selection, features: list[str]) -> tuple[Cells, bool]:
    """A second file may be laid out otherwise than the first. Returns whether its features are in rows."""
    settings, wanted = selection.settings, features + columns_behind(features)

    def opened(header_row: int | None) -> Cells:
        return open_table(path, settings.model_copy(update={"header_row": header_row}))

    if Lookup((cells := opened(None)).header).find(wanted):
        return cells, False
    if settings.header_row == 0 or features == positional(len(features)):
        in_rows = bool(settings.transpose and settings.header_row == 0)
        return opened(0) if cells.header_in_doubt else cells, in_rows
    if settings.header_row and Lookup((stated := opened(settings.header_row)).header).find(wanted):
        return stated, False
    names = cells.text(sorted({cells.leading, *cells.textual})).to_numpy().ravel()
    return cells, bool(Lookup(features).find(names))
