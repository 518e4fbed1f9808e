#!/usr/bin/env python3
"""Measure what warpwise costs beyond simulating: start-up time and memory.

Start-up is the wall time of `warpwise run` on a one-thread kernel, from start to exit. Memory is
`host.peak_rss_bytes` less the program's own host and device allocations, for a program with much
data and for one kernel at two lengths.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import harness
from harness import MB, BenchError, Warpwise
from workloads import WORKLOADS

# One host and one device array of 65,536 words.
LONG_KERNEL_BYTES = 2 * 4 * 65536


def print_start_up(warpwise: Warpwise, modes: Sequence[str], repeats: int) -> None:
    """Time the trivial kernel as a built program and as a source file that is already cached."""
    source = harness.source("empty")
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        binary = Path(scratch, "empty")
        harness.run([warpwise.path, "nvcc", source, "-o", binary], must_pass=False)
        for mode in modes:
            for label, program in (("Built program", binary), ("Cached empty.cu", source)):
                warpwise.run(mode, program)  # Fills the caches.
                walls = [warpwise.run(mode, program).wall_seconds for _ in range(repeats)]
                rows.append([f"{label}, {mode}", f"{min(walls):.3f}", f"{median(walls):.3f}"])
    harness.print_table("Start to exit", ["Run", "Best, wall s", "Median, wall s"], rows)


def print_memory(warpwise: Warpwise, modes: Sequence[str], elements: int, steps: int) -> None:
    """Measure peak memory with much data, and with a kernel at one and ten times its length."""
    cases = [
        ("saxpy", elements, WORKLOADS["saxpy"].own_bytes(elements)),
        ("long_kernel", steps, LONG_KERNEL_BYTES),
        ("long_kernel", 10 * steps, LONG_KERNEL_BYTES),
    ]
    rows = []
    for mode in modes:
        for name, size, own in cases:
            report = warpwise.report(mode, name, size)
            peak = report.peak_rss_bytes
            megabytes = [f"{count / MB:,.1f}" for count in (peak, own, peak - own)]
            rows.append([f"{name} {size}, {mode}", f"{report.warp_instructions:,}", *megabytes])
    header = ["Run", "Warp instructions", "Peak RSS, MB", "Program's own, MB", "Overhead, MB"]
    harness.print_table("Memory", header, rows)


def main() -> None:
    """Print both tables."""
    parser = harness.make_parser(__doc__)
    parser.add_argument(
        "--elements",
        type=harness.positive,
        default=1 << 25,
        metavar="N",
        help="size of saxpy (default: %(default)s)",
    )
    parser.add_argument(
        "--steps",
        type=harness.positive,
        default=100,
        metavar="N",
        help="length of the shorter long_kernel (default: %(default)s)",
    )
    args = parser.parse_args()
    warpwise = Warpwise(args.warpwise, args.threads)

    print(harness.describe_host(args.threads), flush=True)
    print_start_up(warpwise, args.modes, args.repeats)
    print_memory(warpwise, args.modes, args.elements, args.steps)


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"footprint.py: {error}")
