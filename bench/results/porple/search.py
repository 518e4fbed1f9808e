"""Simulates every combination of the memories that are legal for a problem's arrays."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from harness import BenchError
from results.lab import Lab, Outcome, Run
from results.porple.points import (
    DOES_NOT_FIT,
    DRIFT_LIMIT,
    POINTS,
    Memories,
    Space,
    every_placement,
    legal_memories,
    placements_of,
    read_spaces,
    space_from,
    write_spaces,
)
from results.porple.workloads import (
    Placement,
    all_problems,
    build_of,
    orders,
    with_placement,
    with_placer,
)
from results.problem import Problem, matching
from results.records import Journal


def _witnesses(space: Space) -> list[Placement]:
    """The original, and for each memory the fastest point that uses it."""
    users: dict[str, list[Placement]] = {}
    for placement in space.cycles:
        for _, memory in placement:
            users.setdefault(memory, []).append(placement)
    return [(), *map(space.fastest, users.values())]


class Search:
    def __init__(self, lab: Lab, folder: Path, points: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._lab = lab
        self._journal = Journal(folder / "points.jsonl")
        self._file = points
        self._spaces = read_spaces(points)
        self._memories: dict[Problem, Memories] = {}
        self._checksums: dict[Problem, str] = {}
        self._builds: dict[Problem, str] = {}
        self._cycles: dict[Problem, dict[str, int]] = {}  # So far, by their orders.

    def run(self, problems: Sequence[Problem], again: bool) -> None:
        self._survey(problems)
        current = [] if again else self._those_current(problems)
        left = {
            with_placement(problem, placement): (problem, placement)
            for problem in problems
            if problem not in current
            for placement in self._resume(problem)
        }
        size = sum(len(every_placement(self._memories[problem])) for problem in problems)
        print(f"{len(current)} of {len(problems)} problems have a record that is current.")
        print(f"The space has {size:,} points, and {len(left):,} are left.", flush=True)

        def record(run: Run, outcome: Outcome) -> None:
            self._record(*left[run], outcome)

        # A problem at a time, so that the reports of the whole space are never held at once.
        for problem in problems:
            self._lab.simulate((run for run in left if left[run][0] == problem), record)
        print(f"The points are in {self._file}")

    def _survey(self, problems: Sequence[Problem]) -> None:
        """What is legal does not depend on the policy, and the rules need no profile."""
        runs = {problem: with_placer(problem, "rules") for problem in problems}
        outcomes = self._lab.simulate(runs.values())
        for problem, run in runs.items():
            self._memories[problem] = legal_memories(outcomes[run].report["kernels"])
            self._checksums[problem] = outcomes[run].checksum

    def _those_current(self, problems: Sequence[Problem]) -> list[Problem]:
        """A record stands if its space and results are the same, and a few points still hold."""
        spaces = {
            problem: space
            for problem in problems
            if (space := self._spaces.get(problem))
            and space.memories == self._memories[problem]
            and space.checksum == self._checksums[problem]
        }
        runs = {
            with_placement(problem, placement): (problem, placement)
            for problem, space in spaces.items()
            for placement in _witnesses(space)
        }
        outcomes = self._lab.simulate(runs)
        stale = {
            problem
            for run, (problem, placement) in runs.items()
            if spaces[problem].drift(placement, outcomes[run].cycles) > DRIFT_LIMIT
        }
        return [problem for problem in spaces if problem not in stale]

    def _resume(self, problem: Problem) -> list[Placement]:
        """Return the points that are left. Those of another build do not count."""
        build = self._builds[problem] = self._lab.fingerprint(build_of(problem))
        earlier = [each for each in self._journal.of(problem) if each["build"] == build]
        done = self._cycles[problem] = earlier[0]["cycles"] if earlier else {}
        return [
            each for each in every_placement(self._memories[problem]) if orders(each) not in done
        ]

    def _record(self, problem: Problem, placement: Placement, outcome: Outcome) -> None:
        if outcome.checksum != self._checksums[problem]:
            raise BenchError(
                f"{problem} gives other results with {orders(placement) or 'nothing moved'} than "
                f"by the rules: checksum {outcome.checksum}, not {self._checksums[problem]}"
            )
        obeyed = placement in placements_of(outcome.report["kernels"])
        done, memories = self._cycles[problem], self._memories[problem]
        done[orders(placement)] = outcome.cycles if obeyed else DOES_NOT_FIT
        if len(done) < math.prod(map(len, memories.values())):
            self._journal.replace(problem, [{"build": self._builds[problem], "cycles": done}])
            return
        cycles = [done[orders(each)] for each in every_placement(memories)]
        self._spaces[problem] = space_from(memories, outcome.checksum, cycles)
        write_spaces(self._file, self._spaces)
        self._journal.replace(problem, [])


def search(lab: Lab, folder: Path, only: re.Pattern[str] | None, again: bool) -> None:
    Search(lab, folder, POINTS).run(matching(all_problems(), only), again)
