#!/usr/bin/env python3
"""Measure how much sooner timing mode ends on several host threads than on one.

The figure is `host.seconds`: the wall time of the simulated program, with its host code and without
compiling it. Each is the best of its repeats, which alternate. The run fails unless every report is
the same outside `host`.

Cores may share caches, memory or a physical core, so the ceiling is measured too: the speed-up that
as many one-thread runs get side by side, with nothing to wait for.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from statistics import geometric_mean, harmonic_mean

import harness
from harness import BenchError, Report, Warpwise
from workloads import WORKLOADS


@dataclass(frozen=True)
class Result:
    """The wall seconds of one program."""

    label: str
    threads: int
    alone: float
    threaded: float
    side_by_side: float

    @property
    def speed_up(self) -> float:
        """What the threads gain."""
        return self.alone / self.threaded

    @property
    def ceiling(self) -> float:
        """What as many independent runs gain."""
        return self.threads * self.alone / self.side_by_side


def first_difference(one: object, other: object, path: str = "") -> str | None:
    """Say where two JSON values first differ, if they do."""
    if one == other:
        return None
    if isinstance(one, list) and isinstance(other, list):
        one, other = dict(enumerate(one)), dict(enumerate(other))
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return f"{path} is {one} or {other}"
    for key in {**one, **other}:
        if key not in one or key not in other:
            return f"{path}/{key} is in only one"
        if difference := first_difference(one[key], other[key], f"{path}/{key}"):
            return difference
    return None


def measure(warpwise: Warpwise, name: str, size: int, repeats: int) -> Result:
    """Time one thread, `warpwise.threads` threads and the ceiling in turn."""
    print(f"measuring {name}", file=sys.stderr)
    single = replace(warpwise, threads=1)
    reports: list[Report] = []

    def seconds(command: Warpwise) -> float:
        report = command.report("timing", name, size)
        reports.append(report)
        if difference := first_difference(reports[0].simulated, report.simulated):
            raise BenchError(
                f"{name} {size} gives another report with --threads {command.threads} "
                f"than in its first run: {difference}"
            )
        return report.wall_seconds

    def side_by_side() -> float:
        with ThreadPoolExecutor(warpwise.threads) as pool:
            return harmonic_mean(list(pool.map(seconds, [single] * warpwise.threads)))

    rounds = [(seconds(single), seconds(warpwise), side_by_side()) for _ in range(repeats)]
    return Result(f"{name} {size}", warpwise.threads, *map(min, zip(*rounds, strict=True)))


def print_results(results: Sequence[Result]) -> None:
    """Print the table."""
    threads = results[0].threads
    rows = [
        [r.label, f"{r.alone:.3f}", f"{r.threaded:.3f}", f"{r.speed_up:.2f}x", f"{r.ceiling:.2f}x"]
        for r in results
    ]
    speed_up = geometric_mean(result.speed_up for result in results)
    ceiling = geometric_mean(result.ceiling for result in results)
    rows.append(["Geometric mean", "", "", f"{speed_up:.2f}x", f"{ceiling:.2f}x"])
    header = ["Program", "1 thread, wall s", f"{threads} threads, wall s", "Speed-up", "Ceiling"]
    harness.print_table("Host threads in timing mode", header, rows)
    print("\nEach program's reports were identical outside `host`.")


def main() -> None:
    """Measure the chosen programs."""
    parser = harness.make_base_parser(__doc__, repeats=3)
    harness.add_programs_option(parser)
    parser.add_argument(
        "--threads",
        type=harness.positive,
        default=2,
        metavar="N",
        help="host threads to compare with one (default: 2)",
    )
    args = parser.parse_args()
    warpwise = Warpwise(args.warpwise, args.threads)

    print(harness.describe_host(args.threads), flush=True)
    sizes = {name: WORKLOADS[name].threads_size for name in args.programs}
    print_results([measure(warpwise, name, size, args.repeats) for name, size in sizes.items()])


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"threads.py: {error}")
