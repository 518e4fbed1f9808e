"""The output folder. Sweeps in one folder share its runs, and all that is kept comes by rename."""

import contextlib
import fcntl
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from warpwise.sweep.content import digest_of
from warpwise.sweep.execution import LEASE
from warpwise.sweep.messages import SweepError, say

_PARTS = ("runs", "programs", "gpus")


def write_by_rename(path: Path, content: bytes, executable: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        partial.touch(0o777 if executable else 0o666)
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class Store:
    def __init__(self, folder: Path, name: str) -> None:
        self.folder = folder
        self.name = name
        self.csv = folder / f"{name}.csv"
        self._private = folder / ".scratch" / f"{name}.toml"
        self.scratch = self._private / os.urandom(4).hex()

    def check(self) -> None:
        """Refuses a folder that `opened` could not use, and writes nothing."""
        for folder in (self._private, *(self.folder / name for name in _PARTS)):
            nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
            if not nearest.is_dir():
                self._refuse(f"{nearest} is not a folder")
            if not os.access(nearest, os.W_OK | os.X_OK):
                self._refuse(f"you may not write in {nearest}")
        if self.csv.is_dir():
            self._refuse(f"{self.csv} is a folder")

    def folder_of(self, key: str) -> Path:
        return self.folder / "runs" / key

    def keep_description(self, text: str) -> Path:
        path = self.folder / "gpus" / f"{digest_of(text)[:20]}.toml"
        if not path.exists():
            write_by_rename(path, os.fsencode(text))
        return path

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        """Waits for another sweep of this name, and clears what a killed one left."""
        self._private.mkdir(parents=True, exist_ok=True)
        (self.folder / "runs").mkdir(exist_ok=True)
        with (self._private / "lock").open("a") as lock:
            if self._take(lock.fileno()):
                for old in self._private.glob("*/"):
                    shutil.rmtree(old, ignore_errors=True)
            self.scratch.mkdir()
            try:
                (self.scratch / LEASE).touch()
                yield
            finally:
                self.stop_runs()
                shutil.rmtree(self.scratch, ignore_errors=True)

    def stop_runs(self) -> None:
        """On whatever machine they are."""
        (self.scratch / LEASE).unlink(missing_ok=True)

    def refresh(self) -> None:
        """NFS forgets that a name was missing when its folder is opened."""
        os.close(os.open(self.folder / "runs", os.O_RDONLY))

    def _refuse(self, reason: str) -> None:
        raise SweepError(
            f"the results cannot go in {self.folder}: {reason}. Choose another folder, with "
            "`output` or --output"
        )

    def _take(self, lock: int) -> bool:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for another sweep of {self.name} in {self.folder} to end")
            fcntl.flock(lock, fcntl.LOCK_EX)
        except OSError:
            return False  # Some clusters' file systems have no locks. At worst, runs are repeated.
        return True
