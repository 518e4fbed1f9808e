#!/usr/bin/env python3
"""Run the steps of a hardware capture on the simulator, and tabulate the differences.

The status is 1 if an instruction's result or an error code is wrong, and 2 if there is nothing to
compare. See docs/capture.md.
"""

from __future__ import annotations

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from capture.comparison import Comparison
from capture.files import Capture, CaptureError, describe, read_capture
from harness import BENCH, pattern, positive

# Only there to end a hang.
STEP_LIMIT_SECONDS = 1800
TIME_LIMIT_SECONDS = 24 * 3600


def simulate(steps: Iterable[str], folder: Path, options: argparse.Namespace) -> Capture:
    warpwise = Path(options.warpwise).resolve()
    if not warpwise.is_file():
        raise CaptureError(f"there is no {warpwise}; run `make`, or name it with --warpwise")
    runner = [str(warpwise), "run", "--quiet", f"--gpu={options.gpu}"]
    runner += [f"--threads={options.threads}"] if options.threads else []
    names = "|".join(re.sub(r"[][\\.|$(){}?+*^]", r"\\\g<0>", step) for step in steps)
    command = [
        str(BENCH / "capture" / "run"),
        f"--runner={shlex.join(runner)}",
        f"--nvcc={warpwise}-nvcc",
        f"--warpwise-nvcc={warpwise}-nvcc",
        f"--only=^({names})$",
        f"--step-limit={STEP_LIMIT_SECONDS}",
        f"--time-limit={TIME_LIMIT_SECONDS}",
        "--repeats=1",
        "--small" if options.small else "--quick",
        *([f"--jobs={options.threads}"] if options.threads else []),
        str(folder.resolve()),
    ]
    if subprocess.run(command, check=False).returncode not in (0, 1):
        raise CaptureError("the steps could not be simulated")
    return read_capture(folder)


def compare(options: argparse.Namespace) -> int:
    whole = read_capture(options.capture)
    captured = {
        step: runs
        for step, runs in whole.items()
        if options.only.search(step) and not step.startswith("machine/")
    }
    if not any(run.ok for runs in captured.values() for run in runs):
        raise CaptureError(f"no step of {options.capture} both succeeded and was asked for")
    if options.simulated:
        simulated = read_capture(options.simulated)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            simulated = simulate(captured, options.keep or Path(scratch), options)
    comparison = Comparison(captured, simulated)
    print(f"Captured: {describe(whole)}. Simulated: {describe(simulated)}.")
    comparison.print()
    print(f"\nWrong results: {comparison.wrong}")
    return 1 if comparison.wrong else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("capture", type=Path, help="a folder such as measurements/h100")
    add("simulated", type=Path, nargs="?", help="a capture to use in place of simulating")
    add("--only", type=pattern, default=".", metavar="REGEX", help="only these steps")
    add("--small", action="store_true", help="do not simulate the large runs")
    add("--keep", type=Path, metavar="FOLDER", help="keep the simulator's capture there")
    add("--gpu", default="h100", metavar="NAME|FILE.toml", help="default: h100")
    add("--threads", type=positive, metavar="N", help="host threads (default: all cores)")
    add("--warpwise", default=BENCH.parent / "build/bin/warpwise", metavar="PATH")
    try:
        return compare(parser.parse_args())
    except CaptureError as error:
        print(f"compare_capture: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
