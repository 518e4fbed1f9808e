"""Programs that check themselves pass in each mode, however they are built or timed."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def succeeded(name):
    """What NAME.cu prints when none of its cases finds a difference."""
    source = Path(__file__).with_name(f"{name}.cu").read_text()
    cases = re.findall(r'\{"([a-z0-9-]+)",', source)
    assert cases
    return [f"{case}: cudaSuccess" for case in cases]


@pytest.mark.parametrize(
    "command",
    [
        "bench/programs/bfs.cu 3000",
        "bench/programs/montecarlo.cu 256",
        "bench/programs/saxpy.cu 50001",
        "bench/programs/sgemm.cu 64",
        "bench/programs/stencil.cu 64",
        "examples/transpose.cu",
    ],
)
def test_the_benchmarks_and_the_example_pass(run, compile_cuda, command):
    source, *arguments = command.split()
    result = run(compile_cuda(ROOT / source), *arguments)
    assert (result.status, result.stderr) == (0, "")
    assert result.stdout.splitlines()[-1].startswith("PASS")
    assert {kernel["status"] for kernel in result.report["kernels"]} == {"completed"}


@pytest.mark.parametrize("build", ["plain", "lineinfo", "debug"])
def test_the_language_means_what_it_does_on_the_host(run, program, build):
    result = run(program("language", build))
    assert (result.status, result.stderr) == (0, "")
    lines = result.stdout.splitlines()
    *checked, on_host, on_device = succeeded("language")
    printed = lines[len(checked) : lines.index(on_host)]
    assert len(printed) == 3
    assert lines == [*checked, *printed, on_host, *printed, on_device]
    assert all(bool(kernel["lines"]) == (build != "plain") for kernel in result.report["kernels"])


@pytest.mark.parametrize(
    ("name", "build"),
    [
        ("cooperation", "lineinfo"),
        ("cooperation", "debug"),
        ("locks", "lineinfo"),
        ("locks", "debug"),
        ("maths", "lineinfo"),
        pytest.param("maths", "debug", marks=pytest.mark.slow),
        pytest.param("algorithms", "lineinfo", marks=pytest.mark.slow),
        pytest.param("generators", "lineinfo", marks=pytest.mark.slow),
        pytest.param("synchronization", "lineinfo", marks=pytest.mark.slow),
    ],
)
def test_every_case_agrees_with_the_host(run, program, name, build):
    result = run(program(name, build))
    assert result.stdout.splitlines() == succeeded(name)
    assert (result.status, result.stderr) == (0, "")


def test_a_lock_costs_about_the_same_when_its_atomic_is_in_a_function(run, program):
    """Spinning lanes must make way for the holder as promptly. With -G, atomicCAS is a call."""

    def attempts(build):
        report = run(program("locks", build), "spin-then-work").report
        return sum(kernel["memory"]["global_requests"] for kernel in report["kernels"])

    assert attempts("debug") < 3 * attempts("lineinfo")


@pytest.mark.parametrize("name", ["language", "cooperation", "locks"])
@pytest.mark.parametrize(
    "options",
    [
        "--scheduler lrr --set sm.subcores=1",
        "--set sm.count=5 --set l2.slices=2 --set sm.barrier_latency=90",
        "--set l2.latency=60 --set dram.latency=3000 --set pipe.alu.latency=30",
        "--set l1.max_misses=32 --set l2.max_misses_per_slice=4 --set l1.queue_cycles=1",
    ],
)
def test_timing_changes_cycles_but_no_result(warpwise, program, name, options):
    def cycles(result):
        return [kernel["cycles"] for kernel in result.report["kernels"]]

    usual = warpwise.run("--quiet", program(name))
    changed = warpwise.run("--quiet", *options.split(), program(name))
    assert (changed.status, changed.stdout, changed.stderr) == (0, usual.stdout, "")
    assert cycles(changed) != cycles(usual)
