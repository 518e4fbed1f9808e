"""The settings that the search found for each baseline, in a file for each application."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from results.delegation.application import Settings
from results.problem import Problem
from results.records import read_records, write_records

FOLDER = Path(__file__).with_name("tuned")


class Winner(NamedTuple):
    settings: Settings
    cycles: int
    points: int  # How many the search simulated.


Winners = dict[tuple[Problem, str], Winner]  # By problem and variant.


def read_winners(folder: Path, application: str) -> Winners:
    def parse(record: Mapping[str, Any]) -> tuple[tuple[Problem, str], Winner]:
        settings = {key: int(value) for key, value in dict(record["settings"]).items()}
        winner = Winner(settings, int(record["cycles"]), int(record["points"]))
        return (Problem.of(record), str(record["variant"])), winner

    return dict(read_records(folder / f"{application}.json", "winners", parse, "search-delegation"))


def record_winner(folder: Path, problem: Problem, variant: str, winner: Winner) -> None:
    winners = {**read_winners(folder, problem.workload), (problem, variant): winner}
    records = (
        {**key[0]._asdict(), "variant": key[1], **winners[key]._asdict()} for key in sorted(winners)
    )
    folder.mkdir(exist_ok=True)
    write_records(folder / f"{problem.workload}.json", "winners", records)
