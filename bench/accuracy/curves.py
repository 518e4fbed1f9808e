"""Published curves, such as latency against working set, compared at a few of their points."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from accuracy.manifest import Entry
from accuracy.part import Lines, Report
from accuracy.points import USES, Point, Result, read_printed, read_run
from accuracy.published import Published
from accuracy.stats import grouped, knee
from accuracy.tables import Table, comparison, error_summary, figure, percent

MAX_DISTANCE_TO_A_ROW = 0.1


@dataclass(frozen=True, eq=False)
class Series:
    """One published line. `knees` holds the two plateaus, as x, on either side of each knee."""

    name: str
    x_label: str
    curve: Mapping[float, float]
    knees: Mapping[str, tuple[float, float]]


def _nearest(entry: Entry, curve: Mapping[float, float], x: float) -> float:
    found = min(curve, key=lambda published: abs(math.log(published / x)))
    if abs(found / x - 1) > MAX_DISTANCE_TO_A_ROW:
        entry.fail(f"the file has no row near x = {x:g}; the nearest is {found:g}")
    return found


def _read_series(entry: Entry, published: Published) -> list[Series]:
    lines, x_column = entry.pattern("lines", ""), entry.integer("x_column")
    columns, knees = entry.table("columns"), entry.table("knees", required=False)
    series = []
    for name in columns.names():
        curve = published.curve(entry, lines, x_column, columns.integer(name))
        plateaus = {}
        for level in knees.names():
            ends = sorted(_nearest(knees, curve, x) for x in knees.positives(level))
            if len(ends) != 2:
                knees.fail(f"`{level}` must hold two values of x, one on either side of the knee")
            plateaus[level] = (ends[0], ends[1])
        series.append(Series(name, entry.text("x_label"), curve, plateaus))
    return series


def _plain(x: float) -> str:
    return f"{x:.12g}"


class Curves:
    table = "curve"

    def __init__(self) -> None:
        self._places: dict[Point, tuple[Series, float]] = {}

    def read(self, entry: Entry, published: Published) -> list[Point]:
        points = []
        for data in entry.tables("data", inherit=True):
            name, use = data.text("name"), data.choice("use", USES, "fit")
            unit, source, reading = data.text("unit"), data.text("file"), read_printed(data)
            for series in _read_series(data, published):
                chosen = {_nearest(data, series.curve, x) for x in data.positives("x")}
                for x in sorted(chosen.union(*series.knees.values())):
                    values = {"series": series.name, "x": _plain(x), "rounded_x": f"{x:.0f}"}
                    runs = (read_run(data, values),)
                    label = f"{series.name}/{_plain(x)}"
                    points.append(
                        Point(name, label, use, series.curve[x], unit, source, runs, reading)
                    )
                    self._places[points[-1]] = (series, x)
        return points

    def _simulated(self, results: Sequence[Result]) -> dict[Series, dict[float, float]]:
        return {
            series: {self._places[r.point][1]: r.simulated for r in some if not r.failure}
            for series, some in grouped(results, lambda r: self._places[r.point][0]).items()
        }

    def _knees(self, results: Sequence[Result]) -> list[list[str]]:
        """Leave out a knee if a point on its slope failed or was not selected."""
        rows = []
        for series, simulated in self._simulated(results).items():
            missing = {x for s, x in self._places.values() if s is series} - set(simulated)
            for level, (start, end) in series.knees.items():
                if any(start <= x <= end for x in missing):
                    continue
                real, ours = knee(series.curve, start, end), knee(simulated, start, end)
                cells = [figure(real), figure(ours), percent(ours / real - 1, "+")]
                rows.append([level, series.x_label, *cells])
        return rows

    def _listing(self, title: str, results: Sequence[Result]) -> Table:
        """Give each series a column, so that a family of curves reads at a glance."""
        places = {self._places[result.point]: result for result in results}
        family = list(dict.fromkeys(series for series, _ in places))
        rows = []
        for x in sorted({x for _, x in places}):
            found = (places.get((series, x)) for series in family)
            cells = ["{1} / {0} ({2})".format(*comparison(r)) if r else "" for r in found]
            rows.append([_plain(x), *cells])
        title += f", {results[0].point.unit}: simulated / published"
        return Table(title, [family[0].x_label, *(series.name for series in family)], rows, 0)

    def _panel(self, results: Sequence[Result]) -> Lines:
        point, simulated = results[0].point, self._simulated(results)
        lines = {s.name: ([*s.curve.items()], [*ours.items()]) for s, ours in simulated.items()}
        return Lines(point.gpu, self._places[point][0].x_label, point.unit, lines)

    def report(self, results: Sequence[Result]) -> Report:
        curves = grouped(results, lambda r: (r.point.group, r.point.gpu))
        knees = [[*key, *row] for key, some in curves.items() for row in self._knees(some)]
        header = ["Benchmark", "GPU", "Knee", "Of", "Published", "Simulated", "Error"]
        plots: dict[str, list[Lines]] = {}
        for (name, _), some in curves.items():
            plots.setdefault(f"curve-{name}", []).append(self._panel(some))
        return Report(
            summaries=[
                error_summary("Curves", ["Benchmark", "GPU"], curves),
                Table("Knees", header, knees, 4),
            ],
            details=[self._listing(" on ".join(key), some) for key, some in curves.items()],
            plots=plots,
        )
