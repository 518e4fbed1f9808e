"""Compiles programs, keeping them for next time, and simulates them, several at once."""

import hashlib
import json
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import harness
from accuracy.files import write_text
from harness import BenchError

ROOT = harness.BENCH.parent
COMMON_FLAGS = ("-O2", "-lineinfo")

Job = TypeVar("Job")
Done = TypeVar("Done")


@dataclass(frozen=True)
class Build:
    source: Path
    flags: tuple[str, ...]  # For `warpwise nvcc`, its own options first.


@dataclass(frozen=True)
class Run:
    """The program must print PASS, and `checksum` with the hex digits of a hash of its results."""

    build: Build
    gpu: str  # A name or a path.
    arguments: tuple[str, ...]
    options: tuple[str, ...] = ()  # For `warpwise run`.


@dataclass(frozen=True)
class Outcome:
    checksum: str
    report: Mapping[str, Any]
    output: str

    @property
    def cycles(self) -> int:
        """Of all launches, and of the copies that placing their arrays took."""
        return sum(
            launch["cycles"] + launch.get("placement", {}).get("copy_cycles", 0)
            for launch in self.report["kernels"]
        )


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


class Lab:
    def __init__(self, warpwise: Path, programs: Path, jobs: int) -> None:
        self._warpwise = warpwise
        self._programs = programs
        self._jobs = jobs
        version = harness.run([warpwise, "nvcc", "--version"], must_pass=False).output
        # The passes are part of warpwise, so a new build of it compiles everything again.
        command = warpwise.resolve()
        headers = sorted(command.parents[1].glob("include/**/*.*h"))
        files = [command, *harness.libraries_of(command), *headers]
        self._compiler = _digest([version.encode(), *(file.read_bytes() for file in files)])

    def fingerprint(self, build: Build) -> str:
        """Changes with the program's sources, with nvcc and with warpwise."""
        folders = (build.source.parent, ROOT / "examples")
        headers = sorted(header for folder in folders for header in folder.glob("*.cuh"))
        tools = f"{self._compiler} {COMMON_FLAGS}".encode()
        return _digest([tools, *(file.read_bytes() for file in (build.source, *headers))])

    def simulate(
        self, runs: Iterable[Run], on_end: Callable[[Run, Outcome], None] | None = None
    ) -> dict[Run, Outcome]:
        """Start the runs in the order given. The first that fails raises a BenchError."""
        distinct = list(dict.fromkeys(runs))
        self._programs.mkdir(parents=True, exist_ok=True)
        builds = list(dict.fromkeys(run.build for run in distinct))
        programs = self._in_parallel("compiled", self._compile, builds)
        return self._in_parallel(
            "simulated", lambda run: self._run(programs[run.build], run), distinct, on_end
        )

    def _in_parallel(
        self,
        verb: str,
        work: Callable[[Job], Done],
        jobs: Sequence[Job],
        on_end: Callable[[Job, Done], None] | None = None,
    ) -> dict[Job, Done]:
        done: dict[Job, Done] = {}
        with ThreadPoolExecutor(self._jobs) as pool:
            try:
                futures = {pool.submit(work, job): job for job in jobs}
                for future in as_completed(futures):
                    done[futures[future]] = future.result()
                    if on_end:
                        on_end(futures[future], future.result())
                    _show_progress(f"{verb} {len(done)} of {len(jobs)}")
            finally:
                pool.shutdown(cancel_futures=True)
                _show_progress("")
        return done

    def _compile(self, build: Build) -> Path:
        program = self._programs / f"{build.source.stem}-{_digest([repr(build).encode()])}"
        inputs = self.fingerprint(build)
        stamp = program.with_suffix(".inputs")
        if not (program.exists() and stamp.exists() and stamp.read_bytes() == inputs.encode()):
            stamp.unlink(missing_ok=True)
            command = [self._warpwise, "nvcc", *build.flags, *COMMON_FLAGS, build.source]
            partial = program.with_suffix(f".{os.getpid()}")
            harness.run([*command, "-o", partial], must_pass=False)
            partial.replace(program)
            write_text(stamp, inputs)
        return program

    def _run(self, program: Path, run: Run) -> Outcome:
        with tempfile.TemporaryDirectory() as scratch:
            report = Path(scratch, "report.json")
            options = ["--gpu", run.gpu, "--json", report, *run.options]
            warpwise = harness.Warpwise(str(self._warpwise), threads=1)
            output = warpwise.run("timing", *options, program, *run.arguments).output
            checksum = re.search(r"\bchecksum ([0-9a-f]+)", output)
            if not checksum:
                raise BenchError(f"{run.build.source} printed no checksum")
            return Outcome(checksum[1], json.loads(report.read_text(encoding="utf-8")), output)


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
