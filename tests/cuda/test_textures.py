"""Textures, surfaces and CUDA arrays. The programs check their own values."""

from pathlib import Path

import pytest

HERE = Path(__file__).parent
FLAGS = ("--extended-lambda", "-std=c++17", "-Wno-deprecated-declarations")
MODES = ("functional", "timing")


@pytest.fixture(scope="session")
def objects(compile_cuda):
    return compile_cuda(HERE / "texture_objects.cu", *FLAGS)


def passing(warpwise, *args):
    result = warpwise.run(*args)
    assert (result.status, result.stdout) == (0, ""), result.stderr
    return result.report["kernels"]


@pytest.mark.parametrize("mode", MODES)
def test_fetches_follow_the_programming_guide(warpwise, compile_cuda, mode):
    passing(warpwise, "--mode", mode, compile_cuda(HERE / "texture_sampling.cu", *FLAGS))


@pytest.mark.slow
def test_a_debug_build_fetches_the_same(warpwise, compile_cuda):
    passing(warpwise, compile_cuda(HERE / "texture_sampling.cu", *FLAGS, "-G"))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("part", ["copies", "surfaces", "formats", "refusals", "lifetimes"])
def test_objects_and_arrays(warpwise, objects, part, mode):
    passing(warpwise, "--mode", mode, objects, part)


@pytest.mark.parametrize(
    ("part", "error", "words"),
    [
        ("no-object", "IllegalAddress", "uses a texture that was destroyed or never created"),
        ("wrong-object", "IllegalAddress", "uses a texture that is a surface object"),
        ("freed-array", "IllegalAddress", "uses a texture whose array has been freed"),
        ("freed-memory", "IllegalAddress", "fetches a texel at global address"),
        ("outside", "IllegalAddress", "at (16, 0, 0) of a surface of 16 bytes by 1 by 1"),
        ("misaligned", "MisalignedAddress", "at x = 2, which is not a multiple of 4"),
    ],
)
def test_a_fault_says_what_was_wrong(warpwise, objects, part, error, words):
    result = warpwise.run(objects, part)
    assert result.stdout == f"cudaError{error}\n"
    assert words in result.stderr


@pytest.mark.parametrize("cache_bytes", [0, 12288])
def test_a_hit_takes_the_texture_units_latency(warpwise, objects, cache_bytes):
    keys = ("--set", "texture.latency=300", "--set", f"texture.bytes={cache_bytes}")
    _, shorter, longer = passing(warpwise, *keys, objects, "latency")
    assert (longer["cycles"] - shorter["cycles"]) / 1000 == pytest.approx(300, rel=0.03)


def test_arrays_are_tiled_and_fetches_overlap_as_loads_do(warpwise, objects):
    pitched, tiled, loads, fetches = passing(warpwise, objects, "traffic")
    counts = [kernel["memory"] for kernel in (pitched, tiled, loads, fetches)]
    traffic = [(each["global_requests"], each["global_sectors"]) for each in counts]
    assert traffic == [(1, 32), (1, 16), (256, 1024), (256, 1024)]
    assert fetches["cycles"] < 1.1 * loads["cycles"]


def test_the_texture_units_interval_bounds_its_rate(warpwise, objects):
    *_, loads, fetches = passing(warpwise, "--set", "texture.interval=200", objects, "traffic")
    assert loads["cycles"] < 256 * 200 < fetches["cycles"]


def test_trials_leave_surfaces_alone(warpwise, objects):
    passing(warpwise, "--apply", "reconverge", objects, "once")


def test_results_do_not_depend_on_host_threads(warpwise, objects):
    one, two = (passing(warpwise, "--threads", count, objects, "surfaces") for count in (1, 2))
    assert one == two
