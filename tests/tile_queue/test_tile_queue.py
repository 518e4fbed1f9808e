"""<warpwise/tile_queue.cuh>, on a GPU for each way of moving tiles."""

import hashlib
import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
EXAMPLE = ROOT / "examples" / "quco" / "matvec_minimal.cu"
KERNELS = ["add", "dot", "mix", "matvec", "leave", "multiply", "split", "stencil", "far_stencil"]
# With so few blocks, each gets many turns and goes round its ring.
SMALL = ["--set", "sm.count=3", "--set", "sm.max_blocks=1"]
STRICT = ["-std=c++17", "-Werror", "all-warnings", "-Xcompiler", "-Wall,-Wextra,-Wshadow,-Werror"]

on_each_transport = pytest.mark.parametrize("gpu", ["v100", "a100", "h100"])


@pytest.fixture(scope="session")
def build(compile_cuda):
    """Return `build(source, *versions)`, whose programs are rebuilt when the library changes."""
    headers = sorted((ROOT / "include").rglob("*.*h"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in headers)).hexdigest()

    def build_for(source, *versions):
        targets = [f"-gencode=arch=compute_{v},code=[sm_{v},compute_{v}]" for v in versions]
        return compile_cuda(source, *STRICT, *targets, f"-DLIBRARY_{digest}", lines=False)

    return build_for


@pytest.fixture
def cases(warpwise, build):
    program = build(HERE / "cases.cu", 75, 80, 90)

    def run(*words, gpu="h100", mode="functional", flags=SMALL, **variables):
        env = {f"WARPWISE_QUCO_{name.upper()}": value for name, value in variables.items()}
        options = ["--quiet", "--threads", 1, "--gpu", gpu, "--mode", mode, *flags]
        return warpwise("run", *options, "--", program, *words, env=env)

    return run


def assert_passes(result):
    assert (result.status, result.stdout, result.stderr) == (0, "", "")


def fields(result):
    assert result.status == 0, result.stdout + result.stderr
    return {name: float(value) for name, value in re.findall(r"(\w+)=(\S+)", result.stdout)}


@on_each_transport
@pytest.mark.parametrize("kernel", KERNELS)
def test_results_are_right_for_any_size_alignment_tile_and_slots(cases, kernel, gpu):
    assert_passes(cases(kernel, 32, gpu=gpu, mode="timing"))


@pytest.mark.slow
@on_each_transport
@pytest.mark.parametrize("kernel", KERNELS)
def test_long_sweep(cases, kernel, gpu):
    assert_passes(cases(kernel, 400, gpu=gpu))


@on_each_transport
def test_rows_can_lie_gigabytes_apart(cases, gpu):
    assert_passes(cases("far_rows", gpu=gpu))


@pytest.mark.slow
@on_each_transport
def test_a_vector_can_pass_four_gigabytes(cases, gpu):
    assert_passes(cases("long_vector", gpu=gpu))


@pytest.mark.parametrize(
    ("gpu", "transport", "producers"), [("v100", 0, 4), ("a100", 1, 2), ("h100", 2, 1)]
)
def test_the_request_names_the_transport_and_the_intensity(cases, gpu, transport, producers):
    request = fields(cases("one_launch", gpu=gpu))
    assert (request["transport"], request["producers"]) == (transport, producers)
    assert (request["policy"], request["intensity"]) == (0, 0.5)


def test_the_environment_overrides_the_program(cases):
    assert fields(cases("one_launch", policy="paper"))["policy"] == 1
    fixed = fields(cases("one_launch", tile=" 64\r", slots=5))
    assert (fixed["policy"], fixed["tile"], fixed["slots"]) == (2, 64, 5)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"policy": "best"}, "WARPWISE_QUCO_POLICY must be quco, paper or fixed, not 'best'"),
        ({"tile": "1k"}, "WARPWISE_QUCO_TILE must be a whole number, not '1k'"),
        ({"slots": 3}, "WARPWISE_QUCO_SLOTS is for a fixed tile"),
        ({"tile": 64, "slots": -1}, "WARPWISE_QUCO_SLOTS must be a whole number, not '-1'"),
        ({"policy": "fixed"}, "the fixed tile is 0, and must be a power of two from 16 to 8192"),
    ],
)
def test_a_bad_variable_is_named(cases, variables, message):
    assert message in cases("one_launch", **variables).stdout


@on_each_transport
def test_queues_that_barely_fit_run_and_one_granule_less_is_refused(cases, gpu):
    def run_with_room(room):
        flags = [*SMALL, "--set", f"shared.max_bytes_per_block={room}"]
        return cases("one_launch", gpu=gpu, flags=flags, tile=1024, slots=2)

    # Two slots of 8 rows, the vector's three tiles, and their barriers.
    needed = 2 * 8 * 4096 + 3 * 4096 + 128
    assert fields(run_with_room(needed))["shared"] == needed
    refused = run_with_room(needed - 128).stdout
    assert f"need {needed} bytes" in refused
    assert f"room for {needed - 128}" in refused


def test_bad_launches_are_refused_with_the_numbers(cases):
    expected = [
        "OutOfResources: tile queues: the queues need 262272 bytes of shared memory with tiles of "
        "16 columns, and a block has room for 232448",
        "a block has 288 threads with its producers, and the kernel allows 256",
        "InvalidValue: tile queues: queue 1 has a length of 63, but queue 0 has 64",
        "queue 0 has 1 rows and -1 columns",
        "queue 1 has a pitch of 60, which must be from its 64 columns",
        "queue 1 has a null pointer",
        "queue 0 has a pointer that is not aligned to its elements of 4 bytes",
        "queue 1 is stationary and holds 1 rows, but its matrix has 2",
        "there are 1125899906842624 jobs, and the limit is 2147483647",
        "the fixed tile is 100, and must be a power of two from 16 to 8192",
        "the fixed tile is 512, and must be a power of two from 16 to 256",
        "a queue can have 1 to 8 slots, but slots is 9",
    ]
    for line, part in zip(cases("refusals").stdout.splitlines(), expected, strict=True):
        assert part in line


def test_bad_declarations_do_not_compile(warpwise, tmp_path):
    mistakes = {
        "TileQueues<4, Streaming<float3>>": "plain data of 1, 2, 4, 8 or 16 bytes",
        "JobQueues<4, Streaming<float, 257>>": "1 to 256 rows",
        "JobQueues<4, Stencil<float, 8, 17>>": "reach 0 to 16 columns",
        "JobQueues<4, RightPanel<float, 6>>": "a multiple of 16 bytes",
        "JobQueues<29, Streaming<float>>": "1 to 28 consumer warps",
        "JobQueues<4, Stationary<float>>": "must not be Stationary",
    }
    lines = ["#include <warpwise/tile_queue.cuh>", "using namespace warpwise;"]
    lines += [f"{queues} q{number};" for number, queues in enumerate(mistakes)]
    (tmp_path / "k.cu").write_text("\n".join(lines))
    errors = warpwise("nvcc", "-ptx", "k.cu").stderr
    assert [message for message in mistakes.values() if message not in errors] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "left_out"),
    [(90, ""), (90, "__grid_constant__"), (75, "")],
    ids=["as_it_is", "without_grid_constant", "built_for_an_older_gpu"],
)
def test_the_example_passes_on_an_h100(warpwise, build, version, left_out):
    program = build(EXAMPLE.read_text().replace(left_out, ""), version)
    result = warpwise.run("--quiet", "--mode", "functional", program)
    assert (result.status, result.stdout) == (0, "PASS\n"), result.stderr
