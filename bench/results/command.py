"""Measure a technique and write its table and plot, search for its best, or take the tour."""

import argparse
import importlib.util
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from accuracy.files import InputError, write_text
from accuracy.tables import Table
from harness import BenchError, pattern, positive
from results.delegation import workloads as delegation
from results.delegation.search import search as search_delegation
from results.delegation.technique import Delegation
from results.lab import ROOT, Lab
from results.porple import workloads as porple
from results.porple.search import search as search_porple
from results.porple.technique import Porple
from results.problem import Problem, matching
from results.quco.search import search as search_quco
from results.quco.tables import Quco
from results.reconvergence import Reconvergence
from results.rows import as_csv, measure
from results.technique import Target, Technique
from results.wps import workloads as wps
from results.wps.technique import Wps


class Suite(NamedTuple):
    """A technique that can be measured on some of its problems."""

    technique: Callable[[Sequence[Problem]], Technique]
    problems: Sequence[Problem]
    is_held_out: Callable[[Problem], bool]


SUITES = {
    "porple": Suite(Porple, porple.all_problems(), porple.is_held_out),
    "wps": Suite(Wps, wps.all_problems(), wps.is_held_out),
    "delegation": Suite(Delegation, delegation.all_problems(), lambda _: False),
}
TECHNIQUES: dict[str, Technique] = {
    "reconvergence": Reconvergence(),
    "quco": Quco(),
    **{name: suite.technique(suite.problems) for name, suite in SUITES.items()},
}
SEARCHES = {
    "search-quco": search_quco,
    "search-porple": search_porple,
    "search-delegation": search_delegation,
}
INTERRUPTED = 130


def _parse_options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/results", description=__doc__)
    parser.add_argument("name", choices=[*TECHNIQUES, *SEARCHES, "tour"])
    parser.add_argument("--warpwise", type=Path, default=ROOT / "build" / "bin" / "warpwise")
    parser.add_argument(
        "--out", type=Path, default=ROOT / "build" / "results", help="default: build/results"
    )
    parser.add_argument(
        "--jobs", type=positive, default=os.cpu_count(), help="runs at once (default: one a core)"
    )
    parser.add_argument("--no-plot", action="store_true", help="do without matplotlib")
    parser.add_argument(
        "--docs", action="store_true", help="also replace the table and the plot under docs/"
    )
    parser.add_argument(
        "--only",
        type=pattern,
        metavar="REGEX",
        help="only where `WORKLOAD INPUT GPU` has a match; for a search, porple, wps or delegation",
    )
    parser.add_argument(
        "--again", action="store_true", help="search also where a winner is recorded"
    )
    parser.add_argument(
        "--no-held-out", action="store_true", help="leave those out of porple or wps"
    )
    options = parser.parse_args(arguments)
    if options.again and options.name not in SEARCHES:
        parser.error("--again is for a search")
    if options.only and options.name not in (*SEARCHES, *SUITES):
        parser.error("--only is for a search, porple, wps or delegation")
    if options.no_held_out and options.name not in ("porple", "wps"):
        parser.error("--no-held-out is for porple or wps")
    if options.docs and (options.only or options.no_held_out):
        parser.error("--docs needs the whole table")
    if options.name in TECHNIQUES and not options.no_plot:
        if importlib.util.find_spec("matplotlib") is None:
            parser.error(f"the plot needs matplotlib; use `make results-{options.name}`")
    elif options.docs:
        parser.error("--docs needs a technique and its plot")
    return options


def _verdicts(targets: Sequence[Target]) -> Table:
    rows = [[target.claim, target.figure, "met" if target.met else "MISSED"] for target in targets]
    return Table("Targets", ["Target", "Simulated", "Verdict"], rows, 3)


def _page(name: str, tables: Sequence[Table]) -> str:
    heading = (
        f"# {TECHNIQUES[name].title}: results\n\n"
        f"Written by `make results-{name} ARGS=--docs`. Every figure is simulated. Each run passed "
        "its check\nagainst a CPU reference, and a workload's variants gave the same bytes.\n"
    )
    plot = f"![{TECHNIQUES[name].title}]({name}.svg)\n"
    return "\n".join([heading, *(table.markdown() for table in tables), plot])


def _technique(options: argparse.Namespace) -> Technique:
    if not (options.only or options.no_held_out):
        return TECHNIQUES[options.name]
    technique, problems, is_held_out = SUITES[options.name]
    if options.no_held_out:
        problems = [each for each in problems if not is_held_out(each)]
    return technique(matching(problems, options.only))


def _results(lab: Lab, options: argparse.Namespace) -> None:
    name, technique = options.name, _technique(options)
    rows = measure(lab, technique.cases())
    write_text(options.out / f"{name}.csv", as_csv(rows, technique.columns(rows)))
    tables = [*technique.tables(rows), _verdicts(technique.targets(rows))]
    print(*(table.text() for table in tables), sep="\n")
    if not options.no_plot:
        from results.plots import draw

        plot = draw(technique.panels(rows))
        write_text(options.out / f"{name}.svg", plot)
        if options.docs:
            folder = ROOT / "docs" / technique.manual
            folder.mkdir(exist_ok=True)
            write_text(folder / f"{name}.svg", plot)
            write_text(folder / "results.md", _page(name, tables))
    print(f"Every variant passed its check with the same results. The files are in {options.out}")


def _tour(lab: Lab) -> None:
    header = ["Workload", "Variant", "GPU", "What changed", "Cycles before", "After", "Speed-up"]
    for name, technique in TECHNIQUES.items():
        rows = measure(lab, [case for pair in technique.tour() for case in pair])
        lines = [
            [
                *(after.workload, after.variant, after.gpu, technique.remark(before, after)),
                *(f"{before.cycles:,}", f"{after.cycles:,}"),
                f"{before.cycles / after.cycles:.2f}x",
            ]
            for before, after in zip(rows[::2], rows[1::2], strict=True)
        ]
        print(Table(f"{technique.title} (simulated)", header, lines, 4).text(), end="")
        print("  Each passed its check, with the same results before and after.")
        print(f"  More: docs/{technique.manual}.md, and `make results-{name}`\n", flush=True)


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parse_options(arguments)
    try:
        lab = Lab(options.warpwise.absolute(), options.out.absolute() / "programs", options.jobs)
        if options.name == "tour":
            _tour(lab)
        elif options.name in SEARCHES:
            SEARCHES[options.name](lab, options.out / options.name, options.only, options.again)
        else:
            _results(lab, options)
    except (BenchError, InputError, OSError) as error:
        print(f"results: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("results: interrupted", file=sys.stderr)
        return INTERRUPTED
    return 0
