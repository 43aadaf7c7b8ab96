"""Matching the names that users type to the names in their files."""

import difflib
import fnmatch
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from layerwise.common.errors import InputError


def loosely(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def listing(names: Iterable[str], limit: int = 8) -> str:
    shown = [repr(str(name)) for name in names]
    return ", ".join(shown[:limit]) + (f" and {len(shown) - limit:,} more" if len(shown) > limit else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def positional(count: int) -> list[str]:
    """The names of columns that have none."""
    return [f"x{column}" for column in range(count)]


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def numbered(names: Sequence[str], notes: list[str]) -> list[str]:
    """Tell apart genes that are listed more than once."""
    if repeats := repeated(names):
        notes.append(f"Features that share a name are numbered in order (A, A#2): {listing(repeats)}.")
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return distinct


class Lookup:
    """Finds a name as written or, where that is unambiguous, in another letter case or padding."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._exact: dict[str | None, int] = {name: position for position, name in enumerate(names)}

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, name in enumerate(self.names):
            positions[loosely(name)].append(position)
        return dict(positions)

    def get(self, name: str | None) -> int | None:
        if name is None or name in self._exact:
            return self._exact.get(name)
        alike = self._loose.get(loosely(name), [])
        return alike[0] if len(alike) == 1 else None

    def matching(self, pattern: str) -> list[int]:
        """The positions of a name, or of every name that fits a pattern such as CD*."""
        if (position := self.get(pattern)) is not None:
            name = self.names[position]
            return [alike for alike in self._loose[loosely(name)] if self.names[alike] == name]
        fitting = fnmatch.filter(self._loose, loosely(pattern))
        return sorted(position for name in fitting for position in self._loose[name])

    def find(self, names: Iterable[str | None]) -> set[int]:
        return {position for position in map(self.get, names) if position is not None}

    def matching_any(self, patterns: Iterable[str]) -> set[int]:
        return {position for pattern in patterns for position in self.matching(pattern)}

    def require(self, name: str, problem: str) -> int:
        if (position := self.get(name)) is None:
            raise self.unknown(name, problem)
        return position

    def unknown(self, name: str, problem: str) -> InputError:
        close = difflib.get_close_matches(loosely(name), self._loose, n=3)
        if close:
            return InputError(f"{problem} Did you mean {listing(self.names[self._loose[key][0]] for key in close)}?")
        return InputError(f"{problem} It has {listing(self.names, 20) or 'none'}.")
