"""Schedulers from libraries: choosing one, its parameters and counters, and its mistakes."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples/plugins"


def cycles(result):
    assert (result.status, result.stderr) == (0, "")
    return [kernel["cycles"] for kernel in result.report["kernels"]]


def counter(result, name):
    return [kernel["counters"][f"scheduler.{name}"] for kernel in result.report["kernels"]]


@pytest.fixture
def wayward(plugin):
    return plugin("wayward.cpp")


@pytest.fixture
def refusal(warpwise):
    """Return `refusal(*options)`, the message of a run whose program must not start."""

    def run(*options):
        result = warpwise("run", *options, "echo", "started")
        assert (result.status, result.stdout) == (125, "")
        return result.stderr

    return run


def test_round_robin_from_a_library_is_the_built_in_one(traffic, wayward):
    result = traffic("--scheduler", wayward)
    assert cycles(result) == cycles(traffic("--scheduler", "LRR")) != cycles(traffic())
    assert result.report["scheduler"] == "wayward.so"
    first, second = counter(result, "picks")
    assert first == second > 0


def test_a_path_starts_from_where_it_was_written(traffic, wayward, tmp_path):
    folder = tmp_path / "my gpus"
    folder.mkdir()
    shutil.copy(wayward, folder / "libMy own.v2.so")
    (folder / "g.toml").write_text(
        'extends = "h100"\nsm.scheduler = "libMy own.v2.so"\n'
        '[scheduler."My own.v2"]\nreal = 2.5\nwhole = 9\nflag = true\nkey = "l1.ways"\n'
        "[scheduler.another]\nanything = 1\n"
    )
    result = traffic("--gpu", "my gpus/g.toml")
    assert counter(result, "twice_the_sum") == [2 * (2.5 + 9 + 100 + 4)] * 2
    assert cycles(traffic("--scheduler", "libMy own.v2.so", cwd=folder)) == cycles(result)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("whole=10", "scheduler.wayward.whole must be a whole number from 1 to 9, not 10"),
        ("whole=1.5", "must be a whole number from 1 to 9, not 1.5"),
        ("real=many", 'must be a number, not the text "many"'),
        ("real=nan", "must be a number"),
        ("flag=1", "must be true or false"),
        ("fault=3", "must be a text"),
        ("real=[1]", "must be a number, a text, true or false, not an array"),
        ("hwole=3", "hwole=3: unknown key 'scheduler.wayward.hwole'; the plug-in reads fault, "),
        ("key=sm.cuont", "no numeric key of a description; the nearest is 'sm.count'"),
        ('counter=""', "a counter's name has 1 to 64"),
        ("fault=constructor", "the scheduler wayward.so failed in its constructor: not today"),
    ],
)
def test_a_bad_parameter_is_refused(refusal, wayward, setting, message):
    assert message in refusal("--scheduler", wayward, "--set", f"scheduler.wayward.{setting}")


def test_the_tables_of_built_in_schedulers_are_checked_too(refusal, warpwise):
    assert "reads no parameters" in refusal("--set", "scheduler.gto.size=1")
    assert "Write scheduler.NAME.KEY" in refusal("--set", "scheduler.size=1")
    result = warpwise("run", "--set", "scheduler.tow-level.patience=1", "true")
    assert result.status == 0
    assert "no plug-in of this run reads [scheduler.tow-level]" in result.stderr


def test_a_file_that_is_no_library_is_refused(refusal, wayward, tmp_path):
    (tmp_path / "text.so").write_text("int x;\n" * 20)
    (tmp_path / "short.so").write_bytes(wayward.read_bytes()[:5000])
    os.mkfifo(tmp_path / "pipe.so")
    for name, message in {
        "missing.so": "No such file or directory. Correct the path, or build the library",
        "text.so": "is not a shared library",
        "short.so": "is cut short",
        "pipe.so": "is not a file",
    }.items():
        said = refusal("--scheduler", name)
        assert "--scheduler: " in said
        assert name in said
        assert message in said
    (tmp_path / "g.toml").write_text('extends = "h100"\n\nsm.scheduler = "missing.so"\n')
    assert "g.toml:3: cannot read" in refusal("--gpu", "g.toml")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("int x;", "is not a warpwise plug-in. End its source with WARPWISE_SCHEDULER"),
        ("int absent(); int f() { return absent(); }", "undefined symbol: absent. Define it"),
        ("int warpwise_scheduler_version() { return 99; }", "was built for version 99"),
        ("int warpwise_cache_policy_version() { return 1; }", "is a cache policy, not a scheduler"),
    ],
)
def test_a_library_that_is_no_scheduler_is_refused(refusal, tmp_path, source, message):
    command = ["g++", "-shared", "-fPIC", "-x", "c++", "-", "-o", tmp_path / "odd.so"]
    subprocess.run(command, input=f'extern "C" {{ {source} }}', text=True, check=True)
    assert message in refusal("--scheduler", "odd.so")


def test_showing_a_description_loads_nothing(warpwise):
    result = warpwise("gpus", "h100", "--set", "sm.scheduler=/nowhere/mine.so")
    assert 'scheduler = "/nowhere/mine.so"' in result.stdout
    assert "no scheduler 'fifo'" in warpwise("gpus", "h100", "--set", "sm.scheduler=fifo").stderr


def test_a_crash_points_at_the_plug_in(traffic, wayward):
    result = traffic("--scheduler", wayward, "--set", "scheduler.wayward.fault=crash")
    assert "killed by signal 6 (Aborted). A plug-in runs in its process" in result.stderr


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("unready", "whose warp is not ready"),
        ("beyond", "picked slot 99, which holds no warp"),
        ("number", "failed in pick()"),
        pytest.param("idle", "returned kIdle 1000000 times in a row", marks=pytest.mark.slow),
    ],
)
def test_a_bad_pick_stops_the_run(traffic, wayward, fault, message):
    result = traffic("--scheduler", wayward, "--set", f"scheduler.wayward.fault={fault}")
    assert result.status == 125
    for part in ["the scheduler wayward.so", message, "on SM 0, sub-core", "in cycle"]:
        assert part in result.stderr


def test_the_example_sees_misses_alike_on_any_number_of_threads(traffic, plugin):
    library = plugin(EXAMPLES / "fewest_misses.cpp")
    one, three = (traffic("--scheduler", library, "--threads", count) for count in [1, 3])
    assert one.report["kernels"] == three.report["kernels"]
    assert min(counter(one, "missed_lines")) >= 4096  # The lines of its input.


def test_two_level_with_room_for_all_is_round_robin(traffic):
    def two_level(warps):
        return traffic(
            "--scheduler", "two-level", "--set", f"scheduler.two-level.active_warps={warps}"
        )

    roomy, tight = two_level(64), two_level(1)
    assert cycles(roomy) == cycles(traffic("--scheduler", "lrr"))
    assert counter(roomy, "idle_cycles") == [0, 0]
    assert min(counter(tight, "idle_cycles")) > 0
    # Each of 96 warps leaves the set as it waits for its loads.
    assert min(counter(tight, "promotions")) > 5 * 96
