"""`warpwise nvcc --apply` and `--plan`, and the same passes in `warpwise opt`."""

import json
import re
import shutil
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("divergent.cu")
PATTERNS = ["common call", "iteration delay", "loop merge"]
NO_HINTS = "-DWARPWISE_NO_HINTS"
PROJECT = """cmake_minimum_required(VERSION 3.18)
project(app LANGUAGES CUDA)
add_executable(app divergent.cu)
set_target_properties(app PROPERTIES CUDA_ARCHITECTURES 90 CUDA_SEPARABLE_COMPILATION ON)
"""


@pytest.fixture(autouse=True)
def source(tmp_path):
    shutil.copy(SOURCE, tmp_path)


@pytest.fixture
def nvcc(warpwise):
    return lambda *words, **keywords: warpwise("nvcc", "divergent.cu", *words, **keywords)


@pytest.fixture(scope="module")
def baseline(compile_cuda):
    return compile_cuda(SOURCE, NO_HINTS)


@pytest.fixture
def plan(warpwise, baseline, tmp_path):
    """Made from a copy of the source in another folder, with line information."""
    path = tmp_path / 'it\'s a "$plan".json'
    result = warpwise.run("--apply", "reconverge", "--save-plan", path, baseline)
    assert result.status == 0, result.stderr
    return path


def place_of(comment):
    lines = SOURCE.read_text().splitlines()
    return f"divergent.cu:{next(n for n, line in enumerate(lines, 1) if line.endswith(comment))}"


def applied(result):
    assert result.status == 0, result.stderr
    return sorted(re.findall(r"applied (.*?) from", result.stderr))


def check_same_results_with_fuller_warps(warpwise, baseline, program):
    before, after = warpwise.run(baseline), warpwise.run(program)
    assert (after.status, after.stdout) == (0, before.stdout)
    efficiency = [run.report["kernels"][0]["simt_efficiency"] for run in (before, after)]
    assert efficiency[1] > 1.5 * efficiency[0]


def test_hints_are_built_into_every_architecture(warpwise, nvcc, baseline, toolkit, tmp_path):
    (tmp_path / "kept files").mkdir()
    (tmp_path / "options").write_text("-gencode arch=compute_80,code=sm_80 -arch=sm_90\n")
    flags = ["-optf", "options", "--threads", "2", "--keep", "--keep-dir", "kept files", "-MD"]
    result = nvcc(*flags, "--apply=reconverge", "-o", "my app")
    assert applied(result) == sorted(PATTERNS * 2)
    assert re.search(
        rf"from \S*{place_of('merge starts')} at \S*{place_of('merge meets')}, threshold 24",
        result.stderr,
    )
    check_same_results_with_fuller_warps(warpwise, baseline, "./my app")

    for architecture in ["80", "90"]:
        ptx = tmp_path / "kept files" / f"divergent.compute_{architecture}.ptx"
        assert "vote." in ptx.read_text()
        assert ".loc\t" not in ptx.read_text().replace(" ", "\t")
        (cubin,) = ptx.parent.glob(f"divergent.compute_{architecture}*.cubin")
        words = [f"-arch=sm_{architecture}", "-m64", ptx, "-o", "again.cubin"]
        assert warpwise(*words, command=toolkit / "bin" / "ptxas").status == 0
        assert cubin.stat().st_size == (tmp_path / "again.cubin").stat().st_size
        assert cubin.read_bytes() in (tmp_path / "my app").read_bytes()


def test_votes_reach_the_machine_code(warpwise, nvcc, tmp_path):
    assert nvcc("-cubin", "-o", "plain.cubin").status == 0
    assert applied(nvcc("-cubin", "--apply", "reconverge", "-o", "votes.cubin")) == PATTERNS
    assert (tmp_path / "votes.cubin").read_bytes() != (tmp_path / "plain.cubin").read_bytes()
    if shutil.which("nvdisasm"):
        assert "VOTE" in warpwise("votes.cubin", command="nvdisasm").stdout
        assert "VOTE" not in warpwise("plain.cubin", command="nvdisasm").stdout
    barriers = nvcc("-ptx", "--apply", "reconverge-barriers", "-o", "-")
    assert "warpwise_wait" in barriers.stdout
    assert "vote." not in barriers.stdout


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["-G", "-rdc=true"])
def test_other_ways_to_compile(warpwise, nvcc, baseline, flag):
    assert applied(nvcc(flag, "--apply", "reconverge", "-o", "app")) == PATTERNS
    check_same_results_with_fuller_warps(warpwise, baseline, "./app")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake on PATH")
