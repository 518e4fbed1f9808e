"""The space of a problem's placements, and the file that holds the cycles of each."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from results.porple.workloads import Placement
from results.problem import Problem
from results.records import read_records, write_records

POINTS = Path(__file__).with_name("points.json")
DOES_NOT_FIT = 0  # The cycles of a point whose memories are each legal, but not together.
DRIFT_LIMIT = 0.01  # Past it, a record is stale.

Launches = Sequence[Mapping[str, Any]]  # A report's `kernels`.
Memories = Mapping[str, Sequence[str]]  # Of each array that can move. The first is its own.


def placer_records(launches: Launches) -> list[Mapping[str, Any]]:
    return [launch["placement"] for launch in launches if "placement" in launch]


def moves(arrays: Sequence[Mapping[str, Any]], memories: Iterable[str]) -> Placement:
    pairs = zip(arrays, memories, strict=True)
    return tuple((array["name"], memory) for array, memory in pairs if memory != array["from"])


def placements_of(launches: Launches) -> list[Placement]:
    """The distinct ones that a run used, in order."""
    used = (
        moves(record["arrays"], (array["to"] for array in record["arrays"]))
        for record in placer_records(launches)
    )
    return list(dict.fromkeys(used)) or [()]


def legal_memories(launches: Launches) -> Memories:
    """Those that are legal in any launch."""
    memories: dict[str, list[str]] = {}
    for array in (array for record in placer_records(launches) for array in record["arrays"]):
        own, *others = memories.get(array["name"], [array["from"]])
        memories[array["name"]] = [own, *sorted({*others, *array["legal"]} - {own})]
    return {name: each for name, each in memories.items() if len(each) > 1}


def every_placement(memories: Memories) -> list[Placement]:
    """The first moves nothing, and the last array changes fastest."""
    arrays = [{"name": name, "from": each[0]} for name, each in memories.items()]
    return [moves(arrays, chosen) for chosen in itertools.product(*memories.values())]


@dataclass(frozen=True)
class Space:
    memories: Memories
    checksum: str  # Of the results, which every point gave.
    cycles: Mapping[Placement, int]  # Of the points that are legal.

    @property
    def best(self) -> Placement:
        return self.fastest(self.cycles)

    def fastest(self, placements: Iterable[Placement]) -> Placement:
        """A tie goes to fewer moves."""
        return min(placements, key=lambda each: (self.cycles[each], len(each)))

    def drift(self, placement: Placement, cycles: int) -> float:
        """How far from the record a new simulation of a point is."""
        return abs(cycles / self.cycles[placement] - 1) if placement in self.cycles else 1


def space_from(memories: Memories, checksum: str, cycles: Sequence[int]) -> Space:
    placements = every_placement(memories)
    if len(cycles) != len(placements) or cycles[0] == DOES_NOT_FIT:
        raise ValueError(f"`cycles` must have the {len(placements)} points of `memories`")
    points = zip(placements, map(int, cycles), strict=True)
    return Space(memories, checksum, {each: n for each, n in points if n != DOES_NOT_FIT})


def read_spaces(path: Path) -> dict[Problem, Space]:
    def parse(record: Mapping[str, Any]) -> tuple[Problem, Space]:
        memories = {
            name: [first, *rest] for name, (first, *rest) in dict(record["memories"]).items()
        }
        return Problem.of(record), space_from(memories, record["checksum"], record["cycles"])

    return dict(read_records(path, "spaces", parse, "search-porple"))


def write_spaces(path: Path, spaces: Mapping[Problem, Space]) -> None:
    records = (
        {
            **problem._asdict(),
            "checksum": space.checksum,
            "memories": space.memories,
            "cycles": [space.cycles.get(p, DOES_NOT_FIT) for p in every_placement(space.memories)],
        }
        for problem, space in sorted(spaces.items())
    )
    write_records(path, "spaces", records)
