"""Finding the recordings that an option names."""

import glob
from pathlib import Path

from layerwise.common.errors import InputError

RECORDINGS = (".edf", ".bdf", ".gdf", ".vhdr", ".set", ".cnt", ".fif", ".fif.gz")
# BrainVision and EEGLAB keep samples and markers beside the file that is named.
_COMPANIONS = {".vhdr": (".eeg", ".vmrk"), ".set": (".fdt",)}


def find_recordings(places: list[Path]) -> list[Path]:
    """The recordings that files, folders and patterns name, each once."""
    found: dict[Path, Path] = {}
    for place in places:
        if place.is_file():
            matches = [place]
        else:
            listed = place.iterdir() if place.is_dir() else map(Path, glob.glob(str(place), recursive=True))  # noqa: PTH207
            suffixes = (".npz",) if place.suffix == ".npz" else RECORDINGS  # an archive may hold anything
            matches = sorted(path for path in listed if path.name.lower().endswith(suffixes))
        if not matches:
            raise InputError(
                f"There is no recording ({', '.join(RECORDINGS)}) at {place.absolute()}. "
                "Check the path; an .npz archive is read only where the path ends in .npz."
            )
        found |= {path.resolve(): path for path in matches}
    return list(found.values())


def with_companions(recording: Path) -> list[Path]:
    companions = map(recording.with_suffix, _COMPANIONS.get(recording.suffix.lower(), ()))
    return [recording, *filter(Path.is_file, companions)]
