"""How bench/capture/run copes with failures. Shell scripts stand in for nvcc and programs."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

RUN = Path(__file__).resolve().parents[2] / "bench/capture/run"
# Its "programs" are the sources themselves, if they are scripts.
FAKE_NVCC = r"""#!/bin/bash
for word; do
  case $previous:$word in -o:*) program=$word ;; *.cu) source=$word ;; esac
  previous=$word
done
[[ -n $program ]] || exit 0
if grep -q '#error' "$source"; then echo 'it does not compile' >&2; exit 1; fi
if [[ $(head -c2 "$source") == '#!' ]]; then cat "$source"; else echo '#!/bin/sh'; fi >"$program"
chmod +x "$program"
"""
PROGRAMS = {
    "good": 'echo "launch $# $*" >>"$CAPTURE_LAUNCHES"',
    "broken": "#error",
    "crashes": 'printf unfinished >>"$CAPTURE_LAUNCHES"; echo its last words >&2; exit 3',
    "idle": "true",
    "hangs": 'echo $$ >"$1"; exec sleep 600',
}


@pytest.fixture
def command(tmp_path):
    """Return a function from the rows of a list of programs, and options, to a command line."""
    nvcc = tmp_path / "nvcc"
    nvcc.write_text(FAKE_NVCC)
    nvcc.chmod(0o755)
    for name, script in PROGRAMS.items():
        (tmp_path / f"{name}.cu").write_text(f"#!/bin/sh\n{script}\n")

    def make(rows, *options):
        listing = tmp_path / "programs.txt"
        listing.write_bytes(rows.replace("@", f"{tmp_path}/").encode())
        only = f"--only=^kernels/({'|'.join(PROGRAMS)})"
        fixed = ["--nvcc", nvcc, "--programs", listing, "--runner=env", "--repeats=1", only]
        return [RUN, *fixed, *options, tmp_path / "the capture"]

    return make


def run(words):
    return subprocess.run(words, capture_output=True, text=True, check=False)


def kernels(tmp_path):
    return (tmp_path / "the capture/kernels.txt").read_text()


def outcomes(tmp_path):
    heads = [line[2:] for line in kernels(tmp_path).splitlines() if line.startswith("@ ")]
    return [head.split("\t")[1] for head in heads]


def assert_ended(pid_file):
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid_file.read_text()), 0)


def test_failures_are_recorded_and_the_rest_goes_on(command, tmp_path):
    rows = (
        "small @broken.cu\nsmall @crashes.cu\nsmall @idle.cu\nsmall @hangs.cu @pid\nsmall @good.cu"
    )
    assert run(command(rows, "--step-limit=2")).returncode == 1
    assert outcomes(tmp_path) == [
        "not compiled: failed: status 1",
        "failed: status 3",
        "failed: no launch was seen",
        "timed out",
        "ok",
    ]
    assert "\n! it does not compile\n" in kernels(tmp_path)
    assert "\nunfinished\n! its last words\n" in kernels(tmp_path)
    assert_ended(tmp_path / "pid")


def test_steps_past_the_time_limit_are_skipped(command, tmp_path):
    assert run(command("small @hangs.cu @pid\nsmall @good.cu\n", "--time-limit=3")).returncode == 1
    assert outcomes(tmp_path)[1].endswith("skipped: no time left")


def test_a_run_cut_short_keeps_what_it_had(command, tmp_path):
    pid = tmp_path / "pid"
    words = command("small @good.cu\nsmall @hangs.cu @pid\n")
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (pid.exists() and pid.read_text()):
            time.sleep(0.02)
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 128 + signal.SIGTERM
    assert outcomes(tmp_path) == ["ok"]
    assert sorted(path.name for path in words[-1].iterdir()) == ["kernels.txt", "machine.txt"]
    assert_ended(pid)


def test_rows_are_repeated_in_rounds_and_arguments_stay_text(command, tmp_path):
    rows = "\ufeff# A comment\r\n\r\nsmall\t@good.cu  * $HOME\r\nlarge @good.cu 2"
    assert run(command(rows, "--repeats=2")).returncode == 0
    launches = [line for line in kernels(tmp_path).splitlines() if line.startswith("launch")]
    assert launches == ["launch 2 * $HOME", "launch 1 2"] * 2


def test_an_earlier_capture_is_never_replaced(command, tmp_path):
    assert run(command("small @good.cu 1\nlarge @good.cu 2", "--small")).returncode == 0
    before = kernels(tmp_path)
    result = run(command("small @good.cu 3"))
    assert (result.returncode, kernels(tmp_path)) == (2, before)
    assert "machine.txt exists" in result.stderr
    assert outcomes(tmp_path) == ["ok"]


@pytest.mark.parametrize(
    ("rows", "option", "message"),
    [
        ("\nhuge @good.cu", "--small", "programs.txt:2: the size must be small or large"),
        ("small @absent.cu", "--small", "programs.txt:1: there is no file"),
        ("", "--time-limit=soon", "--time-limit needs a whole number"),
        ("", "--only=(", "--only needs an extended regular expression"),
        ("", "--only=nothing", "no step's name matches nothing"),
        ("", "--nvcc=absent-nvcc", "cannot find absent-nvcc"),
        ("", "--runner=absent-runner run", "cannot find the runner absent-runner"),
        ("", "--fast", "unknown option --fast"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(command, rows, option, message):
    words = command(rows, option)
    result = run(words)
    assert result.returncode == 2
    assert message in result.stderr
    assert not words[-1].exists()
