"""A TOML file whose values know their place, so that an error can name the line."""

import bisect
import math
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from warpwise.sweep.messages import SweepError, suggestion

MAX_BYTES = 1 << 20
_NOUNS = {str: "text in quotes", bool: "true or false", dict: "a table", list: "a list"}

Kind = TypeVar("Kind")
Steps = tuple[str | int, ...]


@dataclass(frozen=True)
class Node:
    """A value, and the keys and indexes that lead to it."""

    value: Any
    file: Path
    text: str
    steps: Steps = ()

    @property
    def name(self) -> str:
        return ".".join(step for step in self.steps if isinstance(step, str))

    def place(self) -> str:
        return f"{self.file}:{_line_of(self.text, self.steps)}" if self.steps else str(self.file)

    def line(self) -> str:
        """The text of the line on which it starts."""
        return self.text.split("\n")[_line_of(self.text, self.steps) - 1]

    def error(self, message: str) -> SweepError:
        return SweepError(f"{self.place()}: {message}")

    def expect(self, kind: type[Kind]) -> Kind:
        if not isinstance(self.value, kind):
            raise self.error(f"{self.name} must be {_NOUNS[kind]}, not {self.value!r:.60}")
        return self.value

    def count(self) -> int:
        if type(self.value) is not int or self.value < 1:
            raise self.error(f"{self.name} must be a whole number from 1, not {self.value!r:.60}")
        return self.value

    def number(self) -> int | float:
        if type(self.value) not in (int, float) or not -math.inf < self.value < math.inf:
            raise self.error(f"{self.name} must be a number, not {self.value!r:.60}")
        number: int | float = self.value
        return number

    def choice(self, known: Collection[str]) -> str:
        if self.expect(str) not in known:
            hint = suggestion(self.value, known)
            raise self.error(f"{self.name} cannot be '{self.value}'. {hint}")
        return self.expect(str)

    def get(self, key: str) -> "Node | None":
        return self._child(key) if key in self.expect(dict) else None

    def require(self, key: str) -> "Node":
        if key not in self.expect(dict):
            raise self.error(f"{self.name} needs the key '{key}'")
        return self._child(key)

    def members(self) -> list[tuple[str, "Node"]]:
        return [(key, self._child(key)) for key in self.expect(dict)]

    def items(self) -> list["Node"]:
        """Those of a list. Any other value is a list of one."""
        if not isinstance(self.value, list):
            return [self]
        return [self._child(index) for index in range(len(self.value))]

    def each(self, key: str) -> list["Node"]:
        found = self.get(key)
        return found.items() if found else []

    def leaves(self, is_leaf: Collection[str] = ()) -> Iterator[tuple[str, "Node"]]:
        """Nested tables as dotted names. A table that has a key of `is_leaf` stays whole."""
        for key, node in self.members():
            if isinstance(node.value, dict) and not any(mark in node.value for mark in is_leaf):
                yield from ((f"{key}.{rest}", leaf) for rest, leaf in node.leaves(is_leaf))
            else:
                yield key, node

    def allow(self, known: Collection[str], misplaced: Collection[str] = ()) -> None:
        for key, node in self.members():
            if key in known:
                continue
            hint = suggestion(key, known)
            if key in misplaced:
                hint = "It belongs above the file's first [table]"
            raise node.error(f"unknown key '{node.name}'. {hint}")

    def _child(self, step: str | int) -> "Node":
        return Node(self.value[step], self.file, self.text, (*self.steps, step))


def read_document(path: Path) -> Node:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SweepError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise SweepError(f"{path} is larger than the limit of 1 MiB. Use ranges, or split it")
    try:
        text = content.decode("utf-8-sig")
        return Node(tomllib.loads(text), path, text)
    except UnicodeDecodeError:
        raise SweepError(f"{path} is not UTF-8. Save it in that encoding") from None
    except ValueError as error:
        raise SweepError(f"{path} is not TOML: {error}") from None


def _line_of(text: str, steps: Steps) -> int:
    """tomllib keeps no places, so this finds the shortest start of the file that has the value."""
    lines = text.split("\n")

    def is_reached_by(start: int) -> bool:
        for end in range(start, len(lines) + 1):
            try:
                value: Any = tomllib.loads("\n".join(lines[:end]) + "\n")
                for step in steps:
                    value = value[step]
            except tomllib.TOMLDecodeError:
                continue  # The statement goes on.
            except LookupError:
                return False
            break
        return True

    return bisect.bisect_left(range(len(lines)), True, key=is_reached_by)
