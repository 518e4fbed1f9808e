"""Advice, against real fixes; and that finding it changes nothing else."""

from pathlib import Path

import pytest

import judge_advice

QUICK = ["structs", "tile", "bytes", "kinds", "locks", "registers", "few"]
# Their gains are off by over 25%, and docs/advice.md says why.
MISSES = {"counters", "total"}
ADVICE_KEYS = ("advice", "advice_note", "advice_trials")


@pytest.fixture(scope="session")
def planted(compile_cuda):
    return compile_cuda(judge_advice.FOLDER / "planted.cu")


@pytest.fixture(scope="session")
def program(compile_cuda):
    return compile_cuda(Path(__file__).with_name("advised.cu"), "-rdc=true")


@pytest.fixture
def launches(warpwise, program):
    def run(name, *options):
        result = warpwise.run("--advice", "on", *options, program, name)
        assert result.status == 0, result.stderr
        return result.report["kernels"]

    return run


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name in QUICK else [pytest.mark.slow])
        for name in judge_advice.planted()
    ],
)
def test_the_first_advice_is_the_planted_weakness(warpwise, planted, name):
    verdict = judge_advice.judge([warpwise.path, "run", "--threads", 1], planted, name)
    assert verdict.first == verdict.planted
    assert verdict.passed == (name not in MISSES), verdict


def test_the_summary_has_it_unless_told_not_to(warpwise, planted):
    line = judge_advice.planted()["structs"].line
    summary = warpwise("run", planted, "structs", "weak").stderr
    assert f"x without uncoalesced access at accesses.cuh:{line}  const float mass" in summary
    assert "32.0 sectors a request, where 4.0 would hold the data" in summary
    assert "nothing to gain" in warpwise("run", planted, "structs", "fixed").stderr
    plain = warpwise("run", "--advice", "off", planted, "structs", "fixed").stderr
    assert "\n  bound " in plain
    assert "\n  advice " not in plain


def test_a_quiet_run_has_a_bound_and_no_advice(warpwise, planted):
    warpwise("run", "--quiet", "--json", "report.json", planted, "total", "weak")
    text = (warpwise.folder / "report.json").read_text()
    assert '"bound":{"unit":"l2_atomics"' in text
    assert '"advice' not in text


@pytest.mark.parametrize("name", ["prints", "streams", "children", "devices", "grows"])
def test_it_changes_nothing_else(warpwise, program, name):
    plain = warpwise.run("--devices", 2, program, name)
    advised = warpwise.run("--devices", 2, "--advice", "on", program, name)
    assert (advised.status, advised.stdout) == (0, plain.stdout)
    assert plain.stdout.splitlines()[-1].startswith("cudaSuccess")
    assert advised.report["kernels"][0]["advice_trials"] > 0
    for launch in advised.report["kernels"]:
        for key in ADVICE_KEYS:
            launch.pop(key, None)
    assert advised.report["kernels"] == plain.report["kernels"]


@pytest.mark.parametrize("name", ["streams", "children"])
def test_a_launch_that_needs_others_says_so(launches, name):
    first = launches(name)[0]
    assert "advice" not in first
    assert "does not run without the rest" in first["advice_note"]


def test_repeats_get_it_again_once_they_have_grown(launches):
    assert [n for n, launch in enumerate(launches("grows")) if "advice" in launch] == [0, 31]


def test_shorter_launches_of_other_shapes_get_it_only_in_full(launches):
    assert sum("advice" in launch for launch in launches("shapes")) == 1
    assert all("advice" in launch for launch in launches("shapes", "--advice", "full"))


@pytest.mark.slow
def test_it_is_the_same_on_any_number_of_threads(warpwise, planted):
    one, two = (
        warpwise.run("--advice", "on", "--threads", threads, planted, "bytes", "weak")
        for threads in (1, 2)
    )
    assert one.report["kernels"][0]["advice"]
    assert one.report["kernels"] == two.report["kernels"]


def test_loads_that_follow_pointers_cannot_come_early(launches):
    [launch] = launches("chase")
    assert launch["stalls"]["long_scoreboard"] == max(launch["stalls"].values())
    assert "latency" not in [tip["cause"] for tip in launch["advice"]]


def tip_on(cause, launch):
    [tip] = [tip for tip in launch["advice"] if tip["cause"] == cause]
    return tip


def test_a_short_divergent_loop_gains_no_more_than_full_warps(launches):
    weak, fixed = launches("seldom")
    gain = tip_on("divergence", weak)["speedup"]
    assert gain <= 10  # 3.2 of 32 lanes are active.
    assert gain == pytest.approx(weak["cycles"] / fixed["cycles"], rel=judge_advice.TOLERANCE)


def test_small_blocks_are_told_what_larger_ones_gain(launches):
    *small, fixed = launches("blocks", "--advice", "full")
    for launch in small:
        tip = tip_on("occupancy", launch)
        assert "multiple of 32 threads" in tip["cure"]
        real = launch["cycles"] / fixed["cycles"]
        assert tip["speedup"] == pytest.approx(real, rel=judge_advice.TOLERANCE)
    assert "occupancy" not in [tip["cause"] for tip in fixed["advice"]]


def test_only_loads_behind_a_store_are_told_to_move(launches):
    restricted, aliased = (tip_on("latency", launch)["cure"] for launch in launches("loads"))
    assert "store" not in restricted
    assert "before the first store" in aliased
    assert "__restrict__" not in restricted + aliased


def test_flops_and_peaks(warpwise, program):
    report = warpwise.run(program, "flops").report
    assert report["kernels"][0]["flops"] == {"fp16": 4 * 150, "fp32": 3 * 150, "fp64": 150}
    # NVIDIA's data sheet for the H100 SXM: 67 and 34 TFLOPS, and 3.35 TB/s.
    peaks = report["peaks"]
    assert peaks["fp32_gflops"] == pytest.approx(67_000, rel=0.02)
    assert peaks["fp64_gflops"] == pytest.approx(34_000, rel=0.02)
    assert peaks["dram_gb_per_s"] == pytest.approx(3350, rel=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--advice", "yes"], "--advice is on, off or full, not 'yes'"),
        (["--advice", "on", "--mode", "functional"], "--advice applies to timed launches"),
    ],
)
def test_bad_options(warpwise, program, options, message):
    result = warpwise("run", *options, program, "flops")
    assert result.status == 125
    assert message in result.stderr
