"""Typed access to a manifest's tables. Every complaint names the file, the table and the key."""

from __future__ import annotations

import difflib
import math
import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, NoReturn

from accuracy.files import InputError, read_text

VERSION = 1


def _is_number(value: object) -> bool:
    return type(value) in (int, float) and isinstance(value, int | float) and abs(value) < math.inf


def _is_text(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value


def _is_list_of(check: Callable[[object], bool]) -> Callable[[object], bool]:
    return lambda value: isinstance(value, list) and all(map(check, value))


class Entry:
    """A table of a manifest. A key that it lacks comes from the table that it inherits from."""

    def __init__(
        self, table: Mapping[str, Any], file: Path, place: str, inherits: Entry | None = None
    ) -> None:
        self.file = file
        self.place = place
        self._table = table
        self._inherits = inherits
        self._known: set[str] = set()
        self._children: list[Entry] = []

    def fail(self, problem: str) -> NoReturn:
        raise InputError(f"{self.place}: {problem}")

    def names(self) -> list[str]:
        return list(self._table)

    def has(self, key: str) -> bool:
        return self._holder(key) is not None

    def _holder(self, key: str) -> Entry | None:
        self._known.add(key)
        inherited = self._inherits._holder(key) if self._inherits else None
        return self if key in self._table else inherited

    def _get(self, key: str, check: Callable[[Any], bool], wanted: str, default: Any) -> Any:
        holder = self._holder(key)
        if holder is None:
            if default is None:
                near = difflib.get_close_matches(key, set(self._table) - self._known, 1)
                self.fail(f"`{key}` is missing" + (f"; is `{near[0]}` meant?" if near else ""))
            return default
        value = holder._table[key]
        if not check(value):
            holder.fail(f"`{key}` must be {wanted}, not {value!r:.60}")
        return value

    def text(self, key: str, default: str | None = None) -> str:
        return str(self._get(key, _is_text, "a string", default))

    def texts(self, key: str, default: tuple[str, ...] | None = None) -> tuple[str, ...]:
        return tuple(self._get(key, _is_list_of(_is_text), "a list of strings", default))

    def choice(self, key: str, choices: Collection[str], default: str | None = None) -> str:
        wanted = "one of " + ", ".join(choices)
        return str(self._get(key, lambda v: _is_text(v) and v in choices, wanted, default))

    def pattern(self, key: str, default: str | None = None) -> re.Pattern[str]:
        try:
            return re.compile(self.text(key, default), re.MULTILINE)
        except re.error as error:
            self.fail(f"`{key}` is not a regular expression: {error}")

    def flag(self, key: str) -> bool:
        return bool(self._get(key, lambda v: isinstance(v, bool), "true or false", False))

    def number(self, key: str, default: float | None = None) -> float:
        return float(self._get(key, _is_number, "a number", default))

    def positive(self, key: str, default: float | None = None) -> float:
        return float(self._get(key, lambda v: _is_number(v) and v > 0, "above 0", default))

    def positives(self, key: str) -> list[float]:
        check = _is_list_of(lambda v: _is_number(v) and isinstance(v, int | float) and v > 0)
        return [float(v) for v in self._get(key, check, "a list of numbers above 0", None)]

    def integer(self, key: str, least: int | None = None) -> int:
        wanted = "a whole number" + ("" if least is None else f" from {least} up")
        return int(
            self._get(key, lambda v: type(v) is int and (least is None or v >= least), wanted, None)
        )

    def table(self, key: str, required: bool = True) -> Entry:
        table = self._get(key, lambda v: isinstance(v, dict), "a table", None if required else {})
        self._children.append(Entry(table, self.file, f"{self.place}, {key}"))
        return self._children[-1]

    def tables(self, key: str, inherit: bool = False) -> list[Entry]:
        """Return the entries of an array of tables, which must not be empty."""
        check = _is_list_of(lambda v: isinstance(v, dict))
        tables = self._get(key, lambda v: v and check(v), f"one or more [[{key}]] tables", None)
        entries = []
        for number, table in enumerate(tables, 1):
            name = table.get("name", table.get("gpu"))
            place = f"{self.place}, {key} {number}" + (f" ({name})" if name else "")
            entries.append(Entry(table, self.file, place, self if inherit else None))
        self._children += entries
        return entries

    def fill(self, template: str, values: Mapping[str, str]) -> str:
        """Replace each {NAME} of a template."""

        def value_of(match: re.Match[str]) -> str:
            if match[1] not in values:
                self.fail(f"{match[0]} in {template!r} must be one of {', '.join(values)}")
            return values[match[1]]

        return re.sub(r"\{([A-Za-z_]\w*)\}", value_of, template) if values else template

    def refuse_unknown_keys(self) -> None:
        """Call this last: a key that nothing asked for is a mistake."""
        for key in self._table:
            if key not in self._known:
                near = difflib.get_close_matches(key, self._known, 1)
                self.fail(f"unknown key `{key}`" + (f"; is `{near[0]}` meant?" if near else ""))
        for child in self._children:
            child.refuse_unknown_keys()


def read_manifest(path: Path) -> Entry:
    try:
        manifest = Entry(tomllib.loads(read_text(path)), path, str(path))
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: its values are nested too deeply") from None
    if manifest.integer("version") != VERSION:
        manifest.fail(f"this command reads only `version = {VERSION}`")
    return manifest
