"""QuCo's table: each policy against the baselines and the recorded best."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from accuracy.tables import Table
from harness import BenchError
from results.problem import split_by, those
from results.quco import workloads
from results.quco.winners import WINNERS, read_winners
from results.quco.workloads import Problem, all_problems
from results.rows import Case, Row, by_problem, launches_text, launches_to_repay
from results.technique import Panel, Target

RIVALS = ("none", "fixed", "paper", "quco")
VARIANTS = (*RIVALS, "best")
MEAN_LIMIT = 1.01
WORST_LIMIT = 1.1
# In a chain, the choice for one layer moves the cycles of the next a little.
DRIFT_LIMIT = 0.01
PERCENTS = (0, 10, 20, 30, 40, 50)

Variants = Mapping[str, Row]
Groups = Mapping[Problem, Variants]


def _case(problem: Problem, variant: str, arguments: Sequence[str] = ()) -> Case:
    return Case(problem.workload, problem.input, variant, problem.run(arguments or [variant]))


def _groups(rows: Sequence[Row]) -> Groups:
    return by_problem(rows, Problem)


def _scopes(groups: Groups) -> dict[str, Groups]:
    """The sets of problems that must each meet the targets."""
    scopes = {
        "all": groups,
        "the late kernels": those(groups, "workload", workloads.LATE_WORKLOADS),
        "the late description": those(groups, "gpu", workloads.LATE_GPUS),
    }
    return {name: members for name, members in scopes.items() if members}


def _configurations(row: Row) -> list[Mapping[str, Any]]:
    return [launch["quco"] for launch in row.launches if "quco" in launch]


def _overhead(row: Row) -> int:
    return sum(each["firmware_sm_cycles"] for each in _configurations(row))


def _slots(configuration: Mapping[str, Any], kind: str) -> str:
    queues = configuration["queues"]
    return next((str(queue["slots"]) for queue in queues if queue["kind"] == kind), "")


def _choice(row: Row) -> str:
    return " ".join(
        f"{each['tile']}/{_slots(each, 'streaming')}/{_slots(each, 'stationary')}".rstrip("/")
        for each in _configurations(row)
    )


def _over_best(variants: Variants, variant: str) -> float:
    return variants[variant].cycles / variants["best"].cycles


def _mean(groups: Groups, variant: str) -> float:
    return statistics.geometric_mean(_over_best(each, variant) for each in groups.values())


def _worst(groups: Groups, variant: str) -> tuple[float, Problem]:
    return max((_over_best(each, variant), problem) for problem, each in groups.items())


def _launches_to_repay(variants: Variants) -> float:
    """If our choice were kept, and the fixed one cost nothing."""
    saved = variants["fixed"].cycles - variants["quco"].cycles
    return launches_to_repay(_overhead(variants["quco"]), saved)


def _summary(groups: Groups) -> Table:
    sets = {**_scopes(groups), **split_by(groups, "gpu"), **split_by(groups, "workload")}
    lines = [
        [
            name,
            *(f"{_mean(members, variant):.3f}" for variant in RIVALS),
            *(f"{_worst(members, variant)[0]:.3f}" for variant in RIVALS),
        ]
        for name, members in sets.items()
    ]
    header = ["Problems", *RIVALS, *(f"Worst {variant}" for variant in RIVALS)]
    return Table("Cycles over the best: geometric mean, and worst", header, lines, 1)


def _firmware(groups: Groups) -> Table:
    def cycles(members: Groups, variant: str) -> str:
        launches = [each for group in members.values() for each in _configurations(group[variant])]
        counts = [launch["firmware_cycles"] for launch in launches]
        return f"{min(counts):,} to {max(counts):,}"

    lines = []
    for name, members in split_by(groups, "gpu").items():
        repaid = [_launches_to_repay(each) for each in members.values()]
        lines.append(
            [
                name,
                *(cycles(members, variant) for variant in ("fixed", "paper", "quco")),
                launches_text(statistics.median_low(repaid)),
                f"{repaid.count(math.inf)} of {len(repaid)}",
            ]
        )
    size = _configurations(next(iter(groups.values()))["quco"])[0]["firmware_bytes"]
    title = f"The firmware ({size:,} bytes): the unit's own cycles for a launch"
    header = ["GPU", "fixed", "paper", "quco", "Median launches to repay", "Never repaid"]
    return Table(title, header, lines, 1)


def _details(gpu: str, groups: Groups) -> list[Table]:
    def table(title: str, header: list[str], cells: Callable[[Variants], list[str]]) -> Table:
        lines = [[each.workload, each.input, *cells(groups[each])] for each in groups]
        return Table(title, ["Workload", "Input", *header], lines, 2)

    return [
        table(
            f"Cycles on {gpu}",
            [*VARIANTS, "quco over best", "Firmware of quco", "Launches to repay"],
            lambda variants: [
                *(f"{variants[variant].cycles:,}" for variant in VARIANTS),
                f"{_over_best(variants, 'quco'):.3f}",
                f"{_overhead(variants['quco']):,}",
                launches_text(_launches_to_repay(variants)),
            ],
        ),
        table(
            f"Tile/slots/stationary slots on {gpu}",
            list(VARIANTS[1:]),
            lambda variants: [_choice(variants[variant]) for variant in VARIANTS[1:]],
        ),
    ]


class Quco:
    title = "QuCo"
    manual = "quco"

    def __init__(self, winners: Path = WINNERS) -> None:
        self._winners = winners

    def cases(self) -> list[Case]:
        winners, cases = read_winners(self._winners), []
        for problem in all_problems():
            if problem not in winners:
                raise BenchError(f"no best is recorded for {problem}; run `make search-quco`")
            cases += [_case(problem, variant) for variant in RIVALS]
            cases.append(_case(problem, "best", [point.variant for point in winners[problem]]))
        return cases

    def columns(self, rows: Sequence[Row]) -> list[dict[str, object]]:
        groups = _groups(rows)

        def of(row: Row) -> dict[str, object]:
            chosen = _configurations(row)
            variants = groups[Problem(row.workload, row.input, row.gpu)]
            late = row.workload in workloads.LATE_WORKLOADS or row.gpu in workloads.LATE_GPUS
            return {
                "overhead_cycles": _overhead(row),
                "tile": " ".join(str(each["tile"]) for each in chosen),
                "slots": " ".join(_slots(each, "streaming") for each in chosen),
                "stationary_slots": " ".join(_slots(each, "stationary") for each in chosen).strip(),
                "over_best": f"{_over_best(variants, row.variant):.4f}",
                "late": int(late),
            }

        return [of(row) for row in rows]

    def tables(self, rows: Sequence[Row]) -> list[Table]:
        groups = _groups(rows)
        details = [table for each in split_by(groups, "gpu").items() for table in _details(*each)]
        return [_summary(groups), _firmware(groups), *details]

    def targets(self, rows: Sequence[Row]) -> list[Target]:
        groups, targets = _groups(rows), []
        for name, members in _scopes(groups).items():
            mean, (worst, where) = _mean(members, "quco"), _worst(members, "quco")
            targets += [
                Target(
                    f"Within 1% of the best as a mean, {name}", f"{mean:.4f}", mean <= MEAN_LIMIT
                ),
                Target(
                    f"Within 10% everywhere, {name}", f"{worst:.3f}, {where}", worst <= WORST_LIMIT
                ),
            ]
        return [*targets, self._search_is_current(groups)]

    def _search_is_current(self, groups: Groups) -> Target:
        """A change to the simulator or a kernel can make another point the best."""
        winners = read_winners(self._winners)
        drift, where = max(
            (abs(each["best"].cycles / sum(winners[problem].values()) - 1), problem)
            for problem, each in groups.items()
        )
        claim = "Each best within 1% of what the search recorded"
        return Target(claim, f"{drift:.2%}, {where}", drift <= DRIFT_LIMIT)

    def panels(self, rows: Sequence[Row]) -> list[Panel]:
        def within(members: Groups, variant: str, percent: int) -> float:
            ratios = [_over_best(each, variant) for each in members.values()]
            return 100 * sum(ratio <= 1 + percent / 100 for ratio in ratios) / len(ratios)

        return [
            Panel(
                f"{gpu}, simulated",
                "% more cycles than the best",
                "% of problems within that",
                {name: [(x, within(members, name, x)) for x in PERCENTS] for name in RIVALS},
            )
            for gpu, members in split_by(_groups(rows), "gpu").items()
        ]

    def tour(self) -> list[tuple[Case, Case]]:
        problem = Problem("matmul", "1000x300x320", "a100")
        build = replace(problem.build, flags=("-arch=sm_80",))  # One target compiles sooner.
        before, after = (
            replace(case, run=replace(case.run, build=build))
            for case in (_case(problem, "fixed"), _case(problem, "quco"))
        )
        return [(before, after)]

    def remark(self, before: Row, after: Row) -> str:
        return f"tile/slots {_choice(before)} (fixed) to {_choice(after)}"
