"""<warpwise/reconverge.cuh>."""

import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent
INCLUDE = HERE.parent.parent / "include"
LOOP = """#include <warpwise/reconverge.cuh>
__global__ void k(float* p, int n) {
  WARPWISE_PREDICT(step, 7);
  for (int i = 0; i < n; ++i) {
    WARPWISE_RECONVERGE(step);
    *p = *p * *p + 1;
  }
}
"""


@pytest.fixture
def plain_nvcc(warpwise, toolkit, tmp_path):
    def compile_to_ptx(source, *flags):
        (tmp_path / "k.cu").write_text(source)
        words = ["-I", INCLUDE, "-ptx", "k.cu", "-o", "-", *flags]
        return warpwise(*words, command=toolkit / "bin" / "nvcc")

    return compile_to_ptx


def test_tasks_are_each_done_once_and_compile_without_warnings(warpwise):
    strict = "-std=c++17 -Werror all-warnings -Xcompiler -Wall,-Wextra,-Wshadow,-Werror"
    result = warpwise.run("--mode", "functional", "--nvcc-flags", strict, HERE / "tasks.cu")
    assert (result.status, result.stdout) == (0, ""), result.stderr


def test_hints_are_nothing_under_plain_nvcc_or_when_turned_off(plain_nvcc):
    without = plain_nvcc(re.sub(r"WARPWISE_\w+\(.*", "", LOOP)).stdout
    assert ".entry" in without
    assert plain_nvcc(LOOP).stdout == without
    assert plain_nvcc(LOOP, "-D__WARPWISE__", "-DWARPWISE_NO_HINTS").stdout == without


def test_hints_become_markers(warpwise, tmp_path):
    (tmp_path / "k.cu").write_text(LOOP)
    ptx = warpwise("nvcc", "-ptx", "k.cu", "-o", "-").stdout
    markers = {"warpwise_predict_7_step", "warpwise_reconverge_0_step"}
    assert set(re.findall(r"warpwise_\w+", ptx)) == markers


def test_bad_hints_do_not_compile(plain_nvcc):
    for hint, message in [
        ("step, 0", "from 1 to 32"),
        ("step, 33", "from 1 to 32"),
        ("step, n", "constant"),
        ("my::step", "plain identifier"),
    ]:
        result = plain_nvcc(LOOP.replace("step, 7", hint))
        assert result.status != 0
        assert message in result.stderr
