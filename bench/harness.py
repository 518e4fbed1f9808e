"""What the benchmarks share: running and timing a program, common options, and tables."""

from __future__ import annotations

import argparse
import json
import platform
import re
import resource
import shlex
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workloads import WORKLOADS

BENCH = Path(__file__).resolve().parent
MODES = ("timing", "functional")
MB = 1_000_000


class BenchError(Exception):
    """A run failed, so there is nothing to measure."""


@dataclass(frozen=True)
class Times:
    """The cost of a command, its child processes included, and what it printed."""

    wall_seconds: float
    cpu_seconds: float
    output: str


@dataclass(frozen=True)
class Report:
    """The figures that the benchmarks take from a JSON report."""

    warp_instructions: int
    kernel_cpu_seconds: float
    peak_rss_bytes: int
    wall_seconds: float
    # All that is outside `host`, which must not depend on the host or its threads.
    simulated: dict[str, Any]


def libraries_of(command: Path) -> list[Path]:
    """Return the simulator's libraries, whether the command is installed or in a build folder."""
    prefix = command.parents[1]
    installed = prefix / "lib/warpwise"
    return sorted((installed if installed.is_dir() else prefix).glob("lib/*.so*"))


def source(name: str) -> Path:
    """Return the source file of a benchmark program."""
    return BENCH / "programs" / f"{name}.cu"


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(command: Sequence[object], *, must_pass: bool = True) -> Times:
    """Time a command, which must exit 0 and, unless told otherwise, print PASS."""
    argv = [str(word) for word in command]
    cpu_before, wall_before = _children_cpu_seconds(), time.perf_counter()
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        raise BenchError(f"cannot run {argv[0]}: {error.strerror}") from error
    seconds = (time.perf_counter() - wall_before, _children_cpu_seconds() - cpu_before)

    if done.returncode != 0:
        problem = f"exited with status {done.returncode}"
    elif must_pass and not re.search(rb"\bPASS\b", done.stdout):
        problem = "did not print PASS"
    else:
        return Times(*seconds, done.stdout.decode(errors="replace"))
    tail = (done.stdout + done.stderr).decode(errors="replace").splitlines()[-10:]
    raise BenchError("\n  ".join([f"{shlex.join(argv)} {problem}", *tail]))


@dataclass(frozen=True)
class Warpwise:
    """The warpwise command, held to a number of host threads."""

    path: str
    threads: int

    def run(self, mode: str, *rest: object) -> Times:
        """Time `warpwise run`; `rest` is any further options, the program and its arguments."""
        return run([self.path, "run", "--quiet", "--threads", self.threads, "--mode", mode, *rest])

    def report(self, mode: str, name: str, size: int, *options: object) -> Report:
        """Simulate a benchmark program and read its report."""
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "report.json")
            self.run(mode, *options, "--json", path, source(name), size)
            try:
                report = json.loads(path.read_text(encoding="utf-8"))
                host = report.pop("host")
                return Report(
                    sum(kernel["warp_instructions"] for kernel in report["kernels"]),
                    host["kernel_cpu_seconds"],
                    host["peak_rss_bytes"],
                    host["seconds"],
                    report,
                )
            except (OSError, ValueError, KeyError) as error:
                raise BenchError(f"cannot read the report of {name}: {error!r}") from error


def positive(text: str) -> int:
    """Parse an option that counts something."""
    value = int(text)
    if value < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return value


def pattern(text: str) -> re.Pattern[str]:
    """Parse an option that is a regular expression."""
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"not a regular expression: {error}") from None


def make_base_parser(description: str | None, repeats: int) -> argparse.ArgumentParser:
    """Return a parser with the options that every benchmark takes."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--warpwise",
        default=str(BENCH.parent / "build" / "bin" / "warpwise"),
        metavar="PATH",
        help="the command to measure (default: build/bin/warpwise)",
    )
    parser.add_argument(
        "--repeats",
        type=positive,
        default=repeats,
        metavar="N",
        help="runs to time (default: %(default)s)",
    )
    return parser


def make_parser(description: str | None, repeats: int = 5) -> argparse.ArgumentParser:
    """Return a parser that also lets the user choose the modes and the host threads."""
    parser = make_base_parser(description, repeats)
    parser.add_argument(
        "--modes",
        nargs="+",
        choices=(*MODES, "sampled"),
        default=MODES,
        help="default: timing and functional",
    )
    parser.add_argument(
        "--threads", type=positive, default=1, metavar="N", help="host threads (default: 1)"
    )
    return parser


def add_programs_option(parser: argparse.ArgumentParser) -> None:
    """Let the user choose among the workloads."""
    names = list(WORKLOADS)
    parser.add_argument("--programs", nargs="+", choices=names, default=names, help="default: all")


def describe_host(threads: int) -> str:
    """Return a line that says what the figures were measured on."""
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text(encoding="utf-8") if cpuinfo.exists() else ""
    model = re.search(r"^model name\s*: (.+)$", text, re.MULTILINE)
    return f"Host: {model[1] if model else platform.machine()}; warpwise with --threads {threads}."


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a Markdown table with labels in the first column and figures in the rest."""
    rule = ["---"] + ["---:"] * (len(header) - 1)
    lines = ["| " + " | ".join(cells) + " |" for cells in (header, rule, *rows)]
    print("", f"### {title}", "", *lines, sep="\n", flush=True)
