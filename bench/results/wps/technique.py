"""WPSaS's table: its throughput, WPS, conflicts and under-utilisation against three baselines."""

from collections.abc import Callable, Mapping, Sequence

from accuracy.tables import Table
from results.problem import Problem, split_by
from results.rows import Case, Row, by_problem
from results.technique import Panel, Target
from results.wps.figures import (
    NO_FEEDBACK,
    VARIANTS,
    Problems,
    figures_of,
    halves,
    kinds,
    least_against_baselines,
    mean_figures,
    speed_up,
)
from results.wps.targets import FERMI, targets
from results.wps.workloads import HELD_OUT, KINDS, all_problems, run_of

TOUR_WORKLOAD = "gabor"


def _case(problem: Problem, variant: str) -> Case:
    if variant == NO_FEEDBACK:
        run = run_of(problem, "--scheduler", "wpsas", "--set", "scheduler.wpsas.feedback=false")
    else:
        run = run_of(problem, "--scheduler", variant)
    return Case(problem.workload, problem.input, variant, run)


def _kernels(problems: Problems) -> dict[str, Problems]:
    return {
        name + ("*" if name in HELD_OUT else ""): members
        for name, members in split_by(problems, "workload").items()
    }


def _speed_ups(gpu: str, problems: Problems) -> Table:
    lines = [
        [
            name,
            *(f"{speed_up(members, variant):.3f}x" for variant in VARIANTS[1:]),
            f"{least_against_baselines(members)[0]:.3f}x",
        ]
        for name, members in {**halves(problems), **kinds(problems), **_kernels(problems)}.items()
    ]
    header = ["Kernels", *VARIANTS[1:], "Least of wpsas over the best baseline"]
    title = f"Speed-up over lrr on {gpu}: geometric means, then each kernel (* is held out)"
    return Table(title, header, lines, 1)


def _figures(title: str, sets: Mapping[str, Problems]) -> Table:
    def line(name: str, variant: str) -> list[str]:
        ipc, wps, conflicts, idle = mean_figures(sets[name], variant)
        label = name if variant == VARIANTS[0] else ""
        return [label, variant, f"{ipc:.3f}", f"{wps:.3f}", f"{conflicts:.3f}", f"{idle:.1%}"]

    header = ["Kernels", "Scheduler", "IPC", "WPS", "Conflicts", "Under-utilisation"]
    return Table(title, header, [line(name, variant) for name in sets for variant in VARIANTS], 2)


def _panels(gpu: str, problems: Problems) -> list[Panel]:
    kernels = _kernels(problems)

    def panel(y_label: str, value: Callable[[Problems, str], float]) -> Panel:
        series = {
            variant: [(x, value(each, variant)) for x, each in enumerate(kernels.values())]
            for variant in VARIANTS
        }
        return Panel(f"{gpu}, simulated", "* is held out", y_label, series, x_names=list(kernels))

    return [
        panel("speed-up over lrr", speed_up),
        panel("WPS", lambda *run: mean_figures(*run).wps),
        panel("under-utilisation, %", lambda *run: 100 * mean_figures(*run).under_utilisation),
    ]


class Wps:
    title = "WPSaS"
    manual = "wps"

    def __init__(self, problems: Sequence[Problem]) -> None:
        self._problems = problems

    def cases(self) -> list[Case]:
        return [_case(problem, variant) for problem in self._problems for variant in VARIANTS]

    def columns(self, rows: Sequence[Row]) -> list[dict[str, object]]:
        problems = by_problem(rows, Problem)

        def of(row: Row) -> dict[str, object]:
            lrr = problems[Problem(row.workload, row.input, row.gpu)]["lrr"]
            return {
                **{key: f"{value:.4f}" for key, value in figures_of(row)._asdict().items()},
                "speed_up": f"{lrr.cycles / row.cycles:.4f}",
                "kind": KINDS[row.workload],
                "held_out": int(row.workload in HELD_OUT),
            }

        return [of(row) for row in rows]

    def tables(self, rows: Sequence[Row]) -> list[Table]:
        gpus = split_by(by_problem(rows, Problem), "gpu").items()
        return [
            *(_speed_ups(gpu, each) for gpu, each in gpus),
            *(_figures(f"Geometric means on {gpu}", halves(each)) for gpu, each in gpus),
            *(_figures(f"Geometric means by kind on {gpu}", kinds(each)) for gpu, each in gpus),
            *(_figures(f"Each kernel on {gpu}", _kernels(each)) for gpu, each in gpus),
        ]

    def targets(self, rows: Sequence[Row]) -> list[Target]:
        return targets(by_problem(rows, Problem))

    def panels(self, rows: Sequence[Row]) -> list[Panel]:
        gpus = split_by(by_problem(rows, Problem), "gpu")
        return [panel for each in gpus.items() for panel in _panels(*each)]

    def tour(self) -> list[tuple[Case, Case]]:
        (problem,) = (p for p in all_problems() if (p.workload, p.gpu) == (TOUR_WORKLOAD, FERMI))
        return [(_case(problem, "lrr").for_turing(), _case(problem, "wpsas").for_turing())]

    def remark(self, before: Row, after: Row) -> str:
        old, new = figures_of(before), figures_of(after)
        return (
            f"from {before.variant}: WPS {old.wps:.2f} to {new.wps:.2f}, "
            f"issue slot idle {old.under_utilisation:.0%} to {new.under_utilisation:.0%}"
        )
