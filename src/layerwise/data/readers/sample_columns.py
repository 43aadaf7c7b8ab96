"""In a table with genes in rows: which columns are samples, and which name or describe the genes."""

from layerwise.common.errors import InputError
from layerwise.data.readers import vocabulary
from layerwise.data.readers.cells import Cells
from layerwise.data.readers.names import Lookup, counted, listing, repeated
from layerwise.data.readers.notation import places
from layerwise.data.readers.selection import Selection


class SampleColumns:
    def __init__(self, cells: Cells, selection: Selection, first_sample: int = 0) -> None:
        """A format may state where its samples start."""
        self.cells, self.selection, header = cells, selection, cells.header
        self.dropped = Lookup(header).matching_any(selection.settings.drop)
        self.asked = Lookup(header).find([selection.settings.feature_id])
        # The first column names the genes, unless a sample comes first and all the text comes last.
        ends_in_text = cells.textual and cells.textual[0] + len(cells.textual) == len(header)
        is_headed = vocabulary.CORNER.fullmatch(header[cells.leading])
        self.corner = cells.textual[0] if ends_in_text and not is_headed and not first_sample else cells.leading

        entries = set(selection.sheet.table.to_numpy().flat) if selection.sheet else set()
        certain = {column for column, name in enumerate(header) if name in entries}
        about = {*cells.textual, *self.asked, *places(header, vocabulary.ABOUT_GENES)}
        if places(header, vocabulary.STATISTIC):
            about.update(places(header, vocabulary.LETTER_STATISTIC))
        self.about = set(range(first_sample)) or (about - certain) | {self.corner}
        self.silent = self.dropped.union(places(header, vocabulary.UNNAMED), [self.corner])
        others = set(range(len(header))) - self.about - self.silent
        quantities = (others.intersection(places(header, kind)) for kind in vocabulary.QUANTITIES)
        self.possible = sorted(others if others & certain else next(filter(None, quantities), others))

    def samples(self) -> list[int]:
        path, header, sheet, samples = self.cells.path, self.cells.header, self.selection.sheet, self.possible
        listed = sheet.match([header[column] for column in samples])[1] if sheet else {}
        if listed and self.selection.settings.unlabelled != "":
            samples = [column for column in samples if header[column] in listed]
        if not samples:
            raise InputError(f"{path} has no columns of samples, only {listing(header)}. Give a table of all samples.")
        if twice := listing(repeated(header[column] for column in samples)):
            raise InputError(f"{path} has more than one column {twice}. Rename them, or check data.header_row.")
        if others := sorted(set(range(len(header))).difference(samples, self.silent, self.cells.textual)):
            reason = f"not samples of {sheet.path.name}" if sheet and listed else "not samples"
            names = listing(header[column] for column in others)
            self.selection.notes.append(f"Left out {counted(len(others), 'column')} as {reason}: {names}.")
        return samples

    def namings(self) -> list[int]:
        """The columns that could name the genes."""
        header = self.cells.header
        worded = set(self.cells.textual).difference(places(header, vocabulary.ABOUT_GENES))
        able = worded.union(places(header, vocabulary.NAMING), self.asked, [self.corner])
        return sorted((self.about & able) - self.dropped) or [self.corner]
