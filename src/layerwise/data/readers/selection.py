"""Which of a file's features are read: those that the options choose, or those that a trained model needs."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from layerwise.common.errors import InputError
from layerwise.data.readers import vocabulary
from layerwise.data.readers.names import Lookup, counted, listing, numbered, positional
from layerwise.data.readers.notation import places
from layerwise.data.readers.paths import open_text, reading
from layerwise.data.readers.samples import SampleSheet
from layerwise.data.readers.settings import FileSettings


@dataclass
class Selection:
    settings: FileSettings
    notes: list[str]
    sheet: SampleSheet | None = None
    features: list[str] | None = None  # of the training rows, when a second file is read

    def name(self, path: Path, namings: Mapping[str, Sequence[str]]) -> list[str]:
        """Of a file's ways to name its features, the one asked for, or the first that knows the most wanted genes."""
        distinct = [column for column, names in namings.items() if len(set(names)) > len(names) / 2]
        columns, wanted = distinct or list(namings), set(self.features or self.gene_set)
        if (asked := self.settings.feature_id) and self.features is None:
            column = [*namings][Lookup([*namings]).require(asked, f"data.feature_id: {path} has no column {asked!r}.")]
        else:
            column = max(columns, key=lambda column: len(wanted.intersection(namings[column])))
        if len(columns) > 1 and not asked and self.features is None:
            self.notes.append(
                f"The features are named by {column!r}. data.feature_id chooses among {listing(columns)}."
            )
        choices = zip(namings[column], *(namings[other] for other in columns), strict=True)
        names = [next(filter(None, choice), "Unnamed") for choice in choices]
        return numbered(names, self.notes)

    def choose(
        self, path: Path, names: list[str], described: Collection[int] = (), droppable: Sequence[str] = ()
    ) -> dict[int, str]:
        """Features by their place in `names`, none of them `described`. data.drop may also name the `droppable`."""
        if self.features is not None:
            return self._match(path, names, described)
        settings, lookup = self.settings, Lookup(names)
        chosen = set(range(len(names))).difference(described)
        if settings.columns:
            chosen &= set(_matching(lookup, settings.columns, f"data.columns: {path}"))
            self.notes.append(
                f"data.columns keeps {len(chosen):,} of {counted(len(names) - len(described), 'column')}."
            )
        if genes := self.gene_set:
            if not (chosen := chosen.intersection(map(lookup.get, genes))):
                raise InputError(
                    f"None of the genes of {settings.pathway!r} ({listing(genes, 3)}) is among the features of {path} "
                    f"({listing(names, 3)}). Both must use the same kind of gene id."
                )
            self.notes.append(
                f"{len(chosen):,} of the {counted(len(genes), 'gene')} of {settings.pathway!r} were found."
            )
        if settings.drop:
            known = [*names, *droppable]
            dropped = _matching(Lookup(known), settings.drop, f"data.drop: {path}")
            self.notes.append(f"data.drop leaves out {listing(known[place] for place in dropped)}.")
            chosen -= set(dropped)
        features = {place: names[place] for place in sorted(chosen)}
        for pattern, kind in (
            (vocabulary.UNASSIGNED, "counts of reads that belong to no gene"),
            (vocabulary.DECOY, "decoys and contaminants"),
            (vocabulary.TOTAL, "totals"),
        ):
            features = self.without(features, places(names, pattern), kind)
        return features

    def without(self, features: dict[int, str], others: Collection[int], kind: str) -> dict[int, str]:
        """Leave out what is no measurement, unless the user or the model asks for it by name."""
        gone = {place: features[place] for place in others if place in features and not self.insists(features[place])}
        if gone:
            way_back = shlex.quote(f"data.columns=[*,{next(iter(gone.values()))}]")
            self.notes.append(f"Left out as {kind}: {listing(gone.values())}. To keep one, set {way_back}.")
        return {place: name for place, name in features.items() if place not in gone}

    def insists(self, name: str) -> bool:
        return self.features is not None or bool(self.settings.columns and self._named.get(name) is not None)

    @cached_property
    def _named(self) -> Lookup:
        return Lookup(self.settings.columns)

    @cached_property
    def gene_set(self) -> list[str]:
        """A line of a GMT file holds a name, a description or id, and genes."""
        path, name = self.settings.gmt, self.settings.pathway
        if path is None or name is None or self.features is not None:
            return []
        with reading(path), open_text(path, None) as text:
            sets = [[cell.strip() for cell in line.split("\t")] for line in text if line.count("\t") >= 2]
        if (place := Lookup([cells[1] for cells in sets]).get(name)) is None:
            place = Lookup([cells[0] for cells in sets]).require(name, f"data.pathway: {path} has no set {name!r}.")
        if not (genes := list(dict.fromkeys(filter(None, sets[place][2:])))):
            raise InputError(f"data.pathway: {path} lists no genes for {name!r}.")
        return genes

    def _match(self, path: Path, names: list[str], described: Collection[int]) -> dict[int, str]:
        """By name or, where either side has no names, by position."""
        features, lookup = self.features or [], Lookup(names)
        columns = [lookup.get(feature) for feature in features]
        found = {place: feature for place, feature in zip(columns, features, strict=True) if place is not None}
        if len(found) < len(features) - columns.count(None):
            raise InputError(f"{path} has one column for several features whose names differ only in letter case.")
        nameless = names == positional(len(names))
        if (
            nameless
            and len(names) == len(features)
            and all(name[0] == "x" and name[1:].isdecimal() for name in features)
        ):
            return dict(enumerate(features))
        if features == positional(len(features)) and not self.settings.columns and (nameless or not found):
            other = lookup.matching_any(self.settings.drop).union(described)
            measured = [place for place in range(len(names)) if place not in other]
            if len(measured) == len(features):
                return dict(zip(measured, features, strict=True))
            if len(found) < len(features) or self.settings.missing != "drop_columns":
                raise InputError(f"{path} has {counted(len(measured), 'feature')}; the model takes {len(features):,}.")
        if nameless and any("=" not in name for name in set(features).difference(found.values())):
            raise InputError(
                f"{path} has {counted(len(names), 'column')} without names; the model takes {len(features):,}."
            )
        return found


def _matching(lookup: Lookup, patterns: list[str], holder: str) -> list[int]:
    for pattern in patterns:
        if not lookup.matching(pattern):
            raise lookup.unknown(pattern, f"{holder} has no column {pattern!r}.")
    return sorted(lookup.matching_any(patterns))
