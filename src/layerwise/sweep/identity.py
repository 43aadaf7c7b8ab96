"""What makes two runs the same run: their settings, their data and their code."""

import hashlib
import importlib.util
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from layerwise.common.errors import InputError
from layerwise.common.results import Fingerprints
from layerwise.config.run import RunConfig

WITHOUT_EFFECT = {"experiment", "out", "published", "checkpoint_seconds"}


class Fingerprinter:
    """Reads each data file and each module once, however many runs share it."""

    def __init__(self) -> None:
        self._data: dict[tuple[Any, ...], str] = {}
        self._code: dict[str, str] = {}

    def __call__(self, config: RunConfig) -> Fingerprints:
        settings = config.model_dump(mode="json", by_alias=True, exclude=WITHOUT_EFFECT)
        data = (config.data.name, *config.data.files())
        if data not in self._data:
            self._data[data] = config.data.fingerprint()
        # torch's optimizers are left to the versions that each result records.
        packages = ["layerwise", *sorted(set(_packages_named(settings)) - {"layerwise", "torch"})]
        for package in set(packages) - self._code.keys():
            self._code[package] = _digest([hashlib.sha256(file.read_bytes()).hexdigest() for file in _sources(package)])
        # Ours comes first and apart, so that a report can tell a user's method from another version of layerwise.
        code = "+".join(self._code[package] for package in packages)
        return Fingerprints(config=_digest(settings), data=self._data[data], code=code)


def run_id(fingerprints: Fingerprints) -> str:
    return _digest(fingerprints.model_dump())[:10]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _packages_named(settings: dict[str, Any]) -> Iterator[str]:
    for key, value in settings.items():
        if key == "_target_":
            yield value.partition(".")[0]
        elif isinstance(value, dict):
            yield from _packages_named(value)


def _sources(package: str) -> list[Path]:
    """The files of a top-level module or package, found without importing it."""
    spec = importlib.util.find_spec(package)
    if spec is None:
        raise InputError(f"A _target_ names the module {package!r}, which is neither installed nor in this folder.")
    if spec.submodule_search_locations is None:
        return [Path(spec.origin)] if spec.has_location and spec.origin else []
    return [file for folder in spec.submodule_search_locations for file in sorted(Path(folder).rglob("[!.]*.py"))]
