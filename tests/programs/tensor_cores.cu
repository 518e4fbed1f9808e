// A tiled GEMM through nvcuda::wmma, with A from shared memory and B from global memory.
#include <cuda_fp16.h>
#include <mma.h>

#include <cstdio>

namespace wmma = nvcuda::wmma;

constexpr int kSize = 64;

__global__ void gemm(const half* a, const half* b, float* c) {
  __shared__ alignas(32) half rows[16 * kSize];
  for (int at = threadIdx.x; at < 16 * kSize; at += blockDim.x) {
    rows[at] = a[blockIdx.x * 16 * kSize + at];
  }
  __syncthreads();

  const int column = threadIdx.x / 32 * 16;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
  wmma::fill_fragment(sums, 1.0f);
  for (int k = 0; k < kSize; k += 16) {
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> right;
    wmma::load_matrix_sync(left, rows + k, kSize);
    wmma::load_matrix_sync(right, b + k * kSize + column, kSize);
    wmma::mma_sync(sums, left, right, sums);
  }
  for (float& sum : sums.x) sum *= 2;
  wmma::store_matrix_sync(c + blockIdx.x * 16 * kSize + column, sums, kSize, wmma::mem_row_major);
}

int main() {
  half* a;
  half* b;
  float* c;
  cudaMallocManaged(&a, kSize * kSize * sizeof(half));
  cudaMallocManaged(&b, kSize * kSize * sizeof(half));
  cudaMallocManaged(&c, kSize * kSize * sizeof(float));
  for (int at = 0; at < kSize * kSize; ++at) {
    a[at] = at % 7 - 3;
    b[at] = at % 11 - 5;
  }
  gemm<<<kSize / 16, kSize / 16 * 32>>>(a, b, c);
  if (cudaDeviceSynchronize() != cudaSuccess) return 2;

  int wrong = 0;
  for (int at = 0; at < kSize * kSize; ++at) {
    float sum = 1;
    for (int k = 0; k < kSize; ++k) {
      sum += float(a[at / kSize * kSize + k]) * float(b[k * kSize + at % kSize]);
    }
    wrong += c[at] != 2 * sum;
  }
  std::printf("%d wrong\n", wrong);
  return wrong != 0;
}
