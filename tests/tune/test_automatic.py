"""`warpwise run --apply reconverge`, from end to end."""

import json
from pathlib import Path

import pytest

KERNELS = Path(__file__).with_name("kernels.cu")
APPLY = ["--apply", "reconverge"]


def line_of(text):
    lines = KERNELS.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


@pytest.fixture(scope="session")
def program(compile_cuda):
    return compile_cuda(KERNELS)


@pytest.fixture
def compare(warpwise, program):
    """Run one kernel both ways, check that the output is the same, and give both launches."""

    def run(name, *options):
        plain = warpwise.run(program, name)
        tuned = warpwise.run(*APPLY, *options, program, name)
        assert (plain.status, tuned.status) == (0, 0), tuned.stderr
        assert tuned.stdout == plain.stdout
        [before], [after] = plain.report["kernels"], tuned.report["kernels"]
        return before, after, tuned.stderr

    return run


def left_alone(before, after):
    """Check that the launch is just as it was, and give the details."""
    details = after.pop("reconvergence")
    assert after == before
    return details


@pytest.mark.parametrize("name", ["uneven", "queued"])
def test_a_divergent_kernel_gains_with_no_hint(compare, name):
    before, after, summary = compare(name)
    assert after["applied"] == ["reconverge"]
    assert after["cycles"] < before["cycles"] / 1.3
    assert after["simt_efficiency"] > before["simt_efficiency"]
    assert after["steering_instructions"] > 0
    assert "steering_instructions" not in before
    assert after["registers_from"] == "ptxas"

    details = after["reconvergence"]
    [chosen] = details["predictions"]
    assert (chosen["pattern"], chosen["point"]["file"]) == ("loop merge", "kernels.cu")
    assert {"threshold": chosen["threshold"], **chosen["after"]} in chosen["thresholds"]
    assert details["trial_cycles"] > sum(trial.get("cycles", 0) for trial in chosen["thresholds"])
    assert f"WARPWISE_PREDICT({name}, {chosen['threshold']});" in summary
    assert f"kernels.cu:{chosen['point']['line']}  WARPWISE_RECONVERGE({name});" in summary


def test_a_hints_threshold_is_kept(compare):
    _, after, _ = compare("hinted", "--mode", "functional")
    details = after["reconvergence"]
    [hint] = [each for each in details["predictions"] + details["rejected"] if each["hinted"]]
    assert (hint["name"], [trial["threshold"] for trial in hint["thresholds"]]) == ("step", [13])
    assert after["applied"] == ["reconverge"]


def test_a_hint_that_loses_is_dropped(compare):
    before, after, summary = compare("losing")
    [hint] = left_alone(before, after)["rejected"]
    assert hint["thresholds"]
    assert f"dropped the hint even at kernels.cu:{line_of('PREDICT(even)')}" in summary


def test_a_refusal_names_its_line(compare):
    before, after, summary = compare("with_barrier")
    details = left_alone(before, after)
    assert f"kernels.cu:{line_of('The barrier.')}" in details["left_alone"]
    assert details["trials"] == 1
    assert "left alone: " in summary


def test_printed_text_keeps_its_order(compare):
    before, after, _ = compare("talking")
    assert "prints something else" in left_alone(before, after)["left_alone"]


def test_trials_neither_print_nor_use_up_the_heap(compare):
    before, after, _ = compare("allocating")
    assert left_alone(before, after)["trials"] == 1


def test_a_kernel_that_waits_for_the_host_is_left_alone(compare):
    _, after, _ = compare("waiting")
    assert (after["status"], after["applied"]) == ("completed", [])
    assert "may wait for the host" in after["reconvergence"]["left_alone"]


def test_a_saved_plan_builds_what_was_simulated(warpwise, compare, tmp_path):
    _, tuned, _ = compare("uneven", "--save-plan", "plan.json")
    assert "uneven" in json.dumps(json.loads((tmp_path / "plan.json").read_text()))
    built = warpwise(
        "nvcc", "--plan", "plan.json", "-arch=sm_90", "-lineinfo", KERNELS, "-o", "fast"
    )
    assert built.status == 0, built.stderr
    [planned] = warpwise.run("./fast", "uneven").report["kernels"]
    assert planned["steering_instructions"] == tuned["steering_instructions"]
    assert planned["cycles"] == pytest.approx(tuned["cycles"], rel=0.02)


def test_a_run_that_tried_nothing_keeps_the_old_plan(warpwise, program, tmp_path):
    (tmp_path / "plan.json").write_text("old")
    result = warpwise("run", *APPLY, "--save-plan", "plan.json", "--kernel", "x", program, "uneven")
    assert "no plan was saved" in result.stderr
    assert (tmp_path / "plan.json").read_text() == "old"
