"""PORPLE's table: the placer against the original, the rules and the recorded best."""

import math
import statistics
from collections.abc import Sequence
from pathlib import Path

from accuracy.tables import Table
from harness import BenchError
from results.porple import changes, model
from results.porple.comparison import (
    Comparison,
    Comparisons,
    describe,
    least_speed_up,
    mean_speed_up,
    median_effort,
    on_old_gpus,
    overhead_cycles,
    scopes,
    summary_sets,
)
from results.porple.points import DRIFT_LIMIT, POINTS, placements_of, read_spaces
from results.porple.workloads import is_held_out, run_of, with_placement, with_placer
from results.problem import Problem, split_by
from results.rows import Case, Row, by_problem, launches_text
from results.technique import Panel, Target

# The `--placer` of each variant that has one.
POLICIES = {
    "rules": "rules",
    "porple": "paths",
    "greedy": "greedy",
    "exhaustive": "exhaustive",
    "full-profile": "full-profile",
}
RIVALS = ("rules", "porple", "best")
LEAST_OF_BEST = 0.95
MOST_SLOWDOWN = 1.02
PAPER_SPEED_UP = 1.72


def _case(problem: Problem, variant: str) -> Case:
    run = with_placer(problem, POLICIES[variant]) if variant in POLICIES else run_of(problem)
    return Case(problem.workload, problem.input, variant, run)


def _summary(comparisons: Comparisons) -> Table:
    old = {f"old GPUs, {name}": on_old_gpus(each) for name, each in scopes(comparisons).items()}
    sets = {**summary_sets(comparisons), **old, **split_by(comparisons, "workload")}
    lines = [
        [
            name,
            *(f"{mean_speed_up(members, variant):.3f}x" for variant in RIVALS),
            f"{mean_speed_up(members, 'porple', over='best'):.1%}",
            *(f"{least_speed_up(members, variant)[0]:.3f}x" for variant in RIVALS[:2]),
        ]
        for name, members in sets.items()
        if members
    ]
    header = ["Problems", *RIVALS, "porple's share of best", "Least of rules", "Least of porple"]
    return Table("Speed-up over the original: geometric mean, and least", header, lines, 1)


def _overheads(comparisons: Comparisons) -> Table:
    lines = []
    for gpu, members in split_by(comparisons, "gpu").items():
        rows = [each.variants["porple"] for each in members.values()]
        repaid = [each.launches_to_repay("porple") for each in members.values()]
        finite = [launches for launches in repaid if math.isfinite(launches)]
        lines.append(
            [
                gpu,
                *(
                    f"{median_effort(members, 'porple', key):,}"
                    for key in ("probe_cycles", "builds")
                ),
                f"{statistics.median_low(map(overhead_cycles, rows)):,}",
                launches_text(statistics.median_low(finite or [math.inf])),
                f"{len(repaid) - len(finite)} of {len(repaid)}",
            ]
        )
    header = [
        "GPU",
        "Probe cycles",
        "Builds",
        "Overhead cycles",
        "Launches to repay",
        "Never repaid",
    ]
    return Table("What the placer costs once: medians", header, lines, 1)


def _details(gpu: str, comparisons: Comparisons) -> list[Table]:
    def labels(problem: Problem) -> list[str]:
        return [problem.workload, problem.input + (" (held out)" if is_held_out(problem) else "")]

    cycles = [
        [
            *labels(problem),
            *(f"{each.variants[variant].cycles:,}" for variant in ("original", *RIVALS)),
            *(f"{each.speed_up(variant):.2f}x" for variant in RIVALS[1:]),
            launches_text(each.launches_to_repay("porple")),
        ]
        for problem, each in comparisons.items()
    ]
    header = ["Workload", "Input", "original", *RIVALS]
    header += ["Speed-up of porple", "Of best", "Launches to repay"]
    chosen = [
        [*labels(problem), *(describe(each.placements(variant)) for variant in RIVALS[1:])]
        for problem, each in comparisons.items()
    ]
    return [
        Table(f"Cycles on {gpu}", header, cycles, 2),
        Table(f"Placements on {gpu}", ["Workload", "Input", *RIVALS[1:]], chosen, 4),
    ]


