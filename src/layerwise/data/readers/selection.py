"""Which columns are features: as the options choose them, or as a trained model needs them."""

from pathlib import Path

from layerwise.common.errors import InputError
from layerwise.data.file import File
from layerwise.data.readers import identifiers
from layerwise.data.readers.delimited import open_text
from layerwise.data.readers.grid import Grid, reading
from layerwise.data.readers.names import Lookup, counted, listing, positional
from layerwise.data.readers.notation import is_text

_LABELS = ("label", "class", "target", "digit")


def roles(grid: Grid, source: File) -> list[int]:
    """The columns that data.label, data.group and data.id name."""
    found = (grid.lookup.get(name) for name in (source.label, source.group, source.id) if name not in grid.annotations)
    return [column for column in found if column is not None]


def dropped(grid: Grid, source: File) -> set[int]:
    return {column for pattern in source.drop for column in grid.lookup.matching(pattern)}


def choose(grid: Grid, source: File, notes: list[str]) -> list[int]:
    """The columns that the options leave, in the file's order."""
    for option, patterns, known in ("columns", source.columns, []), ("drop", source.drop, grid.skipped):
        lookup = Lookup(grid.names + known) if known else grid.lookup
        for pattern in patterns:
            if not lookup.matching(pattern):
                raise lookup.unknown(pattern, f"data.{option}: {grid.path} has no column {pattern!r}.")

    chosen = set(range(len(grid.names))).difference(roles(grid, source))
    if source.columns:
        available = len(chosen)
        chosen &= {column for pattern in source.columns for column in grid.lookup.matching(pattern)}
        notes.append(f"data.columns keeps {len(chosen):,} of {counted(available, 'column')}.")
    if source.gmt and source.pathway:
        genes = _gene_set(source.gmt, source.pathway)
        found = [grid.lookup.get(gene) for gene in genes]
        if not (chosen := chosen.intersection(found)):
            raise InputError(
                f"None of the genes of {source.pathway!r} ({listing(genes, 3)}) is among the features of {grid.path} "
                f"({listing(grid.names, 3)}). Both must use the same kind of gene id."
            )
        notes.append(f"{len(chosen):,} of the {counted(len(genes), 'gene')} of {source.pathway!r} were found.")
    if source.drop:
        left_out = dropped(grid, source)
        notes.append(f"data.drop leaves out {listing([grid.names[c] for c in sorted(left_out)] + grid.skipped)}.")
        chosen -= left_out
    for column in sorted(chosen.intersection(map(grid.lookup.get, _LABELS))):
        notes.append(f"Column {grid.names[column]!r} is a feature. If it holds classes, set data.label or data.drop.")
    return sorted(chosen)


def match(grid: Grid, source: File, features: list[str]) -> list[int]:
    """The columns of a model's features, in its order."""
    by_name = [grid.lookup.get(feature) for feature in features]
    found = [column for column in by_name if column is not None]
    unnamed = features == positional(len(features))
    if grid.nameless and len(grid.names) == len(features) and all(feature[1:].isdecimal() for feature in features):
        return list(range(len(features)))
    if unnamed and not source.columns and (grid.nameless or not found):
        measured = _measured(grid, source)
        if len(measured) == len(features):
            return measured
        if not (found and source.missing == "drop_columns"):
            raise InputError(f"{grid.path} has {counted(len(measured), 'feature')}; the model takes {len(features):,}.")
    if absent := [feature for feature, column in zip(features, by_name, strict=True) if column is None]:
        problem = f"{grid.path} lacks {counted(len(absent), 'feature')} of the training rows: {listing(absent)}."
        spare = [grid.names[column] for column in sorted(set(range(len(grid.names))).difference(found))]
        raise InputError(f"{problem} Add or rename columns" + (f"; it also has {listing(spare)}." if spare else "."))
    if len(set(found)) < len(found):
        raise InputError(f"{grid.path} has one column for several features whose names differ only in letter case.")
    return found


def _measured(grid: Grid, source: File) -> list[int]:
    """The columns that hold neither labels, ids nor other text."""
    other = {
        *roles(grid, source),
        *dropped(grid, source),
        *identifiers.by_heading(grid),
        *map(grid.lookup.get, _LABELS),
    }
    other |= {column for column, cell in enumerate(grid.first_row) if is_text(cell)}
    return [column for column in range(len(grid.names)) if column not in other]


def _gene_set(path: Path, name: str) -> list[str]:
    """A line of a GMT file holds a name, a description or id, and genes."""
    with reading(path), open_text(path, None) as text:
        sets = [[cell.strip() for cell in line.split("\t")] for line in text if line.count("\t") >= 2]
    position = Lookup([cells[1] for cells in sets]).get(name)
    if position is None:
        names = Lookup([cells[0] for cells in sets])
        position = names.require(name, f"data.pathway: {path} has no gene set {name!r}.")
    return list(dict.fromkeys(filter(None, sets[position][2:])))
