"""Sheets of small images: reconstructions, filters and the decoded plane. A colour image has its channels last."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from layerwise.report.escape import one_line

TILE = 56  # small images are enlarged by a whole factor, to about this many pixels
GAP = 2
MARGIN = 10
FONT_SIZE = 15


def image_sheet(rows: dict[str, np.ndarray], image_shape: tuple[int, ...]) -> Image.Image:
    """A captioned strip for each entry's flat images, all on one scale."""
    low, high = min(images.min() for images in rows.values()), max(images.max() for images in rows.values())
    return captioned(
        [{caption: _tiled(_levels(images, low, high), image_shape, len(images))} for caption, images in rows.items()]
    )


def image_grid(images: np.ndarray, image_shape: tuple[int, ...], *, each_own_scale: bool) -> Image.Image:
    """Flat images in a square, row by row."""
    axis = 1 if each_own_scale else None
    levels = _levels(images, images.min(axis, keepdims=True), images.max(axis, keepdims=True))
    return _tiled(levels, image_shape, math.ceil(math.sqrt(len(images))))


def captioned(rows: list[dict[str, Image.Image]]) -> Image.Image:
    """Rows of pictures, each under its caption."""
    font = ImageFont.load_default(FONT_SIZE)
    caption_height = FONT_SIZE + 6
    column = MARGIN + max(
        max(picture.width, math.ceil(font.getlength(one_line(caption))))
        for row in rows
        for caption, picture in row.items()
    )
    heights = [caption_height + max(picture.height for picture in row.values()) + MARGIN for row in rows]
    mode = "L" if all(picture.mode == "L" for row in rows for picture in row.values()) else "RGB"
    sheet = Image.new(mode, (MARGIN + column * max(map(len, rows)), MARGIN + sum(heights)), "white")
    top = MARGIN
    for row, height in zip(rows, heights, strict=True):
        for index, (caption, picture) in enumerate(row.items()):
            ImageDraw.Draw(sheet).text((MARGIN + index * column, top), one_line(caption), fill="black", font=font)
            sheet.paste(picture, (MARGIN + index * column, top + caption_height))
        top += height
    return sheet


def _levels(images: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.rint(255 * (images - low).astype(float) / np.where(high > low, high - low, 1)).astype(np.uint8)


def _tiled(levels: np.ndarray, image_shape: tuple[int, ...], columns: int) -> Image.Image:
    zoom = max(1, TILE // max(image_shape[:2]))
    height, width = (side * zoom + GAP for side in image_shape[:2])
    mode, shape = ("RGB", image_shape) if image_shape[2:] > (1,) else ("L", image_shape[:2])
    grid = Image.new(mode, (columns * width - GAP, math.ceil(len(levels) / columns) * height - GAP), "white")
    for index, image in enumerate(levels.reshape(-1, *shape).repeat(zoom, 1).repeat(zoom, 2)):
        grid.paste(Image.fromarray(image), (index % columns * width, index // columns * height))
    return grid
