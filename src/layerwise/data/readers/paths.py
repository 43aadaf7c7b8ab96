"""Which files a path stands for, of which format, and whether they can be read at all."""

import errno
import io
import math
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import psutil
from fsspec.compression import compr
from fsspec.utils import infer_compression

from layerwise.common.errors import InputError
from layerwise.common.imports import import_extra
from layerwise.data.memory import require_memory
from layerwise.data.readers.names import listing
from layerwise.data.readers.settings import FileSettings

_FORMATS = {
    "workbook": r"\.(xls[xmb]?|ods)",
    "parquet": r"\.(parquet|pq)",
    "arff": r"\.arff(\.\w+)?",
    "gct": r"\.gct(\.\w+)?",
    "cls": r"\.cls",
    "mtx": r"\.mtx(\.gz|\.bz2)?",
    "idx": r"idx\d-\w+(\.gz)?",
    "10x": r"\.h5",
    **{name: rf"\.{name}" for name in ("npy", "npz", "h5ad", "loom")},
}
_REFUSED = {
    r"\.(edf|bdf|gdf|vhdr|set|cnt|fif)(\.gz)?": "is an EEG recording, which data=eeg reads",
    r"\.(tar(\.\w+)?|tgz|7z|rar|(xlsx?|npy|h5|h5ad|loom|parquet)\.(gz|bz2|xz|zip))": "is packed. Unpack it first",
    r"\.(json|hdf5|mat|rds|rda|rdata|h5seurat|gctx|pkl|pickle|pt|feather|sav|dta|sas7bdat|fcs|cel|zst)(\.gz)?": (
        "is of a format that is not read. Save it as CSV, xlsx, Parquet, npz or h5ad"
    ),
    r"\.([bs]am|cram|f(ast)?[aq]|vcf)(\.gz)?": "holds sequences, not a table. Give the counts that are made from it",
}


def format_of(path: Path) -> str:
    for pattern, complaint in _REFUSED.items():
        if re.search(f"{pattern}$", path.name.lower()):
            raise InputError(f"{path} {complaint}.")
    if path.suffix.lower() == ".xls":  # as sequencing services name their text files
        with path.open("rb") as stored:
            return "workbook" if stored.read(2) in (b"\xd0\xcf", b"PK") else "text"
    return next((name for name, pattern in _FORMATS.items() if re.search(f"{pattern}$", path.name.lower())), "text")


def existing(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"There is no file {path.absolute()}. Check the path.")
    return path


def train_and_test(path: Path) -> list[Path]:
    """A file; a 10x folder's matrix; or an IDX folder's training images and, if it has them, its test images."""
    if not path.is_dir():
        return [existing(path)]
    found = _beside(path, r".*\.mtx|(?!.*labels).*idx\d-\w+")
    found.sort(key=lambda file: bool(re.search("t10k|test", file.name)))
    if len(found) > 1 and [bool(re.search("t10k|test", file.name)) for file in found] != [False, True]:
        raise InputError(f"{path} holds {listing(file.name for file in found)}. Name one of them.")
    if not found:
        raise InputError(f"{path} is a folder with neither a 10x matrix.mtx nor IDX images. Name a file in it.")
    return found


def companions(path: Path) -> dict[str, Path]:
    """The files that name a matrix's rows and columns, or label images: they share the start of its name."""
    stem, parts = {
        "idx": ("images", {"labels": "labels.*"}),
        "mtx": ("matrix", {"barcodes": r"barcodes\.tsv", "features": r"(features|genes)\.tsv"}),
    }.get(format_of(path), ("/", {}))
    prefix, named, _ = path.name.rpartition(stem)
    found = {part: _beside(path.parent, re.escape(prefix) + pattern) for part, pattern in parts.items() if named}
    return {part: files[0] for part, files in found.items() if files}


def _beside(folder: Path, pattern: str) -> list[Path]:
    """An unpacked file stands for its .gz."""
    files = {file.name.removesuffix(".gz"): file for file in sorted(folder.iterdir(), reverse=True)}
    return [file for name, file in sorted(files.items()) if re.fullmatch(pattern, name)]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report a library's failure on a file in one line. Damaged files raise exceptions of every kind."""
    try:
        yield
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"{path} is not text in the expected encoding. Save it as UTF-8, or name its encoding: "
            "data.encoding=cp1252 or data.encoding=utf-16 for files from Windows."
        ) from error
    except Exception as error:
        reason = " ".join(str(error).split())[:200] or type(error).__name__
        if re.search("pickle|Python objects", reason):
            raise InputError(
                f"{path} holds Python objects, which are unsafe to load. Save text as dtype=str."
            ) from None
        is_whole = isinstance(error, MemoryError) or getattr(error, "errno", 0) == errno.EACCES
        doubt = "" if is_whole else "; it may be damaged or of another format"
        raise InputError(f"{path} cannot be read{doubt} ({reason}).") from error


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[IO[str]]:
    with path.open("rb") as stored, io.TextIOWrapper(_unpacked(stored, path), encoding or "utf-8-sig") as text:
        yield text


def _unpacked(stored: IO[bytes], path: Path) -> IO[bytes]:
    if path.suffix.lower() != ".zip":
        return compr[infer_compression(path.name)](stored, mode="rb")
    archive = zipfile.ZipFile(stored)
    members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
    if len(members) != 1:
        raise InputError(f"{path} holds {len(members)} files. Unpack it, and name the table.")
    return archive.open(members[0])


def check_size(path: Path, settings: FileSettings) -> None:
    """Refuse a file that is too large to be read whole, from its first megabytes or its own account of itself."""
    if path.stat().st_size * 200 > psutil.virtual_memory().available:  # smaller ones are not worth the imports
        with reading(path):
            require_memory(path, _numbers_in(path, settings))


def _numbers_in(path: Path, settings: FileSettings) -> int:
    narrowed = bool(settings.columns or settings.pathway)
    match format_of(path):
        case "text" | "gct" | "parquet" | "npy" if narrowed:  # only the chosen features are read
            return 0
        case "npy":
            import numpy as np

            array = np.load(path, mmap_mode="r")
            return 0 if array.flags.c_contiguous and np.can_cast(array.dtype, np.float32) else array.size
        case "npz" | "workbook" if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                return sum(member.file_size for member in archive.infolist()) // 4
        case "parquet":
            from pyarrow.parquet import read_metadata

            return (table := read_metadata(path)).num_rows * table.num_columns
        case "h5ad" | "10x":
            with import_extra("h5py", "anndata").File(path) as file:
                names: list[str] = []
                file.visit(names.append)
                loaded = f"layers/|matrix/|{'raw/' * (settings.layer == 'raw')}X{'/' * narrowed}"
                return sum(getattr(file[name], "size", 0) for name in names if re.match(loaded, name))
        case "text" | "gct" | "arff" | "mtx":
            with path.open("rb") as stored:
                start = _unpacked(stored, path).read(2**22)
                scale = path.stat().st_size / stored.tell() if len(start) == 2**22 else 1
            if b"\0" in start and not settings.encoding:
                raise UnicodeError
            return math.ceil(scale * (start.count(b"\n") + max(map(start.count, b"\t,;| "))))
    return path.stat().st_size // 4