def test_cmake_passes_the_option_on(warpwise, baseline, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    settings = [
        f"-DCMAKE_CUDA_COMPILER={warpwise.path}-nvcc",
        "-DCMAKE_CUDA_FLAGS=--apply=reconverge",
    ]
    for words in [["-B", "out", *settings], ["--build", "out"]]:
        result = warpwise(*words, command="cmake")
        assert result.status == 0, result.stdout + result.stderr
        assert "failed" not in result.stdout
    check_same_results_with_fuller_warps(warpwise, baseline, "out/app")


@pytest.mark.parametrize(
    "flags", ["-ptx", "-c -t2 -arch=sm_80 -gencode=arch=compute_90,code=sm_90"]
)
def test_a_refusal_names_the_line_and_writes_nothing(nvcc, tmp_path, flags):
    result = nvcc(*flags.split(), "--apply", "reconverge", "-DWITH_BARRIER", "-o", "out")
    assert result.status == 125
    assert re.search(rf"refused: \S*{place_of('the barrier')}: .*barrier", result.stderr)
    assert not (tmp_path / "out").exists()


def test_code_without_hints_passes_through_with_a_note(nvcc):
    result = nvcc("-ptx", NO_HINTS, "--apply", "reconverge", "-o", "-")
    assert result.stdout == nvcc("-ptx", NO_HINTS, "-o", "-").stdout
    assert result.stderr.count("--save-plan") == 1


def test_a_compile_error_is_nvccs(nvcc):
    result = nvcc("-ptx", "--apply", "reconverge", "-DSEED=unknown")
    assert result.status not in (0, 125)
    assert "unknown" in result.stderr


def test_a_saved_plan_is_built_in(warpwise, nvcc, baseline, plan):
    result = nvcc(NO_HINTS, "--plan", plan, "-o", "app")
    kernels = json.loads(plan.read_text())["kernels"]
    assert len(applied(result)) == sum(len(kernel["reconverge"]) for kernel in kernels)
    assert "note" not in result.stderr
    check_same_results_with_fuller_warps(warpwise, baseline, "./app")


def test_a_plan_for_other_code(warpwise, nvcc, plan, tmp_path):
    changed = ["-ptx", NO_HINTS, "-DSEED=2", f"--plan={plan}"]
    stale = nvcc(*changed)
    assert stale.status == 125
    assert re.search(r"the code of .*\(unsigned int\*, int\) has changed", stale.stderr)
    assert not (tmp_path / "divergent.ptx").exists()

    other_target = nvcc(*changed, "-arch=sm_80")
    assert applied(other_target) == []
    assert re.search(r"warning: .*merge.* is left alone", other_target.stderr)

    (tmp_path / "other.cu").write_text("__global__ void other() {}\n")
    other_file = warpwise("nvcc", "--plan", plan, "-ptx", "other.cu")
    assert other_file.status == 0
    assert "no kernel of the plan is in this code" in other_file.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--apply", "--apply needs a value"),
        ("--plan=", "--plan needs a value"),
        ("--apply fuse", "not 'fuse'"),
        ("--apply reconverge,reconverge-barriers", "not both"),
        ("--apply reconverge --plan p", "not both"),
        ("--plan p", "cannot read the plan p"),
        ("--plan divergent.cu", "divergent.cu: it is not JSON"),
        ("--apply reconverge -dlto", "-dlto"),
        ("--apply reconverge -dc -gencode arch=compute_90,code=lto_90", "-dlto"),
    ],
)
def test_mistakes_are_explained(nvcc, words, message):
    result = nvcc(*words.split())
    assert result.status == 125
    assert message in result.stderr


def test_a_ptx_input_is_not_passed_over_in_silence(nvcc, tmp_path):
    (tmp_path / "given.ptx").touch()
    words = ["--apply", "reconverge", "--dryrun", "-dc"]
    assert "does not change PTX files" in nvcc(*words, "given.ptx").stderr
    assert "does not change PTX files" not in nvcc(*words).stderr


def test_opt_has_the_same_remarks_and_refusals(warpwise, nvcc, tmp_path):
    assert nvcc("-ptx", "-lineinfo").status == 0
    for name, mark in [("reconverge", "vote."), ("reconverge-barriers", "warpwise_wait")]:
        result = warpwise("opt", "--pass", name, "divergent.ptx")
        assert applied(result) == PATTERNS
        assert mark in result.stdout

    assert nvcc("-ptx", "-lineinfo", "-DWITH_BARRIER").status == 0
    result = warpwise("opt", "--pass", "reconverge", "divergent.ptx", "-o", "out.ptx")
    assert result.status == 125
    assert place_of("the barrier") in result.stderr
    assert not (tmp_path / "out.ptx").exists()

    empty = ".version 8.0\n.target sm_90\n.address_size 64\n"
    assert "--save-plan" in warpwise("opt", "--pass", "reconverge", "-", stdin=empty).stderr
