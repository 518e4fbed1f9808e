"""Samples of an autotuner's search space: does the simulator rank the variants as the GPU did?"""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence

from accuracy.manifest import Entry
from accuracy.part import Report, Scatter, pairs_of
from accuracy.points import MICROSECONDS, USES, KernelTime, Point, Result, read_run, succeeded
from accuracy.published import Published, Row
from accuracy.stats import cost_of_choice, grouped, mean, rank_correlation
from accuracy.tables import Table, comparison, mean_absolute_error, percent


def draw(variants: Iterable[str], seed: int, size: int) -> list[str]:
    """Sample by hash, so that neither the order of the rows nor Python's version matters."""
    return sorted(variants, key=lambda v: hashlib.sha256(f"{seed}:{v}".encode()).digest())[:size]


def _samples(entry: Entry, variants: Iterable[str]) -> list[tuple[str, str]]:
    """Return each drawn variant with its use. A sample draws from what the earlier ones left."""
    left = set(variants)
    drawn = []
    for sample in entry.tables("sample"):
        size, use = sample.integer("size", 1), sample.choice("use", USES)
        if size > len(left):
            sample.fail(f"`size` is {size}, but only {len(left)} variants are left to draw")
        chosen = draw(left, sample.integer("seed"), size)
        left.difference_update(chosen)
        drawn += [(variant, use) for variant in chosen]
    return drawn


def _ranking(results: Sequence[Result]) -> list[str]:
    good = succeeded(results)
    simulated, published = [r.simulated for r in good], [r.point.published for r in good]
    correlation = rank_correlation(simulated, published)
    return [
        str(len(results)),
        str(len(results) - len(good)),
        "-" if math.isnan(correlation) else f"{correlation:.3f}",
        percent(cost_of_choice(simulated, published)),
        percent(mean_absolute_error(good)),
        percent(mean([r.error for r in good]), "+"),
    ]


class Sweep:
    """A `[[sweep]]` table, with the rows of its file."""

    def __init__(self, entry: Entry, published: Published) -> None:
        self.parameters = entry.texts("parameters")
        self.gpus = entry.tables("data", inherit=True)
        self.rows: dict[str, Row] = {}
        columns = [*self.parameters, *(gpu.text("column") for gpu in self.gpus)]
        for row in published.rows(entry, columns):
            variant = self.variant(row.cells)
            if self.rows.setdefault(variant, row) is not row:
                entry.fail(f"{row.place} has the same `parameters` as {self.rows[variant].place}")
        self.name, self.source = entry.text("name"), entry.text("file")
        self.has_switch = entry.has("switch")
        self._scale = MICROSECONDS[entry.choice("unit", MICROSECONDS)]
        drawn = _samples(entry, self.rows)
        self.points = [self.point(gpu, *each) for gpu in self.gpus for each in drawn]

    def variant(self, cells: Mapping[str, str]) -> str:
        return "-".join(cells[name] for name in self.parameters)

    def microseconds(self, gpu: Entry, variant: str) -> float:
        return self.rows[variant].positive(gpu.text("column")) * self._scale

    def point(self, gpu: Entry, variant: str, use: str) -> Point:
        values = {"variant": variant} | {p: self.rows[variant].cells[p] for p in self.parameters}
        time, runs = self.microseconds(gpu, variant), (read_run(gpu, values),)
        reading = KernelTime(in_cycles=False, with_overhead=gpu.flag("overhead"))
        return Point(self.name, variant, use, time, "us", self.source, runs, reading)


class Sweeps:
    table = "sweep"

    def read(self, entry: Entry, published: Published) -> list[Point]:
        return Sweep(entry, published).points

    def report(self, results: Sequence[Result]) -> Report:
        samples = grouped(results, lambda r: (r.point.group, r.point.gpu, r.point.use))
        header = ["Sweep", "GPU", "Use", "Variants", "Failed", "Rank correlation"]
        header += ["Predicted fastest is slower by", "Mean absolute error", "Bias"]
        summary = Table("Sweeps", header, [[*k, *_ranking(rs)] for k, rs in samples.items()], 3)
        details = [
            Table(
                f"{name} on {gpu}, {use} sample, in us",
                ["Variant", "Published", "Simulated", "Error"],
                [
                    [r.point.label, *comparison(r)]
                    for r in sorted(rs, key=lambda r: r.point.published)
                ],
                1,
            )
            for (name, gpu, use), rs in samples.items()
        ]
        panels = [
            Scatter(
                f"{name} on {gpu}",
                "us",
                {use: pairs_of(some) for use, some in grouped(rs, lambda r: r.point.use).items()},
            )
            for (name, gpu), rs in grouped(
                succeeded(results), lambda r: (r.point.group, r.point.gpu)
            ).items()
        ]
        return Report([summary], details, {"sweeps": panels})
