"""Thread-block clusters, as programs use them."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("clusters.cu")
CASES = re.findall(r'\{"([a-z-]+)",', SOURCE.read_text())


@pytest.mark.parametrize("build", ["lineinfo", pytest.param("debug", marks=pytest.mark.slow)])
def test_every_case_agrees_with_the_host(run, program, build):
    result = run(program("clusters", build))
    assert result.stdout.splitlines() == [f"{case}: cudaSuccess" for case in CASES]
    assert result.status == 0
    for reason in [
        "has the grid (5, 1, 1), which is no multiple of its cluster (2, 1, 1)",
        "the limit is 8 blocks. cudaFuncAttributeNonPortableClusterSizeAllowed raises that to 16",
        "its __launch_bounds__ allow 2 blocks",
        "has the cluster (2, 1, 1), and requires (4, 1, 1)",
    ]:
        assert reason in result.stderr


@pytest.mark.parametrize("technique", ["reconverge", "placement"])
def test_a_technique_changes_no_result(warpwise, program, technique):
    cases = ["loads-and-stores", "spin-lock", "exited-threads", "hand-overs"]
    result = warpwise.run("--quiet", "--apply", technique, program("clusters"), *cases)
    assert result.stdout.splitlines() == [f"{case}: cudaSuccess" for case in cases]


def test_every_case_survives_stress(warpwise, program):
    result = warpwise.run("--quiet", "--stress", 1, program("clusters"))
    assert result.stdout.splitlines() == [f"{case}: cudaSuccess" for case in CASES]


def test_reports_are_the_same_on_any_number_of_threads(warpwise, program):
    def report(threads):
        return {**warpwise.run("--threads", threads, program("clusters")).report, "host": None}

    assert report(1) == report(3)


def test_the_report_has_the_cluster_and_its_traffic(run, program):
    (launch,) = run(program("clusters"), "mixed-spaces").report["kernels"]
    assert launch["cluster"] == [2, 1, 1]
    # Of each block's 64 lanes in two warps, 22 read rank 0 and 21 rank 1.
    assert launch["memory"]["remote_shared_requests"] == 4
    assert launch["memory"]["remote_shared_bytes"] == (22 + 21) * 4
