"""The programs of examples/reconvergence at a small size, through the code that measures them."""

from dataclasses import replace

import pytest

from harness import BenchError
from results.lab import Build, Lab, Run
from results.reconvergence import FOLDER, WORKLOADS
from results.rows import measure

QUICK = ("textures",)
# Not whole warps, and more tasks than the one SM has threads.
SIZE = 2500


def test_every_program_is_measured():
    assert {source.stem for source in FOLDER.glob("*.cu")} == set(WORKLOADS)


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in WORKLOADS],
)
def test_a_workload_passes_with_the_same_results_when_steered(lab, name):
    workload = replace(WORKLOADS[name], size=SIZE)
    variants = ["baseline", "hinted" if workload.divergent else "automatic"]
    if workload.regrouped:
        variants.append("original")
    before, after, *_ = rows = measure(lab, [workload.case(variant) for variant in variants])

    assert len({row.checksum for row in rows}) == 1
    assert "steering_instructions" not in before.launches[0]
    assert ("steering_instructions" in after.launches[0]) == workload.divergent


def test_a_program_that_fails_ends_the_measurement(lab):
    case = replace(WORKLOADS["textures"], size=0).case("baseline")
    with pytest.raises(BenchError, match="SIZE is from 1 to"):
        measure(lab, [case])


@pytest.mark.slow
def test_a_program_is_compiled_again_only_when_it_changes(warpwise, tmp_path):
    source, header = tmp_path / "program.cu", tmp_path / "answer.cuh"
    source.write_text('#include <cstdio>\n#include "answer.cuh"\nint main() { puts(ANSWER); }\n')
    lab = Lab(warpwise.path, tmp_path / "programs", jobs=1)
    run = Run(Build(source, ()), "h100", ())

    def checksum_and_time_of_compiling(checksum):
        header.write_text(f'#define ANSWER "PASS checksum {checksum}"\n')
        outcome = lab.simulate([run])[run]
        (stamp,) = (tmp_path / "programs").glob("*.inputs")
        return outcome.checksum, stamp.stat().st_mtime_ns

    first = checksum_and_time_of_compiling("aa")
    assert checksum_and_time_of_compiling("aa") == first
    assert checksum_and_time_of_compiling("bb")[0] == "bb"
