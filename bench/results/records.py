"""The files of a search: what it has found, in the repository, and how far it has got."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from accuracy.files import InputError, read_text, write_text
from results.problem import Problem

SCHEMA = 1

Parsed = TypeVar("Parsed")


def read_records(
    path: Path, key: str, parse: Callable[[Mapping[str, Any]], Parsed], search: str
) -> list[Parsed]:
    """`search` is the make target that writes the file. If there is none, there are no records."""
    if not path.exists():
        return []
    try:
        file = json.loads(read_text(path))
        if file["schema"] != SCHEMA:
            raise ValueError(f"the schema is {file['schema']}, not {SCHEMA}")
        return [parse(record) for record in file[key]]
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        cause = f"it lacks the key {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"cannot read {path}: {cause}. Restore it, or remove it and run `make {search}`"
        ) from None


def write_records(path: Path, key: str, records: Iterable[Mapping[str, object]]) -> None:
    lines = ",\n".join(map(json.dumps, records))
    write_text(path, f'{{"schema": {SCHEMA}, "{key}": [\n{lines}\n]}}\n')


def _is_of(problem: Problem, record: Mapping[str, Any]) -> bool:
    return tuple(map(record.get, Problem._fields)) == problem


class Journal:
    """A file with a line of JSON for each record, to which a search adds as it goes."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._records = list(self._read()) if path.exists() else []

    def _read(self) -> Iterator[dict[str, Any]]:
        for line in self._path.read_bytes().splitlines():
            try:
                record = json.loads(line)
            except ValueError:
                continue  # What is lost is simulated again.
            if isinstance(record, dict) and record.get("schema") == SCHEMA:
                yield record

    def of(self, problem: Problem) -> list[dict[str, Any]]:
        return [each for each in self._records if _is_of(problem, each)]

    def replace(self, problem: Problem, records: Iterable[Mapping[str, object]]) -> None:
        self._records = [each for each in self._records if not _is_of(problem, each)]
        self._records += [{"schema": SCHEMA, **problem._asdict(), **each} for each in records]
        write_text(self._path, "".join(f"{json.dumps(each)}\n" for each in self._records))
