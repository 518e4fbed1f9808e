"""The launch handshake and --firmware, as a user meets them."""

import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
ON_HOST = {"WARPWISE_QUCO_ON_HOST": 1}
FIRMWARE = """
#include "firmware.h"
#include "warpwise/quco/layout.h"
using namespace warpwise::quco;
void quco_main(const Table& table, const Request& request, Configuration& answer) {{
  lay_out(table, request, {{64, 2, 2}}, answer);
  {}
}}
"""


@pytest.fixture(scope="session")
def program(compile_cuda):
    return compile_cuda(HERE / "handshake.cu", "-arch=compute_75")


def cross_compile(*arguments):
    command = [sys.executable, ROOT / "scripts" / "firmware.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def firmware(tmp_path):
    """Return `firmware(statements)`, which builds firmware that does them after a sound answer."""

    def build(statements):
        source, output = tmp_path / "my firmware.cpp", tmp_path / "my firmware.elf"
        source.write_text(FIRMWARE.format(statements))
        done = cross_compile(source, "-o", output)
        assert done.returncode == 0, done.stderr
        return output

    return build


def test_the_report_has_the_choice_its_reasons_and_its_cost(warpwise, program):
    result = warpwise.run(program, "twice")
    assert result.status == 0, result.stderr
    first, second = (kernel["quco"] for kernel in result.report["kernels"])
    answer = f"cudaSuccess {first['tile']} {first['queues'][0]['slots']} {first['shared_bytes']}"
    assert result.stdout.splitlines()[::2] == [answer, answer]
    assert (first["firmware"], first["policy"]) == ("built-in", "paper")
    assert (first["intensity"], first["intensity_from"]) == (0.5, "user")
    assert 1000 < first["firmware_bytes"] <= 8192
    assert first["firmware_sm_cycles"] == round(first["firmware_cycles"] * 1980 / 700)
    assert second["firmware_cycles"] < first["firmware_cycles"] / 2
    assert f"tile {first['tile']:,} ({first['tile_reason']})" in result.stderr
    assert f"({first['queues'][1]['reason']})" in result.stderr
    assert f"{first['firmware_cycles'] + second['firmware_cycles']:,} cycles" in result.stderr


def test_the_host_chooses_the_same_and_only_the_unit_delays_the_launch(warpwise, program):
    options = ["--set", "quco.clock_mhz=100", "--set", "host.launch_ns=9000", program, "twice"]
    unit, host = warpwise.run(*options), warpwise.run(*options, env=ON_HOST)
    with_unit, with_host = unit.stdout.splitlines(), host.stdout.splitlines()
    assert with_unit[::2] == with_host[::2]
    for index, kernel in enumerate(unit.report["kernels"]):
        delay_ns = int(with_unit[2 * index + 1]) - int(with_host[2 * index + 1])
        assert delay_ns == pytest.approx(kernel["quco"]["firmware_cycles"] * 10, abs=2)
        assert kernel["cycles"] == host.report["kernels"][index]["cycles"]
        assert "quco" not in host.report["kernels"][index]


def test_only_that_threads_next_launch_of_that_kernel_is_charged(warpwise, program):
    kernels = warpwise.run("--mode", "functional", program, "others").report["kernels"]
    assert ["quco" in kernel for kernel in kernels] == [False, False, True, False]


def test_queues_that_cannot_fit_and_bad_requests_are_refused_with_the_numbers(warpwise, program):
    result = warpwise.run(program, "refused")
    too_large, bad = result.stdout.splitlines()
    assert too_large == "cudaErrorLaunchOutOfResources 64 0 262528"
    assert bad.startswith("cudaErrorInvalidValue")
    assert "need 262528 bytes of shared memory, and a block has room for 232448" in result.stderr
    assert "tiles range from 48 to 8192" in result.stderr
    assert warpwise.run(program, "refused", env=ON_HOST).stdout == result.stdout


def test_bad_pointers_and_versions_are_refused(warpwise, program):
    result = warpwise.run(program, "wrong")
    assert (result.status, result.stdout) == (0, "1 1 98 1\n")
    assert "the request has version 99" in result.stderr


def test_the_hosts_table_is_the_units_or_near_it_for_a_sister_gpu(warpwise, program, firmware):
    echo = firmware("answer.predicted_cycles = ((const uint32_t*)&table)[request.jobs];")
    first_of_family = ["gtx480", "k20c", "gtx1080ti", "v100", "a100", "a6000", "rtx4090", "h100"]
    for gpu in [*first_of_family, "a100-pcie", "h100-pcie"]:
        result = warpwise.run("--gpu", gpu, "--firmware", echo, program, "tables")
        words = [int(word) for word in result.stdout.split()]
        assert len(words) == 2 * 64, result.stderr
        tolerance = 0 if gpu in first_of_family else 0.1
        assert words[::2] == pytest.approx(words[1::2], rel=tolerance), gpu


def test_the_example_firmware_changes_the_tiles_of_the_same_binary(warpwise, program, tmp_path):
    example = ROOT / "firmware" / "quco" / "examples" / "double_buffer.cpp"
    assert cross_compile(example, "-o", tmp_path / "mine.elf").returncode == 0
    result = warpwise.run("--firmware", "mine.elf", program, "twice")
    assert result.stdout.startswith("cudaSuccess 512 2 8320\n")
    assert result.report["kernels"][0]["quco"]["firmware"] == "mine.elf"
    assert not warpwise.run(program, "twice").stdout.startswith("cudaSuccess 512 ")
    unused = warpwise.run("--firmware", "mine.elf", program, "twice", env=ON_HOST)
    assert "--firmware had no effect" in unused.stderr
    assert "no effect" not in warpwise.run("--firmware", "mine.elf", program, "refused").stderr


@pytest.mark.parametrize(
    ("statements", "cause"),
    [
        ('while (true) asm volatile("");', "(in quco_main): it has not ended after 2000000 cycles"),
        ("const_cast<Table&>(table).sm_count = 1;", "a store to the read-only table"),
        ("volatile char big[4096]; big[request.jobs] = 0;", "a stack overflow"),
        ("answer.status = Status::kUnanswered;", "with no answer"),
        ("answer.status = Status(9);", "the unknown status 9"),
        ("answer.queues[1].data_offset -= 128;", "an unsafe configuration: the slots of queue 1"),
    ],
)
def test_bad_firmware_stops_the_run(warpwise, program, firmware, statements, cause):
    result = warpwise.run("--firmware", firmware(statements), program, "twice")
    assert (result.status, result.stdout) == (125, "")
    assert "my firmware.elf) " in result.stderr
    assert " at pc 0x10" in result.stderr
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("missing.elf", "No such file"),
        (".", "Is a directory"),
        ("/dev/zero", "larger than the limit of 16 MiB"),
        (HERE / "handshake.cu", "not an ELF file"),
        (sys.executable, "not for RISC-V"),
    ],
)
def test_a_bad_file_is_refused_before_the_program_starts(warpwise, path, cause):
    result = warpwise.run("--firmware", path, "echo", "started")
    assert (result.status, result.stdout) == (125, "")
    assert str(path) in result.stderr
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("statements", "cause"),
    [
        ("static const char big[9000] = {1}; answer.tile = big[request.jobs];", "region 'ROM'"),
        ("static volatile char big[3000]; answer.tile = big[request.jobs];", "region 'DATA'"),
        ("answer.tile = sizeof(;", "my.cpp:7"),
    ],
)
def test_a_failed_build_says_why_and_keeps_the_old_file(tmp_path, statements, cause):
    (tmp_path / "my.cpp").write_text(FIRMWARE.format(statements))
    (tmp_path / "my.elf").write_text("old")
    done = cross_compile(tmp_path / "my.cpp", "-o", tmp_path / "my.elf")
    assert done.returncode == 1
    assert cause in done.stderr
    assert (tmp_path / "my.elf").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["my.cpp", "my.elf"]
