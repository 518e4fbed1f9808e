"""What is run again, and what survives failures, signals and a second sweep."""

import os
import shutil
import signal
import sys
import time

import pytest

READER = '#!/bin/bash\necho "$1" >> "$SIDE/starts"\nshift\ncat "${@#--in=}" > copy.txt\n'
INPUTS = f"""python = '{sys.executable}'
[[program]]
name = "argument"
path = "reader"
args = "argument data/a.txt"
[[program]]
name = "outside"
path = "reader"
args = "outside --in=../b.txt"
[[program]]
name = "declared"
path = "declares"
inputs = "tables"
[[program]]
name = "piped"
path = "reader"
args = "piped"
stdin = "c.txt"
[[program]]
name = "described"
path = "step"
args = "described"
gpu = "gpus/mine.toml"
[[program]]
path = "script.py"
"""
FILES = {
    "data/a.txt": ("a", "argument"),
    "../b.txt": ("b", "outside"),
    "declares": ('#!/bin/sh\necho declared >> "$SIDE/starts"\ncp tables/t copy.txt', "declared"),
    "tables/t": ("t", "declared"),
    "c.txt": ("c", "piped"),
    "gpus/base.toml": ('extends = "a100"\nsm.count = 1', "described"),
    "tools/names.py": ("NAME = 'script'\nUNUSED = 1", "script"),
}


def test_only_an_edit_of_its_own_inputs_repeats_a_run(sweep):
    sweep.write(INPUTS)
    sweep.put("reader", READER)
    sweep.put("gpus/mine.toml", 'extends = "base.toml"')
    sweep.put("tools/__init__.py", "from .names import NAME")
    log = "open(os.environ['SIDE'] + '/starts', 'a')"
    sweep.put("script.py", f"import os, tools\nprint(tools.NAME, file={log})")
    for name, (text, _) in FILES.items():
        sweep.put(name, text)
    sweep()
    assert len(sweep.starts()) == 6
    copies = [sweep.results / folder / "work/copy.txt" for (folder,) in sweep.rows("folder")[:4]]
    assert [path.read_text() for path in copies] == ["a", "b", "t", "c"]
    table = (sweep.results / "s.csv").read_bytes()

    sweep.folder = sweep.folder.rename(sweep.folder.with_name("moved"))
    for name in FILES:
        os.utime(sweep.folder / name, (1, 1))
    sweep.put("gpus/mine.toml", '# A comment\nextends = "base.toml"')
    sweep()
    assert sweep.starts() == []
    assert (sweep.results / "s.csv").read_bytes() == table

    for name, (text, program) in FILES.items():
        sweep.put(name, text + ("\n" if name == "declares" else "0"))
        sweep()
        assert sweep.starts() == [program], name


def test_another_build_of_warpwise_repeats_runs_and_a_copy_does_not(sweep, build_folder, tmp_path):
    sweep.steps(1)
    sweep()
    copy = tmp_path / "copy"
    for folder in ("bin", "lib"):
        shutil.copytree(build_folder / folder, copy / folder, ignore=shutil.ignore_patterns("*.a"))
    sweep.warpwise.path = copy / "bin" / "warpwise"
    assert "1 stored" in sweep("-n").stdout
    with (copy / "lib" / "libwarpwise_core.so").open("ab") as library:
        library.write(b"\0")
    assert "0 stored" in sweep("-n").stdout


def test_settings_that_mean_the_same_share_a_run(sweep):
    more = 'scheduler = ["", "GTO", "two-level"]\nset.scheduler.two-level.active_warps = [2, 4]'
    sweep.steps(1, more)
    assert "6 runs: 0 stored, 3 to do, 3 the same as another" in sweep().stderr
    assert len(sweep.starts()) == 3
    assert sweep.rows("status") == [("ok",)] * 6


def test_failures_are_rows_and_are_kept_until_a_retry(sweep):
    sweep.put("shell", '#!/bin/sh\necho "$1" >> "$SIDE/starts"\neval "$2"')
    text = """program = "shell"
        args = [["good", "true"], ["bad", "test -e $SIDE/cure || { echo no luck >&2; exit 3; }"],
                ["crash", "kill -SEGV $$"], ["doomed", "kill -KILL $$"]]"""
    sweep.write(text)
    assert "3 of 4 runs failed" in sweep(status=1).stderr
    assert sweep.rows("status", "exit_status", "error") == [
        ("ok", "0", ""),
        ("failed", "3", "exit status 3: no luck"),
        ("failed", "139", "ended by signal 11 (Segmentation fault)"),
        ("failed", "137", "ended by signal 9 (Killed)"),
    ]
    assert sweep.starts() == ["bad", "crash", "doomed", "doomed", "doomed", "good"]

    (sweep.side / "cure").touch()
    sweep(status=1)
    assert sweep.starts() == ["doomed"] * 3
    sweep("--retry", status=1)
    assert sweep.starts() == ["bad", "crash", "doomed", "doomed", "doomed"]
    assert sweep.rows("status")[1] == ("ok",)


