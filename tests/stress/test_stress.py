"""`--stress` shows what the PTX memory model allows, and nothing else."""

import subprocess
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent
FENCES = [
    "no-release",
    "no-acquire",
    "block-release",
    "block-acquire",
    "acquire-for-release",
    "release-for-acquire",
]
FLAWS = {
    "message-passing": FENCES,
    "ordered-accesses": FENCES[:4],
    "store-buffering": ["no-fence", "block-release"],
    "two-writers": ["no-fence"],
    "write-to-read": FENCES[:2],
    "through-barriers": [*FENCES[:2], "no-barrier"],
    "spin-lock": FENCES[:2],
    "last-block": FENCES[:2],
    "look-back": FENCES[:2],
    "cluster-barrier": ["no-release"],
}


@pytest.fixture(scope="session")
def litmus(compile_cuda):
    return compile_cuda(FOLDER / "litmus.cu")


def test_no_seed_gives_a_forbidden_outcome(warpwise, litmus):
    result = warpwise.run("--quiet", "--stress", "1-15", litmus)
    assert (result.status, result.stderr) == (0, "")
    assert [line.split()[1] for line in result.stdout.splitlines()] == ["." * 12] * 13 * 15


@pytest.mark.parametrize(
    ("test", "flaw"), [(test, flaw) for test, flaws in FLAWS.items() for flaw in flaws]
)
def test_each_flaw_shows_within_a_few_seeds(warpwise, litmus, test, flaw):
    result = warpwise.run("--quiet", "--stress", "1-8", litmus, test, flaw)
    assert result.status == 1
    assert "X" in result.stdout.splitlines()[-1]


def test_a_plain_run_hides_a_missing_fence(warpwise, litmus):
    assert warpwise.run("--mode", "functional", litmus, "message-passing", "no-release").status == 0


def test_a_deadlock_is_still_found(warpwise, litmus):
    result = warpwise.run("--stress", 1, "--max-cycles", 10**8, litmus, "deadlock")
    assert result.status == 125
    assert "deadlock: every warp waits" in result.stderr


def test_a_seed_gives_one_run_and_is_reported(warpwise, litmus):
    def run(seed):
        result = warpwise.run("--stress", seed, litmus, "spin-lock", "no-release")
        assert f"functional mode, stress seed {seed}\n" in result.stderr
        assert (result.report["mode"], result.report["stress_seed"]) == ("functional", seed)
        return result.stdout, [kernel["warp_instructions"] for kernel in result.report["kernels"]]

    assert run(0) == run(0) != run(1)
    assert "stress_seed" not in warpwise.run("true").report


def test_a_range_stops_at_the_first_failure_and_reports_only_that(warpwise, litmus):
    third_fails = f"{litmus} last-block; echo >> runs; [ $(wc -l < runs) -lt 3 ] || exit 7"
    result = warpwise.run("--stress", "5-100", "sh", "-c", third_fails)
    assert (result.status, len(result.stdout.splitlines())) == (7, 3)
    assert result.stderr.endswith("seed 7 failed with status 7. --stress 7 repeats it\n")
    assert result.stderr.count("stress seed") == 1
    assert (result.report["stress_seed"], len(result.report["kernels"])) == (7, 12)


def test_a_range_that_passes_says_so(warpwise, litmus):
    result = warpwise.run("--stress", "3-4", litmus, "last-block")
    assert (result.status, result.report["stress_seed"]) == (0, 4)
    assert result.stderr.endswith("every seed from 3 to 4 passed\n")


def test_each_seed_reads_a_file_of_input_from_the_same_place(warpwise, tmp_path):
    (tmp_path / "input").write_text("words\n")
    with (tmp_path / "input").open() as words:
        command = [warpwise.path, "run", "--stress", "1-3", "cat"]
        done = subprocess.run(command, stdin=words, capture_output=True, text=True, check=True)
    assert done.stdout == "words\n" * 3


@pytest.mark.parametrize("seeds", ["x", "-1", "3-", "5-4", "1-2-3", "1.5", "4294967296"])
def test_bad_seeds_are_refused(warpwise, seeds):
    result = warpwise("run", f"--stress={seeds}", "true")
    assert result.status == 125
    assert f"a rising range such as 1-200, not '{seeds}'" in result.stderr


@pytest.mark.parametrize("timing", [("--mode", "timing"), ("--max-waves", "1")])
def test_timing_is_refused(warpwise, timing):
    result = warpwise("run", "--stress", 1, *timing, "true")
    assert result.status == 125
    assert f"has no clock. Drop it or {timing[0]}" in result.stderr


def test_scans_copies_the_heap_printf_and_mapped_memory_work(warpwise, compile_cuda):
    program = compile_cuda(FOLDER / "correct.cu")
    result = warpwise.run("--quiet", "--set", "sm.count=2", "--stress", "1-8", program)
    assert (result.status, result.stderr) == (0, "")
    lines = [f"{case}: cudaSuccess" for case in ("scan", "copies", "heap", "print", "mapped")]
    assert result.stdout.splitlines() == [*lines[:3], "ok", *lines[3:]] * 8


@pytest.mark.parametrize("name", ["cooperation", "grids", "locks", "pipelines"])
def test_correct_programs_print_what_they_do_in_a_plain_run(warpwise, compile_cuda, name):
    program = compile_cuda(FOLDER.parent / "programs" / f"{name}.cu")
    small = ("--quiet", "--set", "sm.count=8")
    plain = warpwise.run(*small, "--mode", "functional", program)
    result = warpwise.run(*small, "--stress", "1-2", program)
    assert (result.status, result.stderr, result.stdout) == (0, plain.stderr * 2, plain.stdout * 2)


def test_textures_and_surfaces_work(warpwise, compile_cuda):
    flags = ("--extended-lambda", "-std=c++17", "-Wno-deprecated-declarations")
    program = compile_cuda(FOLDER.parent / "cuda" / "texture_objects.cu", *flags)
    result = warpwise.run("--stress", "1-2", program, "surfaces")
    assert (result.status, result.stdout) == (0, "")
