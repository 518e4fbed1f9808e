"""`--mode sampled`. Functional mode is the oracle of results and counts, timing mode of cycles."""

import csv
import json
import re
from pathlib import Path

import pytest

from warpwise.report import parse_report

# A quarter of an H100 keeps timing mode short. The scenes' 8 MiB overflow the second L2.
GPU = ["--set", "sm.count=32"]
SMALL_L2 = ["--set", "l2.bytes=2621440"]
COLD = ["--cache-control", "all"]
COUNTS = ["warp_instructions", "thread_instructions", "simt_efficiency"]
MEMORY_COUNTS = ["global_requests", "global_sectors", "shared_requests", "shared_bank_conflicts"]


@pytest.fixture(scope="module")
def scenes(compile_cuda):
    return compile_cuda(Path(__file__).with_name("scenes.cu"))


@pytest.fixture
def play(warpwise, scenes):
    def run(scene, *options, mode="sampled"):
        return warpwise.run("--mode", mode, "--threads", 1, *GPU, *options, scenes, scene)

    return run


def methods(result):
    return [launch["sampling"]["method"] for launch in result.report["kernels"]]


def counts(result):
    return [
        [launch[key] for key in COUNTS]
        + [launch["memory"][key] for key in MEMORY_COUNTS]
        + [(line["line"], line["warp_instructions"]) for line in launch["lines"]]
        for launch in result.report["kernels"]
    ]


def judge(play, scene, *options):
    """Check all that holds for any scene, and return the sampled and the timed launches."""
    sampled, functional, timing = (
        play(scene, *options, mode=mode) for mode in ("sampled", "functional", "timing")
    )
    assert (sampled.status, sampled.stdout) == (0, functional.stdout)
    assert counts(sampled) == counts(functional)
    pairs = list(zip(sampled.report["kernels"], timing.report["kernels"], strict=True))
    for ours, true in pairs:
        assert true["cycles"] == pytest.approx(ours["cycles"], rel=ours["sampling"]["error"])
    return sampled, pairs


@pytest.mark.parametrize(
    ("scene", "options"),
    [
        *[(scene, []) for scene in ["stream", "staged", "triangle", "part-wave", "hot"]],
        ("stream", SMALL_L2),
        ("planes", [*SMALL_L2, *COLD]),
        ("stream", COLD),
    ],
)
def test_a_sample_gives_the_cycles_of_the_grid(play, scene, options):
    sampled, [(ours, true)] = judge(play, scene, *options)
    assert methods(sampled) == ["sample"]
    assert 0 < ours["sampling"]["timed_blocks"] <= ours["grid"][0] * ours["grid"][1] / 8
    assert ours["cycles"] == pytest.approx(true["cycles"], rel=0.15)


@pytest.mark.parametrize("scene", ["outlier", "long-tail"])
def test_one_long_block_outside_the_sample_is_not_missed(play, scene):
    sampled, [(ours, true)] = judge(play, scene)
    assert "Use --mode timing" in sampled.stderr
    assert ours["cycles"] == pytest.approx(true["cycles"], rel=0.25)


@pytest.mark.parametrize(("scene", "options"), [("stream", SMALL_L2), ("staged", SMALL_L2)])
def test_timed_figures_are_scaled(play, scene, options):
    _, [(ours, true)] = judge(play, scene, *options)
    assert ours["flops"] == true["flops"]
    assert ours["bound"]["unit"] == true["bound"]["unit"]
    assert ours["achieved_occupancy"] == pytest.approx(true["achieved_occupancy"], rel=0.15)
    assert sum(ours["stalls"].values()) == pytest.approx(sum(true["stalls"].values()), rel=0.2)
    assert ours["memory"]["dram_bytes"] == pytest.approx(true["memory"]["dram_bytes"], rel=0.1)
    assert ours["memory"]["l2_hit_rate"] == pytest.approx(true["memory"]["l2_hit_rate"], abs=0.05)


@pytest.mark.parametrize(("scene", "tolerance"), [("skewed", 0), ("scattered", 0.03)])
def test_untimed_blocks_read_the_sectors_that_timed_ones_would(play, scene, tolerance):
    _, [(ours, true)] = judge(play, scene, *SMALL_L2, *COLD)
    expected = pytest.approx(true["memory"]["dram_read_bytes"], rel=tolerance)
    assert ours["memory"]["dram_read_bytes"] == expected


@pytest.mark.parametrize(
    ("scene", "reason"),
    [
        ("small", "it is small"),
        ("host-memory", "it is small"),
        ("locked", "its blocks may wait for each other"),
        ("two-locks", "its blocks may wait for each other"),
        ("unfenced-locks", "its blocks may wait for each other"),
        ("together", "it is cooperative"),
        ("clocked", "it reads the clock"),
        ("narrow-streams", "it may share the GPU with other streams"),
        ("forked-graph", "it may share the GPU with other streams"),
    ],
)
def test_what_cannot_be_sampled_is_timed_in_full(play, scene, reason):
    sampled, timing = play(scene), play(scene, mode="timing")
    assert (sampled.status, sampled.stdout) == (0, timing.stdout)
    assert f"timed in full: {reason}" in sampled.stderr
    for launch in sampled.report["kernels"]:
        assert launch.pop("sampling") == {
            "method": "full",
            "error": 0,
            "timed_blocks": launch["grid"][0],
            "reason": reason,
        }
    assert sampled.report["kernels"] == timing.report["kernels"]


