"""What makes two runs the same run: their settings, their data and their code."""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from layerwise.common.results import Fingerprints, model_file
from layerwise.config.run import RunConfig
from layerwise.sweep.code import CodeDigests

WITHOUT_EFFECT = {"experiment", "out", "published", "checkpoint_seconds"}
OUR_CODE = "the code of layerwise"


class Fingerprinter:
    """Reads each data file, model and module once, however many runs share it."""

    def __init__(self) -> None:
        self._data: dict[tuple[Any, ...], str] = {}
        self._models: dict[Path, str] = {}
        self._code = CodeDigests()

    def __call__(self, config: RunConfig) -> Fingerprints:
        settings = config.model_dump(mode="json", by_alias=True, exclude=WITHOUT_EFFECT)
        data = (config.data.name, *config.data.files())
        if data not in self._data:
            self._data[data] = config.data.fingerprint()
        if config.init_from and config.init_from not in self._models:
            with model_file(config.init_from).open("rb") as content:
                self._models[config.init_from] = hashlib.file_digest(content, "sha256").hexdigest()[:16]
        inputs = [self._data[data], *([self._models[config.init_from]] if config.init_from else [])]
        # Ours comes first and apart, so that a report can tell a user's method from another version of layerwise.
        code = "+".join(self._code(_packages_named(settings)))
        return Fingerprints(config=_digest(settings), data="+".join(inputs), code=code)


def run_id(fingerprints: Fingerprints) -> str:
    return _digest(fingerprints.model_dump())[:10]


def changes(before: Fingerprints, now: Fingerprints) -> list[str]:
    """What differs between two runs with the same settings."""
    names = ("the data", "the model in init_from", OUR_CODE, "your own code")
    return [name for name, old, new in zip(names, _parts(before), _parts(now), strict=True) if old != new]


def _parts(fingerprints: Fingerprints) -> tuple[str, ...]:
    return fingerprints.data.partition("+")[::2] + fingerprints.code.partition("+")[::2]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _packages_named(settings: object) -> Iterator[str]:
    if isinstance(settings, dict):
        if settings.get("_target_"):
            yield re.split("[.:]", str(settings["_target_"]))[0]
        settings = list(settings.values())
    if isinstance(settings, list):
        for value in settings:
            yield from _packages_named(value)
