#!/usr/bin/env python3
"""Measure the HTML report of many launches: its size, and how quickly Firefox shows it."""

from __future__ import annotations

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import browser
import harness

REPEATS = 5
# Until the frame that follows has been painted.
TIMED = """
const find = (selector) => document.querySelector(selector);
const start = %s;
%s;
return new Promise((resolve) => requestAnimationFrame(
  () => setTimeout(() => resolve(performance.now() - start))));
"""
ACTIONS = {
    "Sort by cycles": "find('#launches .head button:nth-child(7)').click()",
    "Choose a launch": "find('#launches .list .row:nth-child(3)').click()",
    "Scroll the table": "find('#launches .list').scrollTop += 100000",
    "Zoom the timeline": "find('#timeline button:nth-of-type(2)').click()",
    "Filter": "find('input').value = '<3>'; find('input').dispatchEvent(new Event('input'))",
}


def time_page(window: browser.Browser, page: Path) -> dict[str, float]:
    """Return the milliseconds that loading and each action took."""
    window.open(page)
    times = {"Load": window.evaluate(TIMED % ("0", ""))}
    for name, action in ACTIONS.items():
        times[name] = window.evaluate(TIMED % ("performance.now()", action))
    return times


def measure(warpwise: harness.Warpwise, launches: int, folder: Path) -> None:
    program = ("--advice", "off", harness.BENCH / "many_launches.cu", launches)
    warpwise.run("timing", *program[:-1], 1)  # Compiles it.
    rows = [["No file", f"{warpwise.run('timing', *program).cpu_seconds:.1f}", ""]]
    for kind in ("json", "csv", "trace", "html"):
        path = folder / f"report.{kind}"
        seconds = warpwise.run("timing", f"--{kind}", path, *program).cpu_seconds
        rows.append([f"`--{kind}`", f"{seconds:.1f}", f"{path.stat().st_size / 1e6:.1f}"])
    harness.print_table(f"{launches:,} launches", ["Output", "CPU seconds", "MB"], rows)

    with browser.firefox() as window:
        runs = [time_page(window, folder / "report.html") for _ in range(REPEATS)]
    medians = [[name, f"{statistics.median(run[name] for run in runs):.0f}"] for name in runs[0]]
    harness.print_table(f"Firefox {window.version}, median of {REPEATS}", ["Step", "ms"], medians)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpwise", default=str(harness.BENCH.parent / "build/bin/warpwise"))
    parser.add_argument("--launches", type=harness.positive, default=10000)
    options = parser.parse_args()
    print(harness.describe_host(1))
    try:
        with tempfile.TemporaryDirectory() as folder:
            measure(harness.Warpwise(options.warpwise, 1), options.launches, Path(folder))
    except (harness.BenchError, browser.BrowserError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
