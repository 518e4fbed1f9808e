"""A line for each run as it ends."""

import datetime
import time

from warpwise.sweep.messages import say
from warpwise.sweep.planning import Run
from warpwise.sweep.settings import spelt


def labels_of(runs: list[Run]) -> list[str]:
    """Each run's program, and the settings that are not the same in all."""
    rows = [{name: spelt(value) for name, value in run.point.cells().items()} for run in runs]
    varying = {name for row in rows for name, _ in row.items() ^ rows[0].items()} - {"program"}
    return [
        " ".join([row["program"], *(f"{name}={row[name]}" for name in row if name in varying)])
        for row in rows
    ]


class Progress:
    def __init__(self, total: int, quiet: bool) -> None:
        self._total = total
        self._quiet = quiet
        self._done = 0
        self._started = time.monotonic()

    def ended(self, label: str, error: str, warning: str) -> None:
        self._done += 1
        left = (time.monotonic() - self._started) / self._done * (self._total - self._done)
        forecast = f", about {datetime.timedelta(seconds=round(left))} left" if left >= 10 else ""
        if error or not self._quiet:
            outcome = f"failed: {error}" if error else "ok, with a warning" if warning else "ok"
            say(f"[{self._done}/{self._total}{forecast}] {label}: {outcome}")
