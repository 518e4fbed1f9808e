"""Where the best placement changes with the input or the GPU, and whether the placer follows."""

import itertools
from dataclasses import dataclass

from accuracy.tables import Table
from results.porple.comparison import Comparison, Comparisons, describe
from results.porple.points import Space
from results.problem import Problem
from results.technique import Target

# The best changes if no one placement is this near it on both sides. The placer follows if it is.
MARGIN = 1.05
NAMES = {"input": "input", "gpu": "GPU"}


def best_compromise(first: Space, second: Space) -> float:
    """The cycles over the best, on its worse side, of the placement that serves both best."""
    least = [min(space.cycles.values()) for space in (first, second)]
    return min(
        max(first.cycles[each] / least[0], second.cycles[each] / least[1])
        for each in first.cycles.keys() & second.cycles.keys()
    )


@dataclass(frozen=True)
class Change:
    problems: tuple[Problem, Problem]
    sides: tuple[Comparison, Comparison]
    compromise: float

    @property
    def placer_over_best(self) -> float:
        return max(side.speed_up("best", over="porple") for side in self.sides)

    @property
    def followed(self) -> bool:
        return self.placer_over_best <= MARGIN

    @property
    def forced(self) -> bool:
        """One side's best is not legal on the other, as when an array no longer fits."""
        first, second = (side.space for side in self.sides)
        return first.best not in second.cycles or second.best not in first.cycles


def find_changes(comparisons: Comparisons, field: str) -> list[Change]:
    """Between two problems that differ only in `field`. The widest comes first."""
    changes = []
    for one, other in itertools.combinations(comparisons, 2):
        if one._replace(**{field: getattr(other, field)}) == other:
            sides = (comparisons[one], comparisons[other])
            compromise = best_compromise(sides[0].space, sides[1].space)
            if compromise > MARGIN:
                changes.append(Change((one, other), sides, compromise))
    return sorted(changes, key=lambda change: -change.compromise)


def changes_table(comparisons: Comparisons, field: str) -> Table:
    fixed = "gpu" if field == "input" else "input"
    widest: dict[tuple[str, str], Change] = {}
    for change in find_changes(comparisons, field):
        widest.setdefault((change.problems[0].workload, getattr(change.problems[0], fixed)), change)
    lines = [
        [
            " ".join(name),
            *(
                f"{getattr(problem, field)}: {describe([side.space.best])}"
                for problem, side in zip(change.problems, change.sides, strict=True)
            ),
            "no" if change.forced else "yes",
            "yes" if change.followed else "no",
            f"{change.compromise:.3f}",
            f"{change.placer_over_best:.3f}",
        ]
        for name, change in widest.items()
    ]
    header = ["Problem", "One best", "The other", "Each legal on both", "Followed"]
    header += ["Best compromise over best", "porple over best"]
    title = f"Where the best changes with the {NAMES[field]}: the widest case of each problem"
    return Table(title, header, lines, 5)


def changes_target(comparisons: Comparisons, field: str) -> Target:
    changes = find_changes(comparisons, field)
    followed = sum(change.followed for change in changes)
    claim = f"The placer follows a best that changes with the {NAMES[field]}"
    return Target(claim, f"{followed} of {len(changes)} cases", followed > 0)
