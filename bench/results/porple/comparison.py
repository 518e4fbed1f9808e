"""One problem's variants, set against each other and against its recorded points."""

import math
import statistics
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from results.porple.points import Space, placements_of, placer_records
from results.porple.workloads import OLD_GPUS, Placement, is_held_out, orders
from results.problem import Problem, split_by, those
from results.rows import Row, launches_to_repay

# What the host's share of deciding is charged, by the keys of `effort`.
HOST_NANOSECONDS = {"builds": 50e6, "logged_accesses": 1e3, "search_nodes": 1e3}


def effort(row: Row, key: str) -> int:
    return sum(record["effort"][key] for record in placer_records(row.launches))


def overhead_cycles(row: Row) -> int:
    nanoseconds = sum(effort(row, key) * each for key, each in HOST_NANOSECONDS.items())
    cycles_per_nanosecond = row.launches[0]["cycles"] / row.launches[0]["duration_ns"]
    return int(effort(row, "probe_cycles") + round(nanoseconds * cycles_per_nanosecond))


def describe(placements: Iterable[Placement]) -> str:
    return " then ".join(orders(placement) or "as written" for placement in placements)


def _repeats_a_point(row: Row) -> bool:
    """A point keeps one placement. The one that moves nothing is a plain run, whose addresses
    differ from those of a placer that moves nothing, by the gaps between allocations."""
    first, *others = placements_of(row.launches)
    return not others and (bool(first) or not placer_records(row.launches))


@dataclass(frozen=True)
class Comparison:
    variants: Mapping[str, Row]
    space: Space

    def speed_up(self, variant: str, over: str = "original") -> float:
        return self.variants[over].cycles / self.variants[variant].cycles

    def placements(self, variant: str) -> list[Placement]:
        return placements_of(self.variants[variant].launches)

    def launches_to_repay(self, variant: str) -> float:
        row = self.variants[variant]
        saved = (self.variants["original"].cycles - row.cycles) / len(row.launches)
        return launches_to_repay(overhead_cycles(row), saved)

    def drift(self) -> float:
        """The furthest from its record that a variant is, of those that repeat a point."""
        return max(
            self.space.drift(self.placements(name)[0], row.cycles)
            for name, row in self.variants.items()
            if _repeats_a_point(row)
        )


Comparisons = Mapping[Problem, Comparison]


def geometric_mean(comparisons: Comparisons, value: Callable[[Comparison], float]) -> float:
    values = [value(each) for each in comparisons.values()]
    return statistics.geometric_mean(values) if values else math.nan


def mean_speed_up(comparisons: Comparisons, variant: str, over: str = "original") -> float:
    return geometric_mean(comparisons, lambda each: each.speed_up(variant, over))


def least_speed_up(
    comparisons: Comparisons, variant: str, over: str = "original"
) -> tuple[float, Problem]:
    return min((each.speed_up(variant, over), problem) for problem, each in comparisons.items())


def median_effort(comparisons: Comparisons, variant: str, key: str) -> int:
    return statistics.median_low(
        effort(each.variants[variant], key) for each in comparisons.values()
    )


def scopes(comparisons: Comparisons) -> dict[str, Comparisons]:
    """The sets of problems that must each meet the targets."""
    held_out = {problem: each for problem, each in comparisons.items() if is_held_out(problem)}
    return {"all": comparisons, **({"held out": held_out} if held_out else {})}


def on_old_gpus(comparisons: Comparisons) -> Comparisons:
    return those(comparisons, "gpu", OLD_GPUS)


def summary_sets(comparisons: Comparisons) -> dict[str, Comparisons]:
    return {**scopes(comparisons), **split_by(comparisons, "gpu")}
