"""Simulates every point of the space that examples/quco/space.cuh defines."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from results.lab import Lab, Outcome, Run
from results.problem import matching
from results.quco.winners import (
    WINNERS,
    Cycles,
    as_record,
    from_record,
    read_winners,
    write_winners,
)
from results.quco.workloads import Point, Problem, all_problems, smallest_first
from results.records import Journal


@dataclass
class Space:
    """The points of one problem, from its program's `survey`."""

    blocks: dict[Point, int] = field(default_factory=dict)  # Of each point to simulate.
    skipped: Counter[str] = field(default_factory=Counter)
    requests: list[dict[str, Any]] = field(default_factory=list)  # One for each layer.


def read_survey(output: str) -> Space:
    space, launches = Space(), set()
    for line in (json.loads(text) for text in output.splitlines() if text.startswith("{")):
        if "request" in line:
            space.requests.append(line)
        elif "launch" not in line:
            space.skipped["do not fit"] += 1
        elif (line["layer"], *line["launch"]) in launches:
            space.skipped["repeat a launch"] += 1
        else:
            launches.add((line["layer"], *line["launch"]))
            space.blocks[Point(line["layer"], *line["point"])] = line["blocks"]
    return space


def best_of_each_layer(cycles: Cycles) -> Cycles:
    """A tie goes to the smaller tile, and then to fewer slots."""
    best: dict[int, Point] = {}
    for point in sorted(cycles, key=lambda point: (cycles[point], point)):
        best.setdefault(point.layer, point)
    return {point: cycles[point] for point in best.values()}


def _processes(points: Iterable[Point]) -> list[list[Point]]:
    """A process makes each layer's launch once, as in the table: the instruction caches keep a
    kernel's code whatever --cache-control says, so a second point would start warmer."""
    chains: dict[Point, list[Point]] = {}
    for point in points:
        chains.setdefault(replace(point, layer=0), []).append(point)
    return list(chains.values())


class Search:
    def __init__(self, lab: Lab, folder: Path, winners: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._lab = lab
        self._points = Journal(folder / "points.jsonl")
        self._requests = Journal(folder / "requests.jsonl")
        self._winners_file = winners
        self._winners = read_winners(winners)
        self._spaces: dict[Problem, Space] = {}
        self._fingerprints: dict[Problem, str] = {}
        self._cycles: dict[Problem, Cycles] = {}

    def run(self, problems: Sequence[Problem], again: bool) -> None:
        unsolved = [problem for problem in problems if again or problem not in self._winners]
        print(f"{len(problems) - len(unsolved)} of {len(problems)} problems have their winners.")
        surveys = self._lab.simulate(problem.survey() for problem in unsolved)
        batches: dict[Run, tuple[Problem, list[Point]]] = {}
        for problem in unsolved:
            left = self._resume(problem, read_survey(surveys[problem.survey()].output))
            for points in _processes(left):
                batches[problem.run([point.variant for point in points])] = (problem, points)
        if unsolved:
            print(self._size(), flush=True)
        self._lab.simulate(batches, lambda run, outcome: self._record(*batches[run], outcome))
        print(f"The winners are in {self._winners_file}")

    def _resume(self, problem: Problem, space: Space) -> list[Point]:
        """Return the points that are left. Those of another build do not count."""
        self._spaces[problem] = space
        self._fingerprints[problem] = self._lab.fingerprint(problem.build)
        self._requests.replace(problem, space.requests)
        earlier = [r for r in self._points.of(problem) if r["build"] == self._fingerprints[problem]]
        self._cycles[problem] = {
            point: cycles for _, point, cycles in map(from_record, earlier) if point in space.blocks
        }
        self._crown_if_done(problem)
        return [point for point in space.blocks if point not in self._cycles[problem]]

    def _size(self) -> str:
        skipped = sum((space.skipped for space in self._spaces.values()), Counter[str]())
        launches = sum(len(space.blocks) for space in self._spaces.values())
        done = sum(map(len, self._cycles.values()))
        reasons = "".join(f"{count:,} {why}, " for why, count in sorted(skipped.items()))
        return (
            f"The space of the others has {launches + skipped.total():,} points: {reasons}"
            f"{done:,} are done, and {launches - done:,} are left."
        )

    def _record(self, problem: Problem, points: Sequence[Point], outcome: Outcome) -> None:
        launches = zip(points, outcome.report["kernels"], strict=True)
        self._cycles[problem] |= {point: launch["cycles"] for point, launch in launches}
        blocks, build = self._spaces[problem].blocks, self._fingerprints[problem]
        self._points.replace(
            problem,
            (
                {**as_record(problem, point, cycles), "blocks": blocks[point], "build": build}
                for point, cycles in self._cycles[problem].items()
            ),
        )
        self._crown_if_done(problem)

    def _crown_if_done(self, problem: Problem) -> None:
        if len(self._cycles[problem]) == len(self._spaces[problem].blocks):
            self._winners[problem] = best_of_each_layer(self._cycles[problem])
            write_winners(self._winners_file, self._winners)


def search(lab: Lab, folder: Path, only: re.Pattern[str] | None, again: bool) -> None:
    problems = matching(all_problems(), only)
    Search(lab, folder, WINNERS).run(sorted(problems, key=smallest_first), again)
