"""What a search solves: one program, with one input, on one GPU."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeVar

from harness import BenchError


class Problem(NamedTuple):
    workload: str
    input: str
    gpu: str

    def __str__(self) -> str:
        return " ".join(self)

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> Self:
        return cls(*(str(record[key]) for key in cls._fields))


Kind = TypeVar("Kind", bound=Problem)
Value = TypeVar("Value")


def matching(problems: Sequence[Kind], only: re.Pattern[str] | None) -> list[Kind]:
    matches = [problem for problem in problems if not only or only.search(str(problem))]
    if not matches:
        raise BenchError(f"--only matches no problem; one is `{problems[0]}`")
    return matches


def those(groups: Mapping[Kind, Value], field: str, values: Iterable[str]) -> dict[Kind, Value]:
    wanted = set(values)
    return {problem: each for problem, each in groups.items() if getattr(problem, field) in wanted}


def split_by(groups: Mapping[Kind, Value], field: str) -> dict[str, dict[Kind, Value]]:
    values = dict.fromkeys(getattr(problem, field) for problem in groups)
    return {value: those(groups, field, [value]) for value in values}
