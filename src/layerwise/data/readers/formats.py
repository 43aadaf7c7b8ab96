"""Which reader opens which file."""

import re
from pathlib import Path

from layerwise.common.errors import InputError
from layerwise.data.file import File
from layerwise.data.readers.arrays import open_h5ad, open_idx, open_npy, open_npz
from layerwise.data.readers.delimited import open_delimited
from layerwise.data.readers.excel import open_excel
from layerwise.data.readers.geo import is_geo, open_geo
from layerwise.data.readers.grid import Grid, reading
from layerwise.data.readers.names import listing
from layerwise.data.readers.parquet import open_parquet
from layerwise.data.readers.paths import IDX, RECORDINGS, table_files

_READERS = {
    ".xlsx": open_excel,
    ".xlsm": open_excel,
    ".parquet": open_parquet,
    ".pq": open_parquet,
    ".npy": open_npy,
    ".npz": open_npz,
    ".h5ad": open_h5ad,
}
_FOREIGN = (".xls", ".ods", ".json", ".h5", ".hdf5", ".loom", ".mtx", ".mat", ".rds", ".pkl", ".pt", ".feather", ".zst")


def open_grid(path: Path, source: File) -> Grid:
    suffix = path.suffix.lower()
    if path.name.lower().endswith(RECORDINGS):
        raise InputError(f"{path} is an EEG recording, which data=eeg reads.")
    if suffix in _FOREIGN:
        raise InputError(f"{path}: {suffix} files are not read. Save it as CSV, xlsx, Parquet, npz or h5ad.")
    with reading(path):
        if suffix in _READERS:
            return _READERS[suffix](path, source)
        if IDX.search(path.name):
            return open_idx(path, source)
        return open_geo(path, source) if is_geo(path, source) else open_delimited(path, source)


def train_and_test(path: Path) -> tuple[Path, Path | None]:
    """A file, or the training images of a folder of IDX files and its test images, if it has both."""
    if not path.is_dir():
        return path, None
    # Reversed, so that an unpacked file stands for its .gz.
    images = {file.name.removesuffix(".gz"): file for file in reversed(table_files(path)) if "labels" not in file.name}
    test = [file for name, file in images.items() if re.search("t10k|test", name)]
    train = [file for file in images.values() if file not in test]
    if len(images) == 1:
        return (train + test)[0], None
    if len(train) != 1 or len(test) != 1:
        raise InputError(f"{path} has the images {listing(sorted(images)) or 'of no set'}. Name one file of images.")
    return train[0], test[0]
