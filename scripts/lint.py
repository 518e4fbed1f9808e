#!/usr/bin/env python3
"""Run the pinned linters, or the formatters, on the whole project or on some of it."""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from host import DEPS, ROOT

FOLDERS = ("bench", "examples", "firmware", "include", "python", "scripts", "src", "tests")
FIRMWARE_FOLDERS = (ROOT / "firmware", ROOT / "tests" / "quco" / "firmware")
CPP_SUFFIXES = (".cpp", ".h", ".cu", ".cuh")


@dataclass(frozen=True)
class Job:
    tool: str
    options: Sequence[str | Path]
    files: Sequence[Path]

    def run(self) -> bool:
        """Print the tool's findings in one piece, and return whether there were none."""
        done = subprocess.run(
            [DEPS / "lint" / "bin" / self.tool, *self.options, *self.files],
            cwd=ROOT,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            check=False,
        )
        if done.returncode != 0:
            print(f"{self.tool}:\n{done.stdout}", flush=True)
        return done.returncode == 0


class Sources:
    def __init__(self, paths: Sequence[Path]) -> None:
        files = {file.resolve() for path in paths for file in (path, *path.rglob("*"))}
        self.cpp = sorted(file for file in files if file.suffix in CPP_SUFFIXES)
        self.python = sorted(file for file in files if file.suffix == ".py")


def format_jobs(sources: Sources) -> Iterator[Job]:
    yield Job("clang-format", ["-i"], sources.cpp)
    yield Job("ruff", ["check", "--select=I", "--fix"], sources.python)
    yield Job("ruff", ["format"], sources.python)


def lint_jobs(sources: Sources, build: Path) -> Iterator[Job]:
    yield Job("clang-format", ["--dry-run", "--Werror"], sources.cpp)
    yield Job("ruff", ["check"], sources.python)
    yield Job("ruff", ["format", "--diff"], sources.python)
    yield Job("mypy", [], [f for f in sources.python if not f.is_relative_to(ROOT / "tests")])
    # A header is checked with the files that include it. Firmware has no compile command.
    for file in sources.cpp:
        if file.suffix == ".cpp" and not any(map(file.is_relative_to, FIRMWARE_FOLDERS)):
            yield Job("clang-tidy", ["--quiet", "-p", build], [file])


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="files or folders (default: all)")
    parser.add_argument("--format", action="store_true", help="reformat in place; do not lint")
    parser.add_argument(
        "--build", type=Path, default=ROOT / "build-debug", help="holds compile_commands.json"
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="default: all cores")
    options = parser.parse_args()
    if not (DEPS / "lint" / "bin").is_dir():
        parser.error("the linters are not installed; `make lint` installs them")
    for path in options.paths:
        if not path.exists():
            parser.error(f"no such file or folder: {path}")
    return options


def main() -> int:
    options = parse_options()
    sources = Sources(options.paths or [ROOT / folder for folder in FOLDERS])
    if options.format:
        # Two of these rewrite the same files, so they take turns.
        jobs, workers = format_jobs(sources), 1
    else:
        jobs, workers = lint_jobs(sources, options.build.resolve()), max(options.jobs, 1)
    with ThreadPoolExecutor(workers) as pool:
        failures = list(pool.map(Job.run, (job for job in jobs if job.files))).count(False)
    outcome = f"{failures} runs of a tool failed" if failures else "clean"
    print(f"lint: {len(sources.cpp)} C++ and {len(sources.python)} Python files: {outcome}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
