#!/usr/bin/env python3
"""Measure the CPU seconds that warpwise, and optionally a peer, spend simulating.

warpwise's figure is `host.kernel_cpu_seconds` from its report. The peer's is the CPU time of its
whole command less that of the same command on empty.cu, so it also holds the program's host code
and copies. Each is the best of its repeats. Both sides' ns per warp instruction divide by
warpwise's count, so they compare the same work.
"""

from __future__ import annotations

import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

import harness
from harness import BenchError, Warpwise

# Each program's argument: small enough for a slow peer to finish in about a minute.
SIZES = {"saxpy": 524288, "sgemm": 192, "stencil": 256, "bfs": 16384, "montecarlo": 10240}
# The smallest argument that every program accepts.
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

    def seconds(self, name: str) -> float:
        """Return the CPU seconds for one program, without compiling and start-up."""
        self._best(1, name, WARM_UP_SIZE)  # Compiles it.
        seconds = self._best(self._repeats, name, SIZES[name]) - self.start_up_seconds
        if seconds <= 0:
            raise BenchError(f"the peer took no longer on {name} than on an empty kernel")
        return seconds


@dataclass(frozen=True)
class Result:
    """One program in one mode. `seconds` holds warpwise's figure, then the peer's if any."""

    name: str
    warp_instructions: int
    seconds: Sequence[float]

    @property
    def nanoseconds(self) -> list[float]:
        """Each side's time per warp instruction."""
        return [1e9 * seconds / self.warp_instructions for seconds in self.seconds]


def measure(warpwise: Warpwise, peer: Peer | None, mode: str, name: str, repeats: int) -> Result:
    """Run both sides back to back, so that they meet the same machine load."""
    print(f"measuring {name} in {mode} mode", file=sys.stderr)
    reports = [warpwise.report(mode, name, SIZES[name]) for _ in range(repeats)]
    best = min(reports, key=lambda report: report.kernel_cpu_seconds)
    if best.warp_instructions <= 0 or best.kernel_cpu_seconds <= 0:
        raise BenchError(f"the report of {name} shows no simulated work")
    seconds = [best.kernel_cpu_seconds]
    if peer:
        seconds.append(peer.seconds(name))
    return Result(name, best.warp_instructions, seconds)


def rate_cells(nanoseconds: Sequence[float]) -> list[str]:
    """Format each side's time per warp instruction, then the peer's over warpwise's."""
    ours, *peers = nanoseconds
    return [f"{ns:,.1f}" for ns in nanoseconds] + [f"{ns / ours:,.1f}x" for ns in peers]


def print_results(mode: str, results: Sequence[Result], peer: Peer | None) -> None:
    """Print one mode's table."""
    sides = ["warpwise", "Peer"] if peer else ["warpwise"]
    header = ["Program", "Warp instructions"]
    header += [f"{side}, {unit}" for unit in ("CPU s", "ns per instruction") for side in sides]
    if peer:
        header.append("Speed-up")
    rows = [
        [
            f"{result.name} {SIZES[result.name]}",
            f"{result.warp_instructions:,}",
            *(f"{seconds:.4g}" for seconds in result.seconds),
            *rate_cells(result.nanoseconds),
        ]
        for result in results
    ]
    means = [geometric_mean(r.nanoseconds[side] for r in results) for side in range(len(sides))]
    rows.append(["Geometric mean", "", *[""] * len(sides), *rate_cells(means)])
    harness.print_table(f"{mode.capitalize()} mode", header, rows)
    if peer:
        print(f"\nThe peer's start-up, {peer.start_up_seconds:.2f} CPU s, is subtracted.")


def main() -> None:
    """Measure the chosen programs in the chosen modes."""
    parser = harness.make_parser(__doc__)
    parser.add_argument(
        "--programs", nargs="+", choices=list(SIZES), default=list(SIZES), help="default: all"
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
    warpwise = Warpwise(args.warpwise, args.threads)

    print(harness.describe_host(args.threads), flush=True)
    for mode in args.modes:
        peer = Peer(args.peer, mode, args.peer_repeats) if args.peer else None
        results = [measure(warpwise, peer, mode, name, args.repeats) for name in args.programs]
        print_results(mode, results, peer)


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"speed.py: {error}")
