"""Reading image files into rows of pixels in [0, 1], colour by colour within each pixel."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from layerwise.common.errors import InputError
from layerwise.data.memory import require_memory
from layerwise.data.table import Dataset, Table

COLOURS = ("_red", "_green", "_blue")
PARTS = {"train", "training", "val", "valid", "validation", "test", "testing"}


def read_dataset(folders: dict[Path, list[Path]], size: tuple[int, int] | None) -> Dataset:
    """The first folder is trained on, and a second tested on."""
    labels = {folder: _labels(folder, files) for folder, files in folders.items()}
    training = next(iter(folders.values()))
    with _opened(training[0]) as first:
        shape: tuple[int, ...] = size or ImageOps.exif_transpose(first).size[::-1]
    if any(map(_has_colour, training)):
        shape += (len(COLOURS),)
    train, *test = (
        replace(_table(folder, files, shape, resize=bool(size)), labels=labels[folder])
        for folder, files in folders.items()
    )
    note = f"Read {len(train):,} {'colour' if shape[2:] else 'grey'} images as {shape[0]} × {shape[1]} pixels."
    return Dataset(train, test=test[0] if test else None, notes=[note])


def read_new(folder: Path, files: list[Path], features: list[str], size: tuple[int, int] | None) -> Table:
    if not (last := re.fullmatch(r"r(\d+)c(\d+)(_blue)?", features[-1])):
        raise InputError("This model was not trained on data=images, so it cannot be applied to image files.")
    shape = (int(last[1]) + 1, int(last[2]) + 1, *[len(COLOURS)] * bool(last[3]))
    if size not in (None, shape[:2]):
        raise InputError(f"This model takes images of data.size=[{shape[0]},{shape[1]}].")
    return _table(folder, files, shape, resize=bool(size))


def _labels(folder: Path, files: list[Path]) -> np.ndarray | None:
    if loose := [file for file in files if file.parent == folder]:
        if len(loose) < len(files):
            raise InputError(f"{loose[0]} lies outside the subfolders, so it has no class. Move it into one.")
        return None
    labels = [file.relative_to(folder).parts[0] for file in files]
    if {label.lower() for label in labels} <= PARTS:
        raise InputError(
            f"The subfolders of {folder} are parts of a split, not classes. "
            "Give the training folder as data.path, and the test folder as data.test_path."
        )
    return np.array(labels)


def _table(folder: Path, files: list[Path], shape: tuple[int, ...], *, resize: bool) -> Table:
    require_memory(folder, len(files) * int(np.prod(shape)), "Make the images smaller with data.size.")
    images = np.empty((len(files), *shape), np.float32)
    for image, file in zip(images, files, strict=True):
        image[:] = _pixels(file, shape, resize)
    places = product(range(shape[0]), range(shape[1]), COLOURS if shape[2:] else [""])
    return Table(
        values=images.reshape(len(files), -1),
        features=[f"r{row}c{column}{colour}" for row, column, colour in places],
        ids=np.array([file.relative_to(folder).as_posix() for file in files]),
        image_shape=shape,
    )


def _pixels(file: Path, shape: tuple[int, ...], resize: bool) -> np.ndarray:
    with _opened(file) as stored:
        if getattr(stored, "n_frames", 1) > 1 and stored.format != "MPO":  # a camera's JPEG, with a preview
            raise InputError(f"{file} holds several frames. Save each as an image of its own.")
        image = ImageOps.exif_transpose(stored)
    if image.size[::-1] != shape[:2] and not resize:
        raise InputError(
            f"{file} has {image.height} × {image.width} pixels, not {shape[0]} × {shape[1]}. "
            f"data.size=[{shape[0]},{shape[1]}] brings all images to one size."
        )
    white = {"I": 2**16 - 1, "F": 1}.get(image.mode[0], 255)
    if white != 255:
        image = image.convert("F")
    else:
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        image = image.convert("RGB" if shape[2:] else "L")
    pixels = np.asarray(image.resize((shape[1], shape[0]), Image.Resampling.BILINEAR), np.float32) / white
    if not (pixels.min() >= 0 and pixels.max() <= 1 + 1e-6):
        raise InputError(f"{file} has values outside 0 to {white:,}. Rescale it, or save the images as one .npy file.")
    return pixels.clip(max=1).reshape(*shape[:2], -1) if shape[2:] else pixels.clip(max=1)


def _has_colour(file: Path) -> bool:
    """By the pixels, since grey images are often saved as colour."""
    with _opened(file) as image:
        return Image.getmodebase(image.mode) != "L" and bool(np.ptp(np.asarray(image.convert("RGB")), axis=2).any())


@contextmanager
def _opened(file: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(file) as image:
            yield image
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{file} cannot be read as an image ({error}).") from error
