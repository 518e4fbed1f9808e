"""Replacement and bypass from libraries."""

from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples/plugins"


def kernels(result):
    assert (result.status, result.stderr) == (0, "")
    return result.report["kernels"]


@pytest.fixture
def with_lru(traffic, plugin):
    library = plugin("plain_lru.cpp")
    both = ["--set", f"l1.policy={library}", "--set", f"l2.policy={library}"]
    return lambda *options: traffic(*both, *options)


@pytest.mark.parametrize("gpu", ["gtx480", "h100"])
def test_lru_from_a_library_is_the_built_in_one(traffic, with_lru, gpu):
    builtin = kernels(traffic("--gpu", gpu))
    mirrored = kernels(with_lru("--gpu", gpu, "--threads", 3))
    for expected, kernel in zip(builtin, mirrored, strict=True):
        counts = kernel.pop("counters")
        expected.pop("counters", None)
        assert kernel == expected
        for level in ["l1", "l2"]:
            assert counts[f"{level}.accesses"] == counts[f"{level}.hits"] + counts[f"{level}.fills"]
            assert 0 < counts[f"{level}.evictions"] <= counts[f"{level}.fills"]
        assert counts["l2.dirty_evictions"] > counts["l1.dirty_evictions"] == 0
        assert counts["l1.with_warp_and_address"] > counts["l2.with_warp_and_address"] == 0


def test_reads_that_pass_by_l1_never_hit_there(traffic, with_lru):
    usual = traffic("--gpu", "gtx480")
    result = with_lru("--gpu", "gtx480", "--set", "policy.plain_lru.bypass_l1=true")
    assert result.stdout == usual.stdout
    uncached = traffic("--gpu", "gtx480", "--set", "l1.caches_global=false")
    for kernel, expected in zip(kernels(result), kernels(uncached), strict=True):
        assert kernel["counters"]["l1.fills"] == 0
        assert (kernel["cycles"], kernel["memory"]) == (expected["cycles"], expected["memory"])
    assert kernels(usual)[0]["memory"]["l1_hit_rate"] > 0


@pytest.mark.parametrize("gpu", ["gtx480", "h100"])
def test_reads_that_pass_by_l2_go_to_dram_each_time(with_lru, gpu):
    options = ["--gpu", gpu, "--cache-control", "all", "--set", "policy.plain_lru.bypass_l1=true"]
    kept = kernels(with_lru(*options))[0]["memory"]
    passed = kernels(with_lru(*options, "--set", "policy.plain_lru.bypass_l2=true"))[0]["memory"]
    input_bytes, hot_reads = 4 << 17, 4096
    assert passed["dram_read_bytes"] >= input_bytes + 32 * hot_reads > kept["dram_read_bytes"]


@pytest.mark.parametrize(("level", "cache"), [("l1", "the L1 of SM"), ("l2", "L2's slice")])
def test_a_way_out_of_range_stops_the_run(traffic, plugin, level, cache):
    choice = f"{level}.policy={plugin('plain_lru.cpp')}"
    result = traffic("--set", choice, "--set", "policy.plain_lru.victim_offset=64")
    assert result.status == 125
    for part in ["the cache policy plain_lru.so chose way ", cache, "must return a way from 0"]:
        assert part in result.stderr


def test_a_bad_choice_is_refused(warpwise, plugin):
    for setting, message in {
        "l2.policy=mru": "--set l2.policy=mru: there is no cache policy 'mru'; choose lru",
        f"l1.policy={plugin('wayward.cpp')}": "is a scheduler, not a cache policy",
        "policy.lru.bits=2": "the plug-in reads no parameters",
    }.items():
        result = warpwise("run", "--set", setting, "echo", "started")
        assert (result.status, result.stdout) == (125, "")
        assert message in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("name", "counter"), [("rrip", "evictions"), ("bypass", "bypassed")])
def test_the_examples_keep_more_of_what_is_reused(traffic, plugin, name, counter):
    usual = traffic("--gpu", "gtx480")
    library = plugin(EXAMPLES / f"{name}.cpp")
    result = traffic("--gpu", "gtx480", "--set", f"l1.policy={library}")
    assert result.stdout == usual.stdout
    kernel = kernels(result)[0]
    assert kernel["counters"][f"l1.{counter}"] > 0
    assert kernel["memory"]["l1_hit_rate"] > kernels(usual)[0]["memory"]["l1_hit_rate"]
