"""What each part of the comparison provides: its points, and a report on their results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from accuracy.manifest import Entry
from accuracy.points import Point, Result
from accuracy.published import Published
from accuracy.tables import Table

Pairs = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Scatter:
    """One panel: for each series, pairs of a published and a simulated figure."""

    title: str
    unit: str
    series: Mapping[str, Pairs]


@dataclass(frozen=True)
class Lines:
    """One panel: for each series, its published curve and its simulated points."""

    title: str
    x_label: str
    y_label: str
    series: Mapping[str, tuple[Pairs, Pairs]]


@dataclass(frozen=True)
class Report:
    """`plots` holds each plot's panels under its name."""

    summaries: Sequence[Table]
    details: Sequence[Table]
    plots: Mapping[str, Sequence[Scatter | Lines]] = field(default_factory=dict)


class Part(Protocol):
    """`table` is the name of the part's tables in a manifest."""

    table: str

    def read(self, entry: Entry, published: Published) -> list[Point]: ...

    def report(self, results: Sequence[Result]) -> Report: ...


def pairs_of(results: Sequence[Result]) -> Pairs:
    return [(result.point.published, result.simulated) for result in results if not result.failure]
