#!/usr/bin/env python3
"""Measure how time and memory grow when a program does ten times the work.

Time is `host.kernel_cpu_seconds`, the best of its repeats. It keeps pace with the warp instructions
if their growths have a ratio of 1. Memory is `host.peak_rss_bytes`, beside the program's own host
and device arrays. A matrix product does ten times the multiply-adds, on about five times the data.

The smaller size already fills every SM, since a part-filled GPU is cheaper to simulate. To keep
such sizes quick, the H100 is cut to --sms SMs; the sizes grow with that number.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

import harness
from harness import MB, BenchError, Report, Warpwise
from workloads import WORKLOADS, Workload

FACTOR = 10
WARP_SIZE = 32
H100_WARPS_PER_SM = 64


@dataclass(frozen=True)
class Result:
    """One program in one mode. Each pair is at the smaller size, then at the larger."""

    workload: Workload
    sizes: Sequence[int]
    reports: Sequence[Report]

    @property
    def label(self) -> str:
        """The program and its arguments."""
        return f"{self.workload.name} {self.sizes[0]} to {self.sizes[1]}"


def growth(pair: Sequence[float]) -> float:
    """Return the larger size's figure over the smaller's."""
    return pair[1] / pair[0]


def waves(report: Report) -> float:
    """Return how many times the largest launch fills the GPU."""
    slots = report.simulated["sm_count"] * H100_WARPS_PER_SM
    return float(
        max(
            math.prod(kernel["grid"])
            * math.ceil(math.prod(kernel["block"]) / WARP_SIZE)
            / (slots * kernel["theoretical_occupancy"])
            for kernel in report.simulated["kernels"]
        )
    )


def measure(warpwise: Warpwise, mode: str, workload: Workload, sms: int, repeats: int) -> Result:
    """Run the two sizes in turn."""
    print(f"measuring {workload.name} in {mode} mode", file=sys.stderr)
    smaller = workload.filling_size(sms)
    sizes = (smaller, workload.scaled(smaller, FACTOR))

    def simulate(size: int) -> Report:
        report = warpwise.report(mode, workload.name, size, "--set", f"sm.count={sms}")
        if waves(report) < 1:
            raise BenchError(
                f"{workload.name} {size} fills only {waves(report):.0%} of the GPU; "
                "raise its elements_per_sm in workloads.py"
            )
        return report

    rounds = [[simulate(size) for size in sizes] for _ in range(repeats)]
    best = [
        min(reports, key=lambda report: report.kernel_cpu_seconds)
        for reports in zip(*rounds, strict=True)
    ]
    return Result(workload, sizes, best)


def print_time(mode: str, results: Sequence[Result]) -> None:
    """Print the growth of CPU time against that of the instruction count."""
    rows, ratios = [], []
    for result in results:
        seconds = [report.kernel_cpu_seconds for report in result.reports]
        instructions = growth([report.warp_instructions for report in result.reports])
        ratios.append(growth(seconds) / instructions)
        figures = [f"{waves(result.reports[0]):.1f}", f"{seconds[0]:.3g} to {seconds[1]:.3g}"]
        growths = [f"{growth(seconds):.1f}x", f"{instructions:.1f}x", f"{ratios[-1]:.2f}"]
        rows.append([result.label, *figures, *growths])
    rows.append(["Geometric mean", "", "", "", "", f"{geometric_mean(ratios):.2f}"])
    header = ["Program", "Waves, smaller", "CPU s", "Time grows", "Instructions grow", "Ratio"]
    harness.print_table(f"Time in {mode} mode", header, rows)


def print_memory(mode: str, results: Sequence[Result]) -> None:
    """Print the growth of peak memory against that of the program's own."""
    rows = []
    for result in results:
        peak = [report.peak_rss_bytes / MB for report in result.reports]
        own = [result.workload.own_bytes(size) / MB for size in result.sizes]
        beyond = [whole - part for whole, part in zip(peak, own, strict=True)]
        megabytes = [f"{pair[0]:,.1f} to {pair[1]:,.1f}" for pair in (own, beyond)]
        rows.append([result.label, *megabytes, f"{growth(peak):.1f}x", f"{growth(own):.1f}x"])
    header = ["Program", "Program's own, MB", "Beyond that, MB", "Peak grows", "Own grows"]
    harness.print_table(f"Memory in {mode} mode", header, rows)


def main() -> None:
    """Measure the chosen programs in the chosen modes."""
    parser = harness.make_parser(__doc__, repeats=1)
    harness.add_programs_option(parser)
    parser.add_argument(
        "--sms",
        type=harness.positive,
        default=16,
        metavar="N",
        help="SMs of the simulated GPU; a whole H100 has 132 (default: %(default)s)",
    )
    args = parser.parse_args()
    warpwise = Warpwise(args.warpwise, args.threads)
    workloads = [WORKLOADS[name] for name in args.programs]

    print(harness.describe_host(args.threads), f"The GPU has {args.sms} SMs.", flush=True)
    for mode in args.modes:
        results = [measure(warpwise, mode, each, args.sms, args.repeats) for each in workloads]
        print_time(mode, results)
        print_memory(mode, results)


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"scaling.py: {error}")
