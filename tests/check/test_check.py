"""`warpwise check` finds each planted bug at its line, and nothing in correct programs."""

import json
import re
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent
ROOT = FOLDER.parents[1]
SOURCE = (FOLDER / "bugs.cu").read_text()
CASES = re.findall(r'^      \{"([a-z0-9-]+)",', SOURCE, re.MULTILINE)


def marks():
    """The lines that the comments of bugs.cu mark, as {case: {word: line}}."""
    found = {}
    for number, line in enumerate(SOURCE.splitlines(), 1):
        for names, word in re.findall(r"([a-z, -]+): ([a-z-]+)", line.partition("  // ")[2]):
            for name in names.split(","):
                found.setdefault(name.strip(), {})[word] = number
    return found


@pytest.fixture
def check(warpwise, tmp_path):
    def run(*words):
        path = tmp_path / "check.json"
        result = warpwise("check", "--json", path, *words)
        result.report = json.loads(path.read_text())
        return result

    return run


@pytest.fixture(scope="session")
def bugs(compile_cuda):
    return compile_cuda(FOLDER / "bugs.cu", "-gencode=arch=compute_90a,code=compute_90a")


@pytest.mark.parametrize("case", CASES)
def test_a_planted_bug_is_found_at_its_line(check, bugs, case):
    marked = marks()[case]
    other = marked.pop("other", None)
    ((kind, line),) = marked.items()
    result = check(bugs, case)
    assert result.status == 1
    finding, *rest = result.report["findings"]
    assert (finding["kind"], finding["file"]) == (kind, "bugs.cu")
    if other is None:
        assert finding["line"] == line
    else:
        # Which access of a race comes second depends on the order of the warps.
        assert {finding["line"], finding["other"]["line"]} == {line, other}
    assert finding["message"] in result.stderr
    assert [each["kind"] for each in rest] == (["deadlock"] if case == "too-many" else [])


def test_a_finding_says_who_and_where_and_folds_its_repeats(check, bugs):
    result = check(bugs, "write-past", "write-past")
    (finding,) = result.report["findings"]
    assert (finding["thread"], finding["block"]) == ([100, 0, 0], [0, 0, 0])
    assert finding["count"] == 2 * 28
    assert finding["allocation"] == {
        "space": "global",
        "name": "allocation 1 of cudaMalloc",
        "bytes": 400,
        "offset": 400,
    }
    assert result.stdout == "write-past: cudaSuccess\n" * 2
    assert result.stderr.endswith("========= ERROR SUMMARY: 1 error\n")


def test_a_race_names_both_threads_and_the_variable(check, bugs):
    (finding,) = check(bugs, "lanes").report["findings"]
    assert (finding["thread"], finding["other"]["thread"]) == ([0, 0, 0], [1, 0, 0])
    assert finding["allocation"] == {"space": "shared", "name": "tile", "bytes": 128, "offset": 4}


def test_only_selected_kernels_are_reported(check, bugs):
    result = check("--kernel", "increment", bugs, "write-past", "blocks")
    assert [finding["kernel"] for finding in result.report["findings"]] == ["increment(int*)"]
    assert "Checked 1 launch\n" in result.stderr


def test_each_process_selects_its_own_launches(check, bugs):
    twice = '"$0" write-past blocks; "$0" write-past blocks'
    result = check("--launch-count", "1", "sh", "-c", twice, bugs)
    assert "Checked 2 launches\n" in result.stderr


@pytest.mark.parametrize("selection", [["--kernel", "typo"], ["--launch-skip", "2"]])
def test_a_selection_of_no_launch_is_an_error(check, bugs, selection):
    result = check(*selection, bugs, "write-past", "blocks")
    assert result.status == 125
    assert "selected none of 2 launches" in result.stderr
    assert "Checked 0 launches" in result.stderr


@pytest.mark.parametrize(
    ("case", "cure"),
    [
        ("lanes", "Put __syncwarp()"),
        ("volatile-sum", "Put __syncwarp()"),
        ("unzeroed", "Put __syncthreads()"),
        ("late-zero", "a second launch"),
        ("one-word", "its own address"),
        ("increment", "updates are lost"),
        ("in-step", "updates are lost"),
    ],
)
def test_a_race_names_the_cure_for_all_of_its_repeats(check, bugs, case, cure):
    (finding,) = check(bugs, case).report["findings"]
    assert cure in finding["message"]


def test_options_of_timing_are_refused(warpwise, bugs):
    result = warpwise("check", "--mode", "timing", bugs)
    assert result.status == 125
    assert "--mode" in result.stderr


def assert_clean(result):
    assert result.report["findings"] == []
    assert result.status == 0
    assert result.report["kernels"]
    assert result.stderr.endswith("========= ERROR SUMMARY: 0 errors\n")


@pytest.mark.parametrize("flags", [[], pytest.param(["-G"], marks=pytest.mark.slow)])
def test_correct_idioms_are_not_reported(check, compile_cuda, flags):
    result = check(compile_cuda(FOLDER / "idioms.cu", *flags))
    assert_clean(result)
    assert {line.split()[1] for line in result.stdout.splitlines()} == {"cudaSuccess"}


@pytest.mark.parametrize(
    "command",
    [
        "bench/programs/sgemm.cu 64",
        "bench/programs/stencil.cu 64",
        "examples/transpose.cu",
        "tests/programs/clusters.cu",
        "tests/programs/pipelines.cu",
        "tests/programs/language.cu",
        "tests/programs/locks.cu",
        pytest.param("tests/programs/algorithms.cu", marks=pytest.mark.slow),
    ],
)
def test_correct_programs_are_not_reported(check, compile_cuda, command):
    source, *arguments = command.split()
    assert_clean(check(compile_cuda(ROOT / source), *arguments))


def test_collectives_are_clean_but_for_the_barrier_that_is_skipped_on_purpose(check, compile_cuda):
    (finding,) = check(compile_cuda(ROOT / "tests/programs/cooperation.cu")).report["findings"]
    assert finding["kind"] == "barrier-misuse"
    assert "leave_before_barrier" in finding["kernel"]
