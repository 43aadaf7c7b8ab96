"""From the words of a command to the overrides of each run."""

import itertools
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from layerwise.common.errors import InputError

MOST_RUNS = 10_000


@dataclass(frozen=True)
class Axis:
    """One key and its values: just one, unless the key is swept."""

    key: str
    values: list[Override]

    @classmethod
    def parse(cls, word: str, loader: ConfigLoader) -> "Axis":
        parser = OverridesParser.create(loader)
        override = _parse(word, parser)
        if not override.is_sweep_override():
            return cls(override.key_or_group, [override])
        values = override.sweep_string_iterator() if override.is_discrete_sweep() else []
        lines = [f"{override.get_key_element()}={value}" for value in itertools.islice(values, MOST_RUNS + 1)]
        if not lines:
            raise InputError(f"{word} lists no values to sweep. Write KEY=A,B,C or KEY='range(0,10)'.")
        _check_size(len(lines))
        return cls(override.key_or_group, parser.parse_overrides(lines))


def combinations(axes: list[Axis]) -> Iterator[tuple[Override, ...]]:
    _check_size(math.prod(len(axis.values) for axis in axes))
    return itertools.product(*(axis.values for axis in axes))


def quoted(text: str) -> str:
    """`text` as a value that neither Hydra nor OmegaConf reads anything into."""
    return QuotedString(uninterpolated(text), Quote.single).with_quotes()


def uninterpolated(text: str) -> str:
    return text.replace("${", r"\${")


def _parse(word: str, parser: OverridesParser) -> Override:
    """Hydra's grammar has no room for brackets, accents and the like, which names of files and columns are full of."""
    key, equals, value = word.partition("=")
    as_text = f"{key}={quoted(value)}"
    names_a_file = (key.endswith("path") or "," in value) and os.path.exists(value)  # noqa: PTH110 (never raises)
    for reading in [as_text] if names_a_file else [word, as_text] if equals else [word]:
        try:
            return parser.parse_overrides([reading])[0]
        except HydraException:
            continue
    raise InputError(f"Cannot read {word!r}: write KEY=VALUE, and put quotes around a value that has spaces.")


def _check_size(runs: int) -> None:
    if runs > MOST_RUNS:
        raise InputError(f"This sweep has more than {MOST_RUNS:,} runs. Split it into several commands.")
