"""Tunes each baseline for each input and GPU, a setting at a time, until none gains."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from harness import BenchError
from results.delegation.application import Settings, Space
from results.delegation.tuned import FOLDER, Winner, read_winners, record_winner
from results.delegation.workloads import APPLICATIONS, all_problems
from results.lab import Lab, Outcome, Run
from results.problem import Problem, matching
from results.records import Journal

LEAST_GAIN = 0.02  # Smaller ones lead across flat ground to points that are dear to simulate.
BUMP = 0.1  # The search looks one value past a point that is no worse than this.
DRIFT_LIMIT = 0.02  # Past it, a record is stale.

Measure = Callable[[Sequence[Settings]], Sequence[int]]  # The cycles of each point.


def _step(start: Settings, key: str, values: Sequence[int], cycles_of: Measure) -> Settings:
    """The best of the values near one setting's, or `start` if it gains too little."""

    def cycles(point: Settings) -> int:
        return cycles_of([point])[0]

    def further(side: Sequence[int]) -> list[Settings]:
        near = [{**start, key: value} for value in side[:2]]
        is_flat = near and 1 - LEAST_GAIN <= cycles(near[0]) / cycles(start) <= 1 + BUMP
        return list(near if is_flat else near[:1])

    below = sorted({value for value in values if value < start[key]}, reverse=True)
    above = sorted({value for value in values if value > start[key]})
    cycles_of([start, *({**start, key: value} for value in below[:1] + above[:1])])  # At once.
    best = min([start, *further(below), *further(above)], key=cycles)
    return best if cycles(best) < (1 - LEAST_GAIN) * cycles(start) else start


def descend(space: Space, cycles_of: Measure) -> Settings:
    best: Settings = {key: values[0] for key, values in space.items()}
    while True:
        before = best
        for key, values in space.items():
            while (better := _step(best, key, values, cycles_of)) != best:
                best = better
        if best == before:
            return best


class Search:
    def __init__(self, lab: Lab, folder: Path, tuned: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._lab = lab
        self._journal = Journal(folder / "points.jsonl")
        self._tuned = tuned

    def run(self, problems: Sequence[Problem], again: bool) -> None:
        for problem in problems:
            for variant in APPLICATIONS[problem.workload].baselines:
                winner = None if again else self._current(problem, variant)
                if winner is None:
                    winner = self._tune(problem, variant)
                    record_winner(self._tuned, problem, variant, winner)
                    self._journal.replace(problem, [])
                settings = " ".join(f"{key}={value}" for key, value in winner.settings.items())
                found = f"{winner.cycles:,} cycles with {settings}, the best of {winner.points}"
                print(f"{problem} {variant}: {found}", flush=True)
        print(f"The winners are in {self._tuned}")

    @staticmethod
    def _run(problem: Problem, variant: str, settings: Settings) -> Run:
        return APPLICATIONS[problem.workload].run(variant, problem.input, problem.gpu, settings)

    def _current(self, problem: Problem, variant: str) -> Winner | None:
        winner = read_winners(self._tuned, problem.workload).get((problem, variant))
        space = APPLICATIONS[problem.workload].baselines[variant]
        if winner is None or set(winner.settings) != set(space):
            return None
        (outcome,) = self._lab.simulate([self._run(problem, variant, winner.settings)]).values()
        return (
            winner if abs(outcome.cycles - winner.cycles) <= DRIFT_LIMIT * winner.cycles else None
        )

    def _tune(self, problem: Problem, variant: str) -> Winner:
        build = self._lab.fingerprint(self._run(problem, variant, {}).build)
        earlier = [each for each in self._journal.of(problem) if each["build"] == build]
        done: dict[str, int] = earlier[0]["cycles"] if earlier else {}  # By their arguments.
        checksums: set[str] = set()
        seen: list[Settings] = []

        def record(run: Run, outcome: Outcome) -> None:
            checksums.add(outcome.checksum)
            if len(checksums) > 1:
                raise BenchError(f"{problem} gives other results with {' '.join(run.arguments)}")
            done[" ".join(run.arguments)] = outcome.cycles
            self._journal.replace(problem, [{"build": build, "cycles": done}])

        def cycles_of(points: Sequence[Settings]) -> list[int]:
            seen.extend(point for point in points if point not in seen)
            runs = [self._run(problem, variant, point) for point in points]
            if left := [run for run in runs if " ".join(run.arguments) not in done]:
                self._lab.simulate(left, record)
            return [done[" ".join(run.arguments)] for run in runs]

        descend(APPLICATIONS[problem.workload].baselines[variant], cycles_of)
        best = min(seen, key=lambda point: cycles_of([point])[0])
        return Winner(best, cycles_of([best])[0], len(seen))


def search(lab: Lab, folder: Path, only: re.Pattern[str] | None, again: bool) -> None:
    Search(lab, folder, FOLDER).run(matching(all_problems(), only), again)
