"""`warpwise optimize`, and the programs that its plans build."""

import json
import shlex
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
SOURCE = HERE / "kernels.cu"
ONE_SM = ["--set", "sm.count=1", "--threads", "1"]


@pytest.fixture(scope="module")
def program(compile_cuda):
    return compile_cuda(SOURCE)


def optimize(warpwise, *words, stdin=""):
    """Return the result, and the report's verdicts by each kernel's plain name."""
    result = warpwise("optimize", *ONE_SM, "--json=report", "--save=plan", *words, stdin=stdin)
    assert result.status == 0, result.stderr
    result.report = json.loads((warpwise.folder / "report").read_text())
    return result, {plain(kernel): kernel for kernel in result.report["optimize"]["kernels"]}


def plain(kernel):
    return kernel["name"].split("(")[0]


def planned(warpwise):
    return {plain(each) for each in json.loads((warpwise.folder / "plan").read_text())["kernels"]}


def runs(warpwise):
    return (warpwise.folder / "runs").read_text().count("run")


def cycles_of(result):
    """Of all launches of each kernel."""
    totals = Counter()
    for launch in result.report["kernels"]:
        totals[plain(launch)] += launch["cycles"]
    return totals


def stand_in(warpwise, *options):
    return "--runner=" + shlex.join([str(warpwise.path), "run", "--quiet", *ONE_SM, *options])


def test_what_wins_is_kept_and_the_plan_builds_it(warpwise, program):
    scenarios = "walk look_up wander fill"
    result, kernels = optimize(warpwise, program, stdin=scenarios)
    assert result.stdout == "".join(f"{name}: 0 wrong\n" for name in scenarios.split())
    assert runs(warpwise) == 1
    assert {name: kernel["applied"] for name, kernel in kernels.items()} == {
        "walk": ["reconverge"],
        "look_up": ["placement"],
        "wander": ["placement", "reconverge"],
        "fill": [],
    }
    assert len(kernels["wander"]["tried"]) == 3
    assert kernels["fill"]["left_alone"] in result.stderr
    total = result.report["optimize"]
    for key in ("cycles_before", "cycles_after"):
        assert total[key] == sum(kernel[key] for kernel in kernels.values())
    assert f"Total: {total['cycles_before']:,} -> {total['cycles_after']:,} cycles" in result.stderr

    built = warpwise("nvcc", "--plan", "plan", SOURCE, "-o", "planned")
    assert built.status == 0, built.stderr
    after = warpwise.run(*ONE_SM, "./planned", stdin=scenarios)
    assert after.stdout == result.stdout
    assert len(after.report["kernels"]) == 4
    for name in ("walk", "look_up", "wander"):
        assert cycles_of(result)[name] == pytest.approx(kernels[name]["cycles_before"], rel=0.1)
        assert cycles_of(after)[name] == pytest.approx(kernels[name]["cycles_after"], rel=0.1)
        assert cycles_of(after)[name] < 0.9 * cycles_of(result)[name]


def test_the_schedulers_are_shown_apart(warpwise, program):
    result, kernels = optimize(warpwise, "--set=sm.subcores=1", program, stdin="walk")
    others = kernels["walk"]["scheduler_cycles"]
    assert {*others, result.report["scheduler"]} == {"lrr", "gto", "two-level", "wpsas"}
    whole = warpwise.run(*ONE_SM, "--set=sm.subcores=1", "--scheduler=lrr", program, stdin="walk")
    assert others["lrr"] == pytest.approx(cycles_of(whole)["walk"], rel=0.005)
    assert others["lrr"] != kernels["walk"]["cycles_before"]
    assert "need other hardware" in result.stderr


def test_copies_count_against_a_placement(warpwise, program):
    _, kernels = optimize(warpwise, "--place=arg0=constant", program, stdin="look_up")
    (tried,) = kernels["look_up"]["tried"]
    placed = warpwise.run(*ONE_SM, "--place=arg0=constant", program, stdin="look_up")
    (launch,) = placed.report["kernels"]
    copies = launch["placement"]["copy_cycles"]
    assert tried["copy_cycles"] == copies > 0
    assert tried["cycles_after"] == pytest.approx(launch["cycles"] + copies, abs=copies / 2)


def test_results_that_vary_with_timing_are_named_and_left_alone(warpwise, program):
    result, kernels = optimize(warpwise, program, stdin="add_up")
    assert kernels["add_up"]["results_vary"]
    assert "its own results vary with timing" in result.stderr
    assert planned(warpwise) == set()


def test_a_difference_in_a_later_launch_undoes_a_win(warpwise, program):
    _, kernels = optimize(warpwise, program, stdin="unnumbered unnumbered")
    assert planned(warpwise) == {"number"}
    _, kernels = optimize(warpwise, program, stdin="unnumbered unnumbered numbered")
    assert "leaves other bytes in memory" in kernels["number"]["left_alone"]
    assert planned(warpwise) == set()


def test_a_late_proposal_is_verified_by_a_hidden_run_with_the_same_input(warpwise, program):
    result, kernels = optimize(warpwise, program, stdin="even-walk walk")
    assert result.stdout == "even-walk: 0 wrong\nwalk: 0 wrong\n"
    assert runs(warpwise) == 2
    assert kernels["walk"]["applied"] == ["reconverge"]
    assert kernels["walk"]["tried"][0]["launches"] == 2


def test_input_that_is_never_closed_does_not_hold_it_up(warpwise, program):
    words = [warpwise.path, "optimize", *ONE_SM, program]
    with subprocess.Popen(words, stdin=subprocess.PIPE, cwd=warpwise.folder) as command:
        command.stdin.write(b"unknown\n")
        command.stdin.flush()
        assert command.wait(timeout=120) == 3


