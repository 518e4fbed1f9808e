"""`warpwise run --apply placement`: its options, its costs and its reports."""

import re

import pytest

APPLY = ["--apply", "placement"]


def choice(launch):
    return [array["to"] for array in launch["placement"]["arrays"]]


def without_host(result):
    return {key: value for key, value in result.report.items() if key != "host"}


def test_the_decision_follows_the_input(play):
    result = play("character", *APPLY)
    launches = result.report["kernels"]
    assert launches[2]["placement"]["occasion"] == "new data"
    assert choice(launches[0]) == choice(launches[1]) != choice(launches[2]) == choice(launches[3])
    assert launches[0]["placement"]["effort"]["probe_cycles"] > 0
    assert re.search(r"\n  placement  arg\d +\w+ to \w+ .* scenes.cu:\d+", result.stderr)
    assert "that was in 2 of 4 launches" in result.stderr

    functional = play("character", *APPLY, "--mode", "functional").report["kernels"]
    assert list(map(choice, functional)) == list(map(choice, launches))


@pytest.mark.parametrize("policy", ["greedy", "exhaustive", "full-profile", "latency-sum", "rules"])
def test_each_policy_keeps_the_results(play, policy):
    first = play("aliases", "--placer", policy).report["kernels"][0]["placement"]
    assert [array["read_only"] for array in first["arrays"]] == [True, False]
    assert bool(first["ranking"]) == (policy == "exhaustive")


@pytest.mark.parametrize("gpu", ["gtx480", "h100"])
def test_small_launches_are_not_slowed(play, gpu):
    plain, placed = (play("small_launches", *options, gpu=gpu) for options in ([], APPLY))
    for before, after in zip(plain.report["kernels"], placed.report["kernels"], strict=True):
        assert after["cycles"] <= 1.02 * before["cycles"], choice(after)


def test_runs_repeat_on_any_number_of_threads(play):
    one, two = (play("streams", *APPLY, "--threads", threads) for threads in (1, 2))
    assert without_host(one) == without_host(two)


def test_a_probe_leaves_no_trace(play):
    plain, probed = play("changes"), play("changes", "--place", "arg0=global")
    records = [launch.pop("placement") for launch in probed.report["kernels"]]
    assert records[0]["effort"]["probed_warps"] > 0
    assert without_host(probed) == without_host(plain)


def test_events_see_the_copies_and_the_kernel_s_cycles_do_not(play):
    def outside_the_kernel(result):
        elapsed = float(re.search(r"elapsed (\S+) ns", result.stderr)[1])
        return elapsed - result.report["kernels"][0]["duration_ns"]

    plain, placed = play("events"), play("events", "--place", "arg0=constant")
    copy_cycles = placed.report["kernels"][0]["placement"]["copy_cycles"]
    copy_ns = copy_cycles * 1000 / placed.report["clock_mhz"]
    assert copy_ns > 1000
    assert outside_the_kernel(placed) - outside_the_kernel(plain) == pytest.approx(copy_ns, abs=40)
    assert f"copies took {copy_cycles:,} cycles" in placed.stderr


def test_only_the_selected_launches_are_placed(play):
    selection = ["--kernel", "Window", "--launch-skip", "1", "--launch-count", "2"]
    launches = play("changes", "--place", "arg0=texture", *selection).report["kernels"]
    assert ["placement" in launch for launch in launches] == [False, True, True] + [False] * 4
    assert launches[1]["applied"] == ["placement"]


def test_a_placed_launch_can_be_cut_short(warpwise, scenes):
    options = ["--gpu", "k20c", "--set", "sm.count=2", "--max-waves", "1", "--launch-count", "1"]
    result = warpwise.run(*options, "--place", "arg0=texture", scenes, "character")
    first = result.report["kernels"][0]
    assert (first["applied"], first["extrapolated"]) == (["placement"], True)


def test_a_placed_launch_that_fails_says_that_it_was_placed(warpwise, scenes):
    result = warpwise.run("--max-cycles", "10", "--place", "arg0=shared", scenes, "interior")
    assert result.status == 125
    assert "that launch ran with arrays moved" in result.stderr


def test_an_order_for_no_array_lists_the_arrays(play):
    [warning] = play("optional", "--place", "arg7=shared").report["warnings"]
    assert warning.startswith("--place arg7=shared matched no array")
    assert "arg0, arg1, arg2 in " in warning


def test_an_order_for_a_written_array_is_passed_over(play):
    result = play("optional", "--place", "arg2=constant")
    assert "warning: --place arg2=constant was passed over in 3 of 3 launches" in result.stderr
    assert "The arrays were" not in result.stderr
    assert all(launch["applied"] == [] for launch in result.report["kernels"])


@pytest.mark.parametrize("memory", ["constant", "texture"])
def test_reconvergence_changes_the_placed_code(play, memory):
    place = ["--place", f"arg0={memory}"]
    placed = play("uneven", *place, gpu="h100").report["kernels"]
    both = play("uneven", "--apply", "reconverge", *place, gpu="h100").report["kernels"]
    for before, after in zip(placed, both, strict=True):
        assert after["applied"] == ["placement", "reconverge"]
        assert after["cycles"] < before["cycles"]
