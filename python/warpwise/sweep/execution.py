"""Does one run, and stores it by a rename.

A Dask worker gets this module by value, so it may import only the standard library.
"""

import contextlib
import ctypes
import hashlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

RECORD_VERSION = 1
RECORD, REPORT, STDOUT, STDERR = "run.json", "report.json", "stdout.txt", "stderr.txt"
LEASE = "running"
CANNOT_SIMULATE = 125
# These come from outside: an administrator, a batch system, or the kernel when memory runs out.
_OUTSIDE_SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_PR_SET_PDEATHSIG = 1
_POLL_SECONDS = 0.1
_GRACE_SECONDS = 3
_MAX_ERROR_LENGTH = 1000


class Abandoned(OSError):
    """The sweep has ended, or this machine cannot see its folder."""


@dataclass(frozen=True)
class Input:
    """A file, as it was when the run's key was made."""

    path: Path
    stamp: tuple[int, int]
    digest: str

    @staticmethod
    def read(path: Path) -> "Input":
        with path.open("rb") as file:
            found = os.fstat(file.fileno())
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return Input(path, (found.st_size, found.st_mtime_ns), digest)

    def has_changed(self) -> bool:
        try:
            found = self.path.stat()
            touched = (found.st_size, found.st_mtime_ns) != self.stamp
            return touched and Input.read(self.path).digest != self.digest
        except OSError:
            return True


@dataclass(frozen=True)
class Job:
    folder: Path
    scratch: Path
    """The run is made here, and goes on while this holds the file LEASE."""
    command: list[str]
    env: dict[str, str | None]
    links: dict[str, Path]
    stdin: Path | None
    timeout: float | None
    inputs: list[Input]


@dataclass(frozen=True)
class Record:
    error: str = ""
    exit_status: int | None = None
    timeout: float | None = None
    """The limit, if the run reached it."""
    killed: bool = False
    settled: bool = True
    """False if the failure says nothing about the run, so that the next sweep does it again."""
    command: str = ""


def read_record(folder: Path) -> Record | None:
    try:
        fields = json.loads((folder / RECORD).read_bytes())
        return Record(**fields) if fields.pop("version") == RECORD_VERSION else None
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None


def execute(job: Job) -> None:
    # Dask repeats a task whose worker died after finishing it.
    if (earlier := read_record(job.folder)) and earlier.settled:
        return
    if not (job.scratch / LEASE).exists():
        raise Abandoned(f"cannot see {job.scratch}. Workers need the same files at the same paths")
    attempt = job.scratch / f"{job.folder.name}-{os.urandom(4).hex()}"
    attempt.mkdir()
    try:
        record = _changed_input(job) or _attempt(job, attempt)
        fields = {"version": RECORD_VERSION, **asdict(record), "command": shlex.join(job.command)}
        (attempt / RECORD).write_text(json.dumps(fields, indent=1) + "\n")
        if not ((earlier := read_record(job.folder)) and earlier.settled):
            discard(job.folder, job.scratch)
        try:
            attempt.rename(job.folder)
        except OSError:
            if read_record(job.folder) is None:  # Otherwise another worker was first.
                raise
    finally:
        shutil.rmtree(attempt, ignore_errors=True)


def discard(folder: Path, scratch: Path) -> None:
    """A rename comes first, so that no one sees half a run."""
    with (
        tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as trash,
        contextlib.suppress(FileNotFoundError),
    ):
        folder.rename(Path(trash, "old"))


def supervise(
    command: Sequence[str | Path], scratch: Path, timeout: float | None, **options: Any
) -> int | None:
    """Run a command, and leave none of its processes behind. None if it ran out of time."""
    prctl = ctypes.CDLL(None).prctl
    child = subprocess.Popen(
        command,
        start_new_session=True,
        # If this process is killed, nothing else would stop the child.
        preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGTERM)),
        **options,
    )
    started = time.monotonic()
    try:
        while timeout is None or time.monotonic() - started < timeout:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return child.wait(_POLL_SECONDS)
            if not (scratch / LEASE).exists():
                raise Abandoned("the sweep has ended")
        return None
    finally:
        child.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE_SECONDS)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


def was_killed(status: int) -> bool:
    return any(status in (-number, 128 + number) for number in _OUTSIDE_SIGNALS)


def one_line(message: str) -> str:
    return " ".join(message.split())[:_MAX_ERROR_LENGTH]


def tail_of(path: Path, size: int = 1 << 16) -> str:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - size, 0))
        return file.read().decode(errors="replace")


def _changed_input(job: Job) -> Record | None:
    for each in job.inputs:
        if each.has_changed():
            error = (
                f"{each.path} changed during the sweep. Run the sweep again. If the program writes "
                "that file, remove it first, so that it is not taken for an input"
            )
            return Record(error, settled=False)
    return None


def _attempt(job: Job, attempt: Path) -> Record:
    work = attempt / "work"
    work.mkdir()
    for name, target in sorted(job.links.items()):
        if not (work / name).exists():  # It may be in a folder that is linked.
            (work / name).parent.mkdir(parents=True, exist_ok=True)
            (work / name).symlink_to(target)
    env: Mapping[str, str | None] = {**os.environ, **job.env, "PWD": str(work)}
    with (
        (job.stdin or Path(os.devnull)).open("rb") as stdin,
        (attempt / STDOUT).open("wb") as stdout,
        (attempt / STDERR).open("wb") as stderr,
    ):
        status = supervise(
            job.command,
            job.scratch,
            job.timeout,
            cwd=work,
            env={name: value for name, value in env.items() if value is not None},
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
        )
    if status is None:
        return Record(f"timed out after {job.timeout:g} seconds", timeout=job.timeout)
    return _changed_input(job) or _judge(status, attempt)


def _judge(code: int, attempt: Path) -> Record:
    status = code if code >= 0 else 128 - code
    try:
        report = json.loads((attempt / REPORT).read_bytes())
    except (OSError, ValueError):
        report = {}
    signalled = code < 0 or report.get("status") == "killed" or was_killed(code)
    ending = f"exit status {status}"
    if signalled:
        ending = f"ended by signal {status - 128} ({signal.strsignal(status - 128)})"
    if was_killed(code):
        return Record(ending, status, killed=True, settled=False)

    stderr = tail_of(attempt / STDERR)
    _, marker, refusal = stderr.rpartition("warpwise: error: ")
    if status == CANNOT_SIMULATE and marker:
        return Record(one_line(refusal), status)
    # A program that does not check for errors ends with 0 after a fault.
    if findings := report.get("findings"):
        return Record(one_line(f"{findings[0]['kind']}: {findings[0]['message']}"), status)
    if status == 0:
        return Record("" if report else "warpwise wrote no report", status)
    own = [
        line for line in stderr.splitlines() if line.strip() and not line.startswith("warpwise:")
    ]
    last = (own or tail_of(attempt / STDOUT).strip().splitlines())[-1:]
    return Record(one_line(": ".join([ending, *last])), status)
