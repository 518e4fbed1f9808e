#!/usr/bin/env python3
"""Measure how much sooner timing mode ends on several host threads than on one.

The figure is `host.seconds`: the wall time of the simulated program, with its host code and without
compiling it. Each is the best of its repeats, which alternate. The run fails unless every report is
the same outside `host`. No thread of warpwise's can shorten the program's own code, so the speed-up
is also given without that: less the least time that a one-thread run spent outside its launches.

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
    host_code: float = 0.0

    @property
    def speed_up(self) -> float:
        """What the threads gain."""
        return self.alone / self.threaded

    @property
    def simulation_speed_up(self) -> float:
        """What they gain on the launches alone."""
        return (self.alone - self.host_code) / (self.threaded - self.host_code)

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
    host_code: list[float] = []

    def seconds(command: Warpwise) -> float:
        report = command.report("timing", name, size)
        reports.append(report)
        if difference := first_difference(reports[0].simulated, report.simulated):
            raise BenchError(
                f"{name} {size} gives another report with --threads {command.threads} "
                f"than in its first run: {difference}"
            )
        if command.threads == 1:
            host_code.append(report.wall_seconds - report.kernel_cpu_seconds)
        return report.wall_seconds

    def side_by_side() -> float:
        with ThreadPoolExecutor(warpwise.threads) as pool:
            return harmonic_mean(list(pool.map(seconds, [single] * warpwise.threads)))

    rounds = [(seconds(single), seconds(warpwise), side_by_side()) for _ in range(repeats)]
    alone, threaded, together = map(min, zip(*rounds, strict=True))
    return Result(f"{name} {size}", warpwise.threads, alone, threaded, together, min(host_code))


def print_results(results: Sequence[Result]) -> None:
    """Print the table."""
    threads = results[0].threads
    ratios = [(r.speed_up, r.simulation_speed_up, r.ceiling) for r in results]
    rows = [
        [r.label, f"{r.alone:.3f}", f"{r.threaded:.3f}", *(f"{ratio:.2f}x" for ratio in own)]
        for r, own in zip(results, ratios, strict=True)
    ]
    means = map(geometric_mean, zip(*ratios, strict=True))
    rows.append(["Geometric mean", "", "", *(f"{mean:.2f}x" for mean in means)])
    header = ["Program", "1 thread, wall s", f"{threads} threads, wall s"]
    header += ["Speed-up", "Launches alone", "Ceiling"]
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
