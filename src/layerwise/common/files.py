"""Writing a file so that it is either whole or absent."""

import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from layerwise.common.errors import InputError


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which replaces it once the block has succeeded."""
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomically(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def check_output(output: Path, suffixes: list[str], inputs: list[Path], may_replace: Callable[[Path], bool]) -> None:
    if output.suffix.lower() not in suffixes:
        endings = " or ".join(suffixes)
        raise InputError(f"{output} would not be the kind of file that its name says: end the name with {endings}.")
    if not output.parent.is_dir() or output.is_dir():
        raise InputError(f"{output} cannot be written: give a file's name in a folder that exists.")
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is an input of this command or its model: choose another name for the output.")
    if output.exists() and not may_replace(output):
        raise InputError(
            f"{output} exists, and may hold other work than an earlier output: choose another name, or add --overwrite."
        )
