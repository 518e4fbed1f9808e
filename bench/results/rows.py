"""The rows of a technique's table: measuring them, checking them, and their CSV."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from harness import BenchError
from results.lab import Lab, Run
from results.problem import Kind

COLUMNS = ("workload", "input", "gpu", "variant", "cycles", "overhead_cycles")


@dataclass(frozen=True)
class Case:
    """One variant of a workload. All its variants with one input must give the same results."""

    workload: str
    input: str
    variant: str
    run: Run

    def for_turing(self) -> Self:
        """Built for sm_75 alone, which compiles sooner."""
        build = replace(self.run.build, flags=("-arch=sm_75",))
        return replace(self, run=replace(self.run, build=build))


@dataclass(frozen=True)
class Row:
    workload: str
    input: str
    gpu: str
    variant: str
    cycles: int
    checksum: str
    launches: Sequence[Mapping[str, Any]] = field(repr=False)  # The report's `kernels`.


def measure(lab: Lab, cases: Sequence[Case]) -> list[Row]:
    # Runs with options search or tune, and take longest, so they start first.
    outcomes = lab.simulate(sorted((case.run for case in cases), key=lambda run: not run.options))
    rows = []
    for case in cases:
        outcome = outcomes[case.run]
        labels = (case.workload, case.input, outcome.report["gpu"], case.variant)
        rows.append(Row(*labels, outcome.cycles, outcome.checksum, outcome.report["kernels"]))
    require_same_results(rows)
    return rows


def require_same_results(rows: Sequence[Row]) -> None:
    firsts: dict[tuple[str, str], Row] = {}
    for row in rows:
        first = firsts.setdefault((row.workload, row.input), row)
        if row.checksum != first.checksum:
            raise BenchError(
                f"{row.workload} ({row.input}) gives other results as {row.variant} than as "
                f"{first.variant}: checksum {row.checksum}, not {first.checksum}"
            )


def by_workload(rows: Sequence[Row]) -> dict[str, dict[str, Row]]:
    """Group by workload and then variant, for a technique that has one input and one GPU."""
    groups: dict[str, dict[str, Row]] = {}
    for row in rows:
        groups.setdefault(row.workload, {})[row.variant] = row
    return groups


def by_problem(rows: Sequence[Row], kind: type[Kind]) -> dict[Kind, dict[str, Row]]:
    """Group by problem and then variant."""
    groups: dict[Kind, dict[str, Row]] = {}
    for row in rows:
        groups.setdefault(kind(row.workload, row.input, row.gpu), {})[row.variant] = row
    return groups


def launches_to_repay(overhead: float, saved_by_each: float) -> float:
    return math.ceil(overhead / saved_by_each) if saved_by_each > 0 else math.inf


def launches_text(launches: float) -> str:
    return f"{launches:,.0f}" if math.isfinite(launches) else "never"


def as_csv(rows: Sequence[Row], more: Sequence[Mapping[str, object]]) -> str:
    """`more` has each row's `overhead_cycles`, and the technique's own columns."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys([*COLUMNS, *more[0]])), lineterminator="\n")
    writer.writeheader()
    for row, own in zip(rows, more, strict=True):
        shared = (row.workload, row.input, row.gpu, row.variant, row.cycles, 0)
        writer.writerow({**dict(zip(COLUMNS, shared, strict=True)), **own})
    return text.getvalue()