@pytest.mark.parametrize("scenarios", ["walk abort", "walk fault"])
def test_a_broken_run_leaves_an_old_plan(warpwise, program, tmp_path, scenarios):
    (tmp_path / "plan").write_text("old")
    result = warpwise("optimize", *ONE_SM, "--save=plan", "--json=report", program, stdin=scenarios)
    assert result.status != 0
    assert "nothing was optimized" in result.stderr
    assert (tmp_path / "plan").read_text() == "old"
    assert json.loads((tmp_path / "report").read_text())["kernels"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "optimize needs a program"),
        ("--save a --json a true", "--json and --save both name a"),
        ("--save a.cu true", "--save a.cu would overwrite"),
        ("--mode functional true", "there is no option --mode"),
        ("--runner env true", "--runner is for --measure"),
        ("--measure --build make a.cu", "--build is for a PROGRAM"),
    ],
)
def test_mistakes_are_explained(warpwise, words, message):
    result = warpwise("optimize", *words.split())
    assert result.status == 125
    assert message in result.stderr


def test_measuring_with_no_gpu_is_refused_before_the_program_runs(warpwise, program, tmp_path):
    result = warpwise("optimize", "--measure", program, env={"CUDA_VISIBLE_DEVICES": ""})
    assert result.status == 125
    assert "there is no GPU to measure on" in result.stderr
    assert not (tmp_path / "runs").exists()


@pytest.mark.slow
def test_measuring_drops_a_win_that_another_gpu_does_not_have(warpwise):
    runner = stand_in(warpwise, "--set=shared.latency=200")
    scenarios = "add_up walk look_up"
    result, kernels = optimize(warpwise, "--measure", runner, SOURCE, stdin=scenarios)
    assert result.stdout == "walk: 0 wrong\nlook_up: 0 wrong\n"
    assert planned(warpwise) == {"walk"}
    times = kernels["walk"]["measured"]
    assert 1.2 < times["before_ns"] / times["after_ns"] < 1.05 * kernels["walk"]["speedup"]
    simulated = kernels["look_up"]["tried"][0]
    assert simulated["cycles_after"] < simulated["cycles_before"]
    assert kernels["look_up"]["left_alone"] == "on the GPU, it is not 1.02x faster"
    assert "--runner" in result.report["optimize"]["measured_on"]


@pytest.mark.slow
def test_measuring_drops_a_change_whose_results_differ_there(warpwise, tmp_path):
    # This GPU's program gets the input on which reconvergence changes the results.
    runner = tmp_path / "other-gpu"
    runner.write_text(f'#!/bin/sh\necho numbered | "{warpwise.path}" run --set sm.count=1 "$@"\n')
    runner.chmod(0o755)
    _, kernels = optimize(warpwise, "--measure", f"--runner={runner}", SOURCE, stdin="unnumbered")
    assert kernels["number"]["left_alone"].startswith("on the GPU, it leaves other bytes")
    assert planned(warpwise) == set()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake on PATH")
def test_a_cmake_project_with_separate_compilation(warpwise, tmp_path):
    project = shutil.copytree(HERE / "project", tmp_path / "project")
    shutil.copy(HERE / "work.cuh", tmp_path)
    build = ["--build", "out", "--clean-first"]

    def rebuild(flags):
        options = [f"-DCMAKE_CUDA_COMPILER={warpwise.path}-nvcc", "-DCMAKE_CUDA_ARCHITECTURES=90"]
        options.append(f"-DCMAKE_CUDA_FLAGS={flags}")
        for words in (["-S", project, "-B", "out", *options], build):
            result = warpwise(*words, command="cmake")
            assert result.status == 0, result.stdout + result.stderr

    rebuild("")
    before, kernels = optimize(warpwise, "out/walks")
    assert before.stdout == "walk: 0 wrong\nlook_up: 0 wrong\n"
    assert kernels["walk"]["applied"] == ["reconverge"]
    assert kernels["look_up"]["applied"] == ["placement"]

    rebuild(f"--plan={tmp_path}/plan")
    after = warpwise.run(*ONE_SM, "out/walks")
    assert after.stdout == before.stdout
    for name, cycles in cycles_of(after).items():
        assert cycles < 0.9 * cycles_of(before)[name]
        assert cycles == pytest.approx(kernels[name]["cycles_after"], rel=0.1)

    for file, old, new, kernel in [
        ("look_up.cu", "400", "401", "look_up"),
        ("steps.cu", "+ 5", "+ 6", "walk"),
    ]:
        source = (project / file).read_text()
        (project / file).write_text(source.replace(old, new))
        result = warpwise("--build", "out", command="cmake")
        assert result.status != 0
        assert f"the code of {kernel}(" in result.stdout + result.stderr
        (project / file).write_text(source)


@pytest.mark.slow
def test_measuring_a_program_by_its_own_build(warpwise, tmp_path):
    source = HERE / "kernels.cu"
    build = [f"{warpwise.path}-nvcc", "-arch=sm_90", str(source), "-o", "app"]
    assert warpwise(*build[1:], command=build[0]).status == 0
    words = ["--measure", stand_in(warpwise)]
    assert "Give it a command" in warpwise("optimize", *words, "./app").stderr
    stale = warpwise("optimize", *ONE_SM, *words, "--build=true", "./app", stdin="look_up")
    assert (stale.status, "compiled nothing" in stale.stderr) == (125, True)

    _, kernels = optimize(warpwise, *words, "--build", shlex.join(build), "./app", stdin="look_up")
    times = kernels["look_up"]["measured"]
    assert times["after_ns"] < 0.9 * times["before_ns"]
    assert planned(warpwise) == {"look_up"}
    assert b"WARPWISE_MEASURE" not in (tmp_path / "app").read_bytes()
