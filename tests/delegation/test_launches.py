"""How a launch is split, which are refused, and that plain nvcc builds the library."""

import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture
def sections(warpwise, program):
    def run(settings, transport="kGlobal"):
        options = ["--quiet", "--gpu", "gtx1080ti", "--mode", "functional"]
        return warpwise.run(*options, program("sections", transport), *settings.split())

    return run


@pytest.mark.parametrize(
    ("settings", "servers", "in_shared_memory"),
    [
        ("keys=1", 1, True),
        ("keys=5", 4, True),
        ("keys=1000", 16, True),
        ("keys=1000 stride=1000", 16, False),
        ("many=1 keys=1000", 1, True),
        ("many=1 keys=100000", 1, False),
        ("many=1 keys=300000", 16, False),
    ],
)
def test_the_split_follows_the_keys(sections, settings, servers, in_shared_memory):
    result = sections(f"count=100 tells=1 {settings}")
    chosen, clients, kept = map(int, result.stdout.split()[:3])
    assert (chosen, kept) == (servers, in_shared_memory)
    assert result.report["kernels"][0]["grid"][0] == servers + clients


def test_the_last_block_that_fits_is_taken_and_the_next_refused(sections):
    refusal = sections("servers=4 clients=5000")
    assert refusal.stdout.startswith("cudaErrorCooperativeLaunchTooLarge: delegation: 4 servers")
    resident = int(refusal.stdout.split(" holds ")[1].split()[0])
    assert sections(f"count=10 servers=4 clients={resident - 4}").stdout == "ok\n"
    over = sections(f"servers=4 clients={resident - 3}")
    assert (over.status, over.report["kernels"]) == (2, [])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("servers=3", "the servers must be a power of two, not 3"),
        ("servers=256", "there can be 1 to 128 servers, not 256"),
        ("capacity=32", "the capacity must be a power of two from 64 to 1048576, not 32"),
        ("capacity=100", "not 100"),
    ],
)
def test_a_bad_option_is_named(sections, settings, message):
    assert message in sections(settings).stdout


def test_a_key_without_a_guarded_value_is_named(sections):
    assert "a key is beyond guarded" in sections("count=100 keys=4 short=1").stderr


def test_older_code_is_refused_a_cluster(warpwise, compile_cuda):
    built = compile_cuda(HERE / "messages.cu", "-arch=sm_75", "-DTRANSPORT=kCluster")
    assert "needs a GPU and code of sm_90" in warpwise.run("--quiet", built).stdout


@pytest.mark.slow
@pytest.mark.parametrize("target", [75, 80, 86, 89, 90])
def test_plain_nvcc_builds_it_without_a_warning(build_folder, tmp_path, target):
    cache = (build_folder / "CMakeCache.txt").read_text()
    nvcc = re.search(r"^WARPWISE_TEST_NVCC:INTERNAL=(.*)", cache, re.MULTILINE)[1]
    flags = [f"-arch=sm_{target}", "-std=c++17", "-Werror=all-warnings", "-c"]
    flags += ["-Xcompiler=-Wall,-Wextra", f"-I{HERE.parents[1] / 'include'}"]
    done = subprocess.run(
        [nvcc, *flags, HERE / "sections.cu", "-o", tmp_path / "sections.o"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_one_source_can_use_every_header(warpwise, tmp_path):
    headers = sorted((HERE.parents[1] / "include/warpwise").glob("*.cuh"))
    (tmp_path / "all.cu").write_text("".join(f"#include <warpwise/{h.name}>\n" for h in headers))
    result = warpwise("nvcc", "-arch=sm_90", "-ptx", "all.cu")
    assert (result.status, result.stderr) == (0, "")
