"""No built-in scheduler changes a race-free program's output, or starves a warp."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
# How many times the best scheduler's cycles a kernel of waits may take.
BOUND = 4

pytestmark = pytest.mark.parametrize("gpu", ["gtx480", "h100"])


@pytest.fixture
def under_each(warpwise, schedulers, compile_cuda, gpu):
    def run(source, *arguments):
        program = compile_cuda(ROOT / source, "-arch=sm_75")
        options = ["--quiet", "--gpu", gpu, "--set", "sm.count=2", "--max-cycles", 5_000_000]
        results = {}
        for name in schedulers:
            result = warpwise.run(*options, "--scheduler", name, program, *arguments)
            assert (result.status, result.stderr) == (0, ""), name
            assert result.report["scheduler"] == name
            results[name] = result
        return results

    return run


@pytest.mark.parametrize(
    "command",
    [
        "tests/plugins/traffic.cu",
        *(
            pytest.param(command, marks=pytest.mark.slow)
            for command in [
                "bench/programs/sgemm.cu 64",
                "bench/programs/bfs.cu 3000",
                "bench/programs/stencil.cu 64",
                "bench/programs/montecarlo.cu 256",
            ]
        ),
    ],
)
def test_the_output_is_the_same(under_each, command):
    results = under_each(*command.split()).values()
    assert len({result.stdout for result in results}) == 1
    assert all(result.stdout for result in results)


def test_every_wait_ends_soon(under_each):
    results = under_each("tests/plugins/waits.cu")
    assert {result.stdout for result in results.values()} == {"ok\n" * 17}
    for launches in zip(*(result.report["kernels"] for result in results.values()), strict=True):
        cycles = dict(zip(results, (launch["cycles"] for launch in launches), strict=True))
        assert max(cycles.values()) <= BOUND * min(cycles.values()), (launches[0]["name"], cycles)
