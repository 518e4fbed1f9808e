import json
import os
import select
import subprocess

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


def test_an_unsupported_instruction_is_named(warpwise, tmp_path):
    (tmp_path / "k.ptx").write_text(PTX.replace("setp.eq", "setq.eq"))
    result = warpwise("lower", "k.ptx")
    assert result.status == 0
    assert "warning: spin stops if it reaches an unsupported" in result.stderr
    assert "setq" in result.stderr


def test_an_endless_name_is_cut_short_in_a_message(warpwise, tmp_path):
    (tmp_path / "k.ptx").write_text(PTX.replace("bra again", "bra " + "x" * 100_000))
    result = warpwise("lower", "k.ptx")
    assert result.status == 125
    assert "xxx...xxx" in result.stderr
    assert len(result.stderr) < 400


@pytest.fixture
def endless_ptxas(tmp_path):
    """An environment whose ptxas never ends, and a pipe that it writes to and holds open."""
    os.mkfifo(tmp_path / "alive")
    for name, script in [("nvcc", "exit 1"), ("ptxas", "exec >alive; echo up; exec /bin/sleep 99")]:
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    pipe = os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK)
    yield {"WARPWISE_NVCC": str(tmp_path / "nvcc"), "TMPDIR": str(tmp_path)}, pipe
    os.close(pipe)


def test_ptxas_ends_with_warpwise(warpwise, tmp_path, endless_ptxas):
    env, pipe = endless_ptxas

    def next_bytes():
        assert select.select([pipe], [], [], 60)[0]
        return os.read(pipe, 16)

    command = [warpwise.path, "lower", "k.ptx"]
    with subprocess.Popen(command, cwd=tmp_path, env={**warpwise.env, **env}) as lowering:
        first = next_bytes()
        lowering.kill()
    assert (first, next_bytes()) == (b"up\n", b"")


def test_a_kernel_past_the_limits_is_refused_before_ptxas_runs(warpwise, tmp_path, endless_ptxas):
    env, pipe = endless_ptxas
    heads = "".join(f"L{n}: add.u32 %r, %r, 1;\n" for n in range(1001))
    ends = "".join(f"setp.eq.u32 %p, %r, {n}; @%p bra L{n};\n" for n in reversed(range(1001)))
    (tmp_path / "k.ptx").write_text(PTX.replace("again:", f"{heads}{ends}again:"))
    result = warpwise("lower", "k.ptx", env=env)
    assert result.status == 125
    assert "loops" in result.stderr
    assert os.read(pipe, 16) == b""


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
