"""Finding the files that an option names."""

import glob
import re
from pathlib import Path

from layerwise.common.errors import InputError

IDX = re.compile(r"idx\d-\w+(\.gz)?$")
RECORDINGS = (".edf", ".bdf", ".gdf", ".vhdr", ".set", ".cnt", ".fif", ".fif.gz")
# BrainVision and EEGLAB keep samples and markers beside the file that is named.
_COMPANIONS = {".vhdr": (".eeg", ".vmrk"), ".set": (".fdt",)}


def existing(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"There is no file {path.absolute()}. Check the path.")
    return path


def table_files(path: Path) -> list[Path]:
    """The file itself, or the IDX files of a folder."""
    if not path.is_dir():
        return [existing(path)]
    found = sorted(file for file in path.iterdir() if IDX.search(file.name) and file.is_file())
    if not found:
        raise InputError(f"{path} is a folder without IDX files, such as train-images-idx3-ubyte. Name a file in it.")
    return found


def recordings(places: list[Path]) -> list[Path]:
    """The recordings that files, folders and patterns name, each once."""
    found: dict[Path, Path] = {}
    for place in places:
        if place.is_file():
            matches = [place]
        else:
            listed = place.iterdir() if place.is_dir() else map(Path, glob.glob(str(place), recursive=True))  # noqa: PTH207
            matches = sorted(path for path in listed if path.name.lower().endswith(RECORDINGS))
        if not matches:
            raise InputError(f"There is no recording ({', '.join(RECORDINGS)}) at {place.absolute()}. Check the path.")
        found |= {path.resolve(): path for path in matches}
    return list(found.values())


def with_companions(recording: Path) -> list[Path]:
    companions = map(recording.with_suffix, _COMPANIONS.get(recording.suffix.lower(), ()))
    return [recording, *filter(Path.is_file, companions)]
