"""The runs that show a program before and after a technique, and the gain between them."""

from __future__ import annotations

import statistics
from dataclasses import dataclass
from pathlib import Path

from capture.files import Capture


@dataclass(frozen=True)
class Pair:
    technique: str
    before: str
    after: str

    @property
    def steps(self) -> tuple[str, str]:
        return f"kernels/{self.before}", f"kernels/{self.after}"

    def times(self, capture: Capture) -> tuple[float, float] | None:
        """Return the nanoseconds before and after, if both runs succeeded."""
        before, after = (_last_launch_ns(capture, step) for step in self.steps)
        return (before, after) if before and after else None


def _last_launch_ns(capture: Capture, step: str) -> float | None:
    """Return the median over the runs. Earlier launches set up, or are the placer's probes."""
    times = []
    for run in capture.get(step, []):
        if run.ok:
            with run.reading():
                launches = [line for line in run.lines if line.startswith("launch\t")]
                times.append(float(launches[-1].split("\t")[5]))
    return statistics.median(times) if times else None


def read_pairs() -> list[Pair]:
    lines = Path(__file__).with_name("pairs.txt").read_text(encoding="utf-8-sig").splitlines()
    rows = (line.split("|") for line in lines if line.strip() and not line.startswith("#"))
    return [Pair(*(" ".join(cell.split()) for cell in row)) for row in rows]
