"""The rows of a sweep, and its CSV."""

import contextlib
import csv
import io
import json
import math
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from warpwise.sweep.definition import Definition
from warpwise.sweep.execution import REPORT, STDOUT, Record, one_line, tail_of, without_places
from warpwise.sweep.figures import FAMILIES, FIGURES, combined, launch_figures
from warpwise.sweep.planning import Run
from warpwise.sweep.points import Point, setting_columns
from warpwise.sweep.settings import Scalar, column_of, spelt

Row = dict[str, Scalar]

MAX_CAPTURED_BYTES = 16 << 20
PART_COLUMNS = {"runs": [], "kernels": ["kernel_name"], "launches": ["launch", "kernel_name"]}
_BEFORE_FIGURES = ("status", "error", "exit_status", "warnings")
_AFTER_FIGURES = ("applied", "extrapolated", "folder")


def check_columns(definition: Definition, points: list[Point]) -> None:
    """Refuse a variable or a capture that would take another's column."""
    taken = {"program", "case", *PART_COLUMNS["launches"], *_BEFORE_FIGURES, *_AFTER_FIGURES}
    taken.update(FIGURES)
    nodes = {name: each.node for point in points for name, each in point.settings.items()}
    named = [(column_of(name), node) for name, node in nodes.items() if name.startswith("vars.")]
    if captures := definition.root.get("capture"):
        named += captures.members()
    for name, node in named:
        if name in taken or name.startswith(tuple(FAMILIES)):
            raise node.error(f"the table already has a column '{name}'. Choose another name")
        taken.add(name)


class Table:
    def __init__(
        self,
        definition: Definition,
        runs: list[Run],
        kinds: Collection[str],
        places: dict[str, str],
    ) -> None:
        """`kinds` are the kinds of row that will be asked for."""
        self.runs = runs
        self.settings = setting_columns([run.point for run in runs])
        self.records: dict[str, Record] = {}
        self._captures = definition.captures
        self._kinds = {"runs", *kinds}
        self._places = places
        self._results: dict[str, dict[str, list[Row]]] = {}

    def add(self, key: str, record: Record, folder: Path) -> bool:
        """False, and nothing is added, if the run's files are damaged."""
        error = without_places(record.error, self._places)
        shared: Row = {"status": "failed" if error else "ok", "error": error}
        if record.exit_status is not None:
            shared["exit_status"] = record.exit_status
        if folder.exists():
            shared["folder"] = f"{folder.parent.name}/{folder.name}"
        parts: dict[str, list[Row]] = {kind: [{}] for kind in self._kinds}
        if not record.error:
            try:
                shared |= self._captured(folder)
                parts = self._read_report(folder / REPORT, record.written)
            except (OSError, ValueError, LookupError, TypeError):
                return False
        self.records[key] = record
        self._results[key] = {kind: [shared | row for row in rows] for kind, rows in parts.items()}
        return True

    def warning_of(self, key: str) -> str:
        """What a run that succeeded has to say."""
        return str(self._results[key]["runs"][0].get("warnings", ""))

    def is_empty(self, key: str) -> bool:
        """Whether the run succeeded with no launch."""
        return self._results[key]["runs"][0].get("launches") == 0

    def rows(self, kind: str) -> Iterator[Row]:
        for run in self.runs:
            cells = run.point.cells()
            results = self._results.get(run.key)
            yield from (cells | row for row in (results[kind] if results else [_PENDING]))

    def csv(self, kind: str) -> bytes:
        rows = list(self.rows(kind))
        present = {name for row in rows for name in row}
        families = [
            name for prefix in FAMILIES for name in sorted(present) if name.startswith(prefix)
        ]
        columns = [*self.settings, *PART_COLUMNS[kind], *_BEFORE_FIGURES, *self._captures]
        columns += [*FIGURES, *families, *_AFTER_FIGURES]
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(map(_cell, columns))
        writer.writerows([_cell(row.get(name, "")) for name in columns] for row in rows)
        return text.getvalue().encode(errors="replace")

    def _captured(self, folder: Path) -> Row:
        output = tail_of(folder / STDOUT, MAX_CAPTURED_BYTES) if self._captures else ""
        found = {name: pattern.findall(output) for name, pattern in self._captures.items()}
        return {name: as_number(matches[-1]) for name, matches in found.items() if matches}

    def _read_report(self, path: Path, written: list[str]) -> dict[str, list[Row]]:
        # Plain JSON: warpwise.report would also check every source line of every launch.
        report = json.loads(path.read_bytes())
        launches = report["kernels"]
        figures = [launch_figures(launch) for launch in launches]
        warnings = list(report.get("warnings", ()))
        if written:
            more = f" and {len(written) - 1:,} more" * (len(written) > 1)
            warnings.insert(
                0, f"it wrote to its copy of {written[0]}{more}, in work/. Yours is unchanged"
            )
        warning = one_line(without_places("; ".join(warnings), self._places))

        def row_of(numbers: Collection[int], **names: Scalar) -> Row:
            applied = {each for number in numbers for each in launches[number].get("applied", ())}
            return {
                **names,
                **combined([figures[number] for number in numbers]),
                "applied": " ".join(sorted(applied)),
                "extrapolated": any(launches[number].get("extrapolated") for number in numbers),
                "warnings": warning,
            }

        by_name: dict[str, list[int]] = {}
        for number, launch in enumerate(launches):
            by_name.setdefault(launch["name"], []).append(number)
        parts = {kind: [row_of(range(len(launches)))] for kind in self._kinds}
        if launches and "kernels" in parts:
            parts["kernels"] = [row_of(each, kernel_name=name) for name, each in by_name.items()]
        if launches and "launches" in parts:
            parts["launches"] = [
                row_of([number], launch=number, kernel_name=launch["name"])
                for number, launch in enumerate(launches)
            ]
        return parts


_PENDING: Row = {"status": "pending"}


def as_number(value: Scalar) -> Scalar:
    """Text that is a number becomes one."""
    if isinstance(value, str) and re.fullmatch(r"[-+]?[0-9.]+([eE][-+]?[0-9]+)?", value):
        with contextlib.suppress(ValueError):
            return int(value)
        with contextlib.suppress(ValueError):
            return float(value) if math.isfinite(float(value)) else value
    return value


def _cell(value: Scalar) -> str:
    """Quotes alone do not keep a spreadsheet from taking a cell for a formula."""
    text = spelt(value)
    is_text = isinstance(as_number(value), str)
    return f"'{text}" if is_text and text.lstrip().startswith(("=", "+", "-", "@")) else text
