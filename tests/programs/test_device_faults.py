"""Each mistake in faults.cu gets the right status, and a message that says what and where."""

import re

import pytest

ERRORS = {
    "out-of-bounds": "cudaErrorIllegalAddress",
    "misaligned-address": "cudaErrorMisalignedAddress",
    "invalid-pc": "cudaErrorInvalidPc",
    "stack-overflow": "cudaErrorHardwareStackError",
    "assertion": "cudaErrorAssert",
    "trap": "cudaErrorLaunchFailure",
}

# The case, the kind of finding, the name of its line, and a pattern for its message.
FAULTS = [
    ("null-load", "out-of-bounds", "load", "reads 4 bytes at global address 0xc, through a null"),
    ("null-store", "out-of-bounds", "store", "writes 8 bytes .* null pointer"),
    ("null-atomic", "out-of-bounds", "atomic", "atomically updates 4 bytes .* null pointer"),
    ("far-past-the-end", "out-of-bounds", "load", "outside every allocation. Check the index"),
    ("negative-index", "out-of-bounds", "load", "outside every allocation. Check the index"),
    ("use-after-free", "out-of-bounds", "load", "outside every allocation.* freed"),
    ("host-pointer", "out-of-bounds", "load", "the host's memory. Pass a pointer from cudaMalloc"),
    ("wild-shared", "out-of-bounds", "shared", "the block's 256 static and 0 dynamic bytes"),
    ("unsized-shared", "out-of-bounds", "dynamic shared", "0 dynamic bytes.* extern __shared__"),
    ("wild-local", "out-of-bounds", "local", r"the thread's \d+ bytes of arrays"),
    ("wild-constant", "out-of-bounds", "constant", "outside every __constant__ variable"),
    ("double-free", "out-of-bounds", "second free", "frees 0x.* free already"),
    ("misaligned-store", "misaligned-address", "store", "4, which is not a multiple of 8"),
    ("misaligned-vector", "misaligned-address", "vector", "8, which is not a multiple of 16"),
    ("null-call", "invalid-pc", "null call", "calls address 0x0, which is no function"),
    ("deep-recursion", "stack-overflow", "recursive call", "raise cudaLimitStackSize from 1024"),
    ("assert", "assertion", "assert", r"fails the assertion `!is_culprit\(\)`"),
    ("trap", "trap", "trap", "traps"),
]

BARRIER = "waiting at a barrier"
# The case, and for each named line how many warps do what there.
DEADLOCKS = {
    "split-barriers": {
        "first barrier": f"1 warp {BARRIER}",
        "second barrier": f"1 warp {BARRIER}",
    },
    "split-warp": {
        "half at syncwarp": "2 warps waiting for other lanes",
        "half at syncthreads": f"2 warps {BARRIER}",
    },
    "signal-after-barrier": {
        "wait before barrier": "2 warps spinning",
        "barrier before signal": f"2 warps {BARRIER}",
    },
    "never-unlock": {"lock": "4 warps spinning"},
    "retry-counter": {"retry": "4 warps spinning"},
    "back-off": {"back off": "4 warps spinning"},
    "oversubscribed": {"grid barrier": f"{132 * 64} warps spinning"},
}


@pytest.fixture(params=["lineinfo", "debug"])
def faults(request, program):
    return program("faults", request.param)


def only_finding(result, kind):
    (finding,) = result.report["findings"]
    assert finding["kind"] == kind
    assert finding["message"] in result.stderr
    return finding


def places_in(message):
    return set(re.findall(r"^  (.*) at faults.cu:(\d+): block", message, re.MULTILINE))


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault[0])
def test_a_fault_names_its_thread_and_line_and_sticks(run, faults, line_named, fault):
    case, kind, name, pattern = fault
    result = run(faults, "healthy", case, "healthy")
    assert result.status == 0
    assert result.stdout.splitlines() == [
        "healthy: cudaSuccess",
        f"{case}: {ERRORS[kind]}",
        f"healthy: {ERRORS[kind]}",
    ]
    assert [kernel["status"] for kernel in result.report["kernels"]] == ["completed", kind]

    finding = only_finding(result, kind)
    line = line_named("faults", name)
    assert (finding["file"], finding["line"]) == ("faults.cu", line)
    assert f"thread (37, 0, 0) of block (1, 0, 0) at faults.cu:{line} " in finding["message"]
    assert re.search(pattern, finding["message"])


@pytest.mark.parametrize("case", ["deep-recursion-with-room", "unsupported-not-reached"])
def test_a_near_miss_is_no_error(run, faults, case):
    result = run(faults, case)
    assert (result.status, result.stdout, result.stderr) == (0, f"{case}: cudaSuccess\n", "")


def test_an_unsupported_instruction_ends_the_run(run, faults, line_named):
    result = run(faults, "unsupported", "healthy")
    assert (result.status, result.stdout) == (125, "")
    finding = only_finding(result, "unsupported")
    assert finding["line"] == line_named("faults", "unsupported")
    assert "unsupported instruction 'multimem" in finding["message"]


@pytest.mark.parametrize("case", DEADLOCKS)
def test_a_deadlock_says_which_warps_wait_where(run, faults, line_named, case):
    # The limit only turns a deadlock that is missed into a prompt failure.
    result = run("--max-cycles", 200_000_000, faults, case)
    assert (result.status, result.stdout) == (125, "")
    message = only_finding(result, "deadlock")["message"]
    assert places_in(message) == {
        (what, str(line_named("faults", name))) for name, what in DEADLOCKS[case].items()
    }
    assert ("36 more blocks cannot start" in message) == (case == "oversubscribed")


def test_the_cycle_limit_says_where_the_warps_are(run, faults, line_named):
    result = run("--max-cycles", 100_000, faults, "healthy", "endless-count")
    assert (result.status, result.stdout) == (125, "healthy: cudaSuccess\n")
    message = only_finding(result, "cycle-limit")["message"]
    assert "100000 cycles (--max-cycles)" in message
    assert places_in(message) == {("4 warps running", str(line_named("faults", "endless count")))}


@pytest.mark.parametrize(
    ("case", "numbers"),
    [
        ("empty-grid", r"grid \(0, 1, 1\).* from \(1, 1, 1\)"),
        ("tall-grid", r"grid \(1, 70000, 1\).* 65535"),
        ("square-block", "4096 threads.* 1024"),
        ("deep-block", r"block \(1, 1, 128\).* 64"),
        ("much-shared", "100000 bytes.* 49152. cudaFuncAttributeMaxDynamicSharedMemorySize"),
        ("past-launch-bounds", "256 threads.* __launch_bounds__ allow 128"),
    ],
)
def test_a_refused_launch_gives_its_numbers_and_does_not_stick(warpwise, program, case, numbers):
    result = warpwise.run("--quiet", program("faults"), case, "healthy")
    assert result.status == 0
    assert re.fullmatch(rf"{case}: cudaErrorInvalid\w+\nhealthy: cudaSuccess\n", result.stdout)
    assert re.search(numbers, result.stderr)
    assert len(result.report["kernels"]) == 1