def test_a_run_that_timed_out_is_repeated_when_it_has_longer(sweep):
    sweep.shut(1)
    sweep.steps(1, "timeout = 0.3")
    sweep(status=1)
    assert sweep.rows("error") == [("timed out after 0.3 seconds",)]
    sweep.open(1)
    sweep(status=1)
    sweep.steps(1, "timeout = 600")
    sweep()
    assert sweep.rows("status", "result") == [("ok", "1")]


@pytest.mark.parametrize("victim", [0, 1], ids=["program", "warpwise"])
def test_a_killed_run_is_done_again(sweep, victim):
    sweep.steps(3)
    sweep.shut(2)
    process = sweep.start()
    first = sweep.waiting(2)
    os.kill(first[victim], signal.SIGKILL)
    sweep.waiting(2, attempt=2)
    sweep.until_ended(*first)
    sweep.open(2)
    sweep.finish(process)
    assert sweep.rows("result") == [("1",), ("2",), ("3",)]
    assert sweep.starts() == ["1", "2", "2", "3"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_sweep_leaves_no_process_and_goes_on(sweep, number):
    sweep.steps(3)
    sweep.shut(2)
    process = sweep.start("--jobs", "1")
    running = sweep.waiting(2)
    process.send_signal(number)
    sweep.finish(process, -number if number == signal.SIGKILL else 128 + number)
    sweep.until_ended(*running)
    if number != signal.SIGKILL:
        assert sweep.rows("status") == [("ok",), ("pending",), ("pending",)]
    assert sweep.starts() == ["1", "2"]

    sweep.open(2)
    sweep()
    assert sweep.starts() == ["2", "3"]
    assert sweep.rows("result") == [("1",), ("2",), ("3",)]
    assert [path.name for path in sweep.results.glob(".scratch/*/*")] == ["lock"]


@pytest.mark.parametrize("gap", [0, 0.005, 1.5])
def test_a_second_signal_does_not_cost_the_table(sweep, gap):
    sweep.steps(3)
    # It is slow to end, so the second signal finds the sweep waiting for it.
    sweep.put("step", (sweep.folder / "step").read_text().replace("\n", "\ntrap '' TERM\n", 1))
    sweep.shut(2)
    process = sweep.start("--jobs", "1")
    running = sweep.waiting(2)
    process.send_signal(signal.SIGINT)
    time.sleep(gap)
    process.send_signal(signal.SIGINT)
    sweep.finish(process, 128 + signal.SIGINT)
    assert "interrupted" in process.log.read_text()
    assert sweep.rows("status") == [("ok",), ("pending",), ("pending",)]
    sweep.until_ended(*running)


def test_a_second_sweep_waits_and_repeats_nothing(sweep):
    sweep.steps(2)
    sweep.shut(1)
    first = sweep.start()
    sweep.waiting(1)
    second = sweep.start()
    sweep.until(lambda: "waiting for another sweep" in second.log.read_text())
    sweep.open(1)
    sweep.finish(first)
    sweep.finish(second)
    assert sweep.starts() == ["1", "2"]


def test_a_result_is_not_kept_if_an_input_changed_under_it(sweep):
    sweep.steps(1, 'inputs = "data"')
    sweep.put("data", "old")
    sweep.shut(1)
    process = sweep.start()
    sweep.waiting(1)
    sweep.put("data", "newer")
    sweep.open(1)
    sweep.finish(process, 1)
    assert "data changed during the sweep" in sweep.rows("error")[0][0]
    sweep.put("data", "old")
    sweep()
    assert sweep.starts() == ["1", "1"]


def test_damaged_runs_are_done_again(sweep):
    sweep.steps(3)
    sweep()
    sweep.starts()
    folders = [sweep.results / folder for (folder,) in sweep.rows("folder")]
    (folders[0] / "run.json").write_text("")
    (folders[2] / "report.json").write_text('{"schema"')
    sweep()
    assert sweep.starts() == ["1", "3"]
