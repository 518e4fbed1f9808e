"""A point is one published measurement, with the simulations that predict it."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from accuracy.manifest import Entry

USES = ("fit", "open", "sealed")
MICROSECONDS = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}


class RunError(Exception):
    """A simulation gave no figure."""


@dataclass(frozen=True)
class Gpu:
    """`description` is a built-in name or a path, and `settings` are for --set."""

    description: str
    settings: tuple[str, ...]

    @property
    def name(self) -> str:
        return Path(self.description).name.removesuffix(".toml")


@dataclass(frozen=True)
class Run:
    gpu: Gpu
    options: tuple[str, ...]
    program: str
    args: tuple[str, ...]


@dataclass(frozen=True)
class Outcome:
    """What a run gave. Its times are means over the timed launches, and NaN if there were none."""

    cycles: float
    microseconds: float
    overhead_microseconds: float
    clock_mhz: float
    output: str
    cpu_seconds: float
    placement: Mapping[str, Any] | None = None  # The report's, for the first timed launch.


class Reading(Protocol):
    """How a run's outcome becomes a figure."""

    def __call__(self, outcome: Outcome) -> float: ...


@dataclass(frozen=True)
class KernelTime:
    in_cycles: bool
    with_overhead: bool

    def __call__(self, outcome: Outcome) -> float:
        if math.isnan(outcome.cycles):
            raise RunError("no launch was timed")
        overhead = outcome.overhead_microseconds if self.with_overhead else 0
        if self.in_cycles:
            return outcome.cycles + overhead * outcome.clock_mhz
        return outcome.microseconds + overhead


@dataclass(frozen=True)
class Printed:
    """A figure that the program measures itself. The pattern's group finds it."""

    pattern: re.Pattern[str]

    def __call__(self, outcome: Outcome) -> float:
        match = self.pattern.search(outcome.output)
        if not match:
            raise RunError(f"the program printed nothing that matches {self.pattern.pattern}")
        try:
            return float(match[1] or "")
        except ValueError:
            raise RunError(f"the program printed {match[1]!r}, which is not a number") from None


@dataclass(frozen=True)
class Point:
    """The prediction is the sum, over `runs`, of the weight times the reading."""

    group: str
    label: str
    use: str
    published: float
    unit: str
    source: str
    runs: tuple[tuple[float, Run], ...]
    reading: Reading

    @property
    def name(self) -> str:
        return f"{self.group}/{self.label}" if self.label else self.group

    @property
    def gpu(self) -> str:
        return self.runs[0][1].gpu.name


@dataclass(frozen=True)
class Result:
    """`simulated` is NaN if, and only if, there is a `failure`."""

    point: Point
    simulated: float
    failure: str = ""

    @property
    def error(self) -> float:
        return self.simulated / self.point.published - 1


def predict(point: Point, outcomes: Mapping[Run, Outcome | RunError]) -> Result:
    total = 0.0
    try:
        for weight, run in point.runs:
            outcome = outcomes[run]
            if isinstance(outcome, RunError):
                raise outcome
            total += weight * point.reading(outcome)
        if not 0 < total < math.inf:
            raise RunError(f"the prediction, {total:g}, is not a positive number")
    except RunError as error:
        return Result(point, math.nan, str(error))
    return Result(point, total)


def succeeded(results: Sequence[Result]) -> list[Result]:
    return [result for result in results if not result.failure]


def read_run(entry: Entry, values: Mapping[str, str]) -> tuple[float, Run]:
    """Read the keys that describe a run, and its weight. `values` fill the templates."""
    description = entry.text("gpu")
    if description.endswith(".toml"):
        description = str((entry.file.parent / description).resolve())
    options = []
    if entry.has("match"):
        options += ["--kernel", entry.text("match")]
    if entry.has("cache_control"):
        options += ["--cache-control", entry.choice("cache_control", ("all", "none"))]
    for key, least in (("launch_skip", 0), ("launch_count", 1), ("max_waves", 1)):
        if entry.has(key):
            options += ["--" + key.replace("_", "-"), str(entry.integer(key, least))]
    run = Run(
        Gpu(description, entry.texts("set", ())),
        tuple(options),
        entry.fill(entry.text("program"), values),
        tuple(entry.fill(arg, values) for arg in entry.texts("args", ())),
    )
    return entry.number("weight", 1.0), run


def read_printed(entry: Entry) -> Printed:
    pattern = entry.pattern("prints")
    if pattern.groups != 1:
        entry.fail("`prints` must have one group in parentheses, round the figure")
    return Printed(pattern)
