"""Gives a run copies of its inputs, so that nothing it writes reaches the user's own files.

A Dask worker gets this module by value, so it may import only the standard library.
"""

import contextlib
import fcntl
import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

# What a run copies for itself, smallest file first.
PRIVATE_BYTES = 64 << 20
_CHUNK_BYTES = 4 << 20
_FICLONE = 0x40049409
# The date of a shared copy. Root ignores permissions, but cannot write without changing this.
_SHARED_NS = 10**18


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
        return Input(path, _stamp(found), digest)

    def has_changed(self) -> bool:
        try:
            touched = _stamp(self.path.stat()) != self.stamp
            return touched and Input.read(self.path).digest != self.digest
        except OSError:
            return True


@dataclass(frozen=True)
class Tree:
    """What a file or a folder puts in a working folder, by paths from its own place there."""

    files: dict[str, Input]
    folders: list[str]


class Copies:
    """The inputs in one working folder. `check` is called often, and raises to stop the copying."""

    def __init__(self, work: Path, pool: Path, check: Callable[[], None]) -> None:
        self._work = work
        self._pool = pool
        self._check = check
        self._folders: set[Path] = set()
        self._given: dict[str, os.stat_result] = {}
        self._shared: set[str] = set()

    def make(self, trees: Mapping[str, Tree], folders: Iterable[str]) -> None:
        files: dict[str, Input] = {}
        for name in folders:
            self._make_folder(Path(name))
        for place, tree in trees.items():
            files |= {os.path.normpath(Path(place, name)): tree.files[name] for name in tree.files}
            for name in tree.folders:
                self._make_folder(Path(place, name))
        total = 0
        for name, file in sorted(files.items(), key=lambda item: (item[1].stamp[0], item[0])):
            self._check()
            self._make_folder(Path(name).parent)
            copy = self._work / name
            total += file.stamp[0]
            if not _clone(file.path, copy):
                if total > PRIVATE_BYTES and self._share(file, copy):
                    self._shared.add(name)
                    continue
                self._copy(file.path, copy)
            copy.chmod(file.path.stat().st_mode & 0o777 | stat.S_IRUSR)
            os.utime(copy, ns=(file.stamp[1], file.stamp[1]))
        self._given = {name: (self._work / name).stat() for name in files}

    def clear(self) -> tuple[list[str], list[str]]:
        """Leaves only what the run wrote. Returns the changed copies: private, and shared."""
        written, spoilt = [], []
        for name, given in self._given.items():
            copy = self._work / name
            with contextlib.suppress(OSError):  # The program may have removed it.
                found = copy.lstat()
                is_same = os.path.samestat(found, given)
                if is_same and name in self._shared:
                    spoilt += [name] * (found.st_mtime_ns != _SHARED_NS)
                elif not is_same or _stamp(found) != _stamp(given):
                    written.append(name)
                    continue
                copy.unlink()
        for folder in sorted(self._folders, reverse=True):
            with contextlib.suppress(OSError):
                (self._work / folder).rmdir()
        return sorted(written), sorted(spoilt)

    def _make_folder(self, name: Path) -> None:
        if name.parts and name not in self._folders:
            (self._work / name).mkdir(parents=True, exist_ok=True)
            self._folders.update([name, *name.parents[:-1]])

    def _copy(self, source: Path, copy: Path) -> None:
        with source.open("rb") as reader, copy.open("wb") as writer:
            while chunk := reader.read(_CHUNK_BYTES):
                self._check()
                writer.write(chunk)

    def _share(self, file: Input, copy: Path) -> bool:
        """Makes `copy` a hard link to the sweep's one copy of that content, if it can."""
        mode = file.path.stat().st_mode & 0o555 | stat.S_IRUSR
        shared = self._pool / f"{file.digest}-{mode:o}"
        self._pool.mkdir(exist_ok=True)
        with shared.with_suffix(".lock").open("a") as lock:
            with contextlib.suppress(OSError):  # With no locks, several runs may each copy it.
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not shared.exists() or shared.stat().st_mtime_ns != _SHARED_NS:
                self._copy(file.path, copy)
                if file.has_changed():
                    return False
                copy.chmod(mode)
                os.utime(copy, ns=(_SHARED_NS, _SHARED_NS))
                copy.replace(shared)
            copy.unlink(missing_ok=True)
            try:
                copy.hardlink_to(shared)
            except OSError:
                return False
        return True


def _stamp(found: os.stat_result) -> tuple[int, int]:
    return found.st_size, found.st_mtime_ns


def _clone(source: Path, copy: Path) -> bool:
    """A copy that takes no time or space, on file systems such as XFS and Btrfs."""
    with source.open("rb") as reader, copy.open("wb") as writer:
        try:
            fcntl.ioctl(writer, _FICLONE, reader.fileno())
        except OSError:
            return False
    return True
