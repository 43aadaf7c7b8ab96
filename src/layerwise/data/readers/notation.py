"""Numbers as people write them."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from layerwise.common.errors import InputError

MISSING = ("", "na", "n/a", "<na>", "nan", "null", "none", "?", "-", ".", "#n/a", "#div/0!", "#num!", "#value!")
MARKS = {"point": ".", "comma": ","}
_SPACES = " \u00a0\u202f'’"
_AMBIGUOUS = r"[+−-]?[1-9]\d{0,2}[.,]\d{3}"  # a little over one in some countries, and over a thousand in others


def _number(mark: str) -> str:
    thousands = rf"[1-9]\d{{0,2}}([{_SPACES}{'.,'.replace(mark, '')}]\d{{3}})+"
    return rf"[+−-]?((\d+|{thousands})([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?|[+-]?(?i:inf|infinity)"


NUMBER = f"{_number('.')}|{_number(',')}"
FRACTION = r"[+−-]?(\d*|\d{1,3}(\D\d{3})+)[.,]\d*[1-9]\d*([eE][+-]?\d+)?"


def fits(cells: Iterable[str], pattern: str | re.Pattern[str]) -> np.ndarray:
    """Which cells are wholly of a pattern."""
    pattern = getattr(pattern, "pattern", pattern)
    fitting = pc.match_substring_regex(pa.array(cells, pa.string()), rf"^\s*({pattern})\s*$")
    return fitting.fill_null(False).to_numpy(zero_copy_only=False)


def places(names: Iterable[str], pattern: re.Pattern[str]) -> list[int]:
    return np.flatnonzero(fits(names, pattern)).tolist()


def is_missing(cells: Iterable[str]) -> np.ndarray:
    spelled = pc.ascii_lower(pc.utf8_trim_whitespace(pa.array(cells, pa.string()).fill_null("")))
    return pc.is_in(spelled, pa.array(MISSING)).to_numpy(zero_copy_only=False)


def decimal_mark(cells: list[str], delimiter: str, notes: list[str]) -> str:
    """The mark that most of the cells need. Where they leave it open, semicolons go with commas."""
    lead = fits(cells, _number(",")).sum() - fits(cells, _number(".")).sum()
    if lead or delimiter != ";":
        return "," if lead > 0 else "."
    example = next((cell for cell in cells if re.fullmatch(_AMBIGUOUS, cell)), None)
    if example is None:
        return ","
    mark, other = (",", "point") if "," in example else (".", "comma")
    notes.append(f"{example} is read as a decimal fraction. If it counts thousands, set data.decimal={other}.")
    return mark


def to_numbers(cells: pa.Array, mark: str, stated: bool, locate: Callable[[int], str]) -> np.ndarray:
    """As float64, NaN where missing. Only where the user has `stated` the decimal mark is 1,234 beyond doubt."""
    if not pa.types.is_string(cells.type):
        return np.asarray(cells, float)
    if mark == ".":
        with suppress(pa.ArrowInvalid):  # plain numbers, the usual case
            return np.asarray(cells.cast(pa.float64()))
    cells = pc.if_else(is_missing(cells), None, pc.utf8_trim_whitespace(cells))
    other = ".,".replace(mark, "")
    if not pc.any(pc.match_substring(cells, other)).as_py():
        with suppress(pa.ArrowInvalid):
            return np.asarray(pc.replace_substring(cells, mark, ".").cast(pa.float64()))

    doubtful = fits(cells, _AMBIGUOUS.replace(".,", other)) & (not stated)
    for place in np.flatnonzero(doubtful | ~fits(cells.fill_null("0"), _number(mark)))[:1]:
        cell = cells[place].as_py()
        if re.fullmatch(NUMBER, cell, re.ASCII):
            way_out = "Set data.decimal=point or data.decimal=comma."
            raise InputError(f"{locate(place)}: the decimal mark of {cell!r} is in doubt. {way_out}")
        raise InputError(
            f"{locate(place)}: {cell[:40]!r} is not a number. Correct it, empty the cell if the value is missing, "
            "leave the column out with data.drop, or leave the row out with data.skip_rows."
        )
    cells = pc.replace_substring_regex(cells, f"[{_SPACES}{other}]", "")
    return np.asarray(pc.replace_substring(pc.replace_substring(cells, mark, "."), "−", "-").cast(pa.float64()))
