"""The table against `warpwise run`, CUDA source, plug-ins and firmware."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SOURCE = Path(__file__).with_name("scale.cu")


@pytest.fixture
def program(compile_cuda):
    return compile_cuda(SOURCE)


def test_rows_hold_what_a_run_by_hand_reports(sweep, warpwise, program):
    text = f"""program = '{program}'
        args = 48
        gpu = "h100-pcie"
        mode = ["timing", "functional"]
        scheduler = "lrr"
        set.sm.count = [1, 4]
        capture.blocks = 'blocks: (\\d+)'"""
    sweep.write(text)
    sweep()
    rows = sweep.rows()
    assert [row["blocks"] for row in rows] == ["48"] * 4
    for row in rows:
        options = ["--gpu", "h100-pcie", "--scheduler", "lrr", "--mode", row["mode"]]
        report = warpwise.run(*options, "--set", f"sm.count={row['sm.count']}", program, 48).report
        launches = report["kernels"]
        warps, threads = (
            sum(each[f"{kind}_instructions"] for each in launches) for kind in ("warp", "thread")
        )
        assert (row["launches"], int(row["warp_instructions"])) == ("3", warps)
        assert float(row["simt_efficiency"]) == pytest.approx(threads / warps / 32)
        if row["mode"] == "functional":
            assert row["cycles"] == row["ipc"] == ""
            continue
        cycles = [each["cycles"] for each in launches]
        assert int(row["cycles"]) == sum(cycles)
        assert float(row["ipc"]) == pytest.approx(warps / sum(cycles) / int(row["sm.count"]))
        assert int(row["stall_wait"]) == sum(each["stalls"]["wait"] for each in launches)
    assert rows[0]["cycles"] != rows[1]["cycles"]

    sweep.write(f'rows = "kernels"\n{text}')
    assert "4 stored" in sweep().stderr
    assert sweep.rows("kernel_name", "launches", "cycles")[2:4] == [
        ("fill(float*)", "1", str(cycles[0])),
        ("scale(float*)", "2", str(cycles[1] + cycles[2])),
    ]
    sweep.write(f'rows = "launches"\n{text}')
    sweep()
    assert sweep.rows("launch", "cycles")[3:6] == [(str(n), str(cycles[n])) for n in range(3)]


def test_sampled_mode_gives_its_estimate_of_the_error(sweep, warpwise, program):
    sweep.write(f"program = '{program}'\nargs = 2000\nmode = 'sampled'\nset.sm.count = 2")
    sweep()
    report = warpwise.run("--mode", "sampled", "--set", "sm.count=2", program, 2000).report
    cycles = sum(each["cycles"] for each in report["kernels"])
    doubt = sum(each["cycles"] * each["sampling"]["error"] for each in report["kernels"])
    (row,) = sweep.rows()
    assert int(row["cycles"]) == cycles
    assert float(row["sampling_error"]) == pytest.approx(doubt / cycles)
    assert doubt > 0


def test_a_fault_and_a_stop_are_failures_with_no_figures(sweep, program):
    sweep.write(
        f"program = '{program}'\ncase = [{{ args = '1 fault' }}, {{ max_cycles = 5 }}]\nargs = 1"
    )
    sweep(status=1)
    fault, stop = sweep.rows()
    assert (fault["status"], fault["exit_status"], fault["cycles"]) == ("failed", "0", "")
    assert "scale.cu:5" in fault["error"]
    assert (stop["status"], stop["exit_status"], stop["cycles"]) == ("failed", "125", "")
    assert "--max-cycles" in stop["error"]


def test_runs_that_measured_nothing_are_pointed_out(sweep, compile_cuda):
    program = compile_cuda(
        "#include <cstdlib>\n__global__ void k() {}\n"
        "int main(int, char** words) { k<<<atoi(words[1]), 1>>>(); cudaDeviceSynchronize(); }"
    )
    sweep.write(f"program = ['{program}', 'step']\nargs = [[0], [1]]")
    stderr = sweep("--quiet").stderr
    assert "3 of 4 runs ended as `ok` but ran no kernel" in stderr
    assert "args=0: a kernel launch failed" in stderr
    assert "step args=0: the program made no CUDA call" in stderr


def test_errors_name_no_folder_of_the_host(sweep):
    sweep.put("lost", '#!/bin/sh\necho "$0: $PWD/a.txt is not in $PWD." >&2; exit 1')
    sweep.put("unlinked.cu", "void absent();\nint main() { absent(); }")
    sweep.write('program = ["lost", "unlinked.cu"]')
    sweep(status=1)
    (lost,), (unlinked,) = sweep.rows("error")
    assert lost == "exit status 1: lost: a.txt is not in .."
    assert "absent()" in unlinked
    assert "/" not in unlinked
    assert "tmpxft" not in unlinked


def test_source_is_compiled_once_and_again_only_for_an_edit(sweep):
    source = '#include <cstdio>\n#include "value.h"\nint main() { printf("%d\\n", VALUE + MORE); }'
    sweep.put("src/a.cu", source)
    sweep.put("include/value.h", "#define VALUE 40")
    sweep.put("src/broken.cu", '#include "absent.h"')
    sweep.write(
        'program = "src/*.cu"\nnvcc_flags = "-Iinclude -DMORE=2"\nset.sm.count = [1, 2]\n'
        "capture.value = '(\\d+)'"
    )
    assert sweep(status=1).stderr.count("/a.cu") == 1
    assert sweep.rows("value") == [("42",), ("42",), ("",), ("",)]
    assert all("absent.h" in error for (error,) in sweep.rows("error")[2:])
    assert sweep.rows("error")[2][0].startswith("cannot compile: src/broken.cu:1")

    (sweep.folder / "src/broken.cu").unlink()
    sweep.folder = sweep.folder.rename(sweep.folder.with_name("moved"))
    (sweep.folder / "include/value.h").touch()
    stderr = sweep().stderr
    assert "2 stored" in stderr
    assert "compiling" not in stderr
    sweep.put("include/value.h", "#define VALUE 41")
    assert "0 stored" in sweep("--dry-run").stdout


def test_a_plugin_is_loaded_and_keyed_by_its_content(sweep, program, build_folder):
    library = sweep.folder / "fewest_misses.so"
    source = ROOT / "examples" / "plugins" / "fewest_misses.cpp"
    flags = ["-std=c++20", "-shared", "-fPIC", "-I", build_folder / "include"]
    subprocess.run(["g++", *flags, source, "-o", library], check=True)
    sweep.write(
        f"program = '{program}'\nargs = 4\nscheduler = ['gto', 'fewest_misses.so']\n"
        "set.scheduler.fewest_misses.half_life = 16"
    )
    sweep()
    without, counted = sweep.rows("counters.scheduler.missed_lines")
    assert without == ("",)
    assert int(counted[0]) > 0
    library.write_bytes(library.read_bytes() + b"\0")
    assert [line[:5] for line in sweep("-n").stdout.splitlines()[:2]] == ["done ", "to do"]


@pytest.mark.slow
def test_firmware_is_passed_on_and_keyed_by_its_content(sweep):
    firmware = sweep.folder / "mine.elf"
    source = ROOT / "firmware" / "quco" / "examples" / "double_buffer.cpp"
    subprocess.run(
        [sys.executable, ROOT / "scripts/firmware.py", source, "-o", firmware], check=True
    )
    sweep.steps(1, 'firmware = ["", "mine.elf"]')
    sweep()
    records = [
        (sweep.results / folder / "run.json").read_text() for (folder,) in sweep.rows("folder")
    ]
    assert [f"--firmware {firmware}" in record for record in records] == [False, True]
    shutil.move(firmware, sweep.folder / "renamed.elf")
    sweep.steps(1, 'firmware = ["", "renamed.elf"]')
    assert "2 stored" in sweep("-n").stdout
    with (sweep.folder / "renamed.elf").open("ab") as file:
        file.write(b"\0")
    assert "1 stored" in sweep("-n").stdout


def test_text_that_looks_like_a_formula_stays_text(sweep):
    sweep.write(
        """program = { path = "step", name = "=1+1" }
        args = "'{word}'"
        vars.word = ["@SUM(A1)", -5, "a,\\"b\\"\\nc", " +x"]
        capture."=out" = 'result: (.*)'"""
    )
    sweep()
    assert sweep.rows("program", "word", "'=out") == [
        ("'=1+1", "'@SUM(A1)", "'@SUM(A1)"),
        ("'=1+1", "-5", "-5"),
        ("'=1+1", 'a,"b"\nc', 'a,"b"'),
        ("'=1+1", "' +x", "' +x"),
    ]


@pytest.mark.slow
def test_the_example_runs(warpwise, tmp_path):
    result = warpwise("sweep", ROOT / "examples/sweep/scaling.toml", "--output", "out")
    assert result.status == 0, result.stderr
    assert "warning" not in result.stderr
    assert (tmp_path / "out/scaling.csv").read_text().count(",ok,") == 16
    assert len(list(tmp_path.glob("out/*.svg"))) == 2
