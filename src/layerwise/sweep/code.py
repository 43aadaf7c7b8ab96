"""A digest of the code that can change a result: not of its comments, docstrings or formatting."""

import ast
import hashlib
import importlib.util
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from layerwise.common.errors import InputError
from layerwise.common.imports import uncollected

WITHOUT_EFFECT = ("cli", "sweep", "report", "estimators")
LIBRARIES = {"torch", "lightning", "torchmetrics"}  # left to the versions that each result records


@dataclass(frozen=True)
class _Code:
    digest: str
    imports: frozenset[str] = frozenset()


class CodeDigests:
    """Reads each package once, and imports none."""

    def __init__(self) -> None:
        self._packages: dict[str, _Code] = {}

    def __call__(self, named: Iterable[str]) -> list[str]:
        """Of layerwise first, then of the packages `named` and of the user's own modules that those import."""
        names = ["layerwise", *sorted(set(named) - LIBRARIES - {"layerwise"})]
        for name in names:  # which grows
            if name not in self._packages:
                self._packages[name] = _read(name)
            names += sorted(self._packages[name].imports.difference(names))
        return [self._packages[name].digest for name in names]


def _read(package: str) -> _Code:
    location = _location(package)
    if location is None:
        raise InputError(f"A _target_ names the module {package!r}, which is neither installed nor in this folder.")
    files = [file for root in location for file in (sorted(root.rglob("[!.]*.py")) if root.is_dir() else [root])]
    if package == "layerwise":
        files = [file for file in files if file.relative_to(location[0]).parts[0] not in WITHOUT_EFFECT]
    contents = [file.read_bytes() for file in files]
    if package != "layerwise" and _is_installed(location):  # nobody edits it, and it may be too large to parse
        return _Code(_digest(contents))
    with uncollected():
        modules = [_parse(content) for content in contents]
    imported = {name for module in modules for name in module.imports} if package != "layerwise" else set()
    own = {name for name in imported - sys.stdlib_module_names - LIBRARIES if not _is_installed(_location(name) or [])}
    return _Code(_digest(module.digest.encode() for module in modules), frozenset(own))


def _location(package: str) -> list[Path] | None:
    spec = importlib.util.find_spec(package) if package.isidentifier() else None
    if spec is None:
        return None
    return [Path(path) for path in spec.submodule_search_locations or [spec.origin or ""] * spec.has_location]


def _is_installed(location: list[Path]) -> bool:
    return all({"site-packages", "dist-packages"} & set(path.parts) for path in location)


@cache
def _parse(content: bytes) -> _Code:
    try:
        tree = ast.parse(content)
    except (SyntaxError, ValueError):  # for the run to report, if it imports this file
        return _Code(_digest([content]))
    # Like `ast.dump`, but without docstrings, and without the empty fields in which versions of Python differ.
    nodes: list[ast.AST] = [tree]
    words: list[object] = []
    for node in nodes:  # which grows
        words.append(type(node).__name__)
        for field in node._fields:
            value = getattr(node, field)
            if value is None or field == "ctx":
                continue
            for item in value if isinstance(value, list) else (value,):
                if not isinstance(item, ast.AST):
                    words += field, (item,)
                elif not (isinstance(item, ast.Expr) and isinstance(item.value, ast.Constant)):
                    words.append(field)
                    nodes.append(item)
    imports = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    imports += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return _Code(_digest([repr(words).encode()]), frozenset(name.partition(".")[0] for name in imports))


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:16]
