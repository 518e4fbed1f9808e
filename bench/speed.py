#!/usr/bin/env python3
"""Measure the CPU seconds that warpwise, and optionally a peer, spend simulating.

warpwise's figure is `host.kernel_cpu_seconds` from its report. The peer's is the CPU time of its
whole command less that of the same command on empty.cu, so it also holds the program's host code
and copies. Each is the best of its repeats. Both sides' ns per warp instruction divide by
warpwise's count, so they compare the same work. The programs that the peer cannot run are listed
below the geometric mean, and are no part of it.
"""

from __future__ import annotations

import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

import harness
from harness import BenchError, Warpwise
from workloads import WORKLOADS, Workload

# The smallest argument that all of the peer's programs accept.
WARM_UP_SIZE = 3
START_UP_REPEATS = 3


class Peer:
    """Another simulator in one mode, behind a command that caches what it compiles."""

    def __init__(self, command: Sequence[str], mode: str, repeats: int) -> None:
        """Measure the peer's start-up."""
        self._command = [*command, mode]
        self._repeats = repeats
        self._best(1, "empty")  # Compiles it.
        self.start_up_seconds = self._best(START_UP_REPEATS, "empty")

    def _best(self, repeats: int, name: str, *args: int) -> float:
        command = [*self._command, harness.source(name), *args]
        return min(harness.run(command).cpu_seconds for _ in range(repeats))

    def seconds(self, name: str, size: int) -> float:
        """Return the CPU seconds for one program, without compiling and start-up."""
        self._best(1, name, WARM_UP_SIZE)  # Compiles it.
        seconds = self._best(self._repeats, name, size) - self.start_up_seconds
        if seconds <= 0:
            raise BenchError(f"the peer took no longer on {name} than on an empty kernel")
        return seconds


@dataclass(frozen=True)
class Result:
    """One program in one mode."""

    workload: Workload
    warp_instructions: int
    # warpwise's figure, then the peer's if any.
    seconds: Sequence[float]
    baseline_seconds: float | None = None

    @property
    def label(self) -> str:
        """The program and its argument."""
        return f"{self.workload.name} {self.workload.speed_size}"

    @property
    def nanoseconds(self) -> list[float]:
        """Each side's time per warp instruction."""
        return [1e9 * seconds / self.warp_instructions for seconds in self.seconds]


def measure(
    builds: Sequence[Warpwise], peer: Peer | None, mode: str, workload: Workload, repeats: int
) -> Result:
    """Run warpwise, its baseline and the peer back to back, so that they meet the same load."""
    name, size = workload.name, workload.speed_size
    print(f"measuring {name} in {mode} mode", file=sys.stderr)
    rounds = [[build.report(mode, name, size) for build in builds] for _ in range(repeats)]
    ours, *baseline = (
        min(report.kernel_cpu_seconds for report in reports)
        for reports in zip(*rounds, strict=True)
    )
    instructions = rounds[0][0].warp_instructions
    if instructions <= 0 or ours <= 0:
        raise BenchError(f"the report of {name} shows no simulated work")
    seconds = [ours, peer.seconds(name, size)] if peer and workload.peer_runs_it else [ours]
    return Result(workload, instructions, seconds, *baseline)


def rate_cells(nanoseconds: Sequence[float]) -> list[str]:
    """Format each side's time per warp instruction, then the peer's over warpwise's."""
    ours, *peers = nanoseconds
    return [f"{ns:,.1f}" for ns in nanoseconds] + [f"{ns / ours:,.1f}x" for ns in peers]


def print_results(mode: str, results: Sequence[Result]) -> None:
    """Print one mode's table."""
    with_peer = any(len(result.seconds) > 1 for result in results)
    sides = ["warpwise", "Peer"] if with_peer else ["warpwise"]
    header = ["Program", "Warp instructions"]
    header += [f"{side}, {unit}" for unit in ("CPU s", "ns per instruction") for side in sides]
    if with_peer:
        header.append("Speed-up")

    def row(label: str, count: str, seconds: Sequence[float], rates: Sequence[float]) -> list[str]:
        times = [f"{each:.4g}" for each in seconds] + [""] * (len(sides) - len(seconds))
        cells = [label, count, *times, *rate_cells(rates)]
        return cells + [""] * (len(header) - len(cells))

    def row_of(result: Result) -> list[str]:
        count = f"{result.warp_instructions:,}"
        return row(result.label, count, result.seconds, result.nanoseconds)

    compared = [result for result in results if result.workload.peer_runs_it]
    rows = [row_of(result) for result in compared]
    if compared:
        by_side = zip(*(result.nanoseconds for result in compared), strict=True)
        rows.append(row("Geometric mean", "", [], [geometric_mean(side) for side in by_side]))
    rows += [row_of(result) for result in results if not result.workload.peer_runs_it]
    harness.print_table(f"{mode.capitalize()} mode", header, rows)


def print_gains(mode: str, results: Sequence[Result]) -> None:
    """Print one mode's comparison with the baseline, over every program."""
    rows, gains = [], []
    for result in results:
        before, after = result.baseline_seconds, result.seconds[0]
        assert before is not None
        gains.append(before / after)
        rows.append([result.label, f"{before:.4g}", f"{after:.4g}", f"{gains[-1]:.2f}x"])
    rows.append(["Geometric mean", "", "", f"{geometric_mean(gains):.2f}x"])
    header = ["Program", "Baseline, CPU s", "warpwise, CPU s", "Speed-up"]
    harness.print_table(f"{mode.capitalize()} mode against the baseline", header, rows)


def main() -> None:
    """Measure the chosen programs in the chosen modes."""
    parser = harness.make_parser(__doc__)
    harness.add_programs_option(parser)
    parser.add_argument(
        "--baseline", metavar="PATH", help="another build of warpwise, to run in turn with this one"
    )
    parser.add_argument(
        "--peer",
        type=shlex.split,
        metavar="CMD",
        help="run as CMD MODE FILE.cu ARGS; it must compile a file only the first time",
    )
    parser.add_argument(
        "--peer-repeats",
        type=harness.positive,
        default=1,
        metavar="N",
        help="runs of the peer to time (default: 1)",
    )
    args = parser.parse_args()
    if args.peer and "sampled" in args.modes:
        parser.error("the peer has no sampled mode; measure that without --peer")
    builds = [Warpwise(path, args.threads) for path in (args.warpwise, args.baseline) if path]
    workloads = [WORKLOADS[name] for name in args.programs]

    print(harness.describe_host(args.threads), flush=True)
    for mode in args.modes:
        peer = Peer(args.peer, mode, args.peer_repeats) if args.peer else None
        results = [measure(builds, peer, mode, workload, args.repeats) for workload in workloads]
        print_results(mode, results)
        if peer:
            print(f"\nThe peer's start-up, {peer.start_up_seconds:.2f} CPU s, is subtracted.")
        if args.baseline:
            print_gains(mode, results)


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"speed.py: {error}")
