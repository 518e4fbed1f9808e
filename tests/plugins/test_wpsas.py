"""What each of WPSaS's rules does, on kernels that are built to need it."""

from pathlib import Path

import pytest

SPREAD, COHORT = "scheduler.spreading_epochs", "scheduler.cohort_epochs"


@pytest.fixture
def launch(warpwise, compile_cuda):
    """Return `launch(kernel, blocks, scheduler, *settings)`, its record on one SM of a GTX 480."""
    program = compile_cuda(Path(__file__).parent / "steered.cu", "-arch=sm_75")

    def run(kernel, blocks, scheduler, *settings, gpu="gtx480"):
        options = ["--quiet", "--gpu", gpu, "--set", "sm.count=1", "--scheduler", scheduler]
        for setting in settings:
            options += ["--set", f"scheduler.wpsas.{setting}"]
        result = warpwise.run(*options, program, kernel, blocks)
        assert (result.status, result.stderr) == (0, "")
        return result.report["kernels"][0]

    return run


@pytest.mark.parametrize("kernel", ["phases", "reuse"])
def test_without_feedback_it_is_round_robin(launch, kernel):
    off = launch(kernel, 12, "wpsas", "feedback=false")
    assert off["cycles"] == launch(kernel, 12, "lrr")["cycles"]
    assert set(off["counters"].values()) == {0}


def test_spreading_overlaps_phases_that_want_different_units(launch):
    turns, steered = launch("phases", 24, "lrr"), launch("phases", 24, "wpsas")
    assert steered["wps"] < turns["wps"]
    assert steered["under_utilisation"] < turns["under_utilisation"]
    assert steered["cycles"] < 0.95 * turns["cycles"]
    assert steered["counters"][COHORT] == 0


def test_the_wanted_wps_is_what_it_steers_to(launch):
    def wps(percent):
        settings = [f"lockstep_percent={percent}", "queued_percent=100"]
        return launch("chains", 6, "wpsas", *settings)["wps"]

    assert wps(100) > 0.95
    assert wps(70) == pytest.approx(0.7, abs=0.1)
    assert wps(40) == pytest.approx(0.4, abs=0.1)


def test_a_cohort_keeps_its_lines_in_l1(launch):
    turns, steered = launch("reuse", 12, "lrr"), launch("reuse", 12, "wpsas")
    assert steered["counters"][COHORT] > 0
    assert steered["memory"]["l1_hit_rate"] > turns["memory"]["l1_hit_rate"] + 0.2
    unrationed = launch("reuse", 12, "wpsas", "misses_per_warp=1")
    assert steered["cycles"] < min(turns["cycles"], unrationed["cycles"])


def test_the_last_wave_spreads_if_its_warps_queue_for_a_unit(launch):
    queued, ignored = (
        launch("reuse", 6, "wpsas", f"queued_percent={at}", "misses_per_warp=1") for at in (50, 100)
    )
    assert queued["counters"][SPREAD] > 2 * ignored["counters"][SPREAD]
    assert queued["cycles"] < ignored["cycles"]


def test_no_cohort_is_too_small_to_fill_the_miss_queue(launch):
    counters = launch("reuse", 12, "wpsas", gpu="h100")["counters"]
    assert counters[SPREAD] > 0
    assert counters[COHORT] == counters["scheduler.idle_cycles"] == 0