def test_launches_of_a_graph_in_one_stream_do_not_overlap(play):
    found = methods(judge(play, "graph")[0])
    assert (found[0], found[-1]) == ("sample", "repeat")


def test_a_gpu_of_one_sm_has_no_scale_model(play):
    [launch] = play("part-wave", "--set", "sm.count=1").report["kernels"]
    assert launch["sampling"]["reason"] == "it has too few blocks or SMs"


def test_atomics_in_a_loop_are_no_wait(play):
    result = play("claims")
    assert methods(result) == ["sample"]
    assert result.stdout == play("claims", mode="functional").stdout


def test_small_repeats_are_recognised_and_timed_now_and_then(play):
    found = methods(judge(play, "ping-pong")[0])
    assert found[:2] == ["full", "full"]
    assert found.count("repeat") >= 30
    assert "full" in found[found.index("repeat") :]


def test_large_repeats_are_recognised(play):
    found = methods(judge(play, "large-ping-pong")[0])
    assert (found[:2], found[-3:]) == (["sample"] * 2, ["repeat"] * 3)


@pytest.mark.parametrize(
    ("scene", "last"),
    [
        *[(f"other-{what}", "full") for what in ["work", "reach", "pipe", "sleep"]],
        ("other-ending", "scaled"),
    ],
)
def test_other_work_is_no_repeat(play, scene, last):
    assert methods(judge(play, scene)[0])[-2:] == ["repeat", last]


@pytest.mark.parametrize("scene", ["backwards", "forwards"])
def test_a_hidden_wait_ends(play, scene):
    sampled = play(scene)
    assert methods(sampled) == ["sample"]
    assert (sampled.status, sampled.stdout) == (0, play(scene, mode="timing").stdout)


def test_a_deadlock_is_reported(play):
    result = play("stuck")
    assert (result.status, result.report["kernels"][0]["status"]) == (125, "deadlock")


def test_each_block_prints_once(play):
    result = play("speaks")
    assert methods(result) == ["sample"]
    expected = play("speaks", mode="functional").stdout
    assert sorted(result.stdout.splitlines()) == sorted(expected.splitlines())


@pytest.mark.parametrize("scene", ["early-fault", "late-fault"])
def test_a_fault_reaches_the_program(play, scene):
    result = play(scene)
    assert result.stdout.startswith("cudaErrorIllegalAddress")
    assert [finding["kind"] for finding in result.report["findings"]] == ["out-of-bounds"]
    assert "cycles" not in result.report["kernels"][0]


def test_grids_that_fill_the_gpu_take_turns(play):
    result = play("wide-streams")
    first, second = result.report["kernels"]
    assert methods(result) == ["sample", "sample"]
    assert second["start_ns"] >= first["end_ns"]
    true = play("wide-streams", mode="timing").report["kernels"]
    assert second["end_ns"] == pytest.approx(true[1]["end_ns"], rel=0.1)


def test_events_take_the_estimated_time(play):
    def beside_the_kernel(result):
        between = float(re.search(r"events: (\S+) ns", result.stderr)[1])
        return between - result.report["kernels"][0]["duration_ns"]

    assert beside_the_kernel(play("triangle")) == pytest.approx(
        beside_the_kernel(play("triangle", mode="timing")), abs=1
    )


@pytest.mark.parametrize("scene", ["hot", "clocked"])
def test_threads_change_nothing(play, scene):
    one, two = (play(scene, "--threads", threads).report["kernels"] for threads in (1, 2))
    assert one == two


def test_only_selected_launches_get_cycles(play):
    launches = play("large-ping-pong", "--launch-skip", 7).report["kernels"]
    assert [("cycles" in launch, "sampling" in launch) for launch in launches[-2:]] == [
        (False, False),
        (True, True),
    ]


def test_every_report_says_how_the_cycles_were_got(play, warpwise, tmp_path):
    result = play("triangle", "--csv", "run.csv", "--html", "run.html")
    how = result.report["kernels"][0]["sampling"]
    assert (result.report["mode"], result.report["output_valid"]) == ("sampled", True)
    assert f"1 launch sampled: {how['timed_blocks']} of 1,024 blocks timed" in result.stderr
    assert re.search(r"likely within [\d.]+% of timing mode's", result.stderr)

    [row] = csv.DictReader((tmp_path / "run.csv").read_text().splitlines())
    assert (row["sampling_method"], float(row["sampling_error"])) == ("sample", how["error"])
    assert '"method":"sample"' in (tmp_path / "run.html").read_text()
    assert parse_report(json.dumps(result.report)).kernels[0].sampling.error == how["error"]

    (tmp_path / "new.json").write_text(json.dumps(result.report))
    (tmp_path / "old.json").write_text(json.dumps(play("triangle", mode="timing").report))
    compared = warpwise("diff", "old.json", "new.json", "--fail-above", "20%")
    assert compared.status == 0
    assert re.findall(r"note: (\S+) has estimates", compared.stdout) == ["new.json"]


@pytest.mark.parametrize("option", ["--max-waves=2", "--advice=on", "--stress=1"])
def test_options_that_need_another_mode_are_refused(warpwise, option):
    result = warpwise("run", "--mode", "sampled", option, "true")
    assert result.status == 125
    assert option.split("=")[0] in result.stderr
    assert "--mode sampled" in result.stderr
