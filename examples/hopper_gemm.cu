// C = A * B^T on Hopper's tensor cores, with halves in and floats out, checked against the CPU.
//
//     warpwise run hopper_gemm.cu [M N K]
//
// A block makes one tile of C. Its first warp group is the producer: one thread has TMA copy slices
// of A and B into a ring of stages in shared memory. The other two are consumers: each multiplies
// half the rows by wgmma. Two mbarriers for each stage say when it is full, and when it is free.
#include <cuda.h>
#include <cuda_fp16.h>

#include <cuda/ptx>

#include "support.cuh"

namespace ptx = cuda::ptx;

constexpr int kTile = 128;  // Rows and columns of a block's tile.
constexpr int kSlice = 64;  // Of K in a stage. That makes a row 128 bytes, the swizzle's width.
constexpr int kStages = 4;
constexpr int kGroupThreads = 128;
constexpr int kGroupRows = 64;  // Of the tile, for each consumer.
constexpr int kConsumers = kTile / kGroupRows;
constexpr int kThreads = (1 + kConsumers) * kGroupThreads;

struct Stage {
  half a[kTile][kSlice];
  half b[kTile][kSlice];
};

struct Ring {
  Stage stages[kStages];
  uint64_t full[kStages];
  uint64_t free[kStages];
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

constexpr int kStep = 16;  // One wgmma is kGroupRows x kTile x kStep.
constexpr int kSums = kGroupRows * kTile / kGroupThreads;
constexpr int kSwizzleBytes = 1024;  // The pattern repeats after eight rows.

// Waits for a barrier's phase in the given lap of the ring.
__device__ void wait(uint64_t& barrier, int lap) {
  while (!ptx::mbarrier_try_wait_parity(&barrier, lap % 2)) {
  }
}

// TMA fills what lies outside a matrix with zeros, so the edges need no code.
__device__ void produce(Ring& ring, const CUtensorMap& a, const CUtensorMap& b, int slices) {
  for (int slice = 0; slice < slices; ++slice) {
    const int index = slice % kStages;
    if (slice >= kStages) wait(ring.free[index], slice / kStages - 1);
    uint64_t* full = &ring.full[index];
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, full,
                                   sizeof(Stage));
    const int in_a[] = {slice * kSlice, static_cast<int>(blockIdx.y) * kTile};
    const int in_b[] = {slice * kSlice, static_cast<int>(blockIdx.x) * kTile};
    Stage& stage = ring.stages[index];
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, stage.a, &a, in_a, full);
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, stage.b, &b, in_b, full);
  }
}

// A matrix descriptor: the address and the stride between groups of eight rows, both in units of 16
// bytes, and the code of the 128-byte swizzle.
__device__ uint64_t describe(const half* corner) {
  const uint64_t address = __cvta_generic_to_shared(corner) & 0x3ffff;
  return address / 16 | uint64_t{kSwizzleBytes / 16} << 32 | uint64_t{1} << 62;
}

#define FOUR(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SIXTEEN(i) FOUR(i), FOUR(i + 4), FOUR(i + 8), FOUR(i + 12)
#define ALL_SUMS SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48)

__device__ void start_multiply(float (&sums)[kSums], const half* a, const half* b) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {"
      "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
      "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
      "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
      "}, %64, %65, 1, 1, 1, 0, 0;"
      : ALL_SUMS
      : "l"(describe(a)), "l"(describe(b))
      : "memory");
}

// One slice's multiplies stay in flight while the next one's start, so the tensor cores never idle.
__device__ void consume(Ring& ring, int first_row, int slices, float (&sums)[kSums]) {
  for (int slice = 0; slice < slices; ++slice) {
    const Stage& stage = ring.stages[slice % kStages];
    wait(ring.full[slice % kStages], slice / kStages);
    asm volatile("wgmma.fence.sync.aligned;" : ALL_SUMS::"memory");
#pragma unroll
    for (int k = 0; k < kSlice; k += kStep) {
      start_multiply(sums, &stage.a[first_row][k], &stage.b[0][k]);
    }
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::: "memory");
    if (slice > 0 && threadIdx.x % warpSize == 0) {
      ptx::mbarrier_arrive(&ring.free[(slice - 1) % kStages]);
    }
  }
  asm volatile("wgmma.wait_group.sync.aligned 0;" : ALL_SUMS::"memory");
}

