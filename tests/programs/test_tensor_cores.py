"""Tensor cores, as programs use them."""

import pytest


def test_a_gemm_is_right_and_counted(run, program, mode):
    result = run(program("tensor_cores"))
    assert (result.stdout, result.status) == ("0 wrong\n", 0)
    (launch,) = result.report["kernels"]
    assert launch["tensor_operations"] == 2 * 64**3
    assert launch["tensor_instructions"] == 64**3 // (16 * 8 * 16)
    assert sum(line.get("tensor_operations", 0) for line in launch["lines"]) == 2 * 64**3
    if mode == "timing":
        assert launch["tensor_utilisation"] == pytest.approx(1 - launch["units"]["tensor"]["idle"])
        assert 0 < launch["tensor_utilisation"] < 0.62


@pytest.mark.parametrize("technique", ["reconverge", "placement"])
def test_a_technique_changes_no_result(warpwise, program, technique):
    result = warpwise.run("--apply", technique, program("tensor_cores"))
    assert (result.stdout, result.status) == ("0 wrong\n", 0)
    assert "524,288 operations" in result.stderr


WARPGROUP = r"""
#include <cstdio>
__global__ void ones(int* out) {
  __shared__ alignas(128) int tile[128];
  tile[threadIdx.x] = 0x01010101;
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  int4 d;
  asm volatile("wgmma.fence.sync.aligned;"
               "wgmma.mma_async.sync.aligned.m64n8k32.s32.u8.u8 {%0, %1, %2, %3}, %4, %4, 0;"
               "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
               : "=r"(d.x), "=r"(d.y), "=r"(d.z), "=r"(d.w)
               : "l"(__cvta_generic_to_shared(tile) >> 4));
  atomicAdd(out, d.x + d.y + d.z + d.w);
}
int main() {
  int* out;
  cudaMallocManaged(&out, sizeof(int));
  *out = 0;
  ones<<<1, 128>>>(out);
  cudaDeviceSynchronize();
  std::printf("%d\n", *out);
}
"""


def test_a_source_with_wgmma_compiles_for_sm_90a_alone(warpwise, tmp_path):
    source = tmp_path / "ones.cu"
    source.write_text(WARPGROUP)
    result = warpwise.run("--apply", "placement", source)
    assert result.stdout == f"{64 * 8 * 32}\n", result.stderr
    assert result.report["kernels"][0]["stalls"]["gmma"] > 0
