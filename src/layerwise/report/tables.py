"""A table of text, and its forms for a terminal, Markdown and LaTeX."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby

import pandas as pd

from layerwise.report.escape import latex_text, markdown_text, one_line
from layerwise.report.metrics import Heading

LATEX_ROWS = 40
LATEX_FLOAT = r"""\begin{table}\centering\small
\caption{%s}
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
%s}
\end{table}"""


@dataclass
class TextTable:
    title: str
    headings: list[Heading]
    rows: list[list[str]]
    labels: int  # this many leading columns name the row; the others hold numbers
    note: str = ""
    bold_rows: list[int] = field(default_factory=list)
    links: list[str] = field(default_factory=list)  # where each row leads, on a page

    def __post_init__(self) -> None:
        """Drop the columns that are empty."""
        kept = [index for index in range(len(self.headings)) if any(row[index] for row in self.rows)]
        self.labels = sum(index < self.labels for index in kept)
        self.headings = [self.headings[index] for index in kept]
        self.rows = [[one_line(row[index]) for index in kept] for row in self.rows]

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Each group's name and number of columns; nothing if no column has a group."""
        groups = [(group, len(list(columns))) for group, columns in groupby(group for group, _ in self.headings)]
        return groups if any(group for group, _ in groups) else []

    def plain(self) -> str:
        names = [name for _, name in self.headings]
        widths = [1 + max(map(len, column)) for column in zip(names, *self.rows, strict=True)]
        text = self._frame(one_line).to_string(index=False, col_space=widths)
        return "\n".join([self.title, *map(str.rstrip, text.splitlines())])

    def markdown(self) -> str:
        return self._frame(markdown_text, bold="**%s**").to_markdown(
            index=False,
            headers=[markdown_text(f"{group}: {name}" if group else name) for group, name in self.headings],
            colalign=["left"] * self.labels + ["right"] * (len(self.headings) - self.labels),
            disable_numparse=True,
        )

    def latex(self) -> str:
        """A float for each page's worth of rows, shrunk if it is wider than the text."""
        frame, caption = self._frame(latex_text, bold=r"\textbf{%s}"), latex_text(f"{self.title}. {self.note}".strip())
        columns = "l" * self.labels + "r" * (len(self.headings) - self.labels)
        parts = (frame[start : start + LATEX_ROWS] for start in range(0, len(frame), LATEX_ROWS))
        tabulars = (part.to_latex(index=False, column_format=columns, multicolumn_format="c") for part in parts)
        return "\n\n".join(LATEX_FLOAT % (caption, tabular.strip()) for tabular in tabulars)

    def _frame(self, escape: Callable[[str], str], bold: str = "%s") -> pd.DataFrame:
        columns = pd.MultiIndex.from_tuples([(escape(group), escape(name)) for group, name in self.headings])
        rows = [
            [bold % escape(cell) if cell and index in self.bold_rows else escape(cell) for cell in row]
            for index, row in enumerate(self.rows)
        ]
        return pd.DataFrame(rows, columns=columns if self.groups else columns.droplevel())


def ungrouped(*names: str) -> list[Heading]:
    return [("", name) for name in names]