def _speed_targets(name: str, members: Comparisons) -> list[Target]:
    share = mean_speed_up(members, "porple", over="best")
    least, where = least_speed_up(members, "porple")
    targets = [
        Target(
            f"95% of the best's speed as a mean, {name}", f"{share:.1%}", share >= LEAST_OF_BEST
        ),
        Target(
            f"None over 2% slower than the original, {name}",
            f"{least:.3f}x, {where}",
            least >= 1 / MOST_SLOWDOWN,
        ),
    ]
    if old := on_old_gpus(members):
        ours, best = (mean_speed_up(old, variant) for variant in ("porple", "best"))
        claim = f"The paper's {PAPER_SPEED_UP}x on the old GPUs, {name}"
        targets.append(
            Target(claim, f"{ours:.3f}x; the best has {best:.3f}x", ours >= PAPER_SPEED_UP)
        )
    return targets


def _search_is_current(comparisons: Comparisons) -> Target:
    """A change to the simulator, the staging or a kernel can make another point the best."""
    drift, where = max((each.drift(), problem) for problem, each in comparisons.items())
    claim = "Each placement within 1% of what the search recorded"
    return Target(claim, f"{drift:.2%}, {where}", drift <= DRIFT_LIMIT)


class Porple:
    title = "PORPLE"
    manual = "placement"

    def __init__(self, problems: Sequence[Problem], points: Path = POINTS) -> None:
        self._problems = problems
        self._points = points

    def _compare(self, rows: Sequence[Row]) -> Comparisons:
        spaces = read_spaces(self._points)
        groups = by_problem(rows, Problem)
        return {problem: Comparison(each, spaces[problem]) for problem, each in groups.items()}

    def cases(self) -> list[Case]:
        spaces, cases = read_spaces(self._points), []
        for problem in self._problems:
            if problem not in spaces:
                raise BenchError(f"no points are recorded for {problem}; run `make search-porple`")
            cases += [_case(problem, variant) for variant in ("original", *POLICIES)]
            best = with_placement(problem, spaces[problem].best)
            cases.append(Case(problem.workload, problem.input, "best", best))
        return cases

    def columns(self, rows: Sequence[Row]) -> list[dict[str, object]]:
        comparisons = self._compare(rows)

        def of(row: Row) -> dict[str, object]:
            problem = Problem(row.workload, row.input, row.gpu)
            repaid = comparisons[problem].launches_to_repay(row.variant)
            return {
                "overhead_cycles": overhead_cycles(row),
                "placement": describe(placements_of(row.launches)),
                "speed_up": f"{comparisons[problem].speed_up(row.variant):.4f}",
                "launches_to_repay": repaid if math.isfinite(repaid) else "",
                "held_out": int(is_held_out(problem)),
            }

        return [of(row) for row in rows]

    def tables(self, rows: Sequence[Row]) -> list[Table]:
        comparisons = self._compare(rows)
        return [
            _summary(comparisons),
            *(changes.changes_table(comparisons, field) for field in changes.NAMES),
            model.ranking_table(comparisons),
            model.profile_table(comparisons),
            model.greedy_table(comparisons),
            _overheads(comparisons),
            *(table for each in split_by(comparisons, "gpu").items() for table in _details(*each)),
        ]

    def targets(self, rows: Sequence[Row]) -> list[Target]:
        comparisons = self._compare(rows)
        return [
            *(target for each in scopes(comparisons).items() for target in _speed_targets(*each)),
            *(changes.changes_target(comparisons, field) for field in changes.NAMES),
            model.exact_search_target(comparisons),
            _search_is_current(comparisons),
        ]

    def panels(self, rows: Sequence[Row]) -> list[Panel]:
        def panel(gpu: str, members: Comparisons) -> Panel:
            ordered = sorted(members.values(), key=lambda each: each.speed_up("best"))
            series = {
                variant: [(rank, each.speed_up(variant)) for rank, each in enumerate(ordered, 1)]
                for variant in RIVALS
            }
            x_label = "inputs, in the order of the best's speed-up"
            return Panel(
                f"{gpu}, simulated", x_label, "speed-up over the original", series, level=1
            )

        return [panel(*each) for each in split_by(self._compare(rows), "gpu").items()]

    def tour(self) -> list[tuple[Case, Case]]:
        def stop(problem: Problem, variant: str) -> Case:
            return _case(problem, variant).for_turing()

        problems = [
            Problem("spmv_scalar", "random 20480 2048 8", "k20c"),
            Problem("spmv_scalar", "random 20480 2048 8", "gtx480"),
            Problem("convolution", "512 256", "k20c"),
        ]
        return [(stop(problem, "original"), stop(problem, "porple")) for problem in problems]

    def remark(self, before: Row, after: Row) -> str:
        return describe(placements_of(after.launches))
