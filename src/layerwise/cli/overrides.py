"""From the words of a command to the overrides of each run."""

import itertools
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override, Quote, QuotedString
from hydra.errors import HydraException

from layerwise.common.errors import InputError

MOST_RUNS = 10_000
LAUNCHER, SWEEPER = "hydra/launcher", "hydra/sweeper"


@dataclass(frozen=True)
class Axis:
    """One key and its values: just one, unless the key is swept."""

    override: Override
    options: list[str]  # the files of the config group, if the key is one

    @property
    def key(self) -> str:
        """Bare, so that k=5, +k=5 and ++k=5 all replace an earlier k."""
        return self.override.get_key_element().lstrip("+~")

    @property
    def is_swept(self) -> bool:
        return self.override.is_sweep_override()

    @cached_property
    def values(self) -> list[Override]:
        override = self.override
        if not self.is_swept:
            return [override]
        if override.is_interval_sweep():
            raise InputError(f"{override.input_line} lists no values to sweep. To search it, add {SWEEPER}=optuna.")
        sweep = override.value()
        texts = sweep.filter(self.options) if isinstance(sweep, Glob) else override.sweep_string_iterator()
        listed = list(itertools.islice(texts, MOST_RUNS + 1))
        if not listed:
            raise InputError(f"{override.input_line} lists no values to sweep. Write KEY=A,B,C or KEY='range(0,10)'.")
        _check_size(len(listed))
        return [self.at(text) for text in listed]

    def at(self, value: object) -> Override:
        return OverridesParser.create().parse_override(f"{self.override.get_key_element()}={value}")


def combinations(axes: list[Axis]) -> Iterator[tuple[Override, ...]]:
    for axis in axes:
        if getattr(axis.override.value(), "tags", None):
            raise InputError(f"{axis.override.input_line} has a tag, which only a search reads: add {SWEEPER}=optuna.")
    _check_size(math.prod(len(axis.values) for axis in axes))
    return itertools.product(*(axis.values for axis in axes))


def quoted(text: str) -> str:
    """`text` as a value that neither Hydra nor OmegaConf reads anything into."""
    return QuotedString(uninterpolated(text), Quote.single).with_quotes()


def uninterpolated(text: str) -> str:
    return text.replace("${", r"\${")


def parse(word: str) -> Override:
    """Hydra's grammar has no room for brackets, accents and the like, which names of files and columns are full of."""
    key, equals, value = word.partition("=")
    as_text = f"{key}={quoted(value)}"
    names_a_file = (key.endswith("path") or "," in value) and os.path.exists(value)  # noqa: PTH110 (never raises)
    for reading in [as_text] if names_a_file else [word, as_text] if equals else [word]:
        try:
            return OverridesParser.create().parse_overrides([reading])[0]
        except HydraException:
            continue
    raise InputError(f"Cannot read {word!r}: write KEY=VALUE, and put quotes around a value that has spaces.")


def _check_size(runs: int) -> None:
    if runs > MOST_RUNS:
        raise InputError(f"This sweep has more than {MOST_RUNS:,} runs. Split it into several commands.")
