"""Runs simulations, and keeps each outcome under a digest of everything that it depends on."""

import hashlib
import json
import shutil
import subprocess
import tempfile
import threading
import tomllib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from accuracy.files import InputError, write_text
from accuracy.points import Gpu, Outcome, Run, RunError
from accuracy.stats import mean
from harness import libraries_of

KEPT_VERSION = 1
MAX_OUTPUT_BYTES = 1 << 20
WARPWISE_FAILED = 125


@dataclass(frozen=True)
class Settings:
    warpwise: str
    binaries: Sequence[Path]
    kept: Path
    overrides: Sequence[str]
    threads: int
    timeout_seconds: float


@cache
def _digest_of_version(path: Path, version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(path: Path) -> str:
    """Return the digest of a file's present content. It is read once for as long as it stays."""
    try:
        status = path.stat()
        return _digest_of_version(path, (status.st_ino, status.st_size, status.st_ctime_ns))
    except OSError as error:
        raise RunError(f"cannot read {path}: {error.strerror}") from None


def _gist(errors: str) -> str:
    lines = [line.strip() for line in errors.splitlines() if line.strip()]
    return next((line for line in lines if "error" in line), lines[-1] if lines else "")[:300]


def _head(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(MAX_OUTPUT_BYTES).decode(errors="replace")


def _outcome(run: Run, report: Any, description: str, output: str, errors: str) -> Outcome:
    if report["findings"]:
        raise RunError(report["findings"][0]["message"])
    status = report["exit_status"]
    # Skipped blocks leave wrong results, which a program that checks them will report.
    excused = "--max-waves" in run.options and status != WARPWISE_FAILED
    timed = [kernel for kernel in report["kernels"] if "cycles" in kernel]
    if report["status"] != "exited" or (status != 0 and not (excused and timed)):
        raise RunError(f"exit status {status}: {_gist(errors)}".removesuffix(": "))
    return Outcome(
        cycles=mean([kernel["cycles"] for kernel in timed]),
        microseconds=mean([kernel["duration_ns"] for kernel in timed]) / 1e3,
        overhead_microseconds=tomllib.loads(description)["launch"]["overhead_ns"] / 1e3,
        clock_mhz=report["clock_mhz"],
        output=output,
        cpu_seconds=report["host"]["cpu_seconds"],
        placement=timed[0].get("placement") if timed else None,
    )


class Simulator:
    """Several threads may use it at once."""

    def __init__(self, settings: Settings) -> None:
        found = shutil.which(settings.warpwise)
        if found is None:
            raise InputError(f"cannot run {settings.warpwise}; build it, or pass --warpwise")
        self._settings = settings
        self._command = Path(found).resolve()
        self._own_files = [self._command, *libraries_of(self._command)]
        self._descriptions: dict[Gpu, str] = {}
        self._lock = threading.Lock()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._stopped = False
        settings.kept.mkdir(parents=True, exist_ok=True)

    def _description(self, gpu: Gpu) -> str:
        """Return every key as the run will use it, whatever it extends."""
        if gpu not in self._descriptions:
            # Without a --set, a built-in description is printed as it was written.
            settings = [f"name={gpu.name}", *gpu.settings, *self._settings.overrides]
            done = subprocess.run(
                [self._command, "gpus", gpu.description, *(f"--set={s}" for s in settings)],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                check=False,
            )
            if done.returncode != 0:
                raise RunError(_gist(done.stderr) or f"cannot read {gpu.description}")
            self._descriptions[gpu] = done.stdout
        return self._descriptions[gpu]

    def _program(self, run: Run) -> Path:
        for folder in self._settings.binaries:
            if (folder / run.program).is_file():
                return (folder / run.program).absolute()
        raise RunError(f"{run.program} is not among the --binaries")

    def _place(self, run: Run) -> Path:
        files = [_digest(path) for path in (self._program(run), *self._own_files)]
        key = json.dumps([KEPT_VERSION, files, run.args, run.options, self._description(run.gpu)])
        return self._settings.kept / f"{hashlib.sha256(key.encode()).hexdigest()}.json"

    def kept(self, run: Run) -> Outcome | None:
        try:
            stored = json.loads(self._place(run).read_text(encoding="utf-8"))
            return Outcome(**stored["outcome"])
        except (RunError, OSError, ValueError, KeyError, TypeError):
            return None

    def simulate(self, run: Run) -> Outcome:
        """Simulate and keep the outcome. A failure is not kept, so it is tried again."""
        place = self._place(run)
        with tempfile.TemporaryDirectory(prefix="warpwise-accuracy-") as scratch:
            outcome = self._simulate_in(Path(scratch), run)
        if self._place(run) != place:
            raise RunError("the program or the simulator was rebuilt during the run")
        write_text(place, json.dumps({"version": KEPT_VERSION, "outcome": asdict(outcome)}))
        return outcome

    def _simulate_in(self, scratch: Path, run: Run) -> Outcome:
        description = self._description(run.gpu)
        (scratch / "gpu.toml").write_text(description, encoding="utf-8")
        options = ["--quiet", "--gpu=gpu.toml", "--json=report.json", *run.options]
        options += [f"--threads={self._settings.threads}"]
        self._execute(scratch, ["run", *options, "--", str(self._program(run)), *run.args])
        output, errors = _head(scratch / "stdout"), _head(scratch / "stderr")
        try:
            report = json.loads((scratch / "report.json").read_bytes())
        except (OSError, ValueError):
            raise RunError(_gist(errors) or "warpwise wrote no report") from None
        return _outcome(run, report, description, output, errors)

    def _execute(self, folder: Path, arguments: Sequence[str]) -> None:
        with (folder / "stdout").open("wb") as out, (folder / "stderr").open("wb") as err:
            with self._lock:
                if self._stopped:
                    raise RunError("interrupted")
                process = subprocess.Popen(
                    [self._command, *arguments],
                    cwd=folder,
                    stdin=subprocess.DEVNULL,
                    stdout=out,
                    stderr=err,
                )
                self._running.add(process)
            try:
                process.wait(self._settings.timeout_seconds)
            except subprocess.TimeoutExpired:
                # Unlike SIGKILL, this lets warpwise end the program too.
                process.terminate()
                process.wait()
                limit = self._settings.timeout_seconds
                raise RunError(f"still running after {limit:g} s; see --timeout") from None
            finally:
                with self._lock:
                    self._running.discard(process)

    def stop(self) -> None:
        """End the simulations in progress, and start no more."""
        with self._lock:
            self._stopped = True
            for process in self._running:
                process.terminate()
