"""What a technique supplies to get its table, its plot and its stop on the tour."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from accuracy.tables import Table
from results.rows import Case, Row


@dataclass(frozen=True)
class Panel:
    """A line for each series, which has the same colour in every panel of a plot."""

    title: str
    x_label: str
    y_label: str
    series: Mapping[str, Sequence[tuple[float, float]]]
    level: float | None = None  # A horizontal line to compare with.
    x_names: Sequence[str] = ()  # For x = 0, 1 and so on. No line joins points that have names.


@dataclass(frozen=True)
class Target:
    claim: str
    figure: str  # The one that decides it.
    met: bool


class Technique(Protocol):
    title: str
    manual: str  # Its page is docs/MANUAL.md, and its results go in docs/MANUAL/.

    def cases(self) -> list[Case]:
        """Everything that the tables and the plot need."""

    def columns(self, rows: Sequence[Row]) -> list[dict[str, object]]:
        """Each row's `overhead_cycles`, and further columns of the CSV."""

    def tables(self, rows: Sequence[Row]) -> list[Table]: ...

    def targets(self, rows: Sequence[Row]) -> list[Target]: ...

    def panels(self, rows: Sequence[Row]) -> list[Panel]: ...

    def tour(self) -> list[tuple[Case, Case]]:
        """Pairs of before and after, which take half a minute at most, compiling included."""

    def remark(self, before: Row, after: Row) -> str:
        """A few words on what changed, for the tour."""
