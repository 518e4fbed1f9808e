"""TMA, mbarriers and wgmma together, as Hopper's GEMMs use them."""

from pathlib import Path

import pytest

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/hopper_gemm.cu"
SM_90A = "-gencode=arch=compute_90a,code=sm_90a"

# In `compete`, one warp group multiplies. Its 64 x 128 tiles leave a quarter of shared memory's
# passes free. A second, if there is one, copies 16 lines for each multiply of 66 cycles.
COMPETING = r"""
#define R4(d) d "0, " d "1, " d "2, " d "3"
#define R16(d) R4(d "a") ", " R4(d "b") ", " R4(d "c") ", " R4(d "d")
#define R64 R16("sa") ", " R16("sb") ", " R16("sc") ", " R16("sd")
__device__ uint4 source[128];
__global__ void compete(int steps) {
  __shared__ __align__(1024) uint4 rows[256];
  const unsigned first = __cvta_generic_to_shared(rows);
  asm volatile(".reg .b32 " R64 ";");
  for (int step = 0; step < steps; ++step) {
    if (threadIdx.x < 128) {
      asm volatile("wgmma.fence.sync.aligned;"
                   "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16"
                   "{" R64 "}, %0, %0, 0, 1, 1, 0, 0;"
                   "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 2;"
                   :: "l"(first / 16ULL) : "memory");
    } else {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                   :: "r"(first + 16 * threadIdx.x), "l"(source + threadIdx.x - 128) : "memory");
    }
  }
  asm volatile("wgmma.wait_group.sync.aligned 0; cp.async.wait_all;" ::: "memory");
}
// One block of each pair reads 64 KiB: always rank 0, or each rank in every other cluster.
__device__ uint4 operands[4096];
__global__ void __cluster_dims__(2) load_for_both(int alternate) {
  if (blockIdx.x % 2 != (alternate & blockIdx.x / 2)) return;
  unsigned bits = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const uint4 words = __ldcg(&operands[(1024 * i + threadIdx.x + 64 * blockIdx.x) % 4096]);
    bits |= words.x | words.y | words.z | words.w;
  }
  if (bits != 0) source[0].x = bits;
}
int main() {
  for (const int threads : {128, 256}) compete<<<1, threads>>>(200);
  for (const int alternate : {0, 0, 1}) load_for_both<<<132, 1024>>>(alternate);
  return cudaDeviceSynchronize();
}
"""


@pytest.fixture(scope="module")
def gemm(compile_cuda):
    return compile_cuda(EXAMPLE, SM_90A)


def test_ragged_tiles_and_several_laps_of_the_ring_give_the_cpu_result(run, gemm):
    result = run(gemm, 200, 136, 584)
    assert (result.status, result.stderr) == (0, "")
    assert result.stdout.startswith("PASS: 0 of 27200 ")
    (launch,) = result.report["kernels"]
    assert launch["tensor_operations"] == 2 * 256 * 256 * 640


def test_tma_does_not_hold_back_the_tensor_cores(warpwise, gemm):
    # A slice is 512 cycles of arithmetic, 384 passes of wgmma and 256 lines from TMA. An H100 keeps
    # its tensor cores 96% busy in a kernel whose passes and lines come to 1,152 for 1,024.
    short, long = (warpwise.run(gemm, 128, 128, k).report["kernels"][0] for k in (1024, 3072))
    assert 32 * 512 / (long["cycles"] - short["cycles"]) == pytest.approx(0.96, abs=0.03)


@pytest.fixture
def cycles(warpwise, compile_cuda):
    launches = warpwise.run(compile_cuda(COMPETING, SM_90A)).report["kernels"]
    return [launch["cycles"] for launch in launches]


def test_nor_does_cp_async(cycles):
    alone, beside_copies = cycles[:2]
    assert beside_copies == pytest.approx(alone, rel=0.1)


def test_loads_by_rank_0_of_every_cluster_use_all_of_l2(cycles):
    by_rank_0, by_either = cycles[-2:]
    assert by_rank_0 == pytest.approx(by_either, rel=0.1)


@pytest.mark.parametrize("sizes", ["128", "128 128 12", "128 0 64", "128 128 x", "32768 8 8"])
def test_a_bad_size_is_refused(warpwise, gemm, sizes):
    result = warpwise.run(gemm, *sizes.split())
    assert result.status == 2
    assert "each a multiple of 8" in result.stderr


# As in CUTLASS: a whole warp stores a box of two lines, and the kernel's name is very long.
EPILOGUE = r"""
#include <cuda.h>
#include <cstdio>
#include <utility>
__device__ __align__(128) unsigned matrix[8][32];
namespace library {
template <class Configuration>
__global__ void store(const __grid_constant__ CUtensorMap map, int lanes_for_a_box) {
  __shared__ __align__(128) unsigned box[2][32];
  box[0][threadIdx.x] = box[1][threadIdx.x] = 1;
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncwarp();
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, %1}], [%2];"
               "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
               :: "l"(&map), "r"(threadIdx.x / lanes_for_a_box * 2),
                  "r"(unsigned(__cvta_generic_to_shared(box))) : "memory");
}
}
int main() {
  void *encode, *address;
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000, cudaEnableDefault);
  cudaGetSymbolAddress(&address, matrix);
  const cuuint64_t sizes[] = {32, 8}, stride = 128;
  const cuuint32_t box[] = {32, 2}, steps[] = {1, 1};
  CUtensorMap map;
  reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(encode)(
      &map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 2, address, sizes, &stride, box, steps, {}, {}, {}, {});
  library::store<std::make_integer_sequence<int, 300>><<<1, 32>>>(map, 32);
  library::store<std::make_integer_sequence<int, 301>><<<1, 32>>>(map, 11);
  unsigned words[256], sum = 0;
  cudaMemcpy(words, address, sizeof words, cudaMemcpyDeviceToHost);
  for (const unsigned word : words) sum += word;
  std::printf("%u\n", sum);
}
"""


def test_lanes_that_store_the_same_box_make_one_copy(run, compile_cuda):
    result = run(compile_cuda(EPILOGUE))
    assert (result.status, result.stdout) == (0, f"{3 * 64}\n")
    assert [k["memory"]["global_requests"] for k in result.report["kernels"]] == [2, 3 * 2]


def test_a_very_long_name_stays_readable_and_distinct(warpwise, compile_cuda):
    first, second = (k["name"] for k in warpwise.run(compile_cuda(EPILOGUE)).report["kernels"])
    assert "library::store<" in first
    assert first != second
