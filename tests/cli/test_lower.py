import json

import pytest

PTX = """.version 8.0
.target sm_75
.address_size 64
.entry spin(.param .u64 out) {
  .reg .b32 %r; .reg .b64 %a; .reg .pred %p;
  ld.param.u64 %a, [out];
again:
  ld.volatile.global.u32 %r, [%a];
  setp.eq.u32 %p, %r, 0;
  @%p bra again;
  st.shared.u32 [0], %r;
}
.entry idle() { ret; }
"""

WEIGHTED = r"""
#include <cstdio>
__constant__ int weight;
__global__ void append(int* digits) { *digits = *digits * 10 + weight; }
int main() {
  int *digits, *weights;
  cudaMallocManaged(&digits, sizeof(int));
  cudaMallocHost(&weights, 3 * sizeof(int));
  *digits = 0;
  for (int i = 0; i < 3; ++i) {
    weights[i] = i + 1;
    cudaMemcpyToSymbolAsync(weight, &weights[i], sizeof(int));
    append<<<1, 1>>>(digits);
  }
  cudaDeviceSynchronize();
  printf("%d\n", *digits);
}
"""


@pytest.fixture(autouse=True)
def ptx_file(tmp_path):
    (tmp_path / "k.ptx").write_text(PTX)


def test_the_listing_shows_classes_loops_and_ptx(warpwise):
    result = warpwise("lower", "--kernel", "^sp", "k.ptx")
    assert result.status == 0, result.stderr
    assert "idle" not in result.stdout
    load, _, branch, store = (row.split() for row in result.stdout.splitlines()[2:6])
    assert load == ["0", "1", "global", "1", "8", "ld.volatile.global.u32", "%r,", "[%a];"]
    assert branch[:5] == ["2", "1", "control", "1", "0"]
    assert store[:3] == ["3", "0", "shared"]


def test_json_has_every_kernel_and_its_jumps(warpwise, tmp_path):
    assert warpwise("lower", "--json", "k.json", "k.ptx").status == 0
    listing = json.loads((tmp_path / "k.json").read_text())
    assert (listing["schema"], listing["architecture"]) == (1, 90)
    spin, idle = listing["kernels"]
    assert [op["targets"] for op in spin["operations"]] == [[], [], [0], [], []]
    assert [op["falls_through"] for op in idle["operations"]] == [False]


def test_source_is_compiled_first(warpwise, tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void twice(TYPE* x) { *x += *x; }")
    result = warpwise("lower", "--nvcc-flags", "-DTYPE=double", "k.cu")
    assert "twice(double*)" in result.stdout
    assert " fp64 " in result.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["none.ptx"], "cannot read none.ptx"),
        (["--kernel", "absent", "k.ptx"], "no kernel whose name matches"),
        (["--json", "k.ptx", "k.ptx"], "would overwrite"),
        ([], "needs a file"),
    ],
)
def test_mistakes_are_named(warpwise, words, message):
    result = warpwise("lower", *words)
    assert result.status == 125
    assert message in result.stderr


@pytest.mark.parametrize("mode", ["timing", "functional"])
def test_constant_operands_follow_copies_between_launches(warpwise, compile_cuda, mode):
    assert warpwise.run("--mode", mode, compile_cuda(WEIGHTED)).stdout == "123\n"


def test_json_to_a_dash_is_standard_output(warpwise, tmp_path):
    (tmp_path / "dash.ptx").write_text(PTX)
    assert json.loads(warpwise("lower", "--json", "-", "dash.ptx").stdout)["schema"] == 1
    assert not (tmp_path / "-").exists()
