"""Output and reports repeat exactly, even where a GPU's would not."""

import re

import pytest


@pytest.fixture
def observe(warpwise, mode):
    """Return `observe(*words, **environment)`: the output, and the report without `host`."""

    def run(*words, **environment):
        result = warpwise.run("--quiet", "--mode", mode, *words, env=environment)
        assert (result.status, result.stderr) == (0, "")
        assert result.report.pop("host")["deterministic"]
        return result.stdout, result.report

    return run


def test_races_end_alike_on_every_run_and_thread_count(observe, program):
    first = observe("--threads", 1, program("races"))
    assert first[0].count("cudaSuccess") == 4
    for threads in [1, 2, 3, 16]:
        assert observe("--threads", threads, program("races")) == first


def test_the_races_do_depend_on_order(warpwise, program):
    def digests(*options):
        return re.findall(r"digest (\w+)", warpwise.run(*options, program("races")).stdout)

    usual = digests()
    assert len(usual) == 4
    assert not set(usual) & set(digests("--set", "sm.count=50"))
    assert usual != digests("--scheduler", "lrr")


@pytest.mark.parametrize("name", ["races", "language", "cooperation", "maths"])
def test_every_simd_target_gives_the_same(observe, warpwise, program, name):
    refusal = warpwise.run(program(name), env={"WARPWISE_SIMD": "none"}).stderr
    best, *others = re.search(r"choose one of (.*)", refusal)[1].split(", ")
    if not others:
        pytest.skip("this host has one SIMD target")
    first = observe(program(name), WARPWISE_SIMD=best)
    for target in others:
        assert observe(program(name), WARPWISE_SIMD=target) == first, target


@pytest.mark.parametrize("case", ["host-pointer", "far-past-the-end", "oversubscribed"])
def test_failures_are_reported_alike(run, program, case):
    first, second = (run("--threads", n, program("faults"), case).report for n in [1, 4])
    assert first["findings"]
    assert {**first, "host": None} == {**second, "host": None}
