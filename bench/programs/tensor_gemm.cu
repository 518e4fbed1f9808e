// Tensor-core matrix multiply: C = A*B, square and row-major, with fp16 inputs and fp32 sums. Tiles
// pass through a cp.async pipeline, then ldmatrix and mma.sync. Needs sm_80.
// Usage: tensor_gemm [side, a multiple of 128]
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#define CHECK(call)                                                      \
  do {                                                                   \
    cudaError_t status = (call);                                         \
    if (status != cudaSuccess) {                                         \
      std::printf("FAIL: %s: %s\n", #call, cudaGetErrorString(status));  \
      std::exit(1);                                                      \
    }                                                                    \
  } while (0)

constexpr int kTileM = 64, kTileN = 128, kTileK = 32;  // A block's.
constexpr int kWarpM = 32, kWarpN = 64;
constexpr int kWarpsN = kTileN / kWarpN;
constexpr int kBlock = 32 * (kTileM / kWarpM) * kWarpsN;
constexpr int kStages = 3;
constexpr int kChunk = 8;  // The halves in one 16-byte copy.

// A chunk of padding in each row keeps ldmatrix free of bank conflicts.
struct alignas(16) Stage {
  half a[kTileM][kTileK + kChunk];
  half b[kTileK][kTileN + kChunk];
};

using Sums = float[kWarpM / 16][kWarpN / 8][4];

__device__ inline unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

template <int kRows, int kPitch>
__device__ inline void copy_tile(half (&tile)[kRows][kPitch], const half* from, int n) {
  constexpr unsigned kChunksPerRow = kPitch / kChunk - 1;
#pragma unroll
  for (unsigned first = 0; first < kRows * kChunksPerRow; first += kBlock) {
    const unsigned chunk = first + threadIdx.x;
    const unsigned row = chunk / kChunksPerRow, col = chunk % kChunksPerRow * kChunk;
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                 :
                 : "r"(shared_address(&tile[row][col])), "l"(from + row * n + col)
                 : "memory");
  }
}

// Four 8x8 matrices, whose rows the lanes point to.
template <bool kTransposed>
__device__ inline void load_matrices(unsigned (&to)[4], const half* row) {
  if (kTransposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(shared_address(row)));
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(shared_address(row)));
  }
}

