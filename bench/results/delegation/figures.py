"""The figures of delegation: traffic, and speed-ups over locks and over the fastest other way."""

import statistics
from collections.abc import Callable, Mapping

from results.delegation.application import CLUSTER, DELEGATED, LOCKS
from results.problem import Problem, split_by
from results.rows import Row

SECTOR_BYTES = 32

Variants = Mapping[str, Row]
Problems = Mapping[Problem, Variants]
Baseline = Callable[[Variants], Row]


def l2_bytes(row: Row) -> int:
    return SECTOR_BYTES * sum(int(launch["memory"]["l2_sectors"]) for launch in row.launches)


def dram_bytes(row: Row) -> int:
    return sum(int(launch["memory"]["dram_bytes"]) for launch in row.launches)


def microseconds(row: Row) -> float:
    return sum(float(launch["duration_ns"]) for launch in row.launches) / 1000


def locks(variants: Variants) -> Row:
    return variants[LOCKS]


def fastest_undelegated(variants: Variants) -> Row:
    rows = (row for name, row in variants.items() if name not in (DELEGATED, CLUSTER))
    return min(rows, key=lambda row: row.cycles)


def speed_up(problems: Problems, variant: str, over: Baseline) -> float:
    """A geometric mean in which each application weighs the same."""
    return statistics.geometric_mean(
        statistics.geometric_mean(over(each).cycles / each[variant].cycles for each in own.values())
        for own in split_by(problems, "workload").values()
    )
