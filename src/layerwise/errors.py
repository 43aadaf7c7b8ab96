"""The failures that are reported in one line, without a traceback."""

import importlib
from types import ModuleType


class InputError(ValueError):
    """The user's settings or data cannot be used. The message names the cause and the way out."""


class DivergedError(ArithmeticError):
    """A stage's loss stopped being finite."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f'This needs {module}: run pip install ".[{extra}]" in your clone of layerwise.') from error
