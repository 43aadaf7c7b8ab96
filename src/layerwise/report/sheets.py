"""Sheets of small grey images: reconstructions, filters and the decoded plane."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from layerwise.report.escape import one_line

TILE = 56  # small images are enlarged by a whole factor, to about this many pixels
GAP = 2
MARGIN = 10
FONT_SIZE = 15
WHITE = 255


def image_sheet(rows: dict[str, np.ndarray], image_shape: tuple[int, int]) -> Image.Image:
    """A captioned strip for each entry's flat images, all on one grey scale."""
    low, high = min(images.min() for images in rows.values()), max(images.max() for images in rows.values())
    return captioned(
        [{caption: _tiled(_grey(images, low, high), image_shape, len(images))} for caption, images in rows.items()]
    )


def image_grid(images: np.ndarray, image_shape: tuple[int, int], *, each_own_scale: bool) -> Image.Image:
    """Flat images in a square, row by row."""
    axis = 1 if each_own_scale else None
    grey = _grey(images, images.min(axis, keepdims=True), images.max(axis, keepdims=True))
    return _tiled(grey, image_shape, math.ceil(math.sqrt(len(images))))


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
    sheet = Image.new("L", (MARGIN + column * max(map(len, rows)), MARGIN + sum(heights)), WHITE)
    top = MARGIN
    for row, height in zip(rows, heights, strict=True):
        for index, (caption, picture) in enumerate(row.items()):
            ImageDraw.Draw(sheet).text((MARGIN + index * column, top), one_line(caption), fill=0, font=font)
            sheet.paste(picture, (MARGIN + index * column, top + caption_height))
        top += height
    return sheet


def _grey(images: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.rint(WHITE * (images - low).astype(float) / np.where(high > low, high - low, 1)).astype(np.uint8)


def _tiled(grey: np.ndarray, image_shape: tuple[int, int], columns: int) -> Image.Image:
    zoom = max(1, TILE // max(image_shape))
    height, width = (side * zoom + GAP for side in image_shape)
    grid = Image.new("L", (columns * width - GAP, math.ceil(len(grey) / columns) * height - GAP), WHITE)
    for index, image in enumerate(grey.reshape(-1, *image_shape).repeat(zoom, 1).repeat(zoom, 2)):
        grid.paste(Image.fromarray(image), (index % columns * width, index // columns * height))
    return grid
