"""`data=images`: a folder with a subfolder for each class. conf/data/images.yaml explains each option."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, field_validator

from layerwise.common.errors import InputError
from layerwise.data.readers.options import Location, needs_path
from layerwise.data.source import Source

if TYPE_CHECKING:
    from layerwise.data.table import Dataset, Table

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
Side = Annotated[int, Field(ge=1, le=10_000)]


class Images(Source):
    name: Literal["images"] = "images"
    path: Location
    test_path: Location | None = None
    size: tuple[Side, Side] | None = None

    _has_path = needs_path("data=images needs data.path: a folder with a subfolder of images for each class.")

    @field_validator("size", mode="before")
    @classmethod
    def _square(cls, size: Any) -> Any:
        return (size, size) if isinstance(size, int) else size

    def files(self) -> list[Path]:
        return [file for folder in self._folders() for file in _images(folder)]

    def fingerprint(self) -> str:
        """The files' names count too, since they give the labels."""
        names = [file.relative_to(folder).as_posix() for folder in self._folders() for file in _images(folder)]
        return hashlib.sha256(repr([super().fingerprint(), names]).encode()).hexdigest()[:16]

    def load(self) -> Dataset:
        from layerwise.data.pixels import read_dataset

        if self.test_path and self.test_path.resolve().is_relative_to(self.path.resolve()):
            raise InputError("data.test_path lies in data.path, so its images would be trained on. Move it out.")
        return read_dataset({folder: _images(folder) for folder in self._folders()}, self.size)

    def load_new(self, path: Path, features: list[str], notes: list[str] | None = None) -> Table:
        from layerwise.data.pixels import read_new

        folder, files = (path.parent, [path]) if path.is_file() else (path, _images(path))
        return read_new(folder, files, features, self.size)

    def _folders(self) -> list[Path]:
        return [folder for folder in (self.path, self.test_path) if folder]


def _images(folder: Path) -> list[Path]:
    # A pattern's ** follows no links, and a class's folder may be one.
    found = [*folder.glob("*"), *folder.glob("*/**/*")]
    visible = [file for file in found if not any(part.startswith(".") for part in file.relative_to(folder).parts)]
    if not (images := sorted(file for file in visible if file.suffix.lower() in SUFFIXES and file.is_file())):
        raise InputError(f"{folder.absolute()} is not a folder of images ({', '.join(SUFFIXES)}). Check the path.")
    return images
