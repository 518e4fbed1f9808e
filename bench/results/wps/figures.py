"""The figures of a run, and their means over sets of problems."""

import statistics
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from results.problem import Problem, those
from results.rows import Row
from results.wps.workloads import HELD_OUT, KINDS, SUITE

BASELINES = ("lrr", "gto", "two-level")
NO_FEEDBACK = "no-feedback"
VARIANTS = (*BASELINES, "wpsas", NO_FEEDBACK)

Problems = Mapping[Problem, Mapping[str, Row]]  # The row of each variant.


class Figures(NamedTuple):
    """Named as the keys of a launch in the report."""

    ipc: float
    wps: float
    conflict_cycles_per_instruction: float
    under_utilisation: float


def figures_of(row: Row) -> Figures:
    """Each launch counts by what the figure is a mean over."""

    def mean(key: str, weight: str) -> float:
        values = [launch[key] for launch in row.launches]
        return statistics.fmean(values, [launch[weight] for launch in row.launches])

    return Figures(
        mean("ipc", "cycles"),
        mean("wps", "warp_instructions"),
        mean("conflict_cycles_per_instruction", "warp_instructions"),
        mean("under_utilisation", "cycles"),
    )


def _geometric_mean(values: Iterable[float]) -> float:
    factors = list(values)
    return statistics.geometric_mean(factors) if all(factors) else 0.0


def mean_figures(problems: Problems, variant: str) -> Figures:
    each = [figures_of(variants[variant]) for variants in problems.values()]
    return Figures(*map(_geometric_mean, zip(*each, strict=True)))


def speed_up(problems: Problems, variant: str, over: str = "lrr") -> float:
    return _geometric_mean(each[over].cycles / each[variant].cycles for each in problems.values())


def least_against_baselines(problems: Problems) -> tuple[float, str]:
    """WPSaS's speed over that of each problem's own best baseline: the least, and its workload."""
    return min(
        (min(each[name].cycles for name in BASELINES) / each["wpsas"].cycles, problem.workload)
        for problem, each in problems.items()
    )


def halves(problems: Problems) -> dict[str, Problems]:
    """Those that have members, and `all` if both do."""
    names = {"tuning": KINDS.keys() - HELD_OUT, "held out": HELD_OUT}
    found = _sets(problems, names)
    return {**found, "all": problems} if len(found) == len(names) else found


def kinds(problems: Problems) -> dict[str, Problems]:
    return _sets(problems, {kind: [n for n in KINDS if KINDS[n] == kind] for kind in SUITE})


def _sets(problems: Problems, workloads: Mapping[str, Iterable[str]]) -> dict[str, Problems]:
    sets = {name: those(problems, "workload", members) for name, members in workloads.items()}
    return {name: members for name, members in sets.items() if members}
