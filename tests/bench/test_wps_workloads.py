"""The programs of examples/wps at tiny and odd sizes, through the code that measures them."""

import pytest

from results.lab import ROOT
from results.problem import Problem
from results.rows import measure
from results.wps.figures import VARIANTS, figures_of
from results.wps.technique import Wps
from results.wps.workloads import SOURCES

QUICK = "bitonic_sort"
# The least, and one that leaves a block partly empty.
INPUTS = {
    "bilateral": ("1 1", "37 11"),
    "bitonic_sort": ("1", "17"),
    "coulomb": ("1 1", "13 37"),
    "fft": ("1", "17"),
    "gabor": ("1 1", "37 11"),
    "median": ("1 1", "37 11"),
    "mixture": ("1 1", "333 40"),
    "prefix_sum": ("1", "17"),
    "seam": ("1", "437"),
    "sha256": ("1", "131"),
    "sha3": ("1", "131"),
}


def test_every_program_is_measured():
    sources = {source.stem for source in (ROOT / "examples" / "wps").glob("*.cu")}
    assert sources == set(INPUTS) == {name for name in SOURCES if SOURCES[name] == f"wps/{name}"}


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n == QUICK else pytest.mark.slow) for n in INPUTS]
)
def test_a_workload_passes_with_the_same_results_under_every_scheduler(lab, name):
    technique = Wps([Problem(name, text, "gtx480") for text in INPUTS[name]])
    rows = measure(lab, [case.for_turing() for case in technique.cases()])

    assert [row.variant for row in rows] == 2 * list(VARIANTS)
    assert len({row.checksum for row in rows}) == 2
    for figures in map(figures_of, rows):
        assert 0 < figures.ipc <= 1
        assert 0 < figures.wps <= 1
        assert 0 < figures.under_utilisation < 1
