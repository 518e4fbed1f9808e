"""The command line, and the commands that run no program."""

import re

import pytest

PTX = """.version 8.0
.target sm_90
.address_size 64
.visible .entry nothing() { ret; }
"""


@pytest.mark.parametrize("words", ["--help", "run --help", "gpus -h", "opt --help"])
def test_help_goes_to_standard_output(warpwise, words):
    result = warpwise(*words.split())
    assert (result.status, result.stderr) == (0, "")
    assert "Usage:" in result.stdout


def test_the_help_of_nvcc_has_our_options_and_then_its_own(warpwise):
    text = warpwise("nvcc", "--help").stdout
    assert text.index("--apply") < text.index("--plan") < text.index("--gpu-architecture")


def test_version(warpwise):
    assert re.fullmatch(r"warpwise \d+\.\d+\.\d+\n", warpwise("--version").stdout)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "a command is needed"),
        ("walk", "`walk` is not a command"),
        ("run", "run needs a program"),
        ("run --json", "--json needs a value"),
        ("run --json= true", "--json needs a value"),
        ("run --fast true", "there is no option --fast"),
        ("run --mode quick true", "--mode is timing, functional or sampled"),
        ("run --scheduler best true", "--scheduler: there is no scheduler 'best'"),
        ("run --threads 0 true", "--threads takes a whole number from 1"),
        ("run --threads 2x true", "not '2x'"),
        ("run --launch-skip -1 true", "--launch-skip takes a whole number"),
        ("run --max-cycles 99999999999999999999 true", "--max-cycles takes a whole number"),
        ("run --max-waves 0 true", "--max-waves takes a whole number from 1"),
        ("run --max-waves 2 --mode functional true", "--max-waves applies to timed launches"),
        ("run --cache-control l2 true", "--cache-control is none or all"),
        ("run --apply reconverge,merge true", "reconverge, placement or both, not 'merge'"),
        ("run --place arg0 true", "--place: 'arg0' is not ARRAY=MEMORY"),
        ("run --place arg0=flash true", "no memory named 'flash'. It has global, "),
        ("run --place a=shared --place a=global true", "a is placed twice"),
        ("run --placer best true", "--placer: the placer is one of paths, "),
        ("run --apply reconverge,placement --save-plan plan true", "--apply reconverge alone"),
        ("run --save-plan plan true", "Add --apply reconverge"),
        ("run --apply reconverge --save-plan a.cu true", "--save-plan a.cu would overwrite"),
        ("run --apply reconverge --save-plan a --json a true", "a file of its own"),
        ("run --kernel add( true", "not a regular expression"),
        ("run --nvcc-flags '-O3 a.cu", "is not closed"),
        ("run --nvcc-flags -O3 true", "--nvcc-flags is for a FILE.cu"),
        ("run --gpu h1000 true", "h1000"),
        ("run --set sm.cuont=4 true", "sm.cuont"),
        ("run --set sm.count=0 true", "sm.count"),
        ("run no-such-program", "no such program"),
        ("run ./no-such-program", "No such file"),
        ("run no-such-file.cu", "cannot read no-such-file.cu"),
        ("run /", "not a regular file"),
        ("gpus h100 extra", "extra"),
        ("opt", "opt needs a PTX file"),
        ("opt missing.ptx", "cannot read missing.ptx"),
    ],
)
def test_mistakes_are_explained(warpwise, words, message):
    result = warpwise(*words.split())
    assert (result.status, result.stdout) == (125, "")
    assert message in result.stderr


@pytest.mark.parametrize("separator", [[], ["--"]])
def test_the_rest_of_the_line_is_the_programs(warpwise, separator):
    words = ["--quiet", "--help", "--", "[a,b]", "", "$HOME", "two words", "--json"]
    result = warpwise("run", "--threads=1", *separator, "printf", "%s\n", *words)
    assert (result.status, result.stdout.splitlines()) == (0, words)


def test_options_reach_the_report(warpwise):
    options = ["--set", "sm.count=4", "--set", "sm.count=16", "--scheduler", "lrr"]
    report = warpwise.run(*options, "--threads", "9", "--threads", "010", "true").report
    assert (report["sm_count"], report["scheduler"], report["host"]["threads"]) == (16, "lrr", 10)


def test_profiling_options_are_recorded(warpwise):
    report = warpwise.run("true").report
    assert (report["cache_control"], "max_waves" in report) == ("none", False)
    report = warpwise.run("--cache-control", "all", "--max-waves", "3", "true").report
    assert (report["cache_control"], report["max_waves"]) == ("all", 3)


def test_threads_default_to_the_cores_allowed(warpwise):
    pin = "import os,sys; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
    pin += "os.execv(sys.argv[1], sys.argv[1:])"
    words = [warpwise.path, "run", "--json", "/dev/stdout", "true"]
    assert '"threads":1,' in warpwise("-c", pin, *words, command="python3").stdout


def test_gpus_lists_descriptions(warpwise):
    assert re.search(r"^h100 .*132 SMs", warpwise("gpus").stdout, re.MULTILINE)


def test_a_printed_description_can_be_edited_and_used(warpwise, tmp_path):
    (tmp_path / "small.toml").write_text(warpwise("gpus", "h100", "--set", "sm.count=8").stdout)
    assert warpwise.run("--gpu", "small.toml", "true").report["sm_count"] == 8

    (tmp_path / "bad.toml").write_text(warpwise("gpus", "h100").stdout + "\nwings = 2\n")
    result = warpwise.run("--gpu", "bad.toml", "true")
    assert result.status == 125
    assert "bad.toml" in result.stderr
    assert "wings" in result.stderr


def test_every_printed_description_loads_as_the_built_in_one(warpwise, tmp_path):
    for name in [line.split()[0] for line in warpwise("gpus").stdout.splitlines()]:
        (tmp_path / "copy.toml").write_text(warpwise("gpus", name).stdout)
        copy, original = (warpwise("gpus", gpu, "--set", "name=x") for gpu in ["copy.toml", name])
        assert (copy.status, copy.stdout) == (0, original.stdout)


def test_opt_prints_what_it_can_read_again(warpwise, tmp_path):
    (tmp_path / "in.ptx").write_text(PTX)
    assert warpwise("opt", "in.ptx", "-o", "out.ptx").status == 0
    printed = (tmp_path / "out.ptx").read_text()
    assert ".entry nothing" in printed
    assert warpwise("opt", "-", stdin=printed).stdout == printed


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [(PTX[:-5], [], "in.ptx:4:"), (PTX, ["--pass", "polish"], "polish")],
)
def test_a_failed_opt_keeps_the_old_output(warpwise, tmp_path, text, options, message):
    (tmp_path / "in.ptx").write_text(text)
    (tmp_path / "out.ptx").write_text("old")
    result = warpwise("opt", *options, "in.ptx", "-o", "out.ptx")
    assert result.status == 125
    assert message in result.stderr
    assert (tmp_path / "out.ptx").read_text() == "old"
