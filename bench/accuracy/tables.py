"""Tables, as Markdown, CSV and text for a terminal."""

import csv
import io
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from accuracy.points import Result, succeeded
from accuracy.stats import mean

TOLERANCE = 0.1

Names = TypeVar("Names", bound=tuple[str, ...])


@dataclass(frozen=True)
class Table:
    """The first `labels` columns are text, and the others figures."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int

    def markdown(self) -> str:
        rule = ["---" if column < self.labels else "---:" for column in range(len(self.header))]
        header, *rows = ([_escaped(cell) for cell in row] for row in (self.header, *self.rows))
        lines = ["| " + " | ".join(row) + " |" for row in (header, rule, *rows)]
        return "\n".join([f"### {_escaped(self.title)}", "", *lines, ""])

    def text(self) -> str:
        rows = [[_printable(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join(
                cell.ljust(width) if column < self.labels else cell.rjust(width)
                for column, (cell, width) in enumerate(zip(row, widths, strict=True))
            ).rstrip()
            for row in rows
        ]
        return "\n".join([_printable(self.title), *(f"  {line}" for line in lines), ""])


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*|<>\[\]&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _printable(text))


def figure(value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def percent(value: float, sign: str = "") -> str:
    return "-" if math.isnan(value) else f"{value:{sign}.1%}"


def comparison(result: Result) -> list[str]:
    """Return the cells under Published, Simulated and Error."""
    error = "failed" if result.failure else percent(result.error, "+")
    return [figure(result.point.published), figure(result.simulated), error]


def mean_absolute_error(results: Sequence[Result]) -> float:
    return mean([abs(result.error) for result in succeeded(results)])


def error_summary(
    title: str, labels: Sequence[str], groups: Mapping[Names, Sequence[Result]]
) -> Table:
    rows = []
    for names, results in groups.items():
        errors = [result.error for result in succeeded(results)]
        rows.append(
            [
                *names,
                str(len(results)),
                str(len(results) - len(errors)),
                str(sum(abs(error) <= TOLERANCE for error in errors)),
                percent(mean_absolute_error(results)),
                percent(mean(errors), "+"),
                percent(max(errors, key=abs, default=math.nan), "+"),
            ]
        )
    header = ["Points", "Failed", f"Within {TOLERANCE:.0%}", "Mean absolute error", "Bias", "Worst"]
    return Table(title, [*labels, *header], rows, len(labels))


def failures(results: Sequence[Result]) -> Table:
    rows = [[r.point.name, r.point.gpu, r.failure] for r in results if r.failure]
    return Table("Failed runs", ["Point", "GPU", "Why"], rows, 3)


def as_csv(results: Sequence[Result]) -> str:
    def inert(cell: str) -> str:
        """Keep a spreadsheet from taking text for a formula."""
        return "'" + cell if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(
        ["name", "gpu", "use", "unit", "published", "simulated", "error", "source", "failure"]
    )
    for result in results:
        point = result.point
        figures = (point.published, result.simulated, result.error)
        writer.writerow(
            [
                *map(inert, (point.name, point.gpu, point.use, point.unit)),
                *("" if math.isnan(value) else f"{value:.6g}" for value in figures),
                *map(inert, (point.source, result.failure)),
            ]
        )
    return text.getvalue()
