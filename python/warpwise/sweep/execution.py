"""Does one run, and stores it by a rename.

A Dask worker gets this module by value, so it may import only inputs.py and the standard library.
"""

import contextlib
import ctypes
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from warpwise.sweep.inputs import PRIVATE_BYTES, Copies, Input, Tree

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
class Job:
    folder: Path
    scratch: Path
    """The run is made here, and goes on while this holds the file LEASE."""
    command: list[str]
    env: dict[str, str | None]
    trees: dict[str, Tree]
    folders: list[str]
    stdin: Path | None
    timeout: float | None
    inputs: list[Input]
    places: dict[str, str]
    """For `without_places`."""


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
    written: list[str] = field(default_factory=list)
    """The inputs whose copies it changed."""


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
            _check_lease(scratch)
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


def without_places(message: str, places: Mapping[str, str]) -> str:
    """With each of this host's folders replaced by what stands for it, such as . or ~."""
    for folder in sorted(places.keys() - {"/"}, key=len, reverse=True):
        start, name = rf"(?<![\w./~]){re.escape(folder)}", places[folder]
        message = re.sub(f"{start}/", "" if name == "." else f"{name}/", message)
        message = re.sub(rf"{start}(?![\w-]|\.\w)", name, message)
    return message


def tail_of(path: Path, size: int = 1 << 16) -> str:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - size, 0))
        return file.read().decode(errors="replace")


def _check_lease(scratch: Path) -> None:
    if not (scratch / LEASE).exists():
        raise Abandoned("the sweep has ended")


def _changed_input(job: Job) -> Record | None:
    for each in job.inputs:
        if each.has_changed():
            error = f"{each.path} changed during the sweep. Run the sweep again"
            return Record(without_places(error, job.places), settled=False)
    return None


def _attempt(job: Job, attempt: Path) -> Record:
    work = attempt / "work"
    work.mkdir()
    copies = Copies(work, job.scratch / "inputs", lambda: _check_lease(job.scratch))
    copies.make(job.trees, job.folders)
    status = _start(job, attempt, work)
    written, spoilt = copies.clear()
    if spoilt:
        error = (
            f"this run, or one beside it, wrote to the input {spoilt[0]}. Past the first "
            f"{PRIVATE_BYTES >> 20} MiB of their inputs, runs share one copy. Your file is "
            "unchanged. If the program only writes it, move it away, or give another name"
        )
        return Record(error, settled=False)
    if status is None:
        return Record(f"timed out after {job.timeout:g} seconds", timeout=job.timeout)
    places = dict(job.places)
    for each in (attempt, attempt.resolve()):
        places |= {str(each): "..", str(each / "work"): "."}
    return _changed_input(job) or replace(_judge(status, attempt, places), written=written)


def _start(job: Job, attempt: Path, work: Path) -> int | None:
    env: Mapping[str, str | None] = {**os.environ, **job.env, "PWD": str(work)}
    with (
        (job.stdin or Path(os.devnull)).open("rb") as stdin,
        (attempt / STDOUT).open("wb") as stdout,
        (attempt / STDERR).open("wb") as stderr,
    ):
        return supervise(
            job.command,
            job.scratch,
            job.timeout,
            cwd=work,
            env={name: value for name, value in env.items() if value is not None},
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
        )


def _judge(code: int, attempt: Path, places: Mapping[str, str]) -> Record:
    def failure(message: str) -> Record:
        return Record(one_line(without_places(message, places)), status)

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
        return failure(refusal)
    # A program that does not check for errors ends with 0 after a fault.
    if findings := report.get("findings"):
        return failure(f"{findings[0]['kind']}: {findings[0]['message']}")
    if status == 0:
        return Record("" if report else "warpwise wrote no report", status)
    own = [
        line for line in stderr.splitlines() if line.strip() and not line.startswith("warpwise:")
    ]
    last = (own or tail_of(attempt / STDOUT).strip().splitlines())[-1:]
    return failure(": ".join([ending, *last]))
