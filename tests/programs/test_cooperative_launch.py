"""The blocks of a cooperative launch are resident together, and share a barrier."""

import pytest

SMALL = ("--set", "sm.count=4")
CASES = ["full-grid", "by-attribute", "beside-others"]


@pytest.mark.parametrize(
    "options", [(), ("--max-waves", 1), ("--apply", "reconverge"), ("--apply", "placement")]
)
def test_every_case_agrees_with_the_host(run, program, mode, options):
    if mode == "functional" and options:
        pytest.skip("these options are about time")
    result = run(*SMALL, *options, program("grids"), *CASES)
    assert result.stdout.splitlines() == [f"{case}: cudaSuccess" for case in CASES]
    assert (result.status, result.stderr) == (0, "")


def test_one_block_more_than_fits_is_refused(run, program):
    result = run(*SMALL, program("grids"), "too-large")
    assert result.stdout == "too-large: cudaErrorCooperativeLaunchTooLarge\n"
    assert "has 85 blocks in a cooperative launch, and the h100 holds 84 at once" in result.stderr


def test_a_grid_barrier_in_a_plain_launch_gets_a_hint(run, compile_cuda):
    source = """#include <cooperative_groups.h>
        __global__ void meet() { cooperative_groups::this_grid().sync(); }
        int main() { meet<<<2, 32>>>(); return cudaDeviceSynchronize(); }"""
    result = run(*SMALL, compile_cuda(source))
    assert "in grid.sync(), launch it with cudaLaunchCooperativeKernel" in result.stderr
