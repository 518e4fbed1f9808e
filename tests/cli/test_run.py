"""`warpwise run` on programs that work, and where its reports go."""

import json
import sys

import pytest


def names(result):
    return [kernel["name"].partition("(")[0] for kernel in result.report["kernels"]]


def timed(result):
    return ["cycles" in kernel for kernel in result.report["kernels"]]


def test_a_run_gives_a_summary_and_a_report(warpwise, scenarios, line_of):
    result = warpwise.run(scenarios, "fill")
    assert (result.status, result.stdout) == (0, "fill: cudaSuccess\n")
    assert "simulated NVIDIA H100" in result.stderr
    assert "out[blockIdx.x * blockDim.x + threadIdx.x] = threadIdx.x;" in result.stderr

    (kernel,) = result.report["kernels"]
    assert (kernel["name"], kernel["grid"], kernel["block"]) == (
        "fill(int*)",
        [2, 1, 1],
        [64, 1, 1],
    )
    assert kernel["cycles"] > 0
    # Four warps each store 128 bytes.
    assert (kernel["memory"]["global_requests"], kernel["memory"]["global_sectors"]) == (4, 16)
    places = [(line["file"], line["line"]) for line in kernel["lines"] if "global_requests" in line]
    assert places == [("scenarios.cu", line_of("fill's store"))]

    host = result.report["host"]
    assert host["deterministic"]
    assert min(host["seconds"], host["kernel_cpu_seconds"], host["peak_rss_bytes"]) > 0


def test_quiet_is_silent(warpwise, scenarios):
    assert warpwise.run("--quiet", scenarios, "fill").stderr == ""


def test_only_the_host_section_depends_on_threads(warpwise, scenarios):
    one, three = (warpwise.run("--threads", n, scenarios, "fill", "reverse").report for n in (1, 3))
    assert (one.pop("host")["threads"], three.pop("host")["threads"]) == (1, 3)
    assert one == three


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--mode functional", [False, False, False, False]),
        ("--kernel ^fi|nothing", [True, False, True, True]),
        ("--launch-skip 1 --launch-count 2", [False, True, True, False]),
        ("--kernel fill --launch-skip 1 --launch-count 1", [False, False, True, False]),
    ],
)
def test_options_choose_the_timed_launches(warpwise, scenarios, options, expected):
    result = warpwise.run(*options.split(), scenarios, "fill", "reverse", "fill", "fill")
    assert timed(result) == expected


def test_many_launches_are_all_reported_and_folded(warpwise, scenarios):
    result = warpwise.run("--mode", "functional", scenarios, "many")
    assert len(result.report["kernels"]) == 2000
    assert "[total of 2,000 launches]" in result.stderr
    assert len(result.stderr.splitlines()) < 25


def test_standard_streams_are_the_programs(warpwise):
    result = warpwise.run("cat", stdin="hello\n")
    assert (result.status, result.stdout) == (0, "hello\n")
    assert "made no CUDA call" in result.stderr


def test_the_status_is_the_programs(warpwise, scenarios):
    result = warpwise.run(scenarios, "fill", "fail")
    assert (result.status, result.report["exit_status"], names(result)) == (7, 7, ["fill"])


def test_a_crash_loses_no_record(warpwise, scenarios):
    result = warpwise.run(scenarios, "fill", "reverse", "crash")
    assert (result.status, result.report["status"]) == (128 + 11, "killed")
    assert names(result) == ["fill", "reverse_bits"]
    assert "killed by signal 11" in result.stderr


def test_the_command_works_through_a_link(warpwise, scenarios, tmp_path):
    (tmp_path / "ww").symlink_to(warpwise.path)
    (tmp_path / "in-this-folder").symlink_to(scenarios)
    assert names(warpwise.run("in-this-folder", "fill", command=tmp_path / "ww")) == ["fill"]


def test_a_script_may_run_several_programs(warpwise, scenarios):
    steps = 'cd / && "$0" reverse <&- >&- 2>&- && "$0" fill'
    result = warpwise.run("sh", "-c", steps, scenarios)
    assert (result.status, names(result)) == (0, ["reverse_bits", "fill"])
    assert result.report["host"]["deterministic"]


def test_python_may_run_programs_at_once(warpwise, scenarios):
    code = """
import subprocess, sys
children = [subprocess.Popen([sys.argv[1], "many"], close_fds=True) for _ in range(3)]
sys.exit(max(child.wait() for child in children))
"""
    result = warpwise.run("--mode", "functional", sys.executable, "-c", code, scenarios)
    assert (result.status, len(result.report["kernels"])) == (0, 6000)


def test_a_program_may_close_our_descriptor_and_fork(warpwise, scenarios, tmp_path):
    result = warpwise.run(scenarios, "fill", "fork", "reuse-descriptors", "fork", "reverse")
    assert (result.status, names(result)) == (0, ["fill", "reverse_bits"])
    assert (tmp_path / "own-file").read_bytes() == b""


def test_nothing_but_the_report_is_left(warpwise, scenarios, tmp_path):
    words = ["--json", "r-%p.json", "sh", "-c", 'echo $PPID; "$0" fill >&2', scenarios]
    result = warpwise("run", *words, env={"TMPDIR": tmp_path})
    assert [path.name for path in tmp_path.iterdir()] == [f"r-{result.stdout.strip()}.json"]


@pytest.mark.parametrize("path", ["missing/report.json", ".", "x" * 300, "kernel.cu"])
def test_a_bad_report_path_is_found_before_the_run(warpwise, path):
    result = warpwise("run", "--json", path, "echo", "ran")
    assert (result.status, result.stdout) == (125, "")
    assert path in result.stderr


def test_a_report_that_cannot_be_written_is_an_error(warpwise):
    result = warpwise("run", "--json", "/dev/full", "true")
    assert result.status == 125
    assert "cannot write /dev/full" in result.stderr


def test_the_old_report_stays_until_the_new_one_is_whole(warpwise, tmp_path):
    (tmp_path / "real.json").write_text("old")
    (tmp_path / "link.json").symlink_to("real.json")
    assert warpwise("run", "--json", "link.json", "cat", "real.json").stdout == "old"
    assert (tmp_path / "link.json").is_symlink()
    assert json.loads((tmp_path / "real.json").read_text())["schema"] == 1


def test_a_report_can_share_a_file_with_the_programs_output(warpwise, tmp_path):
    line = '("$0" run --json /dev/stdout echo before; echo after) > all.txt'
    warpwise("-c", line, warpwise.path, command="sh")
    first, *report, last = (tmp_path / "all.txt").read_text().splitlines()
    assert (first, json.loads("".join(report))["schema"], last) == ("before", 1, "after")


def test_a_closed_standard_error_does_not_spoil_the_report(warpwise, scenarios, tmp_path):
    line = '"$0" run --json r.json "$1" fill wild <&- >&- 2>&-'
    warpwise("-c", line, warpwise.path, scenarios, command="sh")
    assert len(json.loads((tmp_path / "r.json").read_text())["kernels"]) == 2
