"""Keeping users' text as text, in each language that we write it into."""

import re

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: "{" + character + "}" for character in "[]*"}  # or they join the \\ that ends the row before
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$", "≤": r"$\le$", "–": "--"}
    | {"²": r"$^2$"}
)


def one_line(text: str) -> str:
    """Replace line breaks and terminal escape codes with spaces."""
    return "".join(character if character.isprintable() else " " for character in text)


def spreadsheet_text(text: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    return f"'{text}" if is_formula or text.startswith(("\t", "\r")) else text


def markdown_text(text: str) -> str:
    # An underscore inside a word is no emphasis, and names are full of them.
    return re.sub(r"[\\`*\[\]<>|$&~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))


def latex_text(text: str) -> str:
    return one_line(text).translate(_LATEX)


def plot_text(text: str, width: int = 60) -> str:
    """Matplotlib reads $x$ as mathematics, and leaves _x out of legends. Long text loses its middle."""
    if len(text) > width:
        text = f"{text[: width // 2]}…{text[1 - width // 2 :]}"
    return re.sub("^_", " _", one_line(text)).replace("$", r"\$")
