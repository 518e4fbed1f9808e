"""The files of a capture: a version line, then a section for each run of each step."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

HEADER = "warpwise-capture 1"
KINDS = ("machine", "errors", "instructions", "kernels", "micro")
MOST_FILE_BYTES = 16 << 20


class CaptureError(Exception):
    """A capture cannot be read or made."""


@dataclass
class Run:
    """One run of a step. `checksum` is that of the program's source."""

    step: str
    outcome: str
    checksum: str
    place: str
    lines: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return self.outcome == "ok"

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn a failure to parse the run's lines into an error that says where they are."""
        try:
            yield
        except (ValueError, LookupError) as error:
            raise CaptureError(f"{self.place}: {self.step} is damaged: {error}") from error

    def pairs(self) -> dict[str, str]:
        """Return output whose lines are a key, a tab and a value."""
        with self.reading():
            return dict(line.split("\t", 1) for line in self.lines)


# The runs of each step, by its name.
Capture = dict[str, list[Run]]


def _read_runs(path: Path) -> list[Run]:
    try:
        if path.stat().st_size > MOST_FILE_BYTES:
            raise CaptureError(f"{path} is larger than a capture's {MOST_FILE_BYTES >> 20} MiB")
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        raise CaptureError(f"cannot read {path}: {error.strerror}") from error
    if lines[:1] != [HEADER]:
        raise CaptureError(f"{path} must be UTF-8 text whose first line is '{HEADER}'")
    runs: list[Run] = []
    for number, line in enumerate(lines[1:], start=2):
        if not line or line.startswith("!"):
            continue
        if line.startswith("@ ") and line.count("\t") == 3:
            step, outcome, _seconds, checksum = line[2:].split("\t")
            runs.append(Run(step, outcome, checksum, f"{path}:{number}"))
        elif runs and not line.startswith("@"):
            runs[-1].lines.append(line)
        else:
            raise CaptureError(f"{path}:{number}: expected '@ STEP' and three fields after tabs")
    return runs


def read_capture(folder: Path) -> Capture:
    if not (folder / "machine.txt").is_file():
        raise CaptureError(f"{folder} is not a capture: it has no machine.txt")
    capture: Capture = {}
    for path in (folder / f"{kind}.txt" for kind in KINDS):
        for run in _read_runs(path) if path.exists() else []:
            capture.setdefault(run.step, []).append(run)
    return capture


def describe(capture: Capture) -> str:
    """Say which GPU made the capture, and whether it was a real one."""
    facts: dict[str, str] = {}
    for step in ("machine/capture", "machine/device"):
        for run in capture.get(step, []):
            facts |= run.pairs() if run.ok else {}
    runner = facts.get("runner", "an unknown runner")
    origin = "measured" if runner == "none" else f"run under {runner}"
    return f"{facts.get('name', 'an unknown GPU')}, {origin}"
