"""`sweep` is a folder with a sweep's file. Most programs are shell scripts, which start quickly."""

import contextlib
import csv
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

PATIENCE_SECONDS = 240
# Logs its first argument. If the gate of that name is shut, it logs its processes and waits.
STEP = """#!/bin/sh
echo "$1" >> "$SIDE/starts"
if [ -e "$SIDE/shut-$1" ]; then echo $$ $PPID >> "$SIDE/waiting-$1"; fi
while [ -e "$SIDE/shut-$1" ]; do sleep 0.1; done
echo "result: $1"
"""


class Sweep:
    def __init__(self, warpwise):
        self.warpwise = warpwise
        self.folder = warpwise.folder / "study"
        self.side = warpwise.folder / "side"
        self.side.mkdir()
        self.env = {"SIDE": str(self.side)}
        self.started = []
        self.put("step", STEP)

    @property
    def results(self):
        return self.folder / "sweep-results"

    def put(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        if text.startswith("#!"):
            path.chmod(0o755)
        return path

    def write(self, text):
        no_plots = "" if "plot" in text else "plot = []\n"
        return self.put("s.toml", f"version = 1\n{no_plots}{text}")

    def steps(self, count, more=""):
        """A sweep of `step 1` to `step COUNT`."""
        self.write(
            f'program = "step"\nargs = "{{n}}"\nvars.n = {{ from = 1, to = {count} }}\n'
            f"capture.result = 'result: (.*)'\nenv.SIDE = '{self.side}'\n{more}"
        )

    def __call__(self, *options, status=0):
        result = self.warpwise("sweep", *options, self.folder / "s.toml", env=self.env)
        assert result.status == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

    def spawn(self, *command, env=None):
        """The process is ended with the test. Its `log` is what it prints."""
        log = self.side / f"log-{len(self.started)}"
        with log.open("wb") as file:
            process = subprocess.Popen(
                command,
                env=self.warpwise.env | self.env | (env or {}),
                cwd=self.side,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        process.log = log
        self.started.append(process)
        return process

    def start(self, *options):
        return self.spawn(self.warpwise.path, "sweep", *options, self.folder / "s.toml")

    def finish(self, process, status=0):
        assert process.wait(PATIENCE_SECONDS) == status, process.log.read_text()

    def rows(self, *columns):
        with (self.results / "s.csv").open(newline="", encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        return [tuple(row[name] for name in columns) for row in rows] if columns else rows

    def starts(self):
        """What the programs have logged since the last call."""
        log = self.side / "starts"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return sorted(lines)

    def shut(self, name):
        (self.side / f"shut-{name}").touch()

    def open(self, name):
        (self.side / f"shut-{name}").unlink()

    def waiting(self, name, attempt=1):
        """The ids of the program that waits at the gate, and of its `warpwise run`."""
        log = self.side / f"waiting-{name}"
        self.until(lambda: log.exists() and log.read_text().count("\n") >= attempt)
        return tuple(map(int, log.read_text().splitlines()[attempt - 1].split()))

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert time.monotonic() < deadline, [each.log.read_text() for each in self.started]
            time.sleep(0.05)

    @staticmethod
    def status_of(process_id):
        """The state and the parent's id."""
        try:
            fields = Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()
        except OSError:
            return "Z", 0
        return fields[0], int(fields[1])

    def until_ended(self, *process_ids):
        self.until(lambda: all(self.status_of(each)[0] == "Z" for each in process_ids))


@pytest.fixture
def sweep(warpwise):
    made = Sweep(warpwise)
    yield made
    for gate in made.side.glob("shut-*"):
        gate.unlink()
    for process in made.started:
        if process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
