"""Ctrl-C, SIGTERM, and what a terminal shows."""

import contextlib
import json
import os
import pty
import select
import signal
import subprocess

import pytest

PATIENCE_SECONDS = 120


@pytest.fixture
def begin(warpwise, tmp_path):
    """Return `begin(*words)`, which starts a run and waits until its `fill` launch has ended."""
    started = []

    def start(*words):
        command = [warpwise.path, "run", "--threads", "1", "--json", "r.json", *words]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(command, cwd=tmp_path, start_new_session=True, **pipes)
        started.append(process)
        assert process.stdout.readline() == b"fill: cudaSuccess\n"
        return process

    yield start
    for process in started:
        with contextlib.suppress(ProcessLookupError), process:
            os.killpg(process.pid, signal.SIGKILL)


def check_report(folder):
    report = json.loads((folder / "r.json").read_text())
    assert report["status"] == "interrupted"
    finished = [kernel["name"] for kernel in report["kernels"] if kernel["status"] == "completed"]
    assert finished == ["fill(int*)"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("shell", [[], ["sh", "-c", '"$0" "$@"; true']])
def test_a_signal_leaves_a_report(begin, scenarios, tmp_path, number, shell):
    process = begin(*shell, scenarios, "fill", "forever")
    process.send_signal(number)
    # The pipes close only when every process of the run has ended.
    _, errors = process.communicate(timeout=PATIENCE_SECONDS)
    assert process.returncode == 128 + number
    assert b"interrupted after 1 launch" in errors
    assert b"fill(int*)" in errors
    check_report(tmp_path)


def test_a_program_that_ignores_the_signal_is_stopped(begin, scenarios, tmp_path):
    process = begin(scenarios, "ignore-signals", "fill", "forever")
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=PATIENCE_SECONDS)
    assert process.returncode == 128 + signal.SIGINT
    check_report(tmp_path)


def test_killing_the_command_leaves_no_simulation_and_no_file(begin, scenarios, tmp_path):
    process = begin(scenarios, "fill", "forever")
    process.kill()
    process.communicate(timeout=PATIENCE_SECONDS)
    assert list(tmp_path.iterdir()) == []


def read_until(terminal, wanted):
    seen = b""
    while wanted not in seen:
        assert select.select([terminal], [], [], PATIENCE_SECONDS)[0], seen
        seen += os.read(terminal, 4096)
    return seen


def test_a_terminal_gets_a_progress_bar_and_ctrl_c_works(warpwise, scenarios, tmp_path):
    words = ["run", "--json", tmp_path / "r.json", scenarios, "fill", "half a line", "forever"]
    child, terminal = pty.fork()
    if child == 0:
        os.execve(warpwise.path, ["warpwise", *words], {**warpwise.env, "TERM": "xterm"})
    try:
        before = read_until(terminal, b"of launch 2")
        os.write(terminal, b"\x03")
        after = read_until(terminal, b"on this host")
    finally:
        os.close(terminal)
        status = os.waitpid(child, 0)[1]

    assert os.waitstatus_to_exitcode(status) == 128 + signal.SIGINT
    check_report(tmp_path)
    # The bar has the last row to itself, and gives it back before the summary.
    assert b"\x1b[1;23r" in before
    assert b"\r" not in before.partition(b"half a line")[2]
    assert b"had finished 0 of 1 block" in after
    assert b"\x1b[r" in after.partition(b"interrupted")[0]
