"""What a search solves: one program, with one input, on one GPU."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from harness import BenchError


class Problem(NamedTuple):
    workload: str
    input: str
    gpu: str

    def __str__(self) -> str:
        return " ".join(self)


def problem_in(record: Mapping[str, Any]) -> Problem:
    return Problem(*(str(record[key]) for key in Problem._fields))


def matching(problems: Sequence[Problem], only: re.Pattern[str] | None) -> list[Problem]:
    matches = [problem for problem in problems if not only or only.search(str(problem))]
    if not matches:
        raise BenchError(f"--only matches no problem; one is `{problems[0]}`")
    return matches
