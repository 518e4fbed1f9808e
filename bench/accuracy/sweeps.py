"""Samples of an autotuner's search space: does the simulator rank the variants as the GPU did?"""

import hashlib
import math
from collections.abc import Iterable, Sequence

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


class Sweeps:
    table = "sweep"

    def read(self, entry: Entry, published: Published) -> list[Point]:
        parameters = entry.texts("parameters")
        gpus = entry.tables("data", inherit=True)
        rows: dict[str, Row] = {}
        for row in published.rows(entry, [*parameters, *(gpu.text("column") for gpu in gpus)]):
            variant = "-".join(row.cells[name] for name in parameters)
            if rows.setdefault(variant, row) is not row:
                entry.fail(f"{row.place} has the same `parameters` as {rows[variant].place}")
        name, source = entry.text("name"), entry.text("file")
        scale = MICROSECONDS[entry.choice("unit", MICROSECONDS)]
        drawn = _samples(entry, rows)
        points = []
        for gpu in gpus:
            reading = KernelTime(in_cycles=False, with_overhead=gpu.flag("overhead"))
            for variant, use in drawn:
                values = {"variant": variant} | {p: rows[variant].cells[p] for p in parameters}
                time = rows[variant].positive(gpu.text("column")) * scale
                runs = (read_run(gpu, values),)
                points.append(Point(name, variant, use, time, "us", source, runs, reading))
        return points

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
