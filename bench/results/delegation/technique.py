"""Delegation's table: time and traffic against tuned locks, from low to high contention."""

from collections.abc import Sequence
from pathlib import Path

from accuracy.tables import Table
from harness import BenchError
from results.delegation.application import (
    CLUSTER,
    CONTENTIONS,
    DELEGATED,
    HOPPER,
    LOCK_FREE,
    LOCKS,
    PASCAL,
    Settings,
)
from results.delegation.figures import (
    Problems,
    dram_bytes,
    fastest_undelegated,
    l2_bytes,
    locks,
    microseconds,
    speed_up,
)
from results.delegation.tuned import FOLDER, read_winners
from results.delegation.workloads import APPLICATIONS
from results.problem import Problem, split_by, those
from results.rows import Case, Row, by_problem
from results.technique import Panel, Target

PAPERS_SPEED_UP = 3.6
TOUR = Problem("hash_table", "medium", PASCAL)


def _transports(gpu: str) -> tuple[str, ...]:
    return (DELEGATED, CLUSTER) if gpu == HOPPER else (DELEGATED,)


def _means(gpu: str, problems: Problems) -> Table:
    sets = {
        "all": problems,
        **{f"{name} contention": each for name, each in split_by(problems, "input").items()},
        **split_by(problems, "workload"),
    }
    baselines = {"locks": locks, "the fastest undelegated": fastest_undelegated}
    columns = [(variant, name) for variant in _transports(gpu) for name in baselines]
    lines = [
        [label, *(f"{speed_up(each, variant, baselines[name]):.2f}x" for variant, name in columns)]
        for label, each in sets.items()
    ]
    header = ["Inputs", *(f"{variant} over {name}" for variant, name in columns)]
    return Table(f"Speed-ups on {gpu}: geometric means", header, lines, 1)


def _runs(gpu: str, problems: Problems) -> Table:
    lines = [
        [
            *((problem.workload, problem.input) if variant == LOCKS else ("", "")),
            variant,
            f"{microseconds(row):,.1f}",
            f"{locks(variants).cycles / row.cycles:.2f}x",
            *(f"{traffic(row) / 1e6:,.2f}" for traffic in (l2_bytes, dram_bytes)),
        ]
        for problem, variants in problems.items()
        for variant, row in variants.items()
    ]
    header = ["Application", "Contention", "Variant", "Microseconds", "Over locks"]
    return Table(f"Time and traffic on {gpu}", [*header, "L2, MB", "DRAM, MB"], lines, 3)


def _losses(problems: Problems) -> Table:
    lines = [
        [*problem, name, f"{row.cycles / variants[DELEGATED].cycles:.2f}x"]
        for problem, variants in problems.items()
        for name, row in variants.items()
        if name in (LOCKS, LOCK_FREE) and row.cycles < variants[DELEGATED].cycles
    ]
    header = ["Application", "Contention", "GPU", "Loses to", "Speed-up over it"]
    return Table("Where delegation loses", header, lines, 4)


class Delegation:
    title = "Delegation"
    manual = "delegation"

    def __init__(self, problems: Sequence[Problem], tuned: Path = FOLDER) -> None:
        self._problems = problems
        self._tuned = tuned

    def _settings(self, problem: Problem, variant: str) -> Settings:
        """Delegation has none: its split is automatic."""
        if variant in (DELEGATED, CLUSTER):
            return {}
        winner = read_winners(self._tuned, problem.workload).get((problem, variant))
        if winner is None:
            raise BenchError(f"{problem} is not tuned as {variant}; run `make search-delegation`")
        return winner.settings

    def _settings_text(self, row: Row) -> str:
        settings = self._settings(Problem(row.workload, row.input, row.gpu), row.variant)
        return " ".join(f"{key}={value}" for key, value in settings.items())

    def _case(self, problem: Problem, variant: str) -> Case:
        settings = self._settings(problem, variant)
        run = APPLICATIONS[problem.workload].run(variant, problem.input, problem.gpu, settings)
        return Case(problem.workload, problem.input, variant, run)

    def cases(self) -> list[Case]:
        return [
            self._case(problem, variant)
            for problem in self._problems
            for variant in (*APPLICATIONS[problem.workload].baselines, *_transports(problem.gpu))
        ]

    def columns(self, rows: Sequence[Row]) -> list[dict[str, object]]:
        problems = by_problem(rows, Problem)

        def of(row: Row) -> dict[str, object]:
            variants = problems[Problem(row.workload, row.input, row.gpu)]
            return {
                "microseconds": f"{microseconds(row):.3f}",
                "l2_bytes": l2_bytes(row),
                "dram_bytes": dram_bytes(row),
                "launches": len(row.launches),
                "speed_up": f"{locks(variants).cycles / row.cycles:.4f}",
                "over_fastest": f"{fastest_undelegated(variants).cycles / row.cycles:.4f}",
                "settings": self._settings_text(row),
            }

        return [of(row) for row in rows]

    def tables(self, rows: Sequence[Row]) -> list[Table]:
        problems = by_problem(rows, Problem)
        gpus = split_by(problems, "gpu").items()
        tuning = [
            [row.workload, row.input, row.gpu, row.variant, text]
            for row in rows
            if (text := self._settings_text(row))
        ]
        header = ["Application", "Contention", "GPU", "Variant", "Settings"]
        return [
            *(_means(gpu, each) for gpu, each in gpus),
            _losses(problems),
            *(_runs(gpu, each) for gpu, each in gpus),
            Table("The baselines, as tuned", header, tuning, len(header)),
        ]

    def targets(self, rows: Sequence[Row]) -> list[Target]:
        """A part of the table decides nothing."""
        problems = those(by_problem(rows, Problem), "gpu", [PASCAL])
        if len(problems) < len(APPLICATIONS) * len(CONTENTIONS):
            return []
        mean = speed_up(problems, DELEGATED, locks)
        fastest = speed_up(problems, DELEGATED, fastest_undelegated)
        claim = f"{PAPERS_SPEED_UP}x over tuned locks on {PASCAL}, applications weighted equally"
        figure = f"{mean:.2f}x; {fastest:.2f}x over the fastest undelegated"
        return [Target(claim, figure, mean >= PAPERS_SPEED_UP)]

    def panels(self, rows: Sequence[Row]) -> list[Panel]:
        def panel(gpu: str, problems: Problems) -> Panel:
            series: dict[str, list[tuple[float, float]]] = {}
            for x, variants in enumerate(problems.values()):
                for variant in _transports(gpu):
                    ratio = locks(variants).cycles / variants[variant].cycles
                    series.setdefault(variant, []).append((x, ratio))
            names = [f"{problem.workload}, {problem.input}" for problem in problems]
            return Panel(f"{gpu}, simulated", "contention", "speed-up over locks", series, 1, names)

        # The legend is the first panel's, and only Hopper has both transports.
        gpus = split_by(by_problem(rows, Problem), "gpu")
        return [panel(gpu, gpus[gpu]) for gpu in (HOPPER, PASCAL) if gpu in gpus]

    def tour(self) -> list[tuple[Case, Case]]:
        return [(self._case(TOUR, LOCKS), self._case(TOUR, DELEGATED))]

    def remark(self, before: Row, after: Row) -> str:
        old, new = l2_bytes(before) / 1e6, l2_bytes(after) / 1e6
        return f"from tuned {before.variant}: L2 traffic {old:.1f} MB to {new:.1f} MB"
