"""Importing large and optional libraries."""

import gc
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from layerwise.common.errors import InputError


@contextmanager
def uncollected() -> Iterator[None]:
    """For the import of torch or Lightning, a third of which goes on searching their new objects for garbage."""
    was_enabled, modules = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        # Straight to the oldest generation, which is seldom searched: so only once, or garbage would pile up there.
        if len(sys.modules) > modules and not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f'This needs {module}: run pip install ".[{extra}]" in your clone of layerwise.') from error
