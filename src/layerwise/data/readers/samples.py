"""Sample sheets: a second table that says which samples there are, and describes them."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from layerwise.common.errors import InputError
from layerwise.data.readers.names import Lookup, counted, listing, loosely, repeated
from layerwise.data.readers.paths import format_of, open_text, reading
from layerwise.data.readers.settings import FileSettings
from layerwise.data.readers.tables import open_table
from layerwise.data.readers.vocabulary import UNNAMED


class SampleSheet:
    def __init__(self, path: Path, settings: FileSettings) -> None:
        self.path, self.id, self.label = path, settings.id, "class" if format_of(path) == "cls" else None
        with reading(path):
            if self.label:
                self.table = pd.DataFrame({self.label: _read_cls(path)})
            else:
                layout: dict = {"sheet": None, "header_row": None, "skip_rows": [], "decimal": None}
                cells = open_table(path, settings.model_copy(update=layout))
                rows = pd.DataFrame(cells.subheaders.values())  # there are no numbers here for units to stand above
                self.table = pd.concat([rows, cells.text(range(len(cells.header)))]).set_axis(cells.header, axis=1)
        self.table = self.table.loc[:, ~self.table.columns.duplicated()].reset_index(drop=True)

    @cached_property
    def keys(self) -> list[str]:
        """The columns that may hold the samples' ids."""
        if (stated := Lookup(list(self.table)).get(self.id)) is not None:
            return [self.table.columns[stated]]
        keys = [name for name, column in self.table.items() if column.nunique() > len(column) / 2]
        numbering = [name for name in keys if UNNAMED.fullmatch(name) and self.table[name].str.isdecimal().all()]
        return [] if self.label else [name for name in keys if name not in numbering] or keys or list(self.table)

    def match(self, ids: Sequence[str]) -> tuple[str, dict[str, str]]:
        """The column that lists the most of these ids, and its spelling of each."""
        matches = {key: _spellings(ids, self.table[key].tolist()) for key in self.keys}
        return max(
            matches.items(), key=lambda item: (len(item[1]), len(item[1].keys() & item[1].values())), default=("", {})
        )

    def describe(self, ids: np.ndarray | None, length: int, header: list[str], notes: list[str]) -> pd.DataFrame:
        """The sheet's rows in the samples' order and indexed by its ids, all NaN for a sample that it lacks."""
        if ids is None or self.label:
            if len(self.table) != length:
                raise InputError(
                    f"{self.path} has {len(self.table):,} rows for {length:,} samples, and no ids to match them by. "
                    "Name their column with data.id, or set data.transpose=true if the samples are in columns."
                )
            notes.append(f"The samples in {self.path.name} are matched to the data in order, for want of ids.")
            return self.table
        key, spellings = self.match(ids.tolist())
        if not spellings:
            raise InputError(
                f"No column of {self.path} holds the samples' ids. It has {listing(self.table[key], 3)}, and the data "
                f"has {listing(ids, 3)} one way and {listing(header, 3)} the other. Spell them alike, with one "
                "row or column a sample, or check data.id."
            )
        if twice := sorted(set(repeated(self.table[key])).intersection(spellings.values())):
            raise InputError(f"{self.path}, column {key!r} lists {listing(twice)} more than once. Keep one row each.")
        if others := [f"{sample!r} is {entry!r}" for sample, entry in spellings.items() if sample != entry]:
            notes.append(f"{self.path.name} spells {counted(len(others), 'id')} otherwise: {', '.join(others[:3])}.")
        used = self.table[key].isin(spellings.values())
        if absent := self.table[key][~used].tolist():
            notes.append(f"{counted(len(absent), 'row')} of {self.path.name} had no sample: {listing(absent)}.")
        return self.table[used].set_index(key, drop=False).reindex([spellings.get(id, id) for id in ids.tolist()])


def _spellings(ids: Sequence[str], entries: list[str]) -> dict[str, str]:
    """Each id's entry: itself or, failing that, the only one whose words it holds, as bam/S01.bam holds S01's."""
    same = set(entries).intersection(ids) - {""}
    others = pd.Series({entry: _words(entry) for entry in set(entries) - same}, dtype=object).drop_duplicates(
        keep=False
    )
    spare = {words: entry for entry, words in others.items() if words}
    found = {}
    for sample in set(ids) - same if spare else ():
        words = _words(sample)
        runs = (words[start:stop] for start in range(len(words)) for stop in range(start + 1, len(words) + 1))
        held = [run for run in runs if run in spare and (run == words or not "".join(run).isdecimal())]
        if held:
            found[sample] = spare[max(held, key=len)]
    claimed = set(repeated(found.values()))
    found = {sample: entry for sample, entry in found.items() if entry not in claimed} | {id: id for id in same}
    return {sample: found[sample] for sample in ids if sample in found}


def _words(name: str) -> tuple[str, ...]:
    """Without folders and punctuation, the X that R puts before a digit, and the zeros that a spreadsheet drops."""
    return tuple(re.findall(r"[^\W_]+", re.sub(r"^.*[/\\](?=.*\.)|^x?0*(?=\d)|aligned(?=\.)", "", loosely(name))))


def _read_cls(path: Path) -> list[str]:
    """GSEA's labels: a line of counts, one of the classes' names, and one with each sample's class."""
    with open_text(path, None) as text:
        counts, names, *rest = (line.strip().lstrip("#").split() for line in text if line.strip())
    marks = [mark for line in rest for mark in line]
    if counts[0] == "numeric" or set(marks) <= set(names):
        return marks
    order = sorted(set(marks), key=int) if all(map(str.isdecimal, marks)) else list(dict.fromkeys(marks))
    if len(order) != len(names):
        raise InputError(f"{path} names {counted(len(names), 'kind')} of sample, but uses {listing(order)}.")
    return [names[order.index(mark)] for mark in marks]
