"""`warpwise run FILE.cu` and its cache."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

# Stands in for nvcc, which takes seconds. Its "program" prints the source, the headers that the
# source names one to a line, and the flags but for the driver library.
FAKE_NVCC = f"""#!{sys.executable} -IS
import os, sys
words = sys.argv[1:]
source = next(word for word in words if word.endswith(".cu"))
files = [source] + [os.path.join(os.path.dirname(source), name.strip()) for name in open(source)]
if "-M" in words and "-MF" in words:
    pass
elif "-M" in words:
    print("a.o : " + " \\\\\\n    ".join(name.replace(" ", "\\\\ ") for name in files))
elif "--dryrun" not in words:
    print("compiling")
    flags = [word for word in words[1:-2] if not word.startswith("-lcuda")]
    text = "".join(open(name).read() for name in files[1:]) + " ".join(flags)
    if "edit me" in text:
        open(files[1], "w").write("edited\\n")
    with open(words[-1], "w") as program:
        program.write("#!/bin/sh\\ncat <<'END'\\n" + text + "\\nEND\\n")
    os.chmod(words[-1], 0o755)
"""


@pytest.fixture
def run(warpwise, script, tmp_path):
    """Return `run(*options)`, which gives whether nvcc ran and the lines that were printed."""
    (tmp_path / "a.cu").write_text("my header.h\n")
    (tmp_path / "my header.h").write_text("one\n")
    base = {"WARPWISE_NVCC": script(FAKE_NVCC, "fake/nvcc"), "XDG_CACHE_HOME": tmp_path / "cache"}

    def run_source(*options, **env):
        result = warpwise("run", *options, "a.cu", env={**base, **env})
        assert result.status == 0, result.stderr
        return "compiling" in result.stderr, result.stdout.splitlines()

    return run_source


def test_a_source_is_compiled_once_for_the_gpu(run):
    assert run() == (True, ["one", "-arch=sm_90 -lineinfo"])
    assert run("--mode", "functional") == (False, ["one", "-arch=sm_90 -lineinfo"])


def test_contents_count_and_times_do_not(run, tmp_path):
    header = tmp_path / "my header.h"
    run()
    os.utime(header, (1, 1))
    assert not run()[0]
    header.write_text("two\n")
    os.utime(header, (1, 1))
    assert run() == (True, ["two", "-arch=sm_90 -lineinfo"])


def test_flags_the_environment_and_the_compiler_count(run, script):
    run()
    assert run("--nvcc-flags", "-G -arch=sm_80") == (True, ["one", "-G -arch=sm_80"])
    assert run(NVCC_APPEND_FLAGS="-O1")[0]
    assert not run()[0]
    script(FAKE_NVCC + "# A new release.\n", "fake/nvcc")
    assert run()[0]


def test_objects_and_archives_count(run, tmp_path):
    flags = ["--nvcc-flags", "extra.o -L . -lmine"]
    for name in ["extra.o", "libmine.a"]:
        (tmp_path / name).write_text("old")
    run(*flags)
    for name in ["extra.o", "libmine.a"]:
        (tmp_path / name).write_text("new")
        assert [run(*flags)[0], run(*flags)[0]] == [True, False]


def test_an_edit_during_the_compile_is_not_lost(run, tmp_path):
    (tmp_path / "my header.h").write_text("edit me\n")
    run()
    assert run()[1][0] == "edited"
    (tmp_path / "my header.h").write_text("edit me\n")
    assert run()[0]


def test_a_program_with_unknown_headers_is_not_reused(run):
    assert [run("--nvcc-flags", "-MF a.d")[0] for _ in range(2)] == [True, True]


def test_concurrent_runs_share_a_cache(run, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        assert [lines[0] for _, lines in pool.map(lambda _: run(), range(4))] == ["one"] * 4
    assert len(list((tmp_path / "cache").glob("warpwise/*/*"))) == 2


def test_a_home_that_cannot_be_written_is_no_obstacle(run, tmp_path):
    env = {"XDG_CACHE_HOME": "", "HOME": "/dev/null", "TMPDIR": tmp_path}
    assert [run(**env)[0], run(**env)[0]] == [True, False]


def test_programs_unused_for_a_month_are_removed(run, tmp_path):
    run()
    old = list((tmp_path / "cache").glob("warpwise/*/*"))
    for path in old:
        os.utime(path, (1, 1))
    run("--nvcc-flags", "-O1")
    assert [path.exists() for path in old] == [False, False]


def test_the_real_nvcc_builds_and_sees_headers(warpwise, tmp_path):
    folder = tmp_path / "my code"
    folder.mkdir()
    (folder / "size.h").write_text("#define SIZE (32 * FACTOR)\n")
    (folder / "a b.cu").write_bytes(
        b'\xef\xbb\xbf#include "size.h"\r\n'
        b"__global__ void k(int* out) { *out = 1; }\r\n"
        b"int main() { int* p; cudaMalloc(&p, 4); k<<<1, SIZE>>>(p); return cudaFree(p); }\r\n"
    )
    words = ["--nvcc-flags", "-DFACTOR=2", "my code/a b.cu"]
    env = {"XDG_CACHE_HOME": tmp_path}
    result = warpwise.run(*words, env=env)
    assert (result.status, result.report["kernels"][0]["block"]) == (0, [64, 1, 1])
    assert "a b.cu:2  __global__ void k(int* out) { *out = 1; }\n" in result.stderr

    (folder / "size.h").write_text("#error no size today\n")
    result = warpwise.run(*words, env=env)
    assert (result.status, result.stdout, result.report) == (125, "", None)
    assert "no size today" in result.stderr
    assert "nvcc could not compile" in result.stderr
    assert len(list(tmp_path.glob("warpwise/*/*"))) == 2


def test_a_name_that_nvcc_would_give_to_a_shell_is_refused(warpwise, tmp_path):
    (tmp_path / "$HOME.cu").write_text("")
    result = warpwise.run("$HOME.cu")
    assert result.status == 125
    assert "Rename or move the file" in result.stderr
