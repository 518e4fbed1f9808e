"""Whole kernels with published times."""

from collections.abc import Sequence

from accuracy.manifest import Entry
from accuracy.part import Report, Scatter, pairs_of
from accuracy.points import MICROSECONDS, USES, KernelTime, Point, Result, read_run, succeeded
from accuracy.published import Published
from accuracy.stats import grouped
from accuracy.tables import Table, comparison, error_summary

WORK_PER_MICROSECOND = {"GFLOP/s": 1e3, "TFLOP/s": 1e6, "MB/s": 1.0, "GB/s": 1e3, "TB/s": 1e6}
WORST_CASES = 8


def _published_time(entry: Entry) -> tuple[float, str]:
    """Return the published figure in microseconds or cycles, and which of them."""
    value = entry.positive("published")
    unit = entry.choice("unit", ["cycles", *MICROSECONDS, *WORK_PER_MICROSECOND])
    if unit in WORK_PER_MICROSECOND:
        return entry.positive("work") / (value * WORK_PER_MICROSECOND[unit]), "us"
    return (value, unit) if unit == "cycles" else (value * MICROSECONDS[unit], "us")


def _listing(title: str, results: Sequence[Result]) -> Table:
    header = ["Kernel", "GPU", "Use", "Unit", "Published", "Simulated", "Error"]
    rows = [[r.point.name, r.point.gpu, r.point.use, r.point.unit, *comparison(r)] for r in results]
    return Table(title, header, rows, 4)


class Kernels:
    table = "kernel"

    def read(self, entry: Entry, published: Published) -> list[Point]:
        group, _, label = entry.text("name").partition("/")
        time, unit = _published_time(entry)
        runs = tuple(read_run(run, {}) for run in entry.tables("run", inherit=True))
        reading = KernelTime(unit == "cycles", entry.flag("overhead"))
        entry.text("method", "")
        use, source = entry.choice("use", USES), entry.text("source")
        return [Point(group, label, use, time, unit, source, runs, reading)]

    def report(self, results: Sequence[Result]) -> Report:
        judging = [result for result in results if result.point.use != "fit"]
        by_use: dict[tuple[str, ...], list[Result]] = grouped(results, lambda r: (r.point.use,))
        if ("open",) in by_use and ("sealed",) in by_use:
            by_use["open and sealed",] = judging
        by_group = grouped(results, lambda r: (r.point.group, r.point.use))
        worst = sorted(succeeded(judging), key=lambda r: -abs(r.error))[:WORST_CASES]
        panels = [
            Scatter(
                "Whole kernels",
                unit,
                {
                    name: pairs_of(rs)
                    for name, rs in grouped(alike, lambda r: r.point.group).items()
                },
            )
            for unit, alike in grouped(succeeded(results), lambda r: r.point.unit).items()
        ]
        return Report(
            summaries=[
                error_summary("Whole kernels, by use", ["Use"], by_use),
                error_summary("Whole kernels, by group", ["Group", "Use"], by_group),
                _listing("Worst of the kernels that judge", worst),
            ],
            details=[_listing("Whole kernels", results)],
            plots={"kernels": panels},
        )