__device__ inline void mma(float (&sum)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

__device__ inline void multiply(Sums& sums, const Stage& stage, int warp_row, int warp_col) {
  const int row = threadIdx.x % 16, col = threadIdx.x % 32 / 16 * 8;
#pragma unroll
  for (int k = 0; k < kTileK; k += 16) {
    unsigned a[kWarpM / 16][4];
#pragma unroll
    for (int i = 0; i < kWarpM / 16; ++i)
      load_matrices<false>(a[i], &stage.a[warp_row + 16 * i + row][k + col]);
#pragma unroll
    for (int j = 0; j < kWarpN / 8; j += 2) {
      unsigned b[4];
      load_matrices<true>(b, &stage.b[k + row][warp_col + 8 * j + col]);
#pragma unroll
      for (int i = 0; i < kWarpM / 16; ++i) {
        mma(sums[i][j], a[i], b[0], b[1]);
        mma(sums[i][j + 1], a[i], b[2], b[3]);
      }
    }
  }
}

__global__ void __launch_bounds__(kBlock) tensor_gemm(int n, const half* a, const half* b, float* c) {
  __shared__ Stage stages[kStages];
  const int block_row = blockIdx.y * kTileM, block_col = blockIdx.x * kTileN;
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int warp_row = warp / kWarpsN * kWarpM, warp_col = warp % kWarpsN * kWarpN;
  const int steps = n / kTileK;

  // Past the end the groups are empty, so that waiting counts the same in every step.
  const auto fetch = [&](int step) {
    if (step < steps) {
      Stage& stage = stages[step % kStages];
      copy_tile(stage.a, a + block_row * n + step * kTileK, n);
      copy_tile(stage.b, b + step * kTileK * n + block_col, n);
    }
    asm volatile("cp.async.commit_group;");
  };

  Sums sums = {};
  for (int step = 0; step < kStages - 1; ++step) fetch(step);
  for (int step = 0; step < steps; ++step) {
    asm volatile("cp.async.wait_group %0;" : : "n"(kStages - 2) : "memory");
    __syncthreads();
    fetch(step + kStages - 1);
    multiply(sums, stages[step % kStages], warp_row, warp_col);
  }

  c += (block_row + warp_row + lane / 4) * n + block_col + warp_col + lane % 4 * 2;
#pragma unroll
  for (int i = 0; i < kWarpM / 16; ++i) {
#pragma unroll
    for (int j = 0; j < kWarpN / 8; ++j) {
      const float(&sum)[4] = sums[i][j];
      *reinterpret_cast<float2*>(c + 16 * i * n + 8 * j) = make_float2(sum[0], sum[1]);
      *reinterpret_cast<float2*>(c + (16 * i + 8) * n + 8 * j) = make_float2(sum[2], sum[3]);
    }
  }
}

// The product of a square matrix and a vector. It is exact, as both hold small integers.
template <typename T>
static std::vector<double> times(const std::vector<T>& matrix, const std::vector<double>& x) {
  const size_t n = x.size();
  std::vector<double> y(n, 0.0);
  for (size_t i = 0; i < n; ++i)
    for (size_t j = 0; j < n; ++j) y[i] += matrix[i * n + j] * x[j];
  return y;
}

static half* upload(const std::vector<signed char>& values) {
  half table[256];
  for (int v = -128; v < 128; ++v) table[v + 128] = __int2half_rn(v);
  std::vector<half> host(values.size());
  for (size_t i = 0; i < values.size(); ++i) host[i] = table[values[i] + 128];
  half* device;
  CHECK(cudaMalloc(&device, host.size() * sizeof(half)));
  CHECK(cudaMemcpy(device, host.data(), host.size() * sizeof(half), cudaMemcpyHostToDevice));
  return device;
}

int main(int argc, char** argv) {
  const int n = argc > 1 ? std::atoi(argv[1]) : 1024;
  if (n < kTileN || n > 16384 || n % kTileN != 0) {
    std::printf("FAIL: side must be a multiple of 128 in 128..16384\n");
    return 2;
  }

  // Integers in -8..8 keep every partial sum exact in any order.
  std::mt19937 rng(4);
  std::vector<signed char> a(n * n), b(n * n);
  for (signed char& v : a) v = static_cast<int>(rng() % 17) - 8;
  for (signed char& v : b) v = static_cast<int>(rng() % 17) - 8;

  half* d_a = upload(a);
  half* d_b = upload(b);
  float* d_c;
  std::vector<float> got(n * n);
  CHECK(cudaMalloc(&d_c, got.size() * sizeof(float)));
  tensor_gemm<<<dim3(n / kTileN, n / kTileM), kBlock>>>(n, d_a, d_b, d_c);
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpy(got.data(), d_c, got.size() * sizeof(float), cudaMemcpyDeviceToHost));
  CHECK(cudaFree(d_a));
  CHECK(cudaFree(d_b));
  CHECK(cudaFree(d_c));

  // Freivalds' check, C*x = A*(B*x) for a random x, covers every element in n*n steps.
  std::vector<double> x(n);
  for (double& v : x) v = 1 + rng() % 65536;
  const std::vector<double> left = times(got, x), right = times(a, times(b, x));
  int wrong = 0;
  for (int i = 0; i < n; ++i) wrong += left[i] != right[i];
  std::printf("%s tensor_gemm n=%d wrong=%d\n", wrong ? "FAIL" : "PASS", n, wrong);
  return wrong ? 1 : 0;
}
