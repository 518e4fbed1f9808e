"""Dynamic parallelism. The program checks its own values."""

from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def program(compile_cuda):
    return compile_cuda(Path(__file__).parent / "child_grids.cu", "-arch=sm_90", "-rdc=true")


@pytest.mark.parametrize(
    "options", [("--mode", "functional"), ("--mode", "timing"), ("--stress", "1")], ids=" ".join
)
@pytest.mark.parametrize("part", ["recursion", "order", "shapes"])
def test_children_run_in_their_streams_order(warpwise, program, part, options):
    result = warpwise.run(*options, program, part)
    assert (result.status, result.stdout) == (0, ""), result.stderr


def test_each_child_is_a_launch_of_the_report(warpwise, program):
    summary = warpwise.run(program, "shapes").stderr
    assert "41 launches" in summary
    assert "add_up(" in summary


def test_a_failed_call_is_the_last_error_of_its_thread_alone(warpwise, program):
    result = warpwise.run(program, "errors")
    assert (result.status, result.stdout) == (0, "invalid configuration argument\n")
    assert (
        "device runtime in go_wrong(int*) failed: append(int*, int) has the block" in result.stderr
    )


def test_a_childs_fault_reaches_the_host(warpwise, program):
    assert warpwise.run(program, "fault").stdout == "cudaErrorIllegalAddress\n"


def test_optimising_runs_no_child_twice(warpwise, program):
    result = warpwise.run("--apply", "reconverge,placement", program, "order")
    assert (result.status, result.stdout) == (0, ""), result.stderr
