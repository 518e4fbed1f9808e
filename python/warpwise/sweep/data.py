"""A run's arguments, and the files and folders that its working folder starts with."""

import contextlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from warpwise.sweep.content import Content, Contents
from warpwise.sweep.definition import matching, path_from
from warpwise.sweep.inputs import Tree
from warpwise.sweep.machines import blaming
from warpwise.sweep.points import Point

_OUTSIDE = "_outside"
# These mean something else to each process that opens them.
_NOT_FILES = ("/dev/std", "/dev/fd/", "/proc/", "/sys/")


@dataclass
class Data:
    arguments: list[str] = field(default_factory=list)
    trees: dict[str, Tree] = field(default_factory=dict)
    """By their places in the working folder."""
    folders: list[str] = field(default_factory=list)
    """Empty ones, for the run to write in."""
    stdin: Path | None = None
    contents: list[Content] = field(default_factory=list)
    identity: list[object] = field(default_factory=list)


class DataFinder:
    def __init__(self, folder: Path, contents: Contents) -> None:
        self._folder = folder
        self._contents = contents

    def find(self, point: Point) -> Data:
        data = Data()
        for word in point.words("args"):
            with blaming(point.settings["args"].node):
                self._add_argument(word, data)
        # A program finds the copy of an input from outside only by way of an argument's.
        looks_outside = any(Path(place).is_relative_to(_OUTSIDE) for place in data.trees)
        for pattern in point.words("inputs"):
            with blaming(point.settings["inputs"].node):
                for name in matching(self._folder, pattern):
                    digest = self._add_file(name, data, _is_inside(name) or looks_outside)
                    data.identity.append(("input", name if _is_inside(name) else "", digest))
        if name := point.text("stdin"):
            data.stdin = path_from(self._folder, name)
            with blaming(point.settings["stdin"].node):
                data.contents.append(self._contents.of(data.stdin))
            data.identity.append(("stdin", data.contents[-1].digest))
        for word in (*point.words("options"), *point.table("env").values()):
            for name in filter(_is_inside, _names_in(word)):
                self._add_folder_of(name, data)
        if data.folders:
            data.identity.append(("folders", data.folders))
        return data

    def _add_argument(self, word: str, data: Data) -> None:
        for name in _names_in(word):
            if self._names_data(name):
                start = word.removesuffix(name)
                # A folder's name or a suffix may choose what the program does.
                path = path_from(self._folder, name)
                kind = path.name if path.is_dir() else path.suffix
                is_copied = not (name.startswith(("/", "~/")) and _is_program(path))
                data.identity.append((start, kind, self._add_file(name, data, is_copied)))
                data.arguments.append(f"{start}{_place_of(name) if is_copied else path}")
                return
        data.identity.append(word)
        for name in _names_in(word):
            if not name.startswith(("/", "~/")) and self._add_folder_of(name, data):
                data.arguments.append(word.removesuffix(name) + _place_of(name))
                return
        data.arguments.append(word)

    def _names_data(self, name: str) -> bool:
        path = path_from(self._folder, name)
        with contextlib.suppress(OSError):  # Such as a word that is too long for a name.
            if path.is_dir():
                return not (Path(name).is_absolute() or self._contents.holds_output(path))
            return path.is_file() and not name.startswith(_NOT_FILES)
        return False

    def _add_file(self, name: str, data: Data, is_copied: bool) -> str:
        path = path_from(self._folder, name)
        data.contents.append(self._contents.of(path))
        if is_copied:
            data.trees[_place_of(name)] = self._contents.tree_of(path)
        return data.contents[-1].digest

    def _add_folder_of(self, name: str, data: Data) -> bool:
        """As much of the way to a file that the run may write as exists from the sweep's file."""
        for parent in Path(name).parents[:-1]:
            path = self._folder / parent
            with contextlib.suppress(OSError):
                # The output folder counts before it is made, or the second sweep would differ.
                if path.is_dir() or (_is_inside(name) and self._contents.holds_output(path)):
                    data.folders.append(_place_of(str(parent)))
                    return True
        return False


def _names_in(word: str) -> list[str]:
    """A path may stand alone, or after an equals sign."""
    return [name for name in (word, word.partition("=")[2]) if name]


def _is_inside(name: str) -> bool:
    return not name.startswith(("/", "~/")) and ".." not in Path(name).parts


def _place_of(name: str) -> str:
    """In the working folder. Files that are neighbours outside it stay so."""
    if _is_inside(name):
        return name
    parts = ["_up" if part == ".." else part for part in name.split("/") if part]
    return "/".join([_OUTSIDE, *parts]) + "/" * name.endswith("/")


def _is_program(path: Path) -> bool:
    """An installed one, such as an interpreter, finds its parts from where it is."""
    if not path.is_file() or not os.access(path, os.X_OK):
        return False
    with path.open("rb") as file:
        return file.read(4).startswith((b"\x7fELF", b"#!"))
