"""The file that holds the best point of each launch."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from results.quco.workloads import Point, Problem
from results.records import read_records, write_records

WINNERS = Path(__file__).with_name("winners.json")

Cycles = dict[Point, int]


def as_record(problem: Problem, point: Point, cycles: int) -> dict[str, object]:
    return {**problem._asdict(), **asdict(point), "cycles": cycles}


def from_record(record: Mapping[str, Any]) -> tuple[Problem, Point, int]:
    problem = Problem.of(record)
    return problem, Point(*(int(record[key.name]) for key in fields(Point))), int(record["cycles"])


def read_winners(path: Path) -> dict[Problem, Cycles]:
    winners: dict[Problem, Cycles] = {}
    for problem, point, cycles in read_records(path, "winners", from_record, "search-quco"):
        winners.setdefault(problem, {})[point] = cycles
    return winners


def write_winners(path: Path, winners: Mapping[Problem, Cycles]) -> None:
    records = (
        as_record(problem, point, cycles)
        for problem in sorted(winners)
        for point, cycles in sorted(winners[problem].items())
    )
    write_records(path, "winners", records)
