// Tensor copies as programs write them, with a map in each place where one can be.

#include <cuda.h>

#include <cuda/barrier>
#include <cuda/ptx>

#include "check.h"

namespace ptx = cuda::ptx;

namespace {

// Neither is a multiple of the tile.
constexpr int kWidth = 100;
constexpr int kHeight = 70;
constexpr int kTile = 32;
const dim3 kGrid(4, 3);

using Barrier = cuda::barrier<cuda::thread_scope_block>;

__constant__ CUtensorMap constant_map;

/// Under the 128-byte swizzle.
__device__ int& at(int* tile, int row, int column) {
  return tile[row * kTile + (column / 4 ^ row % 8) * 4 + column % 4];
}

/// Adds the transpose of `from` to `to`.
__device__ void add_transpose(const CUtensorMap* from, const CUtensorMap* to) {
  __shared__ alignas(1024) int in[kTile * kTile];
  __shared__ alignas(1024) int out[kTile * kTile];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ Barrier full;
  const int x = blockIdx.x * kTile;
  const int y = blockIdx.y * kTile;
  if (threadIdx.x == 0) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(to));
    init(&full, blockDim.x);
    ptx::fence_proxy_async();
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, in, from, {x, y},
                              cuda::device::barrier_native_handle(full));
  }
  full.wait(cuda::device::barrier_arrive_tx(full, 1, threadIdx.x == 0 ? sizeof in : 0));
  for (int row = 0; row < kTile; ++row) at(out, threadIdx.x, row) = at(in, row, threadIdx.x);
  ptx::fence_proxy_async();
  __syncthreads();
  if (threadIdx.x != 0) return;
  ptx::cp_reduce_async_bulk_tensor(ptx::space_global, ptx::space_shared, ptx::op_add, to, {y, x},
                                   out);
  ptx::cp_async_bulk_commit_group();
  ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
}

__global__ void by_parameter(int, const __grid_constant__ CUtensorMap from,
                             const __grid_constant__ CUtensorMap to) {
  add_transpose(&from, &to);
}

__global__ void by_constant(const CUtensorMap* to) { add_transpose(&constant_map, to); }

/// Each block builds a map from zeros, and uses it at once.
__global__ void by_own_map(const int* matrix, CUtensorMap* maps, const CUtensorMap* to) {
  __shared__ CUtensorMap map;
  reinterpret_cast<int*>(&map)[threadIdx.x] = 0;
  __syncwarp();
  if (threadIdx.x == 0) {
    constexpr auto shared = ptx::space_shared;
    constexpr ptx::n32_t<0> inner;
    constexpr ptx::n32_t<1> outer;
    ptx::tensormap_replace_global_address(shared, &map, reinterpret_cast<uint64_t>(matrix));
    ptx::tensormap_replace_rank(shared, &map, 1);
    ptx::tensormap_replace_global_dim(shared, &map, inner, kWidth);
    ptx::tensormap_replace_global_dim(shared, &map, outer, kHeight);
    ptx::tensormap_replace_global_stride(shared, &map, inner, uint64_t{kWidth * sizeof(int)});
    ptx::tensormap_replace_box_dim(shared, &map, inner, kTile);
    ptx::tensormap_replace_box_dim(shared, &map, outer, kTile);
    ptx::tensormap_replace_element_size(shared, &map, inner, 1);
    ptx::tensormap_replace_element_size(shared, &map, outer, 1);
    ptx::tensormap_replace_elemtype(shared, &map, ptx::n32_t<3>());
    ptx::tensormap_replace_interleave_layout(shared, &map, ptx::n32_t<0>());
    ptx::tensormap_replace_swizzle_mode(shared, &map, ptx::n32_t<3>());
    ptx::tensormap_replace_fill_mode(shared, &map, ptx::n32_t<0>());
  }
  CUtensorMap* own = &maps[blockIdx.y * gridDim.x + blockIdx.x];
  constexpr ptx::n32_t<128> size;
  ptx::tensormap_cp_fenceproxy(ptx::sem_release, ptx::scope_gpu, own, &map, size);
  ptx::fence_proxy_tensormap_generic(ptx::sem_acquire, ptx::scope_gpu, own, size);
  add_transpose(own, to);
}

CUtensorMap encode(int* matrix, uint64_t width, uint64_t height) {
  const uint64_t sizes[] = {width, height};
  const uint64_t stride = kWidth * sizeof(int);
  const uint32_t box[] = {kTile, kTile};
  const uint32_t steps[] = {1, 1};
  CUtensorMap map{};
  CHECK(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, matrix, sizes, &stride, box,
                               steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                               CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                               CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS);
  return map;
}

void check_sums(const int* sums, int times) {
  OK(cudaDeviceSynchronize());
  int wrong = 0;
  for (int row = 0; row < kWidth; ++row) {
    for (int column = 0; column < kWidth; ++column) {
      wrong +=
          sums[row * kWidth + column] != (column < kHeight ? times * (column * kWidth + row) : 0);
    }
  }
  CHECK(wrong == 0);
}

}  // namespace

int main() {
  int* matrix = nullptr;
  int* sums = nullptr;
  CUtensorMap* maps = nullptr;
  OK(cudaMallocManaged(&matrix, kWidth * kWidth * sizeof(int)));
  OK(cudaMallocManaged(&sums, kWidth * kWidth * sizeof(int)));
  OK(cudaMallocManaged(&maps, (1 + kGrid.x * kGrid.y) * sizeof(CUtensorMap)));
  for (int index = 0; index < kWidth * kWidth; ++index) {
    matrix[index] = index;
    sums[index] = 0;
  }
  CUtensorMap from = encode(nullptr, kWidth, kHeight);
  CHECK(cuTensorMapReplaceAddress(&from, matrix) == CUDA_SUCCESS);
  from.opaque[1] &= ~(uint64_t{1} << 21);  // As CUTLASS does for small tensors.
  maps[0] = encode(sums, kHeight, kWidth);

  by_parameter<<<kGrid, kTile>>>(0, from, maps[0]);
  check_sums(sums, 1);
  OK(cudaMemcpyToSymbol(constant_map, &from, sizeof from));
  by_constant<<<kGrid, kTile>>>(maps);
  check_sums(sums, 2);
  by_own_map<<<kGrid, kTile>>>(matrix, maps + 1, maps);
  check_sums(sums, 3);
  return failures;
}
