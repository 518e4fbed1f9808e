"""Single published figures, such as a latency, against what a microbenchmark prints."""

from collections.abc import Sequence

from accuracy.manifest import Entry
from accuracy.part import Report
from accuracy.points import USES, Point, Result, read_printed, read_run
from accuracy.published import Published, Row
from accuracy.stats import grouped
from accuracy.tables import Table, comparison, error_summary

COLUMNS = ("gpu", "quantity", "value", "unit", "conditions", "source")


def _find(entry: Entry, published: Published) -> Row:
    card, quantity = entry.text("card"), entry.text("quantity")
    conditions = entry.text("conditions", "")
    rows = [
        row
        for row in published.rows(entry, COLUMNS)
        if (row.cells["gpu"], row.cells["quantity"]) == (card, quantity)
        and conditions in row.cells["conditions"]
    ]
    if not rows:
        under = f" under conditions that hold {conditions!r}" if conditions else ""
        entry.fail(f"{entry.text('file')} has no {quantity} for {card}{under}")
    if len(rows) > 1:
        places = " and ".join(row.place for row in rows[:2])
        entry.fail(f"both {places} match; tell them apart with `conditions`")
    return rows[0]


def _value(entry: Entry, row: Row) -> float:
    """Return the row's value, one of a list such as 32/64, or an end of a range such as 8-33."""
    if entry.has("item"):
        number, items = entry.integer("item", 1), row.cells["value"].split("/")
        if number > len(items):
            entry.fail(f"`item` is {number}, but {row.place} lists only {len(items)}")
        row = Row(row.place, {"value": items[number - 1]})
    end = entry.choice("end", ("low", "high"), "")
    if not end:
        return row.positive("value")
    low, dash, high = row.cells["value"].partition("-")
    if not dash:
        entry.fail(f"`end` needs a range such as 8-33, but {row.place} has {low!r}")
    return Row(row.place, {"value": low if end == "low" else high}).positive("value")


class Figures:
    table = "figure"

    def read(self, entry: Entry, published: Published) -> list[Point]:
        points = []
        for data in entry.tables("data", inherit=True):
            row = _find(data, published)
            group, _, label = data.text("name", data.text("quantity")).partition("/")
            use, runs = data.choice("use", USES, "fit"), (read_run(data, {}),)
            value, unit, source = _value(data, row), row.cells["unit"], row.cells["source"]
            points.append(Point(group, label, use, value, unit, source, runs, read_printed(data)))
        return points

    def report(self, results: Sequence[Result]) -> Report:
        by_gpu = grouped(results, lambda r: (r.point.gpu,))
        details = [
            Table(
                f"Single figures on {gpu}",
                ["Figure", "Unit", "Published", "Simulated", "Error"],
                [[r.point.name, r.point.unit, *comparison(r)] for r in some],
                2,
            )
            for (gpu,), some in by_gpu.items()
        ]
        return Report([error_summary("Single figures", ["GPU"], by_gpu)], details)