// A warp holds 16 rows. Of each 8 x 8 square, a lane has two neighbours in one row.
__device__ void store(const float (&sums)[kSums], int first_row, float* c, int m, int n) {
  const int warp = threadIdx.x % kGroupThreads / 32, lane = threadIdx.x % 32;
#pragma unroll
  for (int i = 0; i < kSums; i += 2) {
    const int row = blockIdx.y * kTile + first_row + 16 * warp + 8 * (i / 2 % 2) + lane / 4;
    const int column = blockIdx.x * kTile + 8 * (i / 4) + 2 * (lane % 4);
    if (row < m && column < n) {
      *reinterpret_cast<float2*>(&c[row * n + column]) = {sums[i], sums[i + 1]};
    }
  }
}

#endif

__global__ void __launch_bounds__(kThreads)
    gemm(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b, float* c,
         int m, int n, int k) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  extern __shared__ __align__(kSwizzleBytes) char shared[];
  Ring& ring = *reinterpret_cast<Ring*>(shared);
  if (threadIdx.x < kStages) {
    ptx::mbarrier_init(&ring.full[threadIdx.x], 1);
    ptx::mbarrier_init(&ring.free[threadIdx.x], kConsumers * kGroupThreads / 32);
    ptx::fence_proxy_async(ptx::space_shared);
  }
  __syncthreads();

  const int slices = (k + kSlice - 1) / kSlice;
  const int group = threadIdx.x / kGroupThreads;
  if (group > 0) {
    float sums[kSums] = {};
    consume(ring, (group - 1) * kGroupRows, slices, sums);
    store(sums, (group - 1) * kGroupRows, c, m, n);
  } else if (threadIdx.x == 0) {
    produce(ring, a, b, slices);
  }
#else
  if (threadIdx.x + blockIdx.x + blockIdx.y == 0) printf("wgmma needs -arch=sm_90a\n");
#endif
}

// The runtime finds the driver's encoder, so no -lcuda is needed.
CUtensorMap map_of(half* matrix, int rows, int k) {
  void* encode = nullptr;
  check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000,
                                         cudaEnableDefault));
  if (encode == nullptr) check(cudaErrorSymbolNotFound);
  const cuuint64_t sizes[] = {cuuint64_t(k), cuuint64_t(rows)}, row_bytes = k * sizeof(half);
  const cuuint32_t box[] = {kSlice, kTile}, steps[] = {1, 1};
  CUtensorMap map;
  const CUresult status = reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(encode)(
      &map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, matrix, sizes, &row_bytes, box, steps,
      CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_NONE,
      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS) check(cudaErrorNotSupported);
  return map;
}

// Small whole numbers keep every sum exact, in any order.
std::vector<int16_t> random_matrix(int rows, int k, uint32_t seed) {
  Random random(seed);
  std::vector<int16_t> values(rows * k);
  for (int16_t& value : values) value = random.below(9) - 4;
  return values;
}

std::vector<float> multiply_on_cpu(const std::vector<int16_t>& a, const std::vector<int16_t>& b,
                                   int k) {
  std::vector<float> c;
  for (size_t row = 0; row < a.size(); row += k) {
    for (size_t column = 0; column < b.size(); column += k) {
      int sum = 0;
      for (int i = 0; i < k; ++i) sum += a[row + i] * b[column + i];
      c.push_back(sum);
    }
  }
  return c;
}

// Returns 0 unless the word is a multiple of 8 up to 16,384. TMA needs rows of whole 16 bytes.
int read_size(const char* word) {
  char* end = nullptr;
  const long size = std::strtol(word, &end, 10);
  return *end == '\0' && size > 0 && size <= 16384 && size % 8 == 0 ? size : 0;
}

int main(int argc, char** argv) {
  int sizes[] = {512, 512, 512};
  for (int i = 1; i < argc && argc == 4; ++i) sizes[i - 1] = read_size(argv[i]);
  const auto [m, n, k] = sizes;
  if ((argc != 1 && argc != 4) || m == 0 || n == 0 || k == 0) {
    std::fprintf(stderr, "Usage: hopper_gemm [M N K], each a multiple of 8 up to 16384\n");
    return 2;
  }

  const std::vector<int16_t> a = random_matrix(m, k, 1), b = random_matrix(n, k, 2);
  const DeviceArray<half> device_a(std::vector<half>(a.begin(), a.end()));
  const DeviceArray<half> device_b(std::vector<half>(b.begin(), b.end()));
  const DeviceArray<float> device_c(m * n);
  check(cudaFuncSetAttribute(gemm, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Ring)));
  const dim3 tiles((n + kTile - 1) / kTile, (m + kTile - 1) / kTile);
  gemm<<<tiles, kThreads, sizeof(Ring)>>>(map_of(device_a.get(), m, k),
                                          map_of(device_b.get(), n, k), device_c.get(), m, n, k);
  return finish_exact(device_c.download(), multiply_on_cpu(a, b, k));
}
