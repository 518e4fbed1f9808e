"""Readers for the folder of published measurements."""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from accuracy.files import InputError, read_text
from accuracy.manifest import Entry


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, str]

    def positive(self, column: str) -> float:
        value = _number(self.cells[column])
        if not value > 0:
            raise InputError(
                f"{self.place}: {column} must be a number above 0, not {self.cells[column]!r}"
            )
        return value


def _number(text: str) -> float:
    """Return the number that the text spells, or NaN."""
    try:
        return float(text) if math.isfinite(float(text)) else math.nan
    except ValueError:
        return math.nan


class Published:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def _read(self, entry: Entry) -> tuple[Path, str]:
        if self._folder is None:
            entry.fail("this needs published measurements; name their folder with --hardware")
        path = self._folder / entry.text("file")
        try:
            return path, read_text(path)
        except InputError as error:
            entry.fail(str(error))

    def rows(self, entry: Entry, columns: Sequence[str]) -> list[Row]:
        """Read the CSV file that an entry names. Its first line must name `columns`."""
        path, text = self._read(entry)
        reader = csv.reader(io.StringIO(text))
        try:
            lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            entry.fail(f"{path}:{reader.line_num}: {error}")
        lines = [(number, cells) for number, cells in lines if any(cells)]
        header = lines[0][1] if lines else []
        for column in columns:
            if column not in header:
                entry.fail(f"{path} has no column `{column}`; its first line names {header}")
        rows = []
        for number, cells in lines[1:]:
            if len(cells) != len(header):
                entry.fail(f"{path}:{number} has {len(cells)} cells, and its header {len(header)}")
            rows.append(Row(f"{path}:{number}", dict(zip(header, cells, strict=True))))
        return rows

    def curve(
        self, entry: Entry, lines: re.Pattern[str], x_column: int, y_column: int
    ) -> dict[float, float]:
        """Read two columns of a program's output, from the lines where both are numbers.

        Columns are separated by blanks, and count from 1, or from -1 at the end of the line.
        """
        path, text = self._read(entry)
        curve = {}
        for words in (line.split() for line in text.splitlines() if lines.search(line)):
            if all(0 < abs(column) <= len(words) for column in (x_column, y_column)):
                x, y = (_number(words[c - 1 if c > 0 else c]) for c in (x_column, y_column))
                if x > 0 and y > 0:
                    curve[x] = y
        if not curve:
            entry.fail(f"no line of {path} has numbers in columns {x_column} and {y_column}")
        return dict(sorted(curve.items()))
