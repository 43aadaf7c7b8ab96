"""Refusing data that would not fit, before it is read."""

from pathlib import Path

import psutil
from rich.filesize import decimal

from layerwise.common.errors import InputError


def require_memory(path: Path, numbers: int, way_out: str = "Use fewer rows, or fewer features.") -> None:
    """A run holds the numbers twice: as read, and as split and scaled."""
    size, free = 4 * numbers, psutil.virtual_memory().available
    if 2 * size > free:
        raise InputError(
            f"{path} holds about {decimal(size)} as 32-bit numbers. A run needs twice that, and "
            f"{decimal(free)} of memory is free. {way_out}"
        )
