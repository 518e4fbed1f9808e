#!/usr/bin/env python3
"""Measure what `warpwise check` costs beside functional mode.

Each program runs in both ways in turn, and the least CPU time of its launches counts.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import harness
from harness import MB, BenchError

SIZES = {"saxpy": 8388608, "sgemm": 384, "stencil": 1024, "bfs": 262144, "montecarlo": 20480}
COMMANDS = (["run", "--mode", "functional"], ["check"])


def cost(warpwise: str, command: list[str], name: str) -> tuple[float, int]:
    """Return the CPU seconds of a program's launches, and its peak memory."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "report.json")
        words = [warpwise, *command, "--quiet", "--json", str(path), str(harness.source(name))]
        done = subprocess.run(
            [*words, str(SIZES[name])], capture_output=True, text=True, check=False
        )
        # Findings give status 1, and cost time like all else.
        if "PASS" not in done.stdout:
            raise BenchError(f"{name} did not pass:\n{done.stdout}{done.stderr}")
        host = json.loads(path.read_text(encoding="utf-8"))["host"]
        return host["kernel_cpu_seconds"], host["peak_rss_bytes"]


def main() -> None:
    """Print a row for each program."""
    args = harness.make_parser(__doc__).parse_args()
    print(harness.describe_host(1), flush=True)
    rows = []
    for name, size in SIZES.items():
        runs = [[cost(args.warpwise, each, name) for each in COMMANDS] for _ in range(args.repeats)]
        (plain, plain_bytes), (checked, checked_bytes) = map(min, zip(*runs, strict=True))
        times = [f"{plain:.3f}", f"{checked:.3f}", f"{checked / plain:.1f}"]
        rows.append([f"{name} {size}", *times, f"{(checked_bytes - plain_bytes) / MB:,.0f}"])
    header = ["Program", "Functional, CPU s", "Check, CPU s", "Ratio", "More memory, MB"]
    harness.print_table("The cost of check", header, rows)


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"check_cost.py: {error}")
