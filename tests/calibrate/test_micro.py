"""The microbenchmarks: their arguments, and the measurements that calibration does not use."""

import csv
from pathlib import Path

import pytest

PERTURBED = Path(__file__).with_name("perturbed.toml")


@pytest.fixture
def micro(warpwise, build_folder):
    """Run a program on the perturbed GPU, from one folder so that it is compiled only once."""

    def run(program, *words, gpu=PERTURBED):
        source = build_folder / "share" / "micro" / f"{program}.cu"
        return warpwise("run", "--quiet", "--gpu", gpu, source, "--quick", *words, cwd=build_folder)

    return run


def values_of(result):
    assert result.status == 0, result.stderr
    header, *lines = result.stdout.splitlines()
    assert header == "# warpwise-micro 1 Perturbed GPU"
    return [float(row["value"]) if row["value"] else None for row in csv.DictReader(lines)]


def test_the_chase_has_a_plateau_for_each_level(micro):
    l1, l2, far, dram, too_large = values_of(micro("latency", "chase=64,512,1400,65536,4194304"))
    assert l1 == pytest.approx(41, rel=0.02)
    assert l2 == pytest.approx(210, rel=0.02)
    # Past half of L2, the copies of far lines no longer fit.
    assert far > 210 + 120 / 4
    assert dram == pytest.approx(210 + 390 + 120 / 2, rel=0.02)
    assert too_large is None


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("chas", "no such measurement"),
        ("--fast", "no such measurement"),
        ("shared_latency=1", "has no parameter"),
        *[
            (f"chase={points}", "whole numbers from 1")
            for points in ["", "0", "4,", "4k", "9" * 30]
        ],
    ],
)
def test_a_bad_argument_is_refused(micro, word, message):
    result = micro("latency", word)
    assert (result.status, result.stdout) == (2, "")
    assert message in result.stderr


def test_the_list_names_the_measurements(micro):
    assert "shared_latency" in micro("latency", "--list").stdout.split()


@pytest.mark.slow
def test_strides_conflict_by_their_common_factor_with_32(micro):
    cycles = values_of(micro("banks", "shared_stride_4=1,2,6,8,32,33"))
    assert cycles == pytest.approx([2 * ways for ways in [1, 2, 2, 8, 32, 1]], rel=0.05)


@pytest.mark.slow
def test_bandwidth_rises_with_occupancy_to_that_of_dram(micro):
    low, twice, full, too_many = values_of(micro("occupancy", "stream_read=32,64,1536,2048"))
    assert twice == pytest.approx(2 * low, rel=0.1)
    assert full == pytest.approx(0.8 * 2 * 1.2 * 512 / 8, rel=0.1)
    assert too_many is None


@pytest.mark.slow
def test_a_box_takes_a_turn_for_each_row_or_for_its_bytes(micro, tmp_path):
    gpu = tmp_path / "slow_rows.toml"
    gpu.write_text(f"extends = '{PERTURBED}'\ntma.rows_per_cycle = 0.25\n")
    result = micro("tma", "box_latency=16,32,512,1024,48", gpu=gpu)
    narrow, wider, wide, widest, uneven = values_of(result)
    assert narrow - wider == pytest.approx(512 / 0.25, rel=0.05)
    assert wide == pytest.approx(widest, rel=0.05)
    assert uneven is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "gpu", "measured"),
    [
        ("async_chase", "a100", {"chase_cp_async", "cp_async_extra"}),
        ("tma", "a100", set()),
        ("wgmma", "a100", set()),
        ("mbarrier", "v100", set()),
        ("cluster", "v100", {"grid_sync"}),
    ],
)
def test_what_a_gpu_lacks_is_left_empty(micro, program, gpu, measured):
    result = micro(program, gpu=gpu)
    assert result.status == 0, result.stderr
    rows = list(csv.DictReader(result.stdout.splitlines()[1:]))
    assert len(rows) > len(measured)
    assert {row["benchmark"] for row in rows if row["value"]} == measured
