"""The file that holds the best point of each launch."""

import json
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from accuracy.files import InputError, read_text, write_text
from results.quco.workloads import Point, Problem

WINNERS = Path(__file__).with_name("winners.json")
SCHEMA = 1

Cycles = dict[Point, int]


def as_record(problem: Problem, point: Point, cycles: int) -> dict[str, object]:
    return {**problem._asdict(), **asdict(point), "cycles": cycles}


def from_record(record: Mapping[str, Any]) -> tuple[Problem, Point, int]:
    problem = Problem(*(str(record[key]) for key in Problem._fields))
    return problem, Point(*(int(record[key.name]) for key in fields(Point))), int(record["cycles"])


def read_winners(path: Path) -> dict[Problem, Cycles]:
    winners: dict[Problem, Cycles] = {}
    if not path.exists():
        return winners
    try:
        file = json.loads(read_text(path))
        if file["schema"] != SCHEMA:
            raise ValueError(f"the schema is {file['schema']}, not {SCHEMA}")
        for problem, point, cycles in map(from_record, file["winners"]):
            winners.setdefault(problem, {})[point] = cycles
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        cause = f"it lacks the key {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"cannot read {path}: {cause}. Restore it, or remove it and run `make search-quco`"
        ) from None
    return winners


def write_winners(path: Path, winners: Mapping[Problem, Cycles]) -> None:
    lines = ",\n".join(
        json.dumps(as_record(problem, point, cycles))
        for problem in sorted(winners)
        for point, cycles in sorted(winners[problem].items())
    )
    write_text(path, f'{{"schema": {SCHEMA}, "winners": [\n{lines}\n]}}\n')
