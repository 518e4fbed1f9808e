"""libcu++'s barriers and pipelines work with cp.async (sm_80) and with bulk copies (sm_90)."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("pipelines.cu")


@pytest.fixture(
    params=["-arch=sm_80", "-arch=sm_90", pytest.param("-G", marks=pytest.mark.slow)],
)
def pipelines(compile_cuda, request):
    return compile_cuda(SOURCE, request.param)


def test_every_case_agrees_with_the_host(run, pipelines):
    cases = re.findall(r'\{"([a-z-]+)",', SOURCE.read_text())
    result = run(pipelines)
    assert result.stdout.splitlines() == [f"{case}: cudaSuccess" for case in cases]
    assert (result.status, result.stderr) == (0, "")


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_a_barrier_that_lacks_a_thread_is_a_deadlock(run, compile_cuda, line_named, architecture):
    # The limit only turns a deadlock that is missed into a failure.
    program = compile_cuda(SOURCE, f"-arch={architecture}")
    result = run("--max-cycles", 10**12, program, "deadlock")
    assert result.status == 125
    assert "deadlock: " in result.stderr
    assert f"pipelines.cu:{line_named('pipelines', 'never ends')}" in result.stderr
