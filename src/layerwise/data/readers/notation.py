"""Numbers as people write them."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from layerwise.common.errors import InputError

MISSING = ("", "na", "n/a", "<na>", "nan", "null", "none", "?", "-", ".", "#n/a", "#div/0!", "#num!", "#value!")
_SPACES = " \u00a0\u202f'’"
# 1.234 is a little over one in some countries, and over a thousand in others.
_AMBIGUOUS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"


def _number(mark: str) -> str:
    thousands = rf"[1-9]\d{{0,2}}([{_SPACES}{'.,'.replace(mark, '')}]\d{{3}})+"
    return rf"[+−-]?((\d+|{thousands})([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?"


_WITH_POINT, _WITH_COMMA = re.compile(_number(".")), re.compile(_number(","))


def is_number(cell: str) -> bool:
    return bool(_WITH_POINT.fullmatch(cell) or _WITH_COMMA.fullmatch(cell))


def is_fraction(cell: str) -> bool:
    return is_number(cell) and bool(re.search(r"[.,]\d*[1-9]", cell))


def is_text(cell: str) -> bool:
    return not is_number(cell) and cell.lower() not in (*MISSING, "inf", "-inf")


def decimal_mark(cells: list[str], delimiter: str, notes: list[str]) -> str:
    """The mark that most of the cells need. Where they leave it open, semicolons go with commas."""
    lead = sum(bool(_WITH_COMMA.fullmatch(cell)) - bool(_WITH_POINT.fullmatch(cell)) for cell in cells)
    if lead or delimiter != ";":
        return "," if lead > 0 else "."
    example = next((cell for cell in cells if re.fullmatch(_AMBIGUOUS, cell)), None)
    if example is None:
        return ","
    mark, other = (",", "point") if "," in example else (".", "comma")
    notes.append(f"{example} is read as a decimal fraction. If it counts thousands, set data.decimal={other}.")
    return mark


@dataclass(frozen=True)
class Notation:
    mark: str = "."
    stated: bool = False  # by the user, so that the other mark can only separate thousands

    @classmethod
    def named(cls, decimal: str | None) -> "Notation":
        """By the value of data.decimal."""
        return cls("," if decimal == "comma" else ".", stated=decimal is not None)

    def parse(self, cells: pa.Array, locate: Callable[[int], str]) -> np.ndarray:
        """Cells as float64, NaN where missing."""
        if pa.types.is_string(cells.type):
            cells = self._parse_text(cells, locate)
        return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)

    def _parse_text(self, cells: pa.Array, locate: Callable[[int], str]) -> pa.Array:
        with suppress(pa.ArrowInvalid):  # plain numbers, the usual case, skip the patterns below
            if self.mark == ".":
                return cells.cast(pa.float64())
            if not pc.any(pc.match_substring(cells, ".")).as_py():
                return pc.replace_substring(cells, ",", ".").cast(pa.float64())

        cells = pc.utf8_trim_whitespace(cells)
        cells = pc.if_else(pc.is_in(pc.ascii_lower(cells), pa.array(MISSING)), None, cells)
        other = ".,".replace(self.mark, "")
        valid = pc.match_substring_regex(cells, f"^({_number(self.mark)}|[+-]?(?i:inf|infinity))$")
        if not self.stated:
            unclear = pc.match_substring_regex(cells, f"^{_AMBIGUOUS.replace('.,', other).replace('+', '+−')}$")
            valid = pc.and_not(valid, unclear)
        if (first := pc.index(valid, False).as_py()) >= 0:
            raise InputError(f"{locate(first)}: {_complaint(cells[first].as_py())}")
        cells = pc.replace_substring_regex(cells, f"[{_SPACES}{other}]", "")
        return pc.replace_substring(pc.replace_substring(cells, self.mark, "."), "−", "-")


def _complaint(cell: str) -> str:
    if is_number(cell):
        return f"the decimal mark of {cell!r} is in doubt. Set data.decimal=point or data.decimal=comma."
    return (
        f"{cell[:40]!r} is not a number. Correct it, empty the cell if the value is missing, "
        "leave the column out with data.drop, "
        "or give it a role with data.label, data.group or data.id."
    )
