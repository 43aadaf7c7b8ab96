"""A table of text, and its forms for a terminal, Markdown and LaTeX."""

from dataclasses import dataclass
from itertools import groupby

from layerwise.report.escape import latex_text, markdown_text, one_line
from layerwise.report.metrics import Heading
from layerwise.report.study import Run

GAP = "  "
LATEX_ROWS = 40


@dataclass
class TextTable:
    title: str
    headings: list[Heading]
    rows: list[list[str]]
    labels: int  # this many leading columns name the row; the others hold numbers
    note: str = ""

    def __post_init__(self) -> None:
        """Drop the columns that are empty."""
        kept = [index for index in range(len(self.headings)) if any(row[index] for row in self.rows)]
        self.labels = sum(index < self.labels for index in kept)
        self.headings = [self.headings[index] for index in kept]
        self.rows = [[one_line(row[index]) for index in kept] for row in self.rows]

    @property
    def names(self) -> list[str]:
        return [name for _, name in self.headings]

    @property
    def spans(self) -> list[tuple[str, range]]:
        """Each group's name and columns; nothing if no column has a group."""
        groups = groupby(range(len(self.headings)), key=lambda index: self.headings[index][0])
        spans = [(group, range(indices[0], indices[-1] + 1)) for group, run in groups if (indices := list(run))]
        return spans if any(group for group, _ in spans) else []

    def plain(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.names, *self.rows, strict=True)]
        above = []
        for group, columns in self.spans:
            room = sum(widths[index] + len(GAP) for index in columns) - len(GAP)
            widths[columns[0]] += max(0, len(group) - room)
            above.append(f" {group} ".center(room, "-") if group and room > len(group) + 3 else group.rjust(room))

        def line(row: list[str]) -> str:
            return GAP.join(
                cell.ljust(width) if index < self.labels else cell.rjust(width)
                for index, (cell, width) in enumerate(zip(row, widths, strict=True))
            )

        lines = [self.title, GAP.join(above), line(self.names), *map(line, self.rows)]
        return "\n".join(text.rstrip() for text in lines if text)

    def markdown(self) -> str:
        header = [f"{group}: {name}" if group else name for group, name in self.headings]
        lines = [" | ".join(map(markdown_text, row)) for row in (header, *self.rows)]
        lines.insert(1, " | ".join(["---"] * self.labels + ["---:"] * (len(header) - self.labels)))
        return "\n".join(f"| {line} |" for line in lines)

    def latex(self) -> str:
        """A float for each page's worth of rows, shrunk if it is wider than the text."""
        starts = range(0, len(self.rows), LATEX_ROWS)
        return "\n\n".join(self._latex_float(self.rows[start : start + LATEX_ROWS]) for start in starts)

    def _latex_float(self, rows: list[list[str]]) -> str:
        def line(row: list[str]) -> str:
            return " & ".join(map(latex_text, row)) + r" \\"

        above = [rf"\multicolumn{{{len(columns)}}}{{c}}{{{latex_text(group)}}}" for group, columns in self.spans]
        return "\n".join(
            [
                r"\begin{table}\centering\small",
                rf"\caption{{{latex_text(f'{self.title}. {self.note}'.strip())}}}",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{'l' * self.labels}{'r' * (len(self.names) - self.labels)}}}",
                r"\toprule",
                *([" & ".join(above) + r" \\"] if above else []),
                line(self.names),
                r"\midrule",
                *map(line, rows),
                r"\bottomrule",
                r"\end{tabular}}",
                r"\end{table}",
            ]
        )


def ungrouped(*names: str) -> list[Heading]:
    return [("", name) for name in names]


def collapse_remark(runs: list[Run]) -> str:
    collapsed = sum(run.result.collapsed for run in runs)
    if not collapsed:
        return ""
    return "COLLAPSED" if len(runs) == 1 else f"{collapsed} of {len(runs)} COLLAPSED"


def flagged(label: str, runs: list[Run]) -> str:
    return f"{label} ({remark})".lstrip() if (remark := collapse_remark(runs)) else label
