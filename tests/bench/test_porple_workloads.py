"""The programs of examples/porple at tiny and odd sizes, through the code that measures them."""

import pytest

from harness import BenchError
from results.porple.points import placements_of
from results.porple.search import Search
from results.porple.technique import Porple
from results.porple.workloads import FOLDER, WORKLOADS, run_of, with_placement, with_placer
from results.problem import Problem
from results.rows import measure

QUICK = "convolution"


def resized(text, size):
    return " ".join(str(size) if word.isdigit() else word for word in text.split())


def test_every_program_is_measured():
    assert {source.stem for source in FOLDER.glob("*.cu")} == set(WORKLOADS)


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n == QUICK else pytest.mark.slow) for n in WORKLOADS]
)
def test_a_workload_passes_with_the_same_results_when_placed(lab, name):
    texture = (("arg0", "texture"),)
    for text in (resized(each, size) for each in WORKLOADS[name] for size in (1, 13)):
        problem = Problem(name, text, "k20c")
        runs = [run_of(problem), with_placer(problem, "paths"), with_placement(problem, texture)]
        outcomes = lab.simulate(runs)
        assert len({outcome.checksum for outcome in outcomes.values()}) == 1
    assert texture in placements_of(outcomes[runs[-1]].report["kernels"])


def test_the_table_agrees_with_the_search(lab, tmp_path):
    problems = [Problem(QUICK, "130 120", "k20c")]
    Search(lab, tmp_path, tmp_path / "points.json").run(problems, again=False)
    technique = Porple(problems, tmp_path / "points.json")
    rows = measure(lab, technique.cases())

    cycles = {row.variant: row.cycles for row in rows}
    assert cycles["best"] == min(cycles.values()) < cycles["original"]
    assert technique.targets(rows)[-1].figure.startswith("0.00%")
    assert len(technique.tables(rows)) == 9


@pytest.mark.parametrize("text", ["0", "8193", "8x8", "8 8 8"])
def test_bad_arguments_get_the_usage(lab, text):
    with pytest.raises(BenchError, match=r"\[WIDTH \[HEIGHT\]\]\n  WIDTH is from 1 to 8192"):
        lab.simulate([run_of(Problem(QUICK, text, "k20c"))])
