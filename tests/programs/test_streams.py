"""Kernels that share the GPU, options that change what is measured, and older GPUs."""

from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("streams.cu")


@pytest.fixture(scope="session")
def streams(compile_cuda):
    return compile_cuda(SOURCE, "-arch=sm_75")


def test_overlapping_kernels_are_reported_alike_on_any_thread_count(warpwise, streams):
    one, two = (warpwise.run("--threads", count, streams, "racing") for count in [1, 2])
    assert one.stdout == two.stdout
    assert one.stdout.endswith("racing: cudaSuccess\n")
    assert "result" not in one.stdout
    assert one.report["host"]["deterministic"]
    assert {**one.report, "host": None} == {**two.report, "host": None}

    kernels = one.report["kernels"]
    assert [kernel["stream"] for kernel in kernels] == [1, 2, 3]
    assert kernels[2]["start_ns"] < kernels[0]["end_ns"]
    for kernel in kernels:
        assert kernel["end_ns"] - kernel["start_ns"] == pytest.approx(kernel["duration_ns"])


def test_a_consumer_may_come_first(run, streams):
    result = run(streams, "consumer-first")
    assert (result.status, result.stdout) == (0, "consumer-first: cudaSuccess\n")


def test_only_the_kernel_that_faulted_is_a_finding(warpwise, streams):
    result = warpwise.run(streams, "fault-beside")
    assert result.stdout == "fault-beside: cudaErrorIllegalAddress\n"
    assert [kernel["status"] for kernel in result.report["kernels"]] == ["aborted", "out-of-bounds"]
    assert [finding["kind"] for finding in result.report["findings"]] == ["out-of-bounds"]


def test_each_way_to_ask_for_a_carveout_sizes_l1(warpwise, streams):
    kernels = warpwise.run(streams, "carveouts").report["kernels"]
    assert [kernel["memory"]["l1_hit_rate"] > 0.45 for kernel in kernels] == [False, True] * 2


def test_skipped_blocks_are_owned_up_to(warpwise, streams):
    result = warpwise.run("--set", "sm.count=1", "--max-waves", 3, streams, "shuffle")
    assert "result" in result.stdout
    assert "the program's output is invalid" in result.stderr
    assert not result.report["output_valid"]
    assert 3 * 32 <= result.report["kernels"][0]["sampled_blocks"] < 4 * 32

    whole = warpwise.run("--max-waves", 3, streams, "shuffle")
    assert (whole.stdout, whole.report["output_valid"]) == ("shuffle: cudaSuccess\n", True)


@pytest.mark.parametrize(
    ("gpu", "expected"),
    [
        ("v100", "7.0 80 2048 65536 96 2147483647 131072 1 1"),
        ("gtx1080ti", "6.1 28 2048 65536 96 2147483647 131072 1 1"),
        ("k20c", "3.5 13 2048 65536 48 2147483647 65536 1 0"),
        ("gtx480", "2.0 15 1536 32768 48 65535 65536 0 0"),
    ],
)
def test_an_older_gpu_shows_itself_and_labels_its_code(warpwise, streams, gpu, expected):
    result = warpwise.run("--gpu", gpu, streams, "properties", "shuffle")
    assert result.stdout == f"{expected}\nproperties: cudaSuccess\nshuffle: cudaSuccess\n"
    assert "running sm_75 code" in result.stderr
    assert result.report["code_newer_than_gpu"]
    guesses = [warning for warning in result.report["warnings"] if "uses shfl.sync" in warning]
    assert len(guesses) == (gpu == "gtx480")


def test_code_that_is_too_new_gets_its_cure(warpwise, program):
    result = warpwise.run("--gpu", "k20c", program("counted"), "stream-twice")
    assert result.status == 125
    assert "no PTX that the k20c can run" in result.stderr
    assert "warpwise nvcc -arch=sm_75" in result.stderr
