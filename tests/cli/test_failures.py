"""Programs that go wrong on the device: each gets a clear message, and a report."""

import re

import pytest


@pytest.fixture(params=["timing", "functional"])
def run(request, warpwise):
    """Messages must show even with --quiet, and in both modes."""
    return lambda *words: warpwise.run("--quiet", "--mode", request.param, *words)


@pytest.mark.parametrize(
    ("step", "error", "kind"),
    [
        ("wild", "cudaErrorIllegalAddress", "out-of-bounds"),
        ("misaligned", "cudaErrorMisalignedAddress", "misaligned-address"),
    ],
)
def test_a_bad_pointer_is_the_programs_error(run, scenarios, line_of, step, error, kind):
    result = run(scenarios, "fill", step)
    assert (result.status, result.stdout.splitlines()[-1]) == (0, f"{step}: {error}")
    assert [kernel["status"] for kernel in result.report["kernels"]] == ["completed", kind]

    (finding,) = result.report["findings"]
    assert (finding["kind"], finding["kernel"]) == (kind, "store(int*)")
    assert (finding["file"], finding["line"]) == ("scenarios.cu", line_of("the faulting store"))
    assert result.stderr == f"warpwise: error in store(int*): {finding['message']}\n"


def test_a_bad_launch_configuration_is_explained_once(run, scenarios):
    result = run(scenarios, "bad-launch", "bad-launch", "fill")
    assert result.status == 0
    assert result.stdout.startswith("bad-launch: cudaErrorInvalid")
    assert len(result.report["kernels"]) == 1
    (warning,) = result.report["warnings"]
    assert "2048" in warning
    assert result.stderr.count(warning) == 1


def test_a_spinning_deadlock_names_its_line(run, scenarios, line_of):
    result = run(scenarios, "fill", "spin")
    assert (result.status, result.report["status"]) == (125, "stopped")
    assert [kernel["status"] for kernel in result.report["kernels"]] == ["completed", "deadlock"]
    assert [finding["kind"] for finding in result.report["findings"]] == ["deadlock"]
    assert f"scenarios.cu:{line_of('the endless wait')}" in result.stderr


def test_the_cycle_limit_stops_a_launch(warpwise, scenarios):
    result = warpwise.run("--max-cycles", "50000", scenarios, "forever")
    assert result.status == 125
    assert [finding["kind"] for finding in result.report["findings"]] == ["cycle-limit"]
    assert "UNFINISHED 1 launch (cycle-limit)" in result.stderr


def test_an_unsupported_call_fails_the_run_at_its_end(run, scenarios):
    result = run(scenarios, "graphics", "fill")
    assert result.status == 125
    assert result.stdout.endswith("fill: cudaSuccess\n")
    assert "cudaGraphicsUnregisterResource" in result.stderr
    assert [finding["kind"] for finding in result.report["findings"]] == ["unsupported"]


def test_an_unsupported_instruction_is_named(run, scenarios, script):
    damaged = script(scenarios.read_bytes().replace(b"brev.b32", b"frob.b32"))
    result = run(damaged, "reverse")
    assert result.status == 125
    assert "frob" in result.stderr
    assert len(result.report["findings"]) == 1


def test_truncated_ptx_is_an_error(run, scenarios, script):
    whole = scenarios.read_bytes()
    # The cubin has a copy of the PTX too, but there a NUL ends each line.
    start, end = re.search(rb"brev\.b32[^\0]*\n[^\0]*", whole).span()
    result = run(script(whole[:start] + b"\0" * (end - start) + whole[end:]), "reverse")
    assert result.status == 125
    assert re.search(r":\d+:\d+:", result.stderr)
    assert len(result.report["findings"]) == 1
